"""Element types, and random elements of them."""

import ml_dtypes
import numpy as np

FLOATS = ("float16", "bfloat16", "float32", "float64")
COMPLEX = ("complex64", "complex128")
SIGNED = ("int8", "int16", "int32", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
ALL = FLOATS + COMPLEX + INTEGERS + ("bool",)
INDICES = ("int32", "int64")


def is_inexact(dtype) -> bool:
    return dtype.name in FLOATS + COMPLEX


def widened(array: np.ndarray) -> np.ndarray:
    return array.astype(np.complex128 if array.dtype.name in COMPLEX else np.float64)


def draw(rng: np.random.Generator, shape, dtype: str, extreme: bool, finite: bool) -> np.ndarray:
    """Small numbers. Some tensors are full of ties, some are splats, and some are sprinkled with edge values."""
    if dtype == "bool":
        return np.asarray(rng.random(shape) < rng.choice([0.1, 0.5, 0.9]))
    if dtype in COMPLEX:
        real, imaginary = (draw(rng, shape, "float64", False, True) for _ in range(2))
        return np.asarray(real + 1j * imaginary).astype(dtype)
    style = rng.random()
    if style < 0.12:
        return np.full(shape, rng.choice([0, 1, 1, 2, 3 if dtype in UNSIGNED else -1]), dtype)
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        values = np.asarray(rng.integers(max(limits.min, -9), 10, shape)).astype(dtype)
        edges = [limits.min, limits.min + 1, limits.max, limits.max - 1, limits.max // 2 + 1, limits.bits, 100]
    else:
        if style < 0.4:
            values = rng.integers(-6, 7, shape) / 2
        else:
            values = rng.random(shape) if style < 0.55 else rng.normal(0, 2, shape)
        values = np.asarray(values).astype(dtype)
        edges = [0.0, -0.0, 1.0, -1.0, 6.0] + ([] if finite else [np.nan, np.inf, -np.inf])
        if extreme:
            limits = ml_dtypes.finfo(dtype)
            sizes = [
                float(limits.max),
                2.0**limits.nmant + 1,
                float(limits.eps),
                0.5 - float(limits.eps) / 4,
                20.5,
                100,
            ]
            edges += sizes + [-size for size in sizes]
    if rng.random() < 0.6:
        return values
    return np.where(rng.random(shape) < 0.3, rng.choice(np.array(edges, dtype), shape), values).astype(dtype)
