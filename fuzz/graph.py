"""A program as a graph whose values carry what TensorFlow computes, once for each size that the program is run at."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from precision import Sample


@dataclass(eq=False)
class Value:
    node: "Node"
    index: int
    samples: list[Sample]

    @property
    def dtype(self) -> str:
        return self.samples[0].data.dtype.name

    @property
    def rank(self) -> int:
        return len(self.samples[0].data.shape)

    @property
    def shape(self) -> list[np.ndarray]:
        """For each axis, its size in each run."""
        return [np.array(sizes) for sizes in zip(*(sample.data.shape for sample in self.samples))]

    @property
    def least(self) -> list[int]:
        """For each axis, its least size in any run."""
        return [min(sizes) for sizes in zip(*(sample.data.shape for sample in self.samples))]

    def is_like(self, other: "Value") -> bool:
        pairs = zip(self.samples, other.samples)
        return self.dtype == other.dtype and all(a.data.shape == b.data.shape for a, b in pairs)


@dataclass(eq=False)
class Node:
    name: str
    op: str
    # One entry for each of the op's arguments, which is a list if the argument is.
    operands: list[Value | list[Value]]
    attrs: dict
    # From the flattened operands' samples to the results'. Placeholders have none.
    evaluate: Callable[[list[Sample]], list[Sample]] | None
    results: list[Value] = field(default_factory=list)
    is_exact: bool = False

    @property
    def inputs(self) -> list[Value]:
        return [value for operand in self.operands for value in (operand if isinstance(operand, list) else [operand])]


@dataclass(eq=False)
class Function:
    name: str
    arguments: list[Value]
    nodes: list[Node]
    results: list[Value]

    def __call__(self, arguments: list[Sample]) -> list[Sample]:
        known = dict(zip(self.arguments, arguments, strict=True))
        for node in self.nodes:
            if node.evaluate:
                known.update(zip(node.results, node.evaluate([known[value] for value in node.inputs])))
        return [known[value] for value in self.results]


def needed(nodes: list[Node], values: list[Value]) -> list[Node]:
    """The nodes that the values depend on, in order."""
    live = {value.node for value in values}
    for node in reversed(nodes):
        if node in live:
            live.update(value.node for value in node.inputs)
    return [node for node in nodes if node in live]


def functions_of(nodes: list[Node]) -> list[Function]:
    """The functions that the nodes call, directly or not."""
    attributes = [
        it for node in nodes for attr in node.attrs.values() for it in (attr if isinstance(attr, list) else [attr])
    ]
    called = [it for it in attributes if isinstance(it, Function)]
    return called + [inner for function in called for inner in functions_of(function.nodes)]
