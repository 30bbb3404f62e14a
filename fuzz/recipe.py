"""A recipe adds one use of an op to a program, with operands and attributes that are likely to be valid.

A recipe for a chain of ops has a name of its own in place of an op's.
"""

from collections.abc import Callable
from typing import NamedTuple

from precision import MOVES, Precision


class Recipe(NamedTuple):
    family: str
    ops: list[str]
    # Takes the builder and the op's name, and returns the results that later ops may use.
    build: Callable
    weight: float


RECIPES: list[Recipe] = []
PRECISIONS: dict[str, Precision] = {}


def recipe(names: str, precision: Precision = MOVES, weight: float = 1):
    def register(build: Callable) -> Callable:
        ops = names.split()
        PRECISIONS.update(dict.fromkeys(ops, precision))
        RECIPES.append(Recipe(build.__module__.rpartition(".")[2], ops, build, weight * len(ops) ** 0.7))
        return build

    return register
