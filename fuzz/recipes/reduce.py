"""Reductions, scans, ranking, searches and segments."""

from dataclasses import replace

import numpy as np

from elements import FLOATS, INDICES, INTEGERS, draw
from precision import JUMPS, MIXES, MOVES, SUMS, has_no_nan
from recipe import recipe

ORDERS = replace(JUMPS, defined=has_no_nan)
PICKS = replace(MOVES, defined=has_no_nan)
# TensorFlow adds narrow floats up in their own type, so its error grows with their number.
ACCUMULATES = replace(SUMS, defined=lambda x, *_, **__: x.size <= 40 or x.dtype.name not in ("float16", "bfloat16"))


def _has_a_norm(x, *_, **__) -> bool:
    """A sum of squares that wraps around may have no root."""
    return (x * 1.0 * x).sum() <= np.iinfo(x.dtype).max if x.dtype.name in INTEGERS else ACCUMULATES.defined(x)


@recipe("Max Min All Any", MOVES, 2)
@recipe("Sum Mean Prod", replace(ACCUMULATES, factor=4), 3)
@recipe("EuclideanNorm", replace(SUMS, factor=4, defined=_has_a_norm))
def reduction(b, op):
    x = b.operand(op)
    axes = b.axis(x.rank) if b.chance(0.3) else b.axes(x.rank)
    return b.op(op, x, b.ints(axes), **b.flags("keep_dims"))


@recipe("Cumsum Cumprod", ACCUMULATES, 1.5)
@recipe("CumulativeLogsumexp", replace(SUMS, factor=4, defined=has_no_nan))
def scan(b, op):
    x = b.operand(op, 1)
    return b.op(op, x, b.ints(b.axis(x.rank)), **b.flags("exclusive", "reverse"))


@recipe("ArgMax ArgMin", JUMPS, 2)
def arg(b, op):
    x = b.operand(op, 1)
    return b.op(op, x, b.const(b.axis(x.rank)), output_type=b.choice(INDICES))


@recipe("TopKV2", ORDERS, 2)
def top_k(b, op):
    x = b.operand(op, 1)
    return b.ops(op, x, b.const(b.between(0, x.least[-1])))


@recipe("NthElement", ORDERS)
def nth(b, op):
    x = b.operand(op, 1)
    return b.op(op, x, b.const(b.between(0, x.least[-1] - 1)), **b.flags("reverse"))


@recipe("InTopKV2", JUMPS)
def in_top_k(b, op):
    x, dtype = b.fresh(b.shape(2, 2), "float32"), b.choice(INDICES)
    return b.op(op, x, b.indices(x.shape[:1], x.least[1] + 1, dtype, -1), b.given(b.between(0, 4), dtype))


@recipe("LowerBound UpperBound", ORDERS)
def search(b, op):
    values = b.operand(op, 2, 2, FLOATS + INTEGERS)

    def rows(shape, _):
        return np.sort(draw(b.rng, shape, values.dtype, True, True), axis=-1)

    return b.op(op, b.fresh([values.shape[0], b.size()], values.dtype, rows), values, out_type=b.choice(INDICES))


@recipe("UnsortedSegmentMax UnsortedSegmentMin", PICKS)
@recipe("UnsortedSegmentSum UnsortedSegmentProd", ACCUMULATES, 1.5)
def unsorted_segments(b, op):
    x, count = b.operand(op, 1), b.size(1)
    ids = b.indices(x.shape[: b.between(1, x.rank)], count.min(), low=-1)
    return b.op(op, x, ids, b.scalar_size(count, b.choice(INDICES)))


def _sorted_ids(b, size, is_constant):
    if is_constant:
        return b.ints(np.sort(b.rng.integers(0, 4, size.min())))
    return b.fresh([size], b.choice(INDICES), lambda shape, _: np.sort(b.rng.integers(0, 4, shape)))


@recipe("SegmentMax SegmentMin", PICKS, 0.5)
@recipe("SegmentSum SegmentProd SegmentMean", ACCUMULATES, 0.5)
def segments(b, op):
    x = b.operand(op, 1)
    return b.op(op, x, _sorted_ids(b, x.shape[0], True))


@recipe("SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments", SUMS, 0.5)
def sparse_segments(b, op):
    x, count = b.operand(op, 1), b.size()
    return b.op(op, x, b.indices([count], x.least[0]), _sorted_ids(b, count, False), b.const(b.between(4, 5)))


@recipe("DenseBincount", MIXES)
def bincount(b, op):
    x, dtype, binary = b.indices(b.shape(1, 2), 7), b.dtype(op), b.chance(0.3)
    weights = b.const([], dtype) if binary or b.chance() else b.fresh(x.shape, dtype)
    return b.op(op, x, b.const(b.between(1, 7), x.dtype), weights, binary_output=binary)


@recipe("HistogramFixedWidth", replace(JUMPS, finite=True), 0.5)
def histogram(b, op):
    x, low = b.indices(b.shape(), 9, b.dtype(op), -9), b.between(-6, 0)
    return b.op(op, x, b.given([low, low + b.between(1, 12)], x.dtype), b.const(b.between(1, 6)))
