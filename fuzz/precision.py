"""How far a right result may be from TensorFlow's.

Every float result has a slack for each element: the op's own rounding, plus what its operands' slack can do to it,
which is measured by running the op on nudged operands. An op that can jump takes only operands without slack.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import ml_dtypes
import numpy as np

from elements import COMPLEX, is_inexact, widened

RELATIVE = {
    "float16": 3e-3, "bfloat16": 2.4e-2, "float32": 4e-6, "complex64": 8e-6, "float64": 1e-12, "complex128": 2e-12,
}  # fmt: skip
# With larger terms, whether a sum overflows depends on its order.
LARGEST_TERM = 200


class Unfit(Exception):
    """The op has no single right answer on these operands, or TensorFlow rejects them."""


class Sample(NamedTuple):
    data: np.ndarray
    slack: np.ndarray | None = None


@dataclass(frozen=True)
class Precision:
    # What an error is relative to: the element itself, or the largest of all operands and results.
    rounding: Literal["none", "element", "tensor"] = "none"
    continuous: bool = True
    factor: float = 1
    # Added to an element's size, for functions that lose their relative accuracy near a root.
    floor: float = 0
    # The algorithm decides how far a NaN spreads.
    finite: bool = False
    # The kernel computes in float32 whatever the type.
    single: bool = False
    # Takes the operands and attributes, and says whether the result is defined.
    defined: Callable[..., bool] | None = None


MOVES = Precision()
JUMPS = Precision(continuous=False)
ROUNDS = Precision("element")
APPROXIMATES = Precision("element", factor=3, floor=0.5)
SUMS = Precision("tensor", factor=2)
MIXES = Precision("tensor", factor=3, finite=True)


def has_no_nan(*operands, **_) -> bool:
    """For kernels in which a NaN is kept or dropped depending on its position."""
    return not any((x != x).any() for x in operands)


def apply(kernel: Callable, operands: list[Sample], precision: Precision) -> list[Sample]:
    arrays = [operand.data for operand in operands]
    is_nudged = any(operand.slack is not None for operand in operands)
    if is_nudged and not precision.continuous:
        raise Unfit
    floats = [array for array in arrays if is_inexact(array.dtype)]
    if precision.finite and not all(np.isfinite(array).all() for array in floats):
        raise Unfit
    scale = max(map(_largest, floats), default=0) if precision.rounding == "tensor" else 0
    if scale > LARGEST_TERM:
        raise Unfit
    results = kernel(arrays)
    if any(result.dtype.name in COMPLEX and not np.isfinite(result).all() for result in results):
        raise Unfit
    if is_nudged and not all(is_inexact(result.dtype) for result in results):
        raise Unfit
    if precision.rounding == "none" and not is_nudged:
        return [Sample(result) for result in results]
    spreads = _spreads(kernel, operands, results) if is_nudged else [0] * len(results)
    return [
        Sample(result, np.asarray(_rounding(result, precision, scale) + spread) if is_inexact(result.dtype) else None)
        for result, spread in zip(results, spreads)
    ]


def _sizes(array: np.ndarray) -> np.ndarray:
    return np.nan_to_num(np.abs(widened(array)), nan=0, posinf=0)


def _largest(array: np.ndarray) -> float:
    return float(_sizes(array).max(initial=0))


def _rounding(result: np.ndarray, precision: Precision, scale: float) -> np.ndarray:
    size = _sizes(result) + precision.floor
    if precision.rounding == "tensor":
        size = np.full(result.shape, max(scale, size.max(initial=0)))
    relative = max(RELATIVE[result.dtype.name], RELATIVE["float32"] if precision.single else 0)
    # Subnormal numbers may be flushed to zero.
    return relative * precision.factor * size + float(ml_dtypes.finfo(result.dtype).tiny)


def _spreads(kernel: Callable, operands: list[Sample], results: list[np.ndarray]) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    spreads = [np.zeros(result.shape) for result in results]
    for _ in range(2):
        steps = [None if slack is None else slack * _directions(rng, data) for data, slack in operands]
        for sign in (1, -1):
            nudged = [
                data if step is None else np.asarray(widened(data) + sign * step).astype(data.dtype)
                for (data, _), step in zip(operands, steps)
            ]
            for i, (moved, result) in enumerate(zip(kernel(nudged), results)):
                special = ~(np.isfinite(result) & np.isfinite(moved))
                if not np.array_equal(widened(moved)[special], widened(result)[special], equal_nan=True):
                    raise Unfit
                spreads[i] = np.maximum(spreads[i], 1.5 * _sizes(np.asarray(widened(moved) - widened(result))))
    return spreads


def _directions(rng: np.random.Generator, data: np.ndarray) -> np.ndarray:
    if data.dtype.name in COMPLEX:
        return np.exp(2j * np.pi * rng.random(data.shape))
    return rng.uniform(0.6, 1, data.shape) * rng.choice([-1, 1], data.shape)
