"""Counts every op in Passmill's module and in TensorFlow's converter's, for each zoo model that the converter takes."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from jax._src.interpreters import mlir
from jaxlib.mlir import ir
from xla_run import op_names

TOOL = ["node_modules/.bin/passmill", "compile", "--no-cache"]
CONVERTER = ["judges/oracle/tf-python", "judges/convert.py"]


def kinds_in(module: str | bytes) -> Counter:
    with mlir.make_ir_context() as context:
        context.allow_unregistered_dialects = True
        return Counter(op_names(ir.Module.parse(module)))


def converter_kinds(model: Path, cache: Path) -> Counter:
    """Empty if the converter refuses the model, or leaves TensorFlow ops in it."""
    kinds = Counter(json.loads((cache / f"{model.name}.json").read_text()))
    return Counter() if any(kind.startswith("tf.") for kind in kinds) else kinds


def fill_cache(models: list[Path], cache: Path, scratch: Path) -> None:
    missing = [model for model in models if not (cache / f"{model.name}.json").exists()]
    if not missing:
        return
    cache.mkdir(parents=True, exist_ok=True)
    subprocess.run([*CONVERTER, scratch, *missing], check=True, stdout=sys.stderr)
    for model in missing:
        output = scratch / f"{model.name}.mlirbc"
        kinds = kinds_in(output.read_bytes()) if output.exists() else {}
        (cache / f"{model.name}.json").write_text(json.dumps(kinds))


def main() -> int:
    parser = argparse.ArgumentParser(prog="compare-op-counts", description=__doc__)
    parser.add_argument("names", nargs="*", help="models to compare (default: all)")
    parser.add_argument("--zoo", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True, help="where the converter's counts are kept")
    parser.add_argument("--kinds", action="store_true", help="list the kinds of op whose counts differ")
    args = parser.parse_args()
    saved = [path for path in sorted((args.zoo / "models").iterdir()) if path.is_dir()]
    if unknown := set(args.names) - {path.name for path in saved}:
        parser.error(f"the zoo has no SavedModel named {', '.join(sorted(unknown))}")
    models = [path for path in saved if not args.names or path.name in args.names]
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        fill_cache(models, args.cache, Path(scratch))
        converted = {model: kinds for model in models if (kinds := converter_kinds(model, args.cache))}
        if converted:
            subprocess.run([*TOOL, *converted, "-o", scratch], stdout=sys.stderr)
        print(f"{'model':24}{'passmill':>10}{'converter':>10}")
        for model, theirs in converted.items():
            output = Path(scratch, f"{model.name}.mlir")
            ours = kinds_in(output.read_text()) if output.exists() else Counter()
            verdict = "  REFUSED" if not ours else "  LARGER" if ours.total() > theirs.total() else ""
            failures += bool(verdict)
            print(f"{model.name:24}{ours.total():10}{theirs.total():10}{verdict}", flush=True)
            for kind in sorted(ours | theirs) if args.kinds else []:
                if ours[kind] != theirs[kind]:
                    print(f"  {kind.split('.')[-1]:22}{ours[kind]:10}{theirs[kind]:10}")
    others = len(models) - len(converted)
    print(f"op counts: {len(converted) - failures}/{len(converted)} no larger; the converter fails on {others} more")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
