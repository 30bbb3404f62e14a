"""Chains of ops that rewrites look for. Picking ops one at a time would seldom line them up."""

import numpy as np

from elements import ALL, FLOATS, INDICES
from precision import MIXES, ROUNDS
from recipe import recipe


def _notable(b, x):
    """A splat that may be neutral or absorbing, and may widen `x` by broadcasting."""
    shape = b.choice([[], b.broadcastable(x.shape)])
    return b.const(
        np.full([np.min(size) for size in shape], b.choice([0, 1, 1, -1, 2, 6, 0.5])).astype(x.dtype), x.dtype
    )


def _paired(b, op, x):
    return b.op(op, *b.shuffled([x, b.choice([_notable, _notable, lambda b, x: b.partner(x), lambda _, x: x])(b, x)]))


@recipe("Algebra", ROUNDS, 10)
def algebra(b, _):
    x = b.operand("Add", among=FLOATS + INDICES + ("complex64",))
    for _ in range(b.between(2, 4)):
        if b.chance(0.4):
            x = b.op(b.choice(["Neg", "Neg", "Sqrt", "Square", "Log", "Reciprocal", "Abs", "Relu"]), x)
        else:
            ops = [
                "Add",
                "AddV2",
                "Sub",
                "Mul",
                "RealDiv",
                "Maximum",
                "Minimum",
                "Pow",
                "DivNoNan",
                "MulNoNan",
                "Xdivy",
            ]
            x = _paired(b, b.choice(ops + ["FloorDiv", "FloorMod"]), x)
    return x


@recipe("Logic", weight=2)
def logic(b, _):
    x = b.operand("Less")
    test = _paired(b, b.choice(["Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual"]), x)
    for _ in range(b.between(1, 2)):
        test = b.op("LogicalNot", test) if b.chance(0.6) else _paired(b, b.choice(["LogicalAnd", "LogicalOr"]), test)
    return b.op("SelectV2", test, x, b.choice([x, b.like(x)])) if b.chance() else test


@recipe("Casts", weight=3)
def casts(b, _):
    x = y = b.operand("Identity")
    for dtype in [b.choice(ALL) for _ in range(b.between(1, 2))] + [b.choice([x.dtype, b.choice(ALL)])]:
        y = b.op("Cast", y, DstT=dtype)
    return y


@recipe("Relayout", weight=4)
def relayout(b, _):
    x = b.operand("Transpose", 1, 4)
    for _ in range(b.between(2, 4)):
        axis = b.axis(x.rank)
        x = b.choice([
            lambda: b.op("Transpose", x, b.ints(b.shuffled(range(x.rank)))),
            lambda: b.op("Reshape", x, b.sizes(b.shuffled(x.shape), b.choice(INDICES))),
            lambda: b.op("Reshape", x, b.op("Shape", b.like(x))),
            lambda: b.op("Pack", b.choice([list, b.shuffled])(b.ops("Unpack", x, num=max(x.least[axis], 1), axis=axis)),
                         axis=b.choice([axis, b.axis(x.rank)])),
            lambda: b.op("ConcatV2", b.shuffled(b.ops("Split", b.const(axis), x, num_split=b.between(1, 2)) + [x] * b.between(0, 1)),
                         b.const(axis)) if x.least[axis] % 2 == 0 else x,
            lambda: b.op("BroadcastTo", x, b.sizes([np.where(size == 1, b.size(), size) for size in x.shape])),
            lambda: b.op("Maximum", x, b.partner(x)),
        ])()  # fmt: skip
    return x


@recipe("Layer", MIXES, 4)
def layer(b, _):
    """A product with constant weights, then constant scales and shifts, which may be folded into the weights."""

    def constant(shape):
        return b.const(b.rng.uniform(0.5, 2, shape), dtype)

    dtype, channels = b.choice(FLOATS + ("float32",) * 8), b.between(1, 3)
    op = b.choice(["Conv2D", "DepthwiseConv2dNative", "MatMul"])
    if op == "MatMul":
        flags = b.flags("transpose_a", "transpose_b")
        rows, weights = [b.size(1), channels], [channels, b.between(1, 3)]
        x = b.fresh(rows[:: -1 if flags["transpose_a"] else 1], dtype)
        y = b.op(op, x, constant(weights[:: -1 if flags["transpose_b"] else 1]), **flags)
    else:
        x = b.fresh([b.size(1, 2), b.size(2, 3), b.size(2, 3), channels], dtype)
        x = b.op("Pad", x, b.const([[0, 0], [0, 1], [1, 1], [0, 0]])) if b.chance(0.3) else x
        weights = constant([b.between(1, 2), b.between(1, 2), channels, b.between(1, 2)])
        y = b.op(op, x, weights, strides=[1, 1, 1, 1], padding=b.choice(["SAME", "VALID"]))
    results = []
    for _ in range(b.between(1, 4)):
        kind = b.choice(["arithmetic"] * 4 + ["BiasAdd", "FusedBatchNormV3"])
        layout = b.choice(["NHWC", "NHWC", "NCHW"]) if y.rank == 4 else "NHWC"
        count = y.least[1 if layout == "NCHW" else -1]
        if kind == "BiasAdd":
            y = b.op(kind, y, constant([count]), data_format=layout)
        elif kind == "FusedBatchNormV3" and y.rank == 4:
            y = b.op(kind, y, *(constant([count]) for _ in range(4)), data_format=layout, is_training=False)
        else:
            shape = b.choice([y.least[-1:], [np.min(size) for size in b.broadcastable(y.shape)]])
            y = b.op(b.choice(["Mul", "AddV2", "Sub", "RealDiv"]), *b.shuffled([y, constant(shape)]))
        results += [y] * b.chance(0.15)
    return [*results, y]
