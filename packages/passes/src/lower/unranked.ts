/** MHLO needs ranks and CHLO does not, so an op on a tensor of unknown rank becomes CHLO if that has its twin. */

import { arith, chlo, shape, tf } from "@passmill/dialects";
import {
  DYNAMIC,
  indexType,
  type OpDefinition,
  type Operation,
  type Rewriter,
  tensorType,
  type Value,
} from "@passmill/ir";
import { ORDERS } from "./logic.ts";

const TWINS = new Map<OpDefinition, OpDefinition>([
  [tf.Add, chlo.broadcast_add],
  [tf.AddV2, chlo.broadcast_add],
  [tf.Sub, chlo.broadcast_subtract],
  [tf.Mul, chlo.broadcast_multiply],
  [tf.Div, chlo.broadcast_divide],
  [tf.RealDiv, chlo.broadcast_divide],
  [tf.Maximum, chlo.broadcast_maximum],
  [tf.Minimum, chlo.broadcast_minimum],
  [tf.Atan2, chlo.broadcast_atan2],
  [tf.LogicalAnd, chlo.broadcast_and],
  [tf.LogicalOr, chlo.broadcast_or],
  [tf.BitwiseAnd, chlo.broadcast_and],
  [tf.BitwiseOr, chlo.broadcast_or],
  [tf.BitwiseXor, chlo.broadcast_xor],
  [tf.Acos, chlo.acos],
  [tf.Acosh, chlo.acosh],
  [tf.Asin, chlo.asin],
  [tf.Asinh, chlo.asinh],
  [tf.Atan, chlo.atan],
  [tf.Atanh, chlo.atanh],
  [tf.Cosh, chlo.cosh],
  [tf.Sinh, chlo.sinh],
  [tf.Digamma, chlo.digamma],
  [tf.Lgamma, chlo.lgamma],
  [tf.Erf, chlo.erf],
  [tf.Erfc, chlo.erfc],
]);

/** Undefined if every operand has a rank, or the op has no twin. */
export function lowerUnranked(op: Operation, rewriter: Rewriter): Value | undefined {
  const { definition, operands, results } = op;
  if (results.length !== 1 || operands.every((operand) => operand.shape)) return undefined;
  const [[lhs, rhs], { type, shape: sizes }] = [operands, op.result];
  if (tf.Shape.is(op)) {
    const extents = rewriter.value(shape.shape_of, { value: lhs }, tensorType(sizes ?? [DYNAMIC], indexType));
    return rewriter.createRaw(arith.index_cast, [extents], [tensorType(extents.shape, op.result.element)]).result;
  }
  // Equal and NotEqual have no twin: they may take shapes that do not broadcast.
  const comparison_direction = ORDERS.get(definition);
  if (comparison_direction) return rewriter.value(chlo.broadcast_compare, { lhs, rhs, comparison_direction }, type);
  const twin = TWINS.get(definition);
  return twin && rewriter.createRaw(twin, [...operands], [type]).result;
}
