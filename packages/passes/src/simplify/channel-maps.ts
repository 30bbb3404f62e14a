/** Recognizes the ops that scale and shift each channel of an f32 tensor by constants. */

import { tf } from "@passmill/dialects";
import { constantOf, f32, type Operation, type Value } from "@passmill/ir";

/** Where the channels of a tensor lie, and how many it has. */
export interface Channels {
  readonly rank: number;
  readonly axis: number;
  readonly count: number;
}

/** y = x * scale + shift, for each channel. */
export interface ChannelMap {
  readonly scale: Float64Array;
  readonly shift: Float64Array;
}

export interface ChannelStep {
  readonly op: Operation;
  readonly scales: boolean;
  /** Reads the op's constants, and makes `map` end with it. */
  extend(map: ChannelMap): void;
}

type Update = (x: number, constant: number) => number;

const times: Update = (x, c) => x * c;
const plus: Update = (x, c) => x + c;
const minus: Update = (x, c) => x - c;
const over: Update = (x, c) => x / c;

/** The step that is the only user of `x`, which has the shape of `channels`. */
export function stepAfter(x: Value, channels: Channels): ChannelStep | undefined {
  if (x.useCount !== 1) return undefined;
  const [op] = x.users;
  if (op.block !== x.block || op.results[0]?.type !== x.type) return undefined;
  const isFirst = op.operands[0] === x;
  const other = op.operands[isFirst ? 1 : 0];
  const step = (update: Update, scales: boolean): ChannelStep => ({
    op,
    scales,
    extend({ scale, shift }) {
      const constants = entriesOf(other, channels);
      if (scales) apply(scale, update, constants);
      apply(shift, update, constants);
    },
  });
  const isOnChannels = (format: string): boolean =>
    isFirst && tf.imageLayout(format, channels.rank).feature === channels.axis;

  const bias = tf.BiasAdd.match(op);
  if (bias) return isOnChannels(bias.data_format) && isVector(other, channels) ? step(plus, false) : undefined;
  const norm = tf.FusedBatchNormV3.match(op);
  if (norm) {
    const { scale, offset, mean, variance, epsilon } = norm;
    const isFrozen = !norm.is_training && [scale, offset, mean, variance].every((it) => isVector(it, channels));
    if (!isFrozen || !isOnChannels(norm.data_format) || op.results.slice(1).some((it) => it.useCount)) return undefined;
    return {
      op,
      scales: true,
      // y = (x - mean) * scale / sqrt(variance + epsilon) + offset
      extend(map) {
        const factors = entriesOf(scale, channels);
        apply(factors, (it, v) => it / Math.sqrt(v + epsilon), entriesOf(variance, channels));
        apply(map.scale, times, factors);
        apply(map.shift, minus, entriesOf(mean, channels));
        apply(map.shift, times, factors);
        apply(map.shift, plus, entriesOf(offset, channels));
      },
    };
  }
  if (op.operands.length !== 2 || !broadcastsOver(other, channels)) return undefined;
  if (tf.Mul.is(op)) return step(times, true);
  if (tf.AddV2.is(op)) return step(plus, false);
  if (isFirst && tf.Sub.is(op)) return step(minus, false);
  return isFirst && (tf.RealDiv.is(op) || tf.Div.is(op)) ? step(over, true) : undefined;
}

function isVector(value: Value, { count }: Channels): boolean {
  const constant = constantOf(value);
  return constant?.element === f32 && constant.count === count;
}

/** Whether it is a constant that varies along no axis but that of the channels, and widens none. */
function broadcastsOver(value: Value, { rank, axis, count }: Channels): boolean {
  const constant = constantOf(value);
  if (constant?.element !== f32 || constant.shape.length > rank) return false;
  const lead = rank - constant.shape.length;
  return constant.shape.every((size, i) => size === 1 || (lead + i === axis && size === count));
}

function entriesOf(value: Value, { count }: Channels): Float64Array {
  const constant = constantOf(value);
  if (!constant) throw new Error("a channel step's operand is no longer constant");
  const splat = constant.splatNumber();
  if (splat !== undefined) return new Float64Array(count).fill(splat);
  return constant.doubles();
}

function apply(target: Float64Array, update: Update, constants: Float64Array): void {
  for (let i = 0; i < target.length; i++) target[i] = update(target[i], constants[i]);
}
