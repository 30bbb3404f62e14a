/** Ops on quantized integer types. The uniform ones are read and checked, and have no lowering. */

import { type AttributeCodec, attr, defineOp, type Operation, tensorType, type Value } from "@passmill/ir";
import { requireRank } from "./operands.ts";
import { agreedSize } from "./sizes.ts";

type Attributes = Readonly<Record<string, AttributeCodec<unknown>>>;

/** There is one scale and zero point for the whole tensor if the axis is -1, and else one for each index along it. */
function checkParameters(op: Operation, prefix: string, scales: Value, zeroPoints: Value): void {
  const axis = op.attributes.get(`${prefix}quantization_axis`);
  const rank = axis?.kind === "integer" && axis.value !== -1n ? 1 : 0;
  const [count = 1] = requireRank(scales, rank, `${prefix}scales`);
  const [other = 1] = requireRank(zeroPoints, rank, `${prefix}zero_points`);
  agreedSize(count, other, `numbers of ${prefix}scales and ${prefix}zero_points`);
}

/** After `tensors`, it takes the scales and the zero points of each tensor that `prefixes` names. */
function uniform(name: string, tensors: readonly string[], prefixes: readonly string[], own: Attributes = {}) {
  const ranges = prefixes.flatMap((prefix): [string, AttributeCodec<unknown>][] => [
    [`${prefix}quantization_axis`, attr.int.or(-1)],
    [`${prefix}quantization_min_val`, attr.int],
    [`${prefix}quantization_max_val`, attr.int],
  ]);
  return defineOp(name, {
    operands: [...tensors, ...prefixes.flatMap((prefix) => [`${prefix}scales`, `${prefix}zero_points`])],
    attributes: { ...own, ...Object.fromEntries(ranges) },
    verify(_, op) {
      prefixes.forEach((prefix, i) => {
        const [scales, zeroPoints] = op.operands.slice(tensors.length + 2 * i);
        checkParameters(op, prefix, scales, zeroPoints);
      });
    },
    infer: (_, op) => (tensors.includes("rhs") ? undefined : tensorType(op.operands[0].shape, op.result.element)),
  });
}

const BINARY = ["lhs", "rhs"];
const ALL = ["lhs_", "rhs_", "output_"];
const convolution = {
  padding: attr.string,
  window_strides: attr.ints.or([]),
  explicit_padding: attr.ints.or([]),
  lhs_dilation: attr.ints.or([]),
  rhs_dilation: attr.ints.or([]),
  batch_group_count: attr.int.or(1),
  feature_group_count: attr.int.or(1),
  dimension_numbers: attr.string.or(""),
};

export const UniformQuantize = uniform("tf.UniformQuantize", ["input"], [""]);
export const UniformDequantize = uniform("tf.UniformDequantize", ["input"], [""]);
export const UniformRequantize = uniform("tf.UniformRequantize", ["input"], ["input_", "output_"]);
export const UniformQuantizedClipByValue = uniform("tf.UniformQuantizedClipByValue", ["operand", "min", "max"], [""]);
export const UniformQuantizedAdd = uniform("tf.UniformQuantizedAdd", BINARY, ALL);
export const UniformQuantizedDot = uniform("tf.UniformQuantizedDot", BINARY, ALL);
export const UniformQuantizedDotHybrid = uniform("tf.UniformQuantizedDotHybrid", BINARY, ["rhs_"]);
export const UniformQuantizedConvolution = uniform("tf.UniformQuantizedConvolution", BINARY, ALL, convolution);
export const UniformQuantizedConvolutionHybrid = uniform(
  "tf.UniformQuantizedConvolutionHybrid",
  BINARY,
  ["rhs_"],
  convolution,
);

const ranged = {
  mode: attr.oneOf("MIN_COMBINED", "MIN_FIRST", "SCALED").or("MIN_COMBINED"),
  narrow_range: attr.bool.or(false),
  axis: attr.int.or(-1),
};

export const Dequantize = defineOp("tf.Dequantize", {
  operands: ["input", "min_range", "max_range"],
  attributes: ranged,
  infer: ({ input }, op) => tensorType(input.shape, op.result.element),
});

export const QuantizeV2 = defineOp("tf.QuantizeV2", {
  operands: ["input", "min_range", "max_range"],
  attributes: {
    ...ranged,
    round_mode: attr.oneOf("HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN").or("HALF_AWAY_FROM_ZERO"),
    ensure_minimum_range: attr.float.or(Math.fround(0.01)),
  },
  results: 3,
  infer: ({ input, min_range, max_range }, op) => [
    tensorType(input.shape, op.results[0].element),
    min_range.type,
    max_range.type,
  ],
});
