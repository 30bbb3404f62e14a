/** Matrix products and Einstein summation, each as one `dot_general`. */

import { tf } from "@passmill/dialects";
import { f32, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import type { Size } from "./sizes.ts";

type Labels = readonly string[];

/** A tensor with a label for each axis. */
interface Term {
  readonly value: Value;
  readonly labels: Labels;
}

const axesOf = ({ labels }: Term, wanted: Labels): number[] => wanted.map((label) => labels.indexOf(label));

function summed(hlo: Hlo, { value, labels }: Term, axes: readonly number[]): Term {
  if (!axes.length) return { value, labels };
  const sum = hlo.reduce(hlo.widen(value), axes, "sum");
  return { value: hlo.convert(sum, value.element), labels: labels.filter((_, axis) => !axes.includes(axis)) };
}

/** Zeroes the elements whose indices differ on two axes with one label. */
function onDiagonals(hlo: Hlo, { value, labels }: Term): Value {
  const sizes = hlo.sizes(value);
  return labels.reduce((masked, label, axis) => {
    const first = labels.indexOf(label);
    if (first === axis) return masked;
    return hlo.select(hlo.compare(hlo.iota(sizes, first), "EQ", hlo.iota(sizes, axis)), masked, 0);
  }, value);
}

/** Takes the diagonal of each repeated label, and sums out the labels that are not `needed`. */
function simplified(hlo: Hlo, term: Term, needed: Labels): Term {
  const { labels } = term;
  const gone = range(labels.length).filter(
    (axis) => labels.indexOf(labels[axis]) < axis || !needed.includes(labels[axis]),
  );
  return summed(hlo, { value: onDiagonals(hlo, term), labels }, gone);
}

/** Makes the axes that broadcast agree with `other`. One of size 1 is dropped, so that nothing is repeated. */
function broadcastAgainst(hlo: Hlo, term: Term, other: Term): Term {
  const own = hlo.sizes(term.value);
  const wanted = term.labels.map((label, axis): Size | undefined => {
    const match = tf.isBroadcastLabel(label) ? other.labels.indexOf(label) : -1;
    if (match < 0) return own[axis];
    const theirs = hlo.size.of(other.value, match);
    return own[axis] === 1 && theirs !== 1 ? undefined : hlo.size.broadcast(own[axis], theirs);
  });
  const isKept = (_: unknown, axis: number): boolean => wanted[axis] !== undefined;
  const sizes = wanted.filter((size) => size !== undefined);
  const value = hlo.broadcastTo(hlo.reshape(term.value, own.filter(isKept)), sizes);
  return { value, labels: term.labels.filter(isKept) };
}

function product(hlo: Hlo, left: Term, right: Term, output: Labels): Term {
  const first = broadcastAgainst(hlo, left, right);
  const second = broadcastAgainst(hlo, right, first);
  const shared = first.labels.filter((label) => second.labels.includes(label));
  const batch = [...new Set(output)].filter((label) => shared.includes(label));
  const contracted = shared.filter((label) => !output.includes(label));
  const free = ({ labels }: Term): Labels => labels.filter((label) => !shared.includes(label));
  // Exchanging the operands may save the transpose.
  const isExchanged =
    `${[...batch, ...free(second), ...free(first)]}` === `${output}` && free(first).length && free(second).length;
  const [a, b] = isExchanged ? [second, first] : [first, second];
  const value = hlo.dot(
    a.value,
    b.value,
    [axesOf(a, contracted), axesOf(b, contracted)],
    [axesOf(a, batch), axesOf(b, batch)],
  );
  return { value, labels: [...batch, ...free(a), ...free(b)] };
}

function einsum(hlo: Hlo, operands: readonly Value[], { inputs, output }: tf.EinsumLabels): Value {
  const [left, right] = operands.map((value, i) =>
    simplified(hlo, { value, labels: inputs[i] }, [...output, ...(inputs[1 - i] ?? [])]),
  );
  const result = right ? product(hlo, left, right, output) : left;
  const distinct = [...new Set(output)];
  const ordered = hlo.transpose(result.value, axesOf(result, distinct));
  if (distinct.length === output.length) return ordered;
  const sizes = output.map((label) => hlo.size.of(ordered, distinct.indexOf(label)));
  const value = hlo.broadcastInDim(
    ordered,
    sizes,
    distinct.map((label) => output.indexOf(label)),
  );
  return onDiagonals(hlo, { value, labels: output });
}

function equationOf(hlo: Hlo, equation: string, operands: readonly Value[]): Value {
  for (const operand of operands) hlo.shape(operand);
  const labels = tf.einsumLabels(equation, operands);
  if (!labels) throw new Error("ranked operands must have labels");
  return einsum(hlo, operands, labels);
}

lower(tf.Einsum, ({ inputs, equation }, hlo) => equationOf(hlo, equation, inputs));
lower(tf.XlaEinsum, ({ a, b, equation }, hlo) => equationOf(hlo, equation, [a, b]));

function matrixProduct(hlo: Hlo, a: Value, b: Value, view: { transpose_a: boolean; transpose_b: boolean }): Value {
  return hlo.dot(a, b, [[view.transpose_a ? 0 : 1], [view.transpose_b ? 1 : 0]]);
}

lower(tf.MatMul, (view, hlo) => matrixProduct(hlo, view.a, view.b, view));
lower(tf.SparseMatMul, (view, hlo) => matrixProduct(hlo, hlo.convert(view.a, f32), hlo.convert(view.b, f32), view));

lower([tf.BatchMatMul, tf.BatchMatMulV2, tf.BatchMatMulV3], ({ x, y, adj_x, adj_y }, hlo, op) => {
  const [a, b] = [x, y].map((operand) => hlo.convert(operand, op.result.element));
  const equation = `...${adj_x ? "ki" : "ik"},...${adj_y ? "jk" : "kj"}->...ij`;
  return equationOf(hlo, equation, [adj_x ? hlo.conj(a) : a, adj_y ? hlo.conj(b) : b]);
});
