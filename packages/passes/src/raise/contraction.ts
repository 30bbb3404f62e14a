/** Matrix products. */

import { type HloOps, tf } from "@passmill/dialects";
import { elementCount, isStatic, tensorType, type Value } from "@passmill/ir";
import type { Tf } from "./builder.ts";
import { bitsOf, classOf, INEXACT, requireClass } from "./elements.ts";
import { axesOf, leave, type Rules, rankedShape } from "./rules.ts";

interface Side {
  readonly value: Value;
  readonly batch: readonly number[];
  readonly summed: readonly number[];
}

/** `operand` in the element type that its products are summed in. */
export function inResultType(b: Tf, operand: Value, result: Value): Value {
  const isWider = classOf(operand) === classOf(result) && bitsOf(operand) < bitsOf(result);
  if (operand.element !== result.element && !isWider) {
    leave(`sums products of ${operand.element.text} in ${result.element.text}`);
  }
  return b.cast(operand, result.element);
}

function freeAxes({ value, batch, summed }: Side): number[] {
  return axesOf(value).filter((axis) => !batch.includes(axis) && !summed.includes(axis));
}

/** `side` as [batch..., rows, columns]. A group of several axes, or of none, needs every size to be known. */
function matrices(b: Tf, { value, batch }: Side, rows: readonly number[], columns: readonly number[]): Value {
  const ordered = b.transpose(value, [...batch, ...rows, ...columns]);
  if (rows.length === 1 && columns.length === 1) return ordered;
  const sizes = (axes: readonly number[]): number[] => axes.map((axis) => rankedShape(value)[axis]);
  return b.reshape(ordered, [...sizes(batch), elementCount(sizes(rows)), elementCount(sizes(columns))]);
}

function einsum(b: Tf, left: Side, right: Side): Value {
  const letters = "abcdefghijklmnopqrstuvwxyz";
  const rank = rankedShape(left.value).length;
  if (rank + rankedShape(right.value).length > letters.length) leave("has more axes than an equation has letters");
  const [leftPaired, rightPaired] = [left, right].map(({ batch, summed }) => [...batch, ...summed]);
  const onRight = (axis: number): number => leftPaired[rightPaired.indexOf(axis)] ?? rank + axis;
  const spell = (labels: readonly number[]): string => labels.map((label) => letters[label]).join("");
  const output = [...left.batch, ...freeAxes(left), ...freeAxes(right).map(onRight)];
  const equation = `${spell(axesOf(left.value))},${spell(axesOf(right.value).map(onRight))}->${spell(output)}`;
  return b.op(tf.Einsum, { inputs: [left.value, right.value], equation });
}

function product(b: Tf, sides: readonly Side[], result: Value): Value {
  requireClass(result, ["signed", ...INEXACT]);
  const [left, right] = sides.map((side) => ({ ...side, value: inResultType(b, side.value, result) }));
  const [rows, columns] = [freeAxes(left), freeAxes(right)];
  const isMatrices = rows.length === 1 && columns.length === 1 && left.summed.length === 1;
  if (!isMatrices && !(isStatic(left.value.shape) && isStatic(right.value.shape))) return einsum(b, left, right);
  const [x, y] = [matrices(b, left, rows, left.summed), matrices(b, right, right.summed, columns)];
  if (isMatrices) return b.op(tf.BatchMatMulV3, { x, y }, result.type);
  const shape = [...rankedShape(x).slice(0, -1), ...rankedShape(y).slice(-1)];
  return b.reshape(b.op(tf.BatchMatMulV3, { x, y }, tensorType(shape, result.element)), rankedShape(result));
}

export function addContraction(rules: Rules, hlo: HloOps): void {
  rules.add(hlo.dot, ({ lhs, rhs }, b, { result }) => {
    if ([lhs, rhs].some((it) => ![1, 2].includes(rankedShape(it).length))) leave("needs vectors or matrices");
    const left = { value: lhs, batch: [], summed: axesOf(lhs).slice(-1) };
    return product(b, [left, { value: rhs, batch: [], summed: [0] }], result);
  });
  rules.add(hlo.dot_general, ({ lhs, rhs, dot_dimension_numbers: numbers, algorithm }, b, { result }) => {
    if (algorithm) leave("names an algorithm");
    const left = { value: lhs, batch: numbers.lhs_batching_dimensions, summed: numbers.lhs_contracting_dimensions };
    const right = { value: rhs, batch: numbers.rhs_batching_dimensions, summed: numbers.rhs_contracting_dimensions };
    return product(b, [left, right], result);
  });
}
