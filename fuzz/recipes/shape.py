"""Ops that measure, fill, regroup, join, split and pad."""

import math

import numpy as np

from elements import INDICES
from precision import JUMPS, SUMS, Unfit
from recipe import recipe


@recipe("Shape Size Rank", JUMPS)
def measure(b, op):
    return b.op(op, b.operand("Identity"), **({} if op == "Rank" else {"out_type": b.choice(INDICES)}))


@recipe("Fill")
def fill(b, op):
    return b.op(op, b.sizes(b.shape(), b.choice(INDICES)), b.operand(op, 0, 0))


def _computed_size(b, x, dtype):
    """A scalar that is computed from the sizes of `x`, as models compute them."""
    sizes = b.op("Shape", x, out_type=dtype)
    axis = b.between(0, x.rank - 1)
    size = b.choice([
        lambda: b.op("StridedSlice", sizes, b.const([axis]), b.const([axis + 1]), b.const([1]), shrink_axis_mask=1),
        lambda: b.op("GatherV2", sizes, b.const(axis), b.const(0)),
        lambda: b.ops("Unpack", sizes, num=x.rank)[axis],
        lambda: b.op(b.choice(["Max", "Min", "Prod", "Sum"]), b.op("Slice", sizes, b.const([axis]), b.const([-1])), b.const(0)),
    ])()  # fmt: skip
    for _ in range(b.between(0, 2)):
        op = b.choice(["AddV2", "Sub", "Mul", "FloorDiv", "FloorMod", "Maximum", "Minimum"])
        size = b.op(op, *b.shuffled([size, b.const(b.choice([1, 2, 3, -2]), dtype)]))
    if not all(0 <= sample.data <= 8 for sample in size.samples):
        raise Unfit
    return size


@recipe("ShapeArithmetic", JUMPS, 4)
def resized_by_arithmetic(b, _):
    x, dtype = b.operand("Identity", 1, 3), b.choice(INDICES)
    source = b.fresh(b.shape(1, 3), "bool")
    sizes = b.op("Pack", [_computed_size(b, b.choice([x, source]), dtype) for _ in x.shape])
    zeros = b.const([0] * x.rank, dtype)
    return b.choice([
        lambda: b.op("Fill", b.op("ConcatV2", [sizes, b.ops("ShapeN", [x, source], out_type=dtype)[1]], b.const(0)), b.const(1)),
        lambda: b.op("Tile", x, sizes),
        lambda: b.op("Pad", x, b.op("Pack", b.shuffled([sizes, zeros]), axis=1)),
        lambda: b.op("Slice", x, zeros, b.op("Minimum", sizes, b.op("Shape", x, out_type=dtype))),
        lambda: b.op("StridedSlice", x, *b.shuffled([zeros, b.choice([sizes, b.op("Neg", sizes)])]),
                     b.const([b.choice([1, 2, -1]) for _ in x.shape], dtype), end_mask=b.between(0, 7)),
    ])()  # fmt: skip


@recipe("Range", SUMS)
def count(b, op):
    dtype = b.dtype(op)
    if dtype in INDICES and b.chance():
        ends = [b.const(b.between(-3, 0), dtype), b.scalar_size(b.size(), dtype)]
        step = b.choice([1, 2, 3, -1, -2])
        return b.op(op, *(ends if step > 0 else ends[::-1]), b.const(step, dtype))
    start, step = b.between(-4, 4), b.choice([1, 2, -1, -3, 1.5, -2.25])
    return b.op(op, *(b.const(it, dtype) for it in (start, start + step * b.between(0, 9) / 2, step)))


@recipe("LinSpace", SUMS, 0.5)
def linspace(b, op):
    start = b.uniform([], b.dtype(op), -3, 3)
    return b.op(op, start, b.uniform([], start.dtype, -3, 3), b.ints(b.between(1, 6)))


@recipe("Reshape", weight=4)
def reshape(b, op):
    x = b.operand(op)
    factors, shape = b.shuffled(x.shape + [np.ones(b.runs, int)] * b.between(0, 2)), []
    while factors:
        taken = b.between(1, 2)
        shape, factors = shape + [math.prod(factors[:taken])], factors[taken:]
    varying = [i for i, size in enumerate(shape) if size.min() != size.max()]
    if shape and len(varying) < 2 and b.chance(0.7):
        shape[varying[0] if varying else b.axis(len(shape))] = -1
    return b.op(op, x, b.sizes(shape, b.choice(INDICES)))


@recipe("ExpandDims", weight=2)
def expand(b, op):
    x = b.operand(op, 0, 4)
    return b.op(op, x, b.ints(b.axis(x.rank + 1)))


@recipe("Squeeze", weight=2)
def squeeze(b, op):
    x = b.operand(op)
    ones = [b.signed(i, x.rank) for i, size in enumerate(x.shape) if (size == 1).all() and b.chance(0.8)]
    return b.op(op, x, squeeze_dims=ones if b.runs > 1 or b.chance() else [])


