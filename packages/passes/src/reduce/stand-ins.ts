/** What takes the place of a value whose op is removed. */

import { tf } from "@passmill/dialects";
import {
  type Attribute,
  denseStringsAttr,
  dialectNamed,
  hasBody,
  isPublic,
  isStatic,
  meetTypes,
  type Operation,
  Rewriter,
  scalarCodec,
  splatOf,
  Trait,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";

/** A public function of one block: its signature is free to change. */
export function isEntry(op: Operation): boolean {
  return op.has(Trait.Function) && isPublic(op) && hasBody(op) && op.regions[0].blocks.length === 1;
}

/** A constant that says nothing of the model. Each size that the type leaves open is 1. */
export function plainConstant(type: Type, fill: number): Attribute | undefined {
  if (type.kind !== "tensor") return undefined;
  const fixed = tensorType(isStatic(type.shape) ? type.shape : (type.shape ?? []).map(Math.abs), type.element);
  if (type.element === tf.stringType) return denseStringsAttr(fixed, [""]);
  return scalarCodec(type.element) && splatOf(fixed, fill);
}

/** At the start of the function, where every op in it can see it. `user` chooses the dialect. */
export function constantIn(fn: Operation, type: Type, fill: number, user: Operation): Value | undefined {
  const value = plainConstant(type, fill);
  if (!value) return undefined;
  const rewriter = new Rewriter().atStart(fn.body);
  const materialize = dialectNamed(user.definition.dialect)?.materialize;
  return materialize ? materialize(rewriter, value, type) : rewriter.value(tf.Const, { value }, type);
}

/** A value for a result of `op`, if there is one of this kind. */
export type StandIn = (result: Value, op: Operation, fn: Operation) => Value | undefined;

export const asOperand: StandIn = ({ type }, { operands }) =>
  operands.find((it) => it.type === type) ?? operands.find((it) => meetTypes(it.type, type));

export const asConstant =
  (fill: number): StandIn =>
  ({ type }, op, fn) =>
    constantIn(fn, type, fill, op);

/** A new input. A callee's signature is not free, so there it is an argument that it has, or a constant. */
export const asInput: StandIn = (result, op, fn) => {
  const { type } = result;
  if (type.kind === "dialect") return undefined;
  if (isEntry(fn)) return fn.body.addArgument(type);
  return fn.body.arguments.find((it) => it.type === type) ?? constantIn(fn, type, 1, op) ?? asOperand(result, op, fn);
};
