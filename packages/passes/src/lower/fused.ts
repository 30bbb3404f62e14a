/** Fused products, lowered as the ops that they were made of. */

import { tf } from "@passmill/dialects";
import { invalid, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower, lowerAs } from "./lowering.ts";
import { normalizeFeatures } from "./normalization.ts";

interface Fusion {
  readonly args: readonly Value[];
  readonly fused_ops: readonly string[];
  readonly epsilon: number;
  readonly leakyrelu_alpha: number;
  readonly data_format?: "NHWC" | "NCHW";
}

const ACTIVATIONS = new Map([tf.Relu, tf.Relu6, tf.Elu, tf.Sigmoid, tf.Tanh].map((it) => [it.name, it]));

/** Applies each of `fused_ops`, which take their further operands from `args` in turn. */
function epilogue(hlo: Hlo, product: Value, { args, fused_ops, epsilon, leakyrelu_alpha, data_format }: Fusion): Value {
  const unread = [...args];
  const next = (): Value => unread.shift() ?? invalid(`has only ${args.length} args for [${fused_ops.join(", ")}]`);
  const result = fused_ops.reduce((x, name) => {
    const activation = ACTIVATIONS.get(`tf.${name}`);
    if (activation) return lowerAs(hlo, activation, { x });
    if (name === "LeakyRelu") return lowerAs(hlo, tf.LeakyRelu, { x, alpha: leakyrelu_alpha });
    if (name === "BiasAdd") return lowerAs(hlo, tf.BiasAdd, { value: x, bias: next(), data_format });
    if (name === "Add") return hlo.add(x, next());
    if (name !== "FusedBatchNorm") {
      unsupported(
        "unsupported-attribute",
        `has ${name} in its fused_ops`,
        "Export the model without the remapper's fusions.",
      );
    }
    const statistics = { scale: next(), offset: next(), mean: next(), variance: next() };
    return normalizeFeatures(hlo, x, data_format ?? "NHWC", { ...statistics, epsilon });
  }, product);
  return unread.length ? invalid(`has ${unread.length} more args than [${fused_ops.join(", ")}] take`) : result;
}

lower(tf._FusedMatMul, (view, hlo) => epilogue(hlo, lowerAs(hlo, tf.MatMul, view), view));
lower(tf._FusedConv2D, (view, hlo) => epilogue(hlo, lowerAs(hlo, tf.Conv2D, view), view));
lower(tf._FusedDepthwiseConv2dNative, (view, hlo) => epilogue(hlo, lowerAs(hlo, tf.DepthwiseConv2dNative, view), view));

lower(tf.FusedPadConv2D, (view, hlo) => lowerAs(hlo, tf.Conv2D, { ...view, input: lowerAs(hlo, tf.MirrorPad, view) }));

lower(tf.FusedResizeAndPadConv2D, (view, hlo) => {
  const { input: images, size, resize_align_corners: align_corners } = view;
  const resized = lowerAs(hlo, tf.ResizeBilinear, { images, size, align_corners });
  return lowerAs(hlo, tf.FusedPadConv2D, { ...view, input: hlo.convert(resized, images.element) });
});
