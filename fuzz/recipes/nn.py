"""Convolution, pooling, normalization and losses, with their gradients."""

from dataclasses import replace
from functools import partial

import numpy as np

import kernels
from elements import FLOATS
from precision import MIXES, MOVES, SUMS
from recipe import recipe

# XLA's CPU backend convolves integers as floats.
CONVOLVES = replace(MIXES, factor=5, defined=lambda *operands, **_: all((abs(x * 1.0) < 500).all() for x in operands))
ROUTES = replace(MIXES, continuous=False)


def _channels_first(items: list) -> list:
    return [items[0], items[-1], *items[1:-1]]


def _channels_last(items: list) -> list:
    return [items[0], *items[2:], items[1]]


def _through_dense_filter(op: str, operands: list, attrs: dict) -> list:
    """Few CPU kernels dilate, so the filter is spread out with zeros. It, or its shape, is the second operand."""
    steps = attrs.get("dilations", [1])
    if max(steps) == 1:
        return kernels.run(op, operands, attrs)
    taps, is_shape = tuple(slice(None, None, step) for step in steps[1:-1]), "BackpropFilter" in op
    shape = (np.array(operands[1] if is_shape else operands[1].shape, "int32") - 1) * [*steps[1:-1], 1, 1] + 1
    spread = shape.astype("int32") if is_shape else np.zeros(shape, operands[1].dtype)
    if not is_shape:
        spread[taps] = operands[1]
    (result,) = kernels.run(op, [operands[0], spread, *operands[2:]], dict(attrs, dilations=[1] * len(steps)))
    return [result[taps] if is_shape else result]


def _through_channels_last(roles: str, op: str, operands: list, attrs: dict) -> list:
    """Few CPU kernels take channels first. `roles` marks operands, then the result: i for an image, s for its shape."""
    moved = dict(attrs, data_format=f"N{attrs['data_format'][2:]}C")
    moved |= {name: _channels_last(attrs[name]) for name in ("ksize", "strides", "dilations") if name in attrs}
    if "explicit_paddings" in attrs:
        moved["explicit_paddings"] = sum(_channels_last(np.reshape(attrs["explicit_paddings"], (-1, 2)).tolist()), [])
    moves = {"i": lambda x: np.moveaxis(x, 1, -1), "s": lambda x: np.array(_channels_last(x)), ".": lambda x: x}
    (result,) = _through_dense_filter(op, [moves[role](x) for role, x in zip(roles, operands)], moved)
    return [np.moveaxis(result, -1, 1) if roles[-1] == "i" else result]


class Window:
    """The layout and attributes that an op shares with its gradients."""

    def __init__(self, b, op, explicit):
        self.b, self.rank, self.is_first = b, 3 if "3D" in op else 2, b.chance(0.35)
        self.arrange = _channels_first if self.is_first else list
        self.extent = [b.between(1, 3) for _ in range(self.rank)]
        padding = b.choice(["SAME", "VALID"] + ["EXPLICIT"] * (explicit and self.rank == 2))
        # With a stride longer than the window, the CPU's three-dimensional kernels pad by a negative amount.
        longest = self.extent if self.rank == 3 and padding == "SAME" else [3] * self.rank
        self.attrs = {
            "data_format": "".join(self.arrange(["N", *"DHW"[-self.rank :], "C"])),
            "strides": self.per_axis(b.between(1, most) for most in longest),
            "padding": padding,
        }
        if padding == "EXPLICIT":
            amounts = [[b.between(0, size - 1), b.between(0, size - 1)] for size in self.extent]
            self.attrs["explicit_paddings"] = sum(self.arrange([[0, 0], *amounts, [0, 0]]), [])

    def per_axis(self, spatial):
        return self.arrange([1, *spatial, 1])

    def image(self, channels, dtype, reach, least_batch=0):
        spatial = [self.b.size(1 if self.attrs["padding"] == "SAME" else size, size + 3) for size in reach]
        return self.b.fresh(self.arrange([self.b.size(least_batch, 2), *spatial, channels]), dtype)

    def op(self, op, roles, *operands):
        kernel = partial(_through_channels_last, roles) if self.is_first else _through_dense_filter
        return self.b.op(op, *operands, kernel=kernel, **self.attrs)


@recipe("Conv2D Conv3D DepthwiseConv2dNative", CONVOLVES, 2)
@recipe("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput", CONVOLVES)
@recipe("Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter", CONVOLVES)
def convolution(b, op):
    forward, _, gradient = op.partition("Backprop")
    window, dtype, channels = Window(b, op, True), b.dtype(op, FLOATS + ("int32",)), b.between(1, 3)
    dilations = [b.choice([1, 1, 2]) for _ in window.extent]
    window.attrs["dilations"] = window.per_axis(dilations)
    if forward == "DepthwiseConv2dNative":
        window.attrs["strides"] = window.per_axis([b.between(1, 3)] * 2)
    groups = b.choice([1, 1, 2, 3]) if op == "Conv2D" else 1
    reach = [(size - 1) * step + 1 for size, step in zip(window.extent, dilations)]
    # From an empty batch, the CPU's depthwise filter gradient is uninitialized memory.
    x = window.image(channels * groups, dtype, reach, int(op == "DepthwiseConv2dNativeBackpropFilter"))
    weights = b.fresh([*window.extent, channels, b.between(1, 3) * groups], dtype, hide=False)
    y = window.op(forward, "i.i", x, weights)
    if gradient.startswith("Input"):
        return window.op(op, "s.ii", b.sizes(x.shape), weights, b.like(y))
    return window.op(op, "i.i.", x, b.sizes(weights.shape), b.like(y)) if gradient else y


