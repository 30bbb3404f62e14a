"""Resizing, warping, patches, colour and boxes."""

from dataclasses import replace

from precision import JUMPS, MIXES, MOVES
from recipe import recipe

BLENDS = replace(MIXES, single=True)


def _sampling(b):
    return b.choice([{}, {"align_corners": True}, {"half_pixel_centers": True}])


@recipe("ResizeNearestNeighbor", MOVES, 2)
@recipe("ResizeBilinear ResizeBicubic", BLENDS, 1.5)
def resize(b, op):
    return b.op(op, b.operand(op, 4, 4), b.sizes([b.size(1, 7), b.size(1, 7)]), **_sampling(b))


@recipe("ResizeBilinearGrad ResizeNearestNeighborGrad", BLENDS)
def resize_gradient(b, op):
    dtype, batch, channels, size = b.dtype(op), b.size(1, 2), b.size(1, 2), [b.size(1, 6), b.size(1, 6)]
    is_bilinear = op == "ResizeBilinearGrad"
    gradient = b.fresh([batch, b.size(1, 6), b.size(1, 6), channels], "float32" if is_bilinear else dtype)
    return b.op(
        op, gradient, b.fresh([batch, *size, channels], dtype) if is_bilinear else b.sizes(size), **_sampling(b)
    )


@recipe("ExtractImagePatches", weight=1.5)
def patches(b, op):
    attrs = {
        name: [1, b.between(1, most), b.between(1, most), 1]
        for name, most in dict(ksizes=3, strides=3, rates=2).items()
    }
    x = b.fresh([b.size(high=2), b.size(3, 7), b.size(3, 7), b.size(1, 2)], b.dtype(op))
    return b.op(op, x, padding=b.choice(["SAME", "VALID"]), **attrs)


@recipe("RGBToHSV HSVToRGB AdjustHue AdjustSaturation AdjustContrastv2", replace(BLENDS, factor=10), 0.5)
def colour(b, op):
    x = b.uniform([*b.shape(2, 3), 3], b.dtype(op, ["float32", "float64"]), 0, 1)
    amount = [b.uniform([], "float32", -1 if op == "AdjustHue" else 0, 1)] if op.startswith("Adjust") else []
    return b.op(op, x, *amount)


@recipe("ResizeArea", BLENDS)
def resize_by_area(b, op):
    return b.op(op, b.operand(op, 4, 4), b.sizes([b.size(1, 7), b.size(1, 7)]), **b.flags("align_corners"))


@recipe("ScaleAndTranslate", replace(BLENDS, factor=10, continuous=False))
def resample(b, op):
    kernel = b.choice(["lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"])
    placement = [b.uniform([2], "float32", 0.4, 2.5), b.uniform([2], "float32", -1, 1)]
    size = b.sizes([b.size(1, 6), b.size(1, 6)])
    return b.op(op, b.operand(op, 4, 4), size, *placement, kernel_type=kernel, **b.flags("antialias"))


@recipe("CropAndResize", replace(BLENDS, continuous=False))
def crop(b, op):
    x, count = b.operand(op, 4, 4), b.size()
    boxes = [b.uniform([count, 4], "float32", -0.2, 1.2), b.indices([count], x.least[0], "int32")]
    attrs = {"method": b.choice(["bilinear", "nearest"]), "extrapolation_value": b.choice([0.0, 1.5])}
    return b.op(op, x, *boxes, b.sizes([b.size(1), b.size(1)]), **attrs)


@recipe("ImageProjectiveTransformV3", replace(BLENDS, factor=10, continuous=False))
def warp(b, op):
    x = b.operand(op, 4, 4, ["float32", "float64"])
    reach = [1.5, 1, 3, 1, 1.5, 3, 0.05, 0.05]
    transforms = b.fresh(
        [b.choice([1, x.shape[0]]), 8], "float32", lambda shape, _: b.rng.uniform(-1, 1, shape) * reach
    )
    attrs = {
        "interpolation": b.choice(["NEAREST", "BILINEAR"]),
        "fill_mode": b.choice(["CONSTANT", "REFLECT", "WRAP", "NEAREST"]),
    }
    return b.op(op, x, transforms, b.sizes([b.size(1), b.size(1)]), b.given(0.5, "float32"), **attrs)


@recipe("NonMaxSuppressionV4", replace(JUMPS, finite=True))
def suppress(b, op):
    count = b.size(high=8)
    boxes = [b.uniform([count, 4], "float32", 0, 1), b.fresh([count], "float32"), b.const(b.between(0, 5))]
    thresholds = [b.uniform([], "float32", 0, 0.6), b.given(b.choice([-9, 0, 0.5]), "float32")]
    return b.ops(op, *boxes, *thresholds, pad_to_max_output_size=True)