@recipe("Transpose ConjugateTranspose", weight=2)
def transpose(b, op):
    x = b.operand(op)
    return b.op(op, x, b.ints(b.shuffled(range(x.rank))))


@recipe("BroadcastTo", weight=2)
def broadcast(b, op):
    x = b.operand(op, 0, 4)
    shape = [np.where(size == 1, b.size(), size) for size in x.shape]
    return b.op(op, x, b.sizes(b.shape(0, 5 - x.rank) + shape, b.choice(INDICES)))


@recipe("Tile", weight=2)
def tile(b, op):
    x = b.operand(op)
    return b.op(op, x, b.sizes([b.choice([1, b.size(high=3)]) for _ in x.shape], b.choice(INDICES)))


@recipe("ConcatV2", weight=3)
@recipe("Concat", weight=0.5)
def concat(b, op):
    x = b.operand(op, 1)
    axis, parts = b.axis(x.rank), [x]
    for _ in range(b.between(1, 3)):
        shape = x.shape
        shape[axis] = b.size()
        parts.append(b.like(x) if b.chance(0.3) else b.fresh(shape, x.dtype))
    return b.op(op, b.shuffled(parts), b.ints(axis)) if op == "ConcatV2" else b.op(op, b.const(axis % x.rank), parts)


@recipe("Pack", weight=2)
def pack(b, op):
    x = b.operand(op, 0, 4)
    return b.op(op, [x] + [b.like(x) for _ in range(b.between(0, 2))], axis=b.axis(x.rank + 1))


@recipe("Unpack")
def unpack(b, op):
    x = b.operand(op, 1)
    axis = b.axis(x.rank)
    return b.ops(op, x, num=min(max(x.least[axis], 1), 6), axis=axis)


@recipe("Split SplitV")
def split(b, op):
    x = b.operand(op, 1)
    axis = b.axis(x.rank)
    if op == "Split":
        return b.ops(op, b.const(axis), x, num_split=b.choice([n for n in (1, 2, 3) if not (x.shape[axis] % n).any()]))
    cuts = sorted(b.between(0, x.least[axis]) for _ in range(b.between(0, 2)))
    sizes = np.diff([0, *cuts, x.least[axis]])
    if b.chance(0.7):
        sizes[b.axis(len(sizes))] = -1
    return b.ops(op, x, b.ints(sizes), b.const(axis), num_split=len(sizes))


@recipe("Pad PadV2", weight=2)
def pad(b, op):
    x = b.operand(op)
    amounts = b.ints(b.rng.choice([0, 0, 1, 2], (x.rank, 2)))
    return b.op(op, x, amounts, *([b.fresh([], x.dtype)] if op == "PadV2" else []))


@recipe("MirrorPad", weight=2)
@recipe("MirrorPadGrad", SUMS)
def mirror(b, op):
    x, mode = b.operand(op, 1), b.choice(["REFLECT", "SYMMETRIC"])
    room = [max(0, min(2, size // (1 if op == "MirrorPad" else 3) - (mode == "REFLECT"))) for size in x.least]
    return b.op(op, x, b.ints([[b.between(0, most), b.between(0, most)] for most in room]), mode=mode)


@recipe("ReverseV2")
def reverse(b, op):
    x = b.operand(op)
    return b.op(op, x, b.ints(b.axes(x.rank)))


@recipe("ReverseSequence")
def reverse_sequence(b, op):
    x = b.operand(op, 2)
    batch, time = b.shuffled(range(x.rank))[:2]
    return b.op(op, x, b.indices([x.shape[batch]], x.least[time] + 1), seq_dim=time, batch_dim=batch)


@recipe("Roll")
def roll(b, op):
    x = b.operand(op, 1)
    axes = [b.axis(x.rank) for _ in range(b.between(1, 3))]
    return b.op(op, x, b.given(b.rng.integers(-7, 8, len(axes)), b.choice(INDICES)), b.ints(axes))


@recipe("SpaceToDepth DepthToSpace")
def depth(b, op):
    block = b.between(2, 3)
    scales = [1, block, block, 1] if op == "SpaceToDepth" else [1, 1, 1, block * block]
    return b.op(op, b.fresh([b.size(high=3) * scale for scale in scales], b.dtype(op)), block_size=block)


@recipe("SpaceToBatchND BatchToSpaceND")
def batch(b, op):
    blocks = [b.between(1, 3) for _ in range(b.between(1, 2))]
    edges = b.rng.integers(0, 2, (len(blocks), 2))
    if op == "SpaceToBatchND":
        leading = [b.size(high=2)] + [b.size(1, 3) * block - edge.sum() for block, edge in zip(blocks, edges)]
    else:
        leading = [b.size(high=2) * math.prod(blocks)] + [b.size(1, 3) for _ in blocks]
    return b.op(op, b.fresh(leading + b.shape(0, 2), b.dtype(op)), b.ints(blocks), b.ints(edges))
