/** Biases, batch normalization and local response normalization. Narrow floats are summed in f32. */

import { mhlo, tf } from "@passmill/dialects";
import type { Operation, Value } from "@passmill/ir";
import { accumulatorOf, type Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower, lowerAs } from "./lowering.ts";

/** Moves between a tensor and vectors that hold one value for each of its features. */
class Features {
  private readonly axis: number;
  private readonly others: readonly number[];

  constructor(
    private readonly hlo: Hlo,
    private readonly x: Value,
    format: string,
  ) {
    const rank = hlo.rank(x);
    this.axis = tf.imageLayout(format, rank).feature;
    this.others = range(rank).filter((axis) => axis !== this.axis);
  }

  spread(vector: Value): Value {
    return this.hlo.broadcastInDim(vector, this.hlo.sizes(this.x), [this.axis]);
  }

  sum(tensor: Value): Value {
    return this.hlo.reduce(tensor, this.others, "sum");
  }

  /** How many elements each feature has. */
  count(like: Value): Value | number {
    const { size } = this.hlo;
    const count = size.product(this.others.map((axis) => size.of(this.x, axis)));
    return typeof count === "number" ? count : size.value(count, like.element);
  }
}

function addBias(hlo: Hlo, value: Value, bias: Value, format: string): Value {
  return hlo.add(value, new Features(hlo, value, format).spread(bias));
}

lower(tf.BiasAdd, ({ value, bias, data_format }, hlo) => addBias(hlo, value, bias, data_format));
lower(tf.BiasAddV1, ({ value, bias }, hlo) => addBias(hlo, value, bias, "NHWC"));

lower(tf.BiasAddGrad, ({ out_backprop: gradient, data_format }, hlo) => {
  const wide = hlo.widen(gradient);
  return hlo.convert(new Features(hlo, wide, data_format).sum(wide), gradient.element);
});

/** A result that only a GPU kernel gives a meaning. */
function placeholder(hlo: Hlo, { shape, element }: Value): Value {
  return hlo.splat(shape?.map((size) => Math.max(size, 0)) ?? [0], 0, element);
}

interface Normalization {
  readonly scale: Value;
  readonly offset: Value;
  readonly mean: Value;
  readonly variance: Value;
  readonly epsilon: number;
}

/** (x - mean) / sqrt(variance + epsilon) * scale + offset, computed in the element type of the statistics. */
export function normalizeFeatures(hlo: Hlo, x: Value, format: string, normalization: Normalization): Value {
  const operand = hlo.convert(x, normalization.scale.element);
  const feature_index = tf.imageLayout(format, hlo.rank(x)).feature;
  const y = hlo.rewriter.value(mhlo.batch_norm_inference, { ...normalization, operand, feature_index });
  return hlo.convert(hlo.size.note(y, hlo.sizes(x)), x.element);
}

function batchNorm(view: ReturnType<typeof tf.FusedBatchNormV3.view>, hlo: Hlo, op: Operation): Value[] {
  const x = hlo.convert(view.x, view.scale.element);
  const features = new Features(hlo, x, view.data_format);
  const results = (mean: Value, variance: Value, ...running: Value[]): Value[] => {
    const y = hlo.convert(normalizeFeatures(hlo, x, view.data_format, { ...view, mean, variance }), view.x.element);
    return [y, ...running, mean, variance, ...op.results.slice(5).map((result) => placeholder(hlo, result))];
  };
  if (!view.is_training) return results(view.mean, view.variance, view.mean, view.variance);

  const count = features.count(x);
  const mean = hlo.div(features.sum(x), count);
  const centred = hlo.sub(x, features.spread(mean));
  const variance = hlo.div(features.sum(hlo.mul(centred, centred)), count);
  // The running variance is the unbiased one.
  const correction =
    typeof count === "number" ? count / Math.max(count - 1, 1) : hlo.div(count, hlo.max(hlo.sub(count, 1), 1));
  const factor = view.exponential_avg_factor;
  const averaged = (old: Value, fresh: Value): Value =>
    factor === 1 ? fresh : hlo.add(hlo.mul(old, 1 - factor), hlo.mul(fresh, factor));
  return results(mean, variance, averaged(view.mean, mean), averaged(view.variance, hlo.mul(variance, correction)));
}

