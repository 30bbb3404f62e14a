/** Sorts and top-k selections by the first operand. TopKV2 gives the order, and keeps equal keys in theirs. */

import type { HloOps } from "@passmill/dialects";
import { tf } from "@passmill/dialects";
import { type Block, i32, integerType, tensorType, type Value } from "@passmill/ir";
import type { Tf } from "./builder.ts";
import { bitsOf, classOf, REALS, requireClass } from "./elements.ts";
import { formulasOf } from "./formulas.ts";
import { isIota } from "./producers.ts";
import { axesOf, leave, type Rules, rankedShape } from "./rules.ts";

export interface Order {
  readonly isDescending: boolean;
  /** -NaN < -Inf < -0 < 0 < Inf < NaN. */
  readonly isTotal: boolean;
}

/** The order of a comparator that compares its first two arguments and nothing else. */
export function orderOf(comparator: Block): Order | undefined {
  const match = /^(total\()?GT\((0,1|1,0)\)\)?$/.exec(String(formulasOf(comparator)));
  return match ? { isDescending: match[2] === "0,1", isTotal: match[1] !== undefined } : undefined;
}

/** Keys that are largest for the elements that come first. */
function keysOf(b: Tf, x: Value, { isDescending, isTotal }: Order): Value {
  requireClass(x, REALS);
  const isFloat = classOf(x) === "float";
  if (!isFloat || !isTotal) return isDescending ? x : b.unary(isFloat ? tf.Neg : tf.Invert, x);
  // As integers, floats are in the total order once the other bits of the negative ones are flipped.
  const width = bitsOf(x);
  const bits = b.op(tf.Bitcast, { x }, tensorType(x.shape, integerType(width)));
  const flipped = b.binary(tf.BitwiseXor, bits, 2n ** BigInt(width - 1) - 1n);
  const keys = b.select(b.binary(tf.Less, bits, 0), flipped, bits);
  return isDescending ? keys : b.unary(tf.Invert, keys);
}

/** The first `count` of each input along `along`, or all of them. */
export function ranked(
  hlo: HloOps,
  b: Tf,
  inputs: readonly Value[],
  along: number,
  order: Order,
  count?: number,
): Value[] {
  const [first] = inputs;
  const shape = rankedShape(first);
  const axis = along < 0 ? along + shape.length : along;
  if (axis < 0 || axis >= shape.length) leave(`orders along axis ${along} of ${first.type.text}`);
  const others = axesOf(first).filter((it) => it !== axis);
  const permutation = [...others, axis];
  const moved = b.transpose(first, permutation);
  const input = keysOf(b, moved, order);
  const k = count === undefined ? b.size(first, axis) : b.scalar(count);
  const sizes = rankedShape(moved).with(-1, count ?? shape[axis]);
  const types = [tensorType(sizes, input.element), tensorType(sizes, i32)];
  const [best, indices] = b.rewriter.create(tf.TopKV2, { input, k, sorted: true }, types).results;
  const inOrder = (value: Value): Value => {
    if (value === first && input === moved) return best;
    if (value.element === i32 && isIota(hlo, value, axis)) return indices;
    const params = value === first ? moved : b.transpose(value, permutation);
    return b.op(tf.GatherV2, { params, indices, axis: b.scalar(others.length), batch_dims: others.length });
  };
  return inputs.map((value) => b.transposeTo(inOrder(value), permutation));
}

export function addRanking(rules: Rules, hlo: HloOps): void {
  rules.add(hlo.sort, ({ inputs, dimension }, b, op) => {
    const order = orderOf(op.body) ?? leave("has a comparator that does more than compare the first operand");
    return ranked(hlo, b, inputs, dimension, order);
  });
}
