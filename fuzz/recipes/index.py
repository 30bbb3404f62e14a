"""Slices, gathers and scatters."""

from dataclasses import replace

import numpy as np

from elements import INDICES
from precision import JUMPS, MOVES, SUMS, Unfit, has_no_nan
from recipe import recipe


@recipe("Slice", weight=3)
def plain_slice(b, op):
    x, dtype = b.operand(op), b.choice(INDICES)
    begin = [b.between(0, size - 1 if size and b.chance(0.9) else size) for size in x.least]
    sizes = [b.between(min(1, size - start), size - start) for size, start in zip(x.least, begin)]
    if b.chance():
        return b.op(op, x, b.given(begin, dtype), b.const(sizes, dtype))
    return b.op(op, x, b.const(begin, dtype), b.const([b.choice([size, -1]) for size in sizes], dtype))


def _subscript(b, x):
    """The begin, end and strides operands, and the masks. Bits that another mask overrides are set too."""
    masks = dict.fromkeys(["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], 0)
    kinds = [b.choice(["range", "range", "index"]) for _ in range(b.between(0, x.rank))]
    for extra in ("new", "new", "ellipsis"):
        if b.chance(0.25) or not kinds:
            kinds.insert(b.between(0, len(kinds)), extra)
    rows, axis = [], 0
    for i, kind in enumerate(kinds):
        size = x.least[axis] if axis < x.rank else 1
        row = [b.between(-size - 2, size + 2), b.between(-size - 2, size + 2), b.choice([1, 1, 1, 2, 3, -1, -1, -2])]
        if kind == "index":
            start = b.between(-size, size - 1)
            row = [start, start + 1, 1]
        elif b.chance(0.7):
            row[:2] = sorted(row[:2], key=lambda it: np.clip(it + size * (it < 0), 0, size) * np.sign(row[2]))
        rows.append(row)
        bits = [b.chance(0.4), b.chance(0.4), kind == "ellipsis", kind == "new", kind == "index"]
        bits[4] |= kind == "new" and b.chance(0.1)
        masks = {name: mask | bit << i for (name, mask), bit in zip(masks.items(), bits)}
        axis += x.rank - kinds.count("range") - kinds.count("index") if kind == "ellipsis" else kind != "new"
    dtype, (begin, end, strides) = b.choice(INDICES), zip(*rows)
    # Only where no range depends on the indices is the result's shape known without them.
    whole = masks["begin_mask"] & masks["end_mask"]
    make = b.given if all(kind != "range" or whole >> i & 1 for i, kind in enumerate(kinds)) else b.const
    return [make(begin, dtype), make(end, dtype), b.const(strides, dtype)], masks


@recipe("StridedSlice", weight=8)
@recipe("StridedSliceGrad TensorStridedSliceUpdate", weight=1.5)
def strided_slice(b, op):
    x = b.operand(op)
    subscript, masks = _subscript(b, x)
    part = b.op("StridedSlice", x, *subscript, **masks)
    if op == "StridedSliceGrad":
        return b.op(op, b.sizes(x.shape, subscript[0].dtype), *subscript, b.like(part), **masks)
    return part if op == "StridedSlice" else b.op(op, x, *subscript, b.like(part), **masks)


@recipe("GatherV2", weight=4)
def gather(b, op):
    x = b.operand(op, 1)
    axis = b.between(0, x.rank - 1)
    batch = b.choice([0, b.between(0, axis)])
    indices = b.indices(x.shape[:batch] + b.shape(0, 2), x.least[axis])
    return b.op(op, x, indices, b.ints(b.signed(axis, x.rank)), batch_dims=batch)


def _coordinates(b, outer, limits, distinct=False):
    if 0 in limits:
        raise Unfit

    def elements(shape, _):
        count, room = int(np.prod(shape[:-1])), int(np.prod(limits))
        if distinct and count > room:
            raise Unfit
        flat = b.rng.choice(room, count, replace=not distinct)
        return np.stack(np.unravel_index(flat, limits), -1).reshape(shape) if limits else np.zeros(shape)

    return b.fresh([*outer, len(limits)], b.choice(INDICES), elements, hide=False)


@recipe("GatherNd", weight=3)
def gather_nd(b, op):
    x = b.operand(op, 1)
    return b.op(op, x, _coordinates(b, b.shape(0, 2), x.least[: b.between(0, x.rank)]))


@recipe("TensorScatterUpdate")
@recipe("TensorScatterMax TensorScatterMin", replace(MOVES, defined=has_no_nan))
@recipe("ScatterNd TensorScatterAdd TensorScatterSub", SUMS)
def scatter(b, op):
    x, outer = b.operand(op, 1), b.shape(1, 2)
    depth = b.between(1, x.rank)
    indices = _coordinates(b, outer, x.least[:depth], distinct=op == "TensorScatterUpdate")
    updates = b.fresh(outer + x.shape[depth:], x.dtype)
    return (
        b.op(op, indices, updates, b.sizes(x.shape, indices.dtype))
        if op == "ScatterNd"
        else b.op(op, x, indices, updates)
    )


@recipe("OneHot", weight=2)
def one_hot(b, op):
    indices, on = b.indices(b.shape(0, 3), 6, b.choice(INDICES + ("uint8",)), -1), b.operand(op, 0, 0)
    return b.op(op, indices, b.scalar_size(b.size()), on, b.like(on), axis=b.between(-1, indices.rank))


@recipe("InvertPermutation", JUMPS, 0.5)
def invert_permutation(b, op):
    return b.op(op, b.fresh([b.size()], b.dtype(op), lambda shape, _: b.rng.permutation(shape[0])))


@recipe("DynamicStitch")
def stitch(b, op):
    order, rest, dtype = b.shuffled(range(b.between(1, 6))), b.shape(0, 2), b.dtype(op)
    cut = b.between(0, len(order))
    parts = [order[:cut], order[cut:] + order[: b.between(0, min(cut, 1))]]
    return b.op(op, [b.const(part) for part in parts], [b.fresh([len(part), *rest], dtype) for part in parts])


@recipe("Gather", weight=0.5)
def gather_rows(b, op):
    x = b.operand(op, 1)
    return b.op(op, x, b.indices(b.shape(0, 2), x.least[0]))


@recipe("SparseToDense", weight=0.5)
def densify(b, op):
    shape, count, default = [b.size(1) for _ in range(b.between(1, 3))], b.size(), b.operand(op, 0, 0)
    indices = _coordinates(b, [count], [size.min() for size in shape], distinct=True)
    values = b.fresh(b.choice([[], [count]]), default.dtype)
    return b.op(op, indices, b.sizes(shape, indices.dtype), values, default, validate_indices=False)


@recipe("InplaceAdd InplaceSub", SUMS, 0.5)
def update_rows(b, op):
    x, count = b.operand(op, 1), b.size()
    rows = b.indices([count], 2 * x.least[0], "int32", -x.least[0])
    return b.op(op, x, rows, b.fresh([count, *x.shape[1:]], x.dtype))


@recipe("UnravelIndex", JUMPS, 0.5)
def unravel(b, op):
    sizes = [b.between(1, 4) for _ in range(b.between(1, 3))]
    indices = b.indices(b.choice([[], [b.size(1)]]), np.prod(sizes))
    return b.op(op, indices, b.given(sizes, indices.dtype))


@recipe("DynamicPartition", weight=0.5)
def partition(b, op):
    x, count = b.operand(op, 1), b.between(1, 3)
    return b.ops(op, x, b.const(b.rng.integers(0, count, x.least[: b.between(1, x.rank)])), num_partitions=count)
