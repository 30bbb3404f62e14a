"""The program that a seed stands for, and its listing."""

import numpy as np

from builder import Builder
from graph import Function, Node, Value, functions_of, needed
from recipe import RECIPES
from recipes import (  # noqa: F401
    control, elementwise, idioms, image, index, linalg, nn, quantize, random, reduce, shape, steps,
)  # fmt: skip

DYNAMIC_SHARE = 0.4


def program_of(seed: int, only: list[str]) -> Function:
    """`only` names families or ops to draw from, or is empty."""
    narrowed = (it._replace(ops=[op for op in it.ops if not only or op in only or it.family in only]) for it in RECIPES)
    recipes = [it for it in narrowed if it.ops]
    if not recipes:
        raise ValueError(f"no family or op is named {' or '.join(only)}")
    rng = np.random.default_rng(seed)
    builder = Builder(rng, 2 if rng.random() < DYNAMIC_SHARE else 1, recipes)
    with np.errstate(all="ignore"):
        made = builder.grow(builder.between(2, 6))
        while not made:
            made = builder.grow(1)
    # Results that stay inside let rewrites merge their ops; those that come out show where a fault begins.
    used = {value for node in needed(builder.nodes, made) for value in node.inputs}
    results = [value for value in made if value not in used or builder.chance()]
    nodes = needed(builder.nodes, results)
    return Function("main", [node.results[0] for node in nodes if node.op == "Placeholder"], nodes, results)


def listing(main: Function, results: list[Value], run: int) -> str:
    """The part of the program that computes these results, with what TensorFlow gives in one run."""
    nodes = needed(main.nodes, results)
    lines = [_line(node, run) for node in nodes]
    for function in functions_of(nodes):
        lines.append(f"{function.name}({_spell(function.arguments)}) -> {_spell(function.results)}:")
        lines += [f"  {_line(node, run)}" for node in function.nodes if node.op != "Placeholder"]
    return "\n".join(lines)


def _spell(item) -> str:
    if isinstance(item, list):
        return f"[{', '.join(map(_spell, item))}]"
    if isinstance(item, Value):
        return item.node.name + (f":{item.index}" if item.index else "")
    return item.name if isinstance(item, Function) else str(item)


def _line(node: Node, run: int) -> str:
    attrs = [f"{name}={_spell(value)}" for name, value in node.attrs.items() if name not in ("value", "dtype")]
    results = "; ".join(_show(value.samples[run].data) for value in node.results)
    return f"{node.name} = {node.op}({', '.join([*map(_spell, node.operands), *attrs])})  # {results}"


def _show(data) -> str:
    if not isinstance(data, np.ndarray):
        return "list"
    return f"{data.dtype}{list(data.shape)} {' '.join(map(str, data.ravel()[:8]))}{' ...' * (data.size > 8)}"
