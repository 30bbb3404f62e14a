"""Checks the ranking of `passmill report` by experiment, on the zoo and ten models with planted blockers.

    judges/oracle/tf-python judges/triage.py ZOO WORK

ZOO is a built zoo, and WORK an empty folder. Each of the ten is also exported with every subset of its blockers taken
out. What a fix unblocks is then counted from the output files that appear, with no diagnostic read.
"""

import json
import subprocess
import sys
from itertools import combinations, permutations
from pathlib import Path

import tensorflow as tf

PASSMILL = Path(__file__).parent.parent / "node_modules/.bin/passmill"


def look_up(x, module):
    with tf.init_scope():
        module.table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
    return module.table.lookup(tf.cast(x, tf.int64))


def grow_a_list(x, _):
    def step(value, items):
        return value * 2 + 1, items.write(items.size(), value)

    items = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[4])
    value, items = tf.while_loop(lambda value, _: tf.reduce_sum(value) < 99, step, (tf.abs(x), items))
    return value + items.read(0)


DAWSN, EXPINT, SPENCE = (f"no-lowering tf.{op}" for op in ("Dawsn", "Expint", "Spence"))
UNIQUE = "data-dependent-shape tf.Unique"
PLANTS = {
    DAWSN: lambda x, _: tf.math.special.dawsn(tf.math.special.dawsn(x)),
    EXPINT: lambda x, _: tf.math.special.expint(x),
    SPENCE: lambda x, _: tf.math.special.spence(x),
    UNIQUE: lambda x, _: x + tf.reduce_sum(tf.unique(x).y),
    "strings": lambda x, _: tf.strings.to_number(tf.strings.strip(tf.strings.as_string(x))),
    "hash-table": look_up,
    "unbounded-list": grow_a_list,
}
# The commonest blocker is never a model's only one, so a ranking by frequency is wrong.
MODELS = {
    "plasma": [DAWSN],
    "spectra": [DAWSN],
    "radiation": [DAWSN, EXPINT],
    "aquifer": [EXPINT, SPENCE],
    "scattering": [EXPINT, SPENCE],
    "reactor": [EXPINT, SPENCE],
    "ranker": ["hash-table"],
    "tagger": ["strings", UNIQUE],
    "sampler": ["unbounded-list"],
    "rollout": ["unbounded-list", EXPINT],
}


def export(blockers: list[str], path: Path) -> None:
    module = tf.Module()
    module.weights = tf.Variable([1.0, 2.0, 3.0, 4.0])

    @tf.function(input_signature=[tf.TensorSpec([4], name="x")], autograph=False)
    def serve(x):
        x = x * module.weights
        for blocker in blockers:
            x = tf.tanh(PLANTS[blocker](x, module))
        return {"y": x}

    tf.saved_model.save(module, str(path), serve.get_concrete_function())


def compile_in(work: Path, *arguments) -> None:
    subprocess.run([PASSMILL, "compile", *arguments], cwd=work, capture_output=True)


def compiling_subsets(work: Path) -> dict[str, set[frozenset]]:
    """For each model, the sets of fixes after which it compiles."""
    variants = [
        (name, frozenset(fixed))
        for name, blockers in MODELS.items()
        for count in range(len(blockers) + 1)
        for fixed in combinations(blockers, count)
    ]
    for i, (name, fixed) in enumerate(variants):
        export([blocker for blocker in MODELS[name] if blocker not in fixed], work / f"variants/model{i}")
    compile_in(work, "variants", "-o", "mended")
    compiled = [variant for i, variant in enumerate(variants) if (work / f"mended/model{i}.mlir").exists()]
    return {name: {fixed for model, fixed in compiled if model == name} for name in MODELS}


def report_of(zoo: Path, work: Path) -> dict:
    for name, blockers in MODELS.items():
        export(blockers, work / "failing" / name)
    models = [{"path": str(work / "failing" / name)} for name in MODELS]
    for path in sorted((zoo / "models").iterdir()):
        flags = zoo / "runs" / f"{path.stem}.flags"
        models.append({"path": str(path)} | ({"inputs": flags.read_text().split()[1]} if flags.exists() else {}))
    (work / "zoo.json").write_text(json.dumps({"models": models}))
    compile_in(work, "zoo.json", "-o", "out", "--report", "report.json")
    return json.loads((work / "report.json").read_text())


def main(zoo: Path, work: Path) -> int:
    subsets = compiling_subsets(work)
    report = report_of(zoo, work)
    wrong = []

    def check(what: str, reported, counted) -> None:
        print(f"{what:55} {reported!s:>8} {counted!s:>8}")
        if reported != counted:
            wrong.append(what)

    def unblocked(fixes, names=MODELS) -> int:
        return sum(frozenset(fixes) & frozenset(MODELS[name]) in subsets[name] for name in names)

    print(f"{'':55} {'report':>8} {'counted':>8}")
    check("compiled", report["counts"]["compiled"], len(list((work / "out").glob("*.mlir"))))
    check("failed", report["counts"]["failed"], len(MODELS) - unblocked([]))
    ranked = [blocker["key"] for blocker in report["blockers"]]
    check("the blockers are those that were planted", True, sorted(ranked) == sorted(PLANTS))
    for blocker in report["blockers"]:
        key = blocker["key"]
        check(f"{key}: unblocks, and maybe", blocker["unblocks"] + blocker["mayUnblock"], unblocked([key]))
        check(f"{key}: models", blocker["models"], sum(key in blockers for blockers in MODELS.values()))
    counts = [unblocked([key]) for key in ranked]
    check("the ranking descends", True, counts == sorted(counts, reverse=True))

    tried = [model["name"] for model in report["models"] if model["name"] in MODELS and not model["stoppedEarly"]]
    order = [fix["blocker"] for fix in report["plan"]]
    for step, fix in enumerate(report["plan"], 1):
        check(f"after fix {step}, {fix['blocker']}", fix["unblocked"], unblocked(order[:step], tried))

    def worth(fixes) -> int:
        return sum(unblocked(fixes[:step], tried) for step in range(1, len(fixes) + 1))

    check("the order's sum, against the best of all orders", worth(order), max(map(worth, permutations(order))))
    print(f"{len(wrong)} wrong")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*(Path(path).resolve() for path in sys.argv[1:])))