lower([tf.FusedBatchNorm, tf.FusedBatchNormV2, tf.FusedBatchNormV3], batchNorm);

lower(tf._FusedBatchNormEx, (view, hlo, op) => {
  const [y, ...statistics] = batchNorm(view, hlo, op);
  const x = view.side_input.reduce((sum, side) => hlo.add(sum, side), y);
  return [view.activation_mode === "Relu" ? lowerAs(hlo, tf.Relu, { x }) : x, ...statistics];
});

// With r = 1 / sqrt(variance + epsilon) and c = x - mean:
//   dx = scale * r * dy, less scale * r * (mean(dy) + c * r^2 * mean(dy * c)) where the statistics came from x.
lower([tf.FusedBatchNormGrad, tf.FusedBatchNormGradV2, tf.FusedBatchNormGradV3], (view, hlo, op) => {
  const { scale, reserve_space_1: mean, reserve_space_2: variance } = view;
  const [x, dy] = [view.x, view.y_backprop].map((value) => hlo.convert(value, scale.element));
  const features = new Features(hlo, x, view.data_format);
  const r = hlo.rsqrt(hlo.add(variance, view.epsilon));
  const centred = hlo.sub(x, features.spread(mean));
  const offsetGradient = features.sum(dy);
  const scaleGradient = hlo.mul(features.sum(hlo.mul(dy, centred)), r);
  let direct = dy;
  if (view.is_training) {
    const averaged = (sums: Value): Value => features.spread(hlo.div(sums, features.count(x)));
    direct = hlo.sub(hlo.sub(dy, averaged(offsetGradient)), hlo.mul(centred, averaged(hlo.mul(scaleGradient, r))));
  }
  const dx = hlo.convert(hlo.mul(direct, features.spread(hlo.mul(scale, r))), view.x.element);
  return [dx, scaleGradient, offsetGradient, ...op.results.slice(3).map((result) => placeholder(hlo, result))];
});

lower(
  tf.BatchNormWithGlobalNormalization,
  ({ x, m, v, beta, gamma, variance_epsilon, scale_after_normalization }, hlo) => {
    const scale = scale_after_normalization ? gamma : hlo.like(gamma, 1);
    return normalizeFeatures(hlo, x, "NHWC", { scale, offset: beta, mean: m, variance: v, epsilon: variance_epsilon });
  },
);

interface Response {
  readonly depth_radius: number;
  readonly bias: number;
  readonly alpha: number;
}

function neighbourSums(hlo: Hlo, x: Value, { depth_radius }: Response): Value {
  const radii = [0, 0, 0, depth_radius];
  const dimensions = radii.map((radius) => 2 * radius + 1);
  const sums = hlo.reduceWindow(x, { dimensions, padding: radii.map((radius) => [radius, radius]) }, "sum");
  return hlo.size.note(sums, hlo.sizes(x));
}

function responseNorm(hlo: Hlo, x: Value, response: Response): Value {
  return hlo.add(hlo.mul(neighbourSums(hlo, hlo.mul(x, x), response), response.alpha), response.bias);
}

// y = x * norm^-beta, where norm = bias + alpha * (the sum of x^2 over the neighbouring features)
lower(tf.LRN, (view, hlo) => {
  const x = hlo.widen(view.input);
  return hlo.convert(hlo.mul(x, hlo.pow(responseNorm(hlo, x, view), -view.beta)), view.input.element);
});

// dx = dy * norm^-beta - 2 alpha beta x * (the sum of dy * y / norm over the neighbouring features)
lower(tf.LRNGrad, (view, hlo) => {
  const { element } = view.input_image;
  const [dy, x, y] = [view.input_grads, view.input_image, view.output_image].map((it) =>
    hlo.convert(it, accumulatorOf(element)),
  );
  const norm = responseNorm(hlo, x, view);
  const shared = hlo.mul(neighbourSums(hlo, hlo.div(hlo.mul(dy, y), norm), view), 2 * view.alpha * view.beta);
  return hlo.convert(hlo.sub(hlo.mul(dy, hlo.pow(norm, -view.beta)), hlo.mul(x, shared)), element);
});
