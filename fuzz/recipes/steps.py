"""Arithmetic that lands on or beside a whole number, and then a step that the last bit decides."""

import numpy as np

from precision import JUMPS
from recipe import recipe

FACTORS = [3, 7, 41, 49, 255, 0.1, 0.3, 1 / 3, 1 / 255, 1.7]


def _factor(b, x, number):
    """A constant or an input, which may be broadcast."""
    return b.fresh(b.choice([[], x.shape[-1:], x.shape]), x.dtype, lambda shape, _: np.full(shape, number))


def _whole(b, shape, dtype, times=1):
    """A compiler knows more of a float that was an integer."""
    if times == 1 and b.chance():
        return b.op("Cast", b.indices(shape, 41, b.choice(["uint8", "int32"])), DstT=dtype, exact=True)
    return b.fresh(shape, dtype, lambda shape, _: b.rng.integers(-40, 41, shape) * times)


def _stepped(b, x):
    step = b.choice(["Floor", "Ceil", "Cast", "Less", "Equal"])
    if step in ("Less", "Equal"):
        return b.op(step, x, b.op("Rint", x, exact=True), exact=True)
    return b.op(step, x, exact=True, **({"DstT": "int32"} if step == "Cast" else {}))


@recipe("Undone", JUMPS, 4)
def undone(b, _):
    """Whole numbers go through some ops and back."""
    x = _whole(b, b.shape(1, 2), b.choice(["float32"] * 5 + ["float64", "float16", "bfloat16"]))
    inverses = []
    for _ in range(b.between(1, 2)):
        number = b.choice(FACTORS)
        op, inverse, other = b.choice([
            ("Mul", "RealDiv", number), ("RealDiv", "Mul", number), ("Mul", "Mul", 1 / number),
            ("RealDiv", "RealDiv", 1 / number), ("AddV2", "Sub", number), ("AddV2", "AddV2", -number),
        ])  # fmt: skip
        x = b.op(op, x, _factor(b, x, number), exact=True)
        inverses.append((inverse, other))
    for inverse, other in reversed(inverses):
        x = b.op(inverse, x, _factor(b, x, other), exact=True)
    return _stepped(b, x)


@recipe("WholeQuotient", JUMPS, 2)
def whole_quotient(b, _):
    number = b.choice(FACTORS)
    x = _whole(b, b.shape(1, 2), b.choice(["float32", "float32", "float64"]), number)
    if b.chance():
        return b.op(b.choice(["FloorDiv", "TruncateDiv"]), x, _factor(b, x, number), exact=True)
    return _stepped(b, b.op("RealDiv", x, b.op("Sqrt", _factor(b, x, number**2), exact=True), exact=True))


@recipe("WholeMean", JUMPS)
def whole_mean(b, _):
    """Sums of whole numbers are exact in any order."""
    count = b.choice([41, 47, 55, 61])
    x = b.fresh([b.size(1), count], "float32", lambda shape, _: np.ones(shape) * b.rng.integers(1, 9, (shape[0], 1)))
    if b.chance():
        return _stepped(b, b.op("Mean", x, b.const(1), exact=True))
    sums = b.op("MatMul", x, b.const(np.ones([count, 2]), "float32"), exact=True)
    return _stepped(b, b.op("RealDiv", sums, b.const(count, "float32"), exact=True))


@recipe("PixelEdges", JUMPS, 2)
def pixel_edges(b, _):
    """Sizes and boxes that put samples on the edges of pixels, or of the image."""
    x = b.indices([1, b.size(1, 45), b.size(1, 45), 1], 1000, "float32")
    size = b.sizes([b.size(1, 45), b.size(1, 45)])
    if b.chance():
        sampling = b.choice([{}, {"align_corners": True}, {"half_pixel_centers": True}])
        return b.op("ResizeNearestNeighbor", x, size, exact=True, **sampling)
    # A build of TensorFlow may fuse the product that finds a sample with the sum that adds the corner.
    boxes = b.given([[0, 0, b.choice([1, 0.9]), b.choice([1, 0.5, 0.7])]], "float32")
    return b.op("CropAndResize", x, boxes, b.const([0]), size, method="nearest", exact=True)


@recipe("BinEdges", JUMPS)
def bin_edges(b, _):
    bins, width = b.between(1, 50), b.choice(FACTORS)
    x = _whole(b, [60], b.choice(["float32", "float64"]), width)
    return b.op("HistogramFixedWidth", x, b.given([0, bins * width], x.dtype), b.const(bins), exact=True)


@recipe("LevelEdges", JUMPS)
def level_edges(b, _):
    """Numbers that lie halfway between two levels."""
    low, high, bits = b.choice([-6.0, -1.0, 0.0]), float(b.rng.uniform(0.5, 6)), b.between(2, 10)
    x = b.fresh([40], "float32", lambda shape, _: (b.rng.integers(-20, 20, shape) + 0.5) * (high - low) / (2**bits - 1))
    return b.op("FakeQuantWithMinMaxVars", x, b.given(low, x.dtype), b.given(high, x.dtype), num_bits=bits, exact=True)
