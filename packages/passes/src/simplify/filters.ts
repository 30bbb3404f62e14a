/**
 * (product(x, w) + a) * s + b = product(x, w * s) + (a * s + b), where a, s and b hold a constant for each channel.
 * That is a frozen batch normalization after a convolution. Large filters are not copied: they carry their factors.
 */

import { tf } from "@passmill/dialects";
import {
  constantOf,
  type DenseAttr,
  denseFromBytes,
  denseFromHandle,
  elementCount,
  f32,
  INLINE_BYTES,
  MAX_FACTOR,
  type OpDefinition,
  type Operation,
  Rewriter,
  rawPieces,
  scalerOf,
  tensorType,
  UnscalableWeight,
  type Value,
  weightScale,
} from "@passmill/ir";
import { decisiveValues } from "../analysis/decisive.ts";
import { opsIn } from "../analysis/nesting.ts";
import { functionPass, option } from "../manager/pass.ts";
import { type ChannelMap, type ChannelStep, type Channels, stepAfter } from "./channel-maps.ts";

/** Adding a large number and taking it away again is a way to round, which merging the two would undo. */
const MAX_MERGED_SHIFT = 2 ** 12;
const MAX_CHANNELS = 1 << 16;

/** The filter's axes from `first` to before `end` hold the output channels. A negative axis counts from the end. */
type FilterAxes = readonly [first: number, end?: number];

/** The ops that are linear in their second operand. */
const PRODUCTS = new Map<OpDefinition, (op: Operation) => FilterAxes>([
  [tf.Conv2D, () => [-1]],
  [tf.Conv3D, () => [-1]],
  [tf.DepthwiseConv2dNative, () => [-2]],
  [tf.Conv2DBackpropInput, () => [-2, -1]],
  [tf.Conv3DBackpropInputV2, () => [-2, -1]],
  [tf.MatMul, (op) => (tf.MatMul.view(op).transpose_b ? [-2, -1] : [-1])],
  [tf.BatchMatMulV2, (op) => (tf.BatchMatMulV2.view(op).adj_y ? [-2, -1] : [-1])],
]);

export const foldIntoFilters = functionPass({
  name: "passmill-fold-into-filters",
  summary:
    "Folds the constant scales and shifts after an f32 convolution or matrix product into its filter and a bias.",
  options: {
    unread: option.flag("leave it to whoever reads a large filter to find a weight that overflows or underflows"),
  },
  prepare: decisiveValues,
  run(fn, program, { unread }, decisive) {
    const products = opsIn(fn, (op) => PRODUCTS.has(op.definition) && op.result.element === f32);
    const folded = products.filter((product) => fold(product, unread, decisive)).length;
    if (folded) program.count("folded", folded);
  },
});

function fold(product: Operation, unread: boolean, decisive: ReadonlyMap<Value, unknown>): boolean {
  const { result, operands } = product;
  // A mean of whole numbers that is then rounded down would come out a step too low.
  if (decisive.has(result)) return false;
  const filter = constantOf(operands[1]);
  const axes = PRODUCTS.get(product.definition)?.(product);
  if (filter?.element !== f32 || !axes || !result.shape) return false;
  const rank = result.shape.length;
  const axis = tf.imageLayout(product.attributes.string("data_format") ?? "NHWC", rank).feature;
  const count = elementCount(filter.shape.slice(...axes));
  // A grouped transposed convolution has more channels than that axis of its filter.
  if (count !== result.shape[axis] || count > MAX_CHANNELS || filter.count === 0) return false;
  const channels = { rank, axis, count };

  const isLargeSplat = filter.isSplat && 4 * filter.count > INLINE_BYTES;
  const steps = stepsAfter(result, channels, operands[1].useCount === 1 && !isLargeSplat && !filter.handle?.scale);
  const scales = steps.some((step) => step.scales);
  const map = scales || steps.length > 1 ? composed(steps, count) : undefined;
  if (!map) return false;
  const run = axes[1] === undefined ? 1 : elementCount(filter.shape.slice(axes[1]));
  const weights = scales ? scaled(filter, new Float32Array(map.scale), run, unread) : filter;
  if (!weights) return false;

  const rewriter = new Rewriter();
  const last = steps[steps.length - 1].op;
  const constants = new Set([operands[1], ...steps.flatMap(({ op }) => op.operands)].filter(constantOf));
  if (scales) product.setOperand(1, tf.constant(rewriter.before(operands[1].op ?? product), weights));
  rewriter.replaceUses(last.results[0], shifted(result, map.shift, channels, rewriter.before(last)));
  for (const { op } of steps.reverse()) rewriter.erase(op);
  for (const { op } of constants) if (op?.isUnused) rewriter.erase(op);
  return true;
}

function stepsAfter(product: Value, channels: Channels, mayScale: boolean): ChannelStep[] {
  const steps: ChannelStep[] = [];
  let step = stepAfter(product, channels);
  for (; step && (mayScale || !step.scales); step = stepAfter(step.op.results[0], channels)) steps.push(step);
  return steps;
}

/** Undefined if a number on the way is so large or small that the order of the steps matters. */
function composed(steps: readonly ChannelStep[], count: number): ChannelMap | undefined {
  const map = { scale: new Float64Array(count).fill(1), shift: new Float64Array(count) };
  const isModerate = (x: number): boolean => x === 0 || (Math.abs(x) <= MAX_FACTOR && Math.abs(x) >= 1 / MAX_FACTOR);
  for (const step of steps) {
    if (map.shift.some((x) => Math.abs(x) > MAX_MERGED_SHIFT)) return undefined;
    step.extend(map);
    if (!map.scale.every(isModerate) || !map.shift.every((x) => Number.isFinite(Math.fround(x)))) return undefined;
  }
  return map;
}

/** Undefined if a weight is found to overflow or underflow. */
function scaled(filter: DenseAttr, factors: Float32Array, run: number, unread: boolean): DenseAttr | undefined {
  const scale = weightScale(factors, run);
  try {
    if (filter.handle) {
      const handle = { ...filter.handle, scale };
      if (!unread) Array.from(rawPieces(handle));
      return denseFromHandle(filter.type, handle);
    }
    const bytes = new Uint8Array(filter.bytes());
    scalerOf(scale)(0, new Float32Array(bytes.buffer));
    return denseFromBytes(filter.type, bytes);
  } catch (error) {
    if (error instanceof UnscalableWeight) return undefined;
    throw error;
  }
}

function shifted(value: Value, shift: Float64Array, { axis, rank, count }: Channels, rewriter: Rewriter): Value {
  if (shift.every((x) => x === 0)) return value;
  const bytes = new Uint8Array(new Float32Array(shift).buffer);
  const bias = tf.constant(rewriter, denseFromBytes(tensorType([count], f32), bytes));
  return rewriter.value(tf.BiasAdd, { value, bias, data_format: axis === rank - 1 ? "NHWC" : "NCHW" }, value.type);
}
