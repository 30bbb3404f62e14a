/** The ops that TensorFlow's graph optimizers make of a product and its neighbours. */

import { attr, DYNAMIC, defineOp, type Knowledge, type Shape, type Type, type Value } from "@passmill/ir";
import { type ConvolutionAttributes, convolutionRule, convolvedShape, depthwiseAttributes } from "./convolution.ts";
import { matrixProduct } from "./matmul.ts";
import { requireRank, shapedAs, sizesIn } from "./operands.ts";
import { implicitPadding, perAxisAttribute } from "./window.ts";

/** `fused_ops` names what follows the product: BiasAdd or FusedBatchNorm, then perhaps Add and an activation. */
const fusion = {
  fused_ops: attr.strings.or([]),
  epsilon: attr.float.or(Math.fround(0.0001)),
  leakyrelu_alpha: attr.float.or(Math.fround(0.2)),
};

export const _FusedMatMul = defineOp("tf._FusedMatMul", {
  operands: ["a", "b", "...args"],
  attributes: { ...fusion, transpose_a: attr.bool.or(false), transpose_b: attr.bool.or(false) },
  infer: (view) => shapedAs(view.a, matrixProduct(view)),
});

const convolution = { ...fusion, ...depthwiseAttributes, num_args: attr.int.optional };

export const _FusedConv2D = defineOp("tf._FusedConv2D", {
  operands: ["input", "filter", "...args"],
  attributes: {
    ...convolution,
    filter_format: attr.oneOf("HWIO").or("HWIO"),
    use_cudnn_on_gpu: attr.bool.or(true),
  },
  infer: convolutionRule(4),
});

export const _FusedDepthwiseConv2dNative = defineOp("tf._FusedDepthwiseConv2dNative", {
  operands: ["input", "filter", "...args"],
  attributes: convolution,
  infer: convolutionRule(4, true),
});

function mirroredType(
  image: Shape,
  view: ConvolutionAttributes & Record<"paddings" | "filter", Value>,
  known: Knowledge,
): Type {
  const paddings = known.constant(view.paddings);
  const pads = paddings?.count === 8 ? paddings.numbers() : undefined;
  const padded = image.map((size, i) =>
    pads && size !== DYNAMIC ? size + Math.max(pads[2 * i] + pads[2 * i + 1], 0) : DYNAMIC,
  );
  return shapedAs(view.filter, convolvedShape(padded, requireRank(view.filter, 4, "filter"), view, false));
}

const mirrored = { mode: attr.oneOf("REFLECT", "SYMMETRIC"), strides: perAxisAttribute, padding: implicitPadding };

/** MirrorPad, then Conv2D. */
export const FusedPadConv2D = defineOp("tf.FusedPadConv2D", {
  operands: ["input", "paddings", "filter"],
  attributes: mirrored,
  infer: (view, _, known) => mirroredType(requireRank(view.input, 4, "input"), view, known),
});

/** ResizeBilinear before those. */
export const FusedResizeAndPadConv2D = defineOp("tf.FusedResizeAndPadConv2D", {
  operands: ["input", "size", "paddings", "filter"],
  attributes: { ...mirrored, resize_align_corners: attr.bool.or(false) },
  infer(view, _, known) {
    const resized = requireRank(view.input, 4, "input").toSpliced(1, 2, ...sizesIn(view.size, 2, "size", known));
    return mirroredType(resized, view, known);
  },
});