@recipe("MaxPool MaxPool3D", replace(MOVES, finite=True), 2)
@recipe("AvgPool AvgPool3D AvgPoolGrad AvgPool3DGrad", MIXES, 1.5)
@recipe("MaxPoolGrad MaxPoolGradGrad MaxPool3DGradGrad", ROUTES)
def pool(b, op):
    forward, _, _ = op.partition("Grad")
    window = Window(b, op, op in ("MaxPool", "MaxPoolGrad"))
    window.attrs["ksize"] = window.per_axis(window.extent)
    x = window.image(b.size(1, 3), b.dtype(op), window.extent)
    y = window.op(forward, "ii", x)
    if op == forward:
        return y
    if forward.startswith("Avg"):
        return window.op(op, "sii", b.sizes(x.shape), b.like(y))
    return window.op(op, "iiii", x, y, b.like(x if op.endswith("GradGrad") else y))


@recipe("BiasAdd BiasAddGrad", SUMS)
def bias(b, op):
    layout = b.choice(["NHWC", "NCHW"])
    x = b.operand(op, 3 if layout == "NCHW" else 2)
    offsets = [b.fresh([x.shape[1 if layout == "NCHW" else -1]], x.dtype)] if op == "BiasAdd" else []
    return b.op(op, x, *offsets, data_format=layout)


@recipe("Softmax LogSoftmax L2Loss", SUMS, 1.5)
def softmax(b, op):
    return b.op(op, b.operand(op, 1))


@recipe("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", MIXES)
def cross_entropy(b, op):
    x = b.operand(op, 2, 2)
    return b.ops(
        op, x, b.indices(x.shape[:1], x.least[1]) if op.startswith("Sparse") else b.uniform(x.shape, x.dtype, 0, 1)
    )


@recipe("FusedBatchNormV3 FusedBatchNormGradV3", replace(MIXES, factor=20), 1.5)
def batch_norm(b, op):
    layout = b.choice(["NHWC", "NCHW"])
    x = b.fresh([b.size(1) for _ in range(4)], b.dtype(op))
    scale, offset, mean, variance = (b.uniform([x.shape[layout.index("C")]], "float32", 0.5, 2) for _ in range(4))
    attrs = {"data_format": layout, "epsilon": b.choice([0.01, 0.1]), "is_training": b.chance()}
    blend = b.choice([1.0, 0.25])
    results = b.ops("FusedBatchNormV3", x, scale, offset, mean, variance, exponential_avg_factor=blend, **attrs)
    if op == "FusedBatchNormV3":
        return results[: 3 if attrs["is_training"] else 1]
    saved = results[3:5] if attrs["is_training"] else [mean, variance]
    return b.ops(op, b.like(x), x, scale, *saved, b.const([], "float32"), **attrs)[:3]


@recipe("LRN LRNGrad", MIXES)
def local_response(b, op):
    attrs = {
        "depth_radius": b.between(0, 3),
        "bias": b.choice([1.0, 2.0]),
        "alpha": 0.3,
        "beta": b.choice([0.5, 0.75, 1.0]),
    }
    x = b.operand(op, 4, 4)
    y = b.op("LRN", x, **attrs)
    return y if op == "LRN" else b.op(op, b.like(x), x, y, **attrs)


@recipe("MaxPoolWithArgmax", replace(MOVES, continuous=False, finite=True))
def pool_with_places(b, op):
    attrs = {name: [1, b.between(1, 3), b.between(1, 3), 1] for name in ("ksize", "strides")}
    x = b.fresh([b.size(1, 2), b.size(3, 6), b.size(3, 6), b.size(1, 3)], b.dtype(op))
    return b.ops(op, x, padding=b.choice(["SAME", "VALID"]), **attrs, **b.flags("include_batch_in_index"))


@recipe("Dilation2D", MIXES)
def morphology(b, op):
    x = b.fresh([b.size(1, 2), b.size(5, 7), b.size(5, 7), b.size(1, 2)], b.dtype(op, FLOATS))
    weights = b.fresh([b.between(1, 3), b.between(1, 3), x.shape[3]], x.dtype, hide=False)
    attrs = {name: [1, b.between(1, 2), b.between(1, 2), 1] for name in ("strides", "rates")}
    return b.op(op, x, weights, padding=b.choice(["SAME", "VALID"]), **attrs)
