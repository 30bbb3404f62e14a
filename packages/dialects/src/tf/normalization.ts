/** Biases, batch normalization and local response normalization, with their gradients. */

import {
  attr,
  DYNAMIC,
  defineOp,
  invalid,
  meetTypes,
  type OpDefinition,
  type Operation,
  type OpInput,
  type OpView,
  type Shape,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { requireRank, requireRankAtLeast, shapedAs } from "./operands.ts";
import { respell } from "./respell.ts";
import { agreedSize } from "./sizes.ts";
import { withoutRef } from "./types.ts";
import { imageFormat, imageLayout } from "./window.ts";

function biasedShape(value: Value, format: string): Shape | undefined {
  return requireRankAtLeast(value, format === "NCHW" ? 3 : 2, `its ${format} operand`);
}

function biasedType(value: Value, bias: Value, format: string): Type {
  const shape = biasedShape(value, format);
  const [count] = requireRank(bias, 1, "bias");
  if (!shape) return withoutRef(value.type);
  const { feature } = imageLayout(format, shape.length);
  const features = agreedSize(shape[feature], count, "counts of features and biases");
  return shapedAs(
    value,
    shape.map((size, axis) => (axis === feature ? features : size)),
  );
}

export const BiasAdd = defineOp("tf.BiasAdd", {
  operands: ["value", "bias"],
  attributes: { data_format: imageFormat },
  infer: ({ value, bias, data_format }) => biasedType(value, bias, data_format),
});

export const BiasAddV1 = defineOp("tf.BiasAddV1", {
  operands: ["value", "bias"],
  infer: ({ value, bias }) => biasedType(value, bias, "NHWC"),
  canonicalize: (view, op, rewriter) => respell(op, rewriter, BiasAdd, { ...view, data_format: "NHWC" }),
});

export const BiasAddGrad = defineOp("tf.BiasAddGrad", {
  operands: ["out_backprop"],
  attributes: { data_format: imageFormat },
  infer({ out_backprop, data_format }) {
    const shape = biasedShape(out_backprop, data_format);
    return shapedAs(out_backprop, [shape ? shape[imageLayout(data_format, shape.length).feature] : DYNAMIC]);
  },
});

/** The shape of `x` and its number of features, which each of `vectors` has too. */
function normalizedShape(x: Value, format: string, vectors: Readonly<Record<string, Value>>): [Shape, number] {
  const shape = requireRank(x, format.length, `x in ${format}`);
  let features = shape[imageLayout(format, shape.length).feature];
  for (const [name, vector] of Object.entries(vectors)) {
    features = agreedSize(features, requireRank(vector, 1, name)[0], `feature counts in x and ${name}`);
    if (withoutRef(vector.element).kind !== "float") invalid(`needs floats in ${name}, but has ${vector.type.text}`);
  }
  return [shape, features];
}

const batchNormFormat = attr.oneOf("NHWC", "NCHW", "NDHWC", "NCDHW").or("NHWC");
const batchNorm = {
  epsilon: attr.float.or(Math.fround(0.0001)),
  data_format: batchNormFormat,
  is_training: attr.bool.or(true),
};

const FORWARD = ["x", "scale", "offset", "mean", "variance"] as const;
const forward = { ...batchNorm, exponential_avg_factor: attr.float.or(1) };
type BatchNormInput = OpInput<(typeof FORWARD)[number], typeof forward>;

/** Results 3 and 4 have `usual` in the CPU kernels. Other devices use them otherwise, so any type may be declared. */
function reserveTypes({ results }: Operation, usual: Type): (Type | undefined)[] {
  return [3, 4].map((index) => (meetTypes(results[index]?.type ?? usual, usual) ? usual : undefined));
}

function batchNormTypes(
  view: OpView<(typeof FORWARD)[number], typeof forward>,
  op: Operation,
  results: number,
): (Type | undefined)[] {
  const { x, scale, offset, mean, variance, data_format, is_training, exponential_avg_factor } = view;
  requireRank(mean, 1, "mean");
  requireRank(variance, 1, "variance");
  // Training that keeps no moving average may pass empty statistics.
  const statistics = is_training && exponential_avg_factor === 1 ? undefined : { mean, variance };
  const [shape, features] = normalizedShape(x, data_format, { scale, offset, ...statistics });
  const vector = shapedAs(scale, [features]);
  return [
    shapedAs(x, shape),
    vector,
    vector,
    ...reserveTypes(op, vector),
    ...new Array<undefined>(results - 5).fill(undefined),
  ];
}

/** Gives y, the new mean and variance, and then what the gradient reads back, whose shapes depend on the device. */
function fusedBatchNorm(name: string, results: number, latest?: OpDefinition<unknown, BatchNormInput>) {
  return defineOp(name, {
    operands: FORWARD,
    attributes: forward,
    results,
    infer: (view, op) => batchNormTypes(view, op, results),
    canonicalize:
      latest &&
      ((view, op, rewriter) => respell(op, rewriter, latest, view, [tensorType(undefined, view.scale.element)])),
  });
}

export const FusedBatchNormV3 = fusedBatchNorm("tf.FusedBatchNormV3", 6);
export const FusedBatchNormV2 = fusedBatchNorm("tf.FusedBatchNormV2", 5);
export const FusedBatchNorm = fusedBatchNorm("tf.FusedBatchNorm", 5, FusedBatchNormV3);

/** FusedBatchNormV3, then the sum with its side inputs, then its activation. */
export const _FusedBatchNormEx = defineOp("tf._FusedBatchNormEx", {
  operands: [...FORWARD, "...side_input"],
  attributes: { ...forward, activation_mode: attr.oneOf("Identity", "Relu").or("Identity") },
  results: 6,
  infer: (view, op) => batchNormTypes(view, op, 6),
});

interface BatchNormGradient {
  readonly x: Value;
  readonly scale: Value;
  readonly data_format: string;
}

function batchNormGradientTypes({ x, scale, data_format }: BatchNormGradient, op: Operation): (Type | undefined)[] {
  const [shape, features] = normalizedShape(x, data_format, { scale });
  const vector = shapedAs(scale, [features]);
  return [shapedAs(x, shape), vector, vector, ...reserveTypes(op, shapedAs(scale, [0]))];
}

const GRADIENT = ["y_backprop", "x", "scale", "reserve_space_1", "reserve_space_2"] as const;
const gradient = { attributes: batchNorm, results: 5, infer: batchNormGradientTypes };

export const FusedBatchNormGrad = defineOp("tf.FusedBatchNormGrad", { operands: GRADIENT, ...gradient });
export const FusedBatchNormGradV2 = defineOp("tf.FusedBatchNormGradV2", { operands: GRADIENT, ...gradient });
export const FusedBatchNormGradV3 = defineOp("tf.FusedBatchNormGradV3", {
  operands: [...GRADIENT, "reserve_space_3"],
  ...gradient,
});

export const BatchNormWithGlobalNormalization = defineOp("tf.BatchNormWithGlobalNormalization", {
  operands: ["x", "m", "v", "beta", "gamma"],
  attributes: { variance_epsilon: attr.float, scale_after_normalization: attr.bool },
  infer: ({ x, m, v, beta, gamma }) => shapedAs(x, normalizedShape(x, "NHWC", { m, v, beta, gamma })[0]),
});

const response = {
  depth_radius: attr.int.or(5),
  bias: attr.float.or(1),
  alpha: attr.float.or(1),
  beta: attr.float.or(0.5),
};

function responseType(image: Value, radius: number): Type {
  if (radius < 0) invalid(`has the negative depth_radius ${radius}`);
  return shapedAs(image, requireRank(image, 4, "its image"));
}

export const LRN = defineOp("tf.LRN", {
  operands: ["input"],
  attributes: response,
  infer: ({ input, depth_radius }) => responseType(input, depth_radius),
});

export const LRNGrad = defineOp("tf.LRNGrad", {
  operands: ["input_grads", "input_image", "output_image"],
  attributes: response,
  infer: ({ input_image, depth_radius }) => responseType(input_image, depth_radius),
});
