/** An array has one gradient array for each source. It starts as zeros, and writes to it add up. */

import { tf } from "@passmill/dialects";
import { elementOf, type Operation, shapeOf, Trait, type Value } from "@passmill/ir";
import { rule } from "../cargo.ts";
import type { Store, StoreCargo } from "./store-cargo.ts";

/** Whether the gradient that `asker` gives is read, or could be asked for again. */
function canBeSeen(asker: Operation): boolean {
  const isWrite = (user: Operation): boolean => tf.TensorArrayWriteV3.is(user);
  const isDirect = (user: Operation): boolean => user === asker || isWrite(user) || tf.TensorArrayReadV3.is(user);
  const [array] = asker.operands;
  return !tf.TensorArrayV3.is(array.op) || !asker.result.users.every(isWrite) || !array.users.every(isDirect);
}

/**
 * The variable of a gradient, made if this is its first use. It must outlast the branches and loops that it is asked
 * for in, so it is made before them. TensorFlow makes it on the spot, which is kept if nothing can tell.
 */
export function gradientOf(array: Store, source: string, asker: Operation | undefined, cargo: StoreCargo): Value {
  const { buffers, values, isExact } = cargo;
  const { rewriter } = values;
  const known = array.companions.get(source);
  if (known) return known;
  const { block, anchor } = rewriter;
  const home = array.variable.block;
  if (isExact || !asker || canBeSeen(asker)) {
    // An argument is still a placeholder, which is in no block.
    for (let op = anchor; op && !op.has(Trait.Function); op = op.block === home ? undefined : op.parent) {
      rewriter.before(op);
    }
  }
  const type = tf.subtypeOf(array.variable.type) ?? array.variable.type;
  const [size, ...shape] = shapeOf(type) ?? [];
  const variable = cargo.variable(type);
  const zeros = isExact
    ? buffers.emit(tf.ZerosLike, [cargo.read(array.variable)], type)
    : buffers.zeros(size, shape, elementOf(type));
  cargo.write(variable, zeros);
  rewriter.at(block, anchor);
  array.companions.set(source, variable);
  return variable;
}

export const GRADIENT_RULE = rule(tf.TensorArrayGradV3, ({ handle, flow_in, source }, op, cargo: StoreCargo) => {
  const variable = gradientOf(cargo.storeOf(handle), source, op, cargo);
  cargo.values.replace(op, cargo.made(op.result, { variable, companions: new Map(), accumulates: true }), flow_in);
});
