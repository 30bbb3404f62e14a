/** What the HLO ops that give a value say about its elements. */

import type { HloOps } from "@passmill/dialects";
import {
  constantOf,
  type DenseAttr,
  elementCount,
  type Scalar,
  sameAttribute,
  splatOf,
  type Value,
} from "@passmill/ir";
import { rankedShape } from "./rules.ts";

/** Indices are compared one by one, so a larger constant is taken for data. */
const MAX_INDICES = 2 ** 20;

function splatBehind(hlo: HloOps, value: Value): DenseAttr | undefined {
  let source = value;
  while (source.op && (hlo.broadcast_in_dim.is(source.op) || hlo.reshape.is(source.op))) source = source.op.operands[0];
  const constant = constantOf(source);
  return constant?.isSplat ? constant : undefined;
}

/** Whether every element is `number`, which the element type must hold exactly. */
export function isAll(hlo: HloOps, value: Value, number: Scalar): boolean {
  const splat = splatBehind(hlo, value);
  if (!splat || splat.splatNumber() !== Number(number)) return false;
  return splat.element.kind === "float" || sameAttribute(splat, splatOf(splat.type, number));
}

/** Whether each element is its own index along `axis`. */
export function isIota(hlo: HloOps, value: Value, axis: number): boolean {
  for (let [source, along] = [value, axis]; along >= 0; ) {
    const shape = rankedShape(source);
    const iota = hlo.iota.match(source.op) ?? hlo.dynamic_iota.match(source.op);
    if (iota) return iota.iota_dimension === along;
    const constant = constantOf(source);
    if (constant) {
      const step = elementCount(shape.slice(along + 1));
      const counts = (index: number, i: number): boolean => index === Math.floor(i / step) % shape[along];
      return constant.count <= MAX_INDICES && constant.numbers().every(counts);
    }
    const broadcast = hlo.broadcast_in_dim.match(source.op);
    const operand = (broadcast ?? hlo.reshape.match(source.op))?.operand;
    if (!operand) return false;
    const from = rankedShape(operand);
    // A reshape keeps an axis that has the same size, and as many elements after it.
    const after = elementCount(shape.slice(along + 1));
    const size = shape[along];
    along = broadcast
      ? broadcast.broadcast_dimensions.indexOf(along)
      : from.findIndex((it, i) => it === size && elementCount(from.slice(i + 1)) === after);
    if (from[along] !== size) return false;
    source = operand;
  }
  return false;
}
