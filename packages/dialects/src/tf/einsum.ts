/** Einstein summation, and the reading of its equations. */

import { attr, DYNAMIC, defineOp, invalid, type Shape, type Type, type Value } from "@passmill/ir";
import { broadcastShapes } from "./broadcast.ts";
import { shapedAs } from "./operands.ts";
import { agreedSize } from "./sizes.ts";

/** A label for each axis. The axes under `...` are labelled ".1", ".2" and so on from the right, and broadcast. */
export interface EinsumLabels {
  readonly inputs: readonly (readonly string[])[];
  readonly output: readonly string[];
}

interface Subscript {
  readonly before: readonly string[];
  /** What follows the ellipsis, if there is one. */
  readonly after: readonly string[] | undefined;
}

function readSubscript(text: string): Subscript {
  const [before, after, ...rest] = text.split("...");
  if (rest.length || /[.>-]/.test(before + (after ?? ""))) invalid(`cannot read "${text}" in its equation`);
  return { before: [...before], after: after === undefined ? undefined : [...after] };
}

function expand({ before, after }: Subscript, hidden: number): string[] {
  return [...before, ...Array.from({ length: hidden }, (_, i) => `.${hidden - i}`), ...(after ?? [])];
}

/** Undefined if the rank of an operand with an ellipsis is unknown. */
export function einsumLabels(equation: string, operands: readonly Value[]): EinsumLabels | undefined {
  const sides = equation.replaceAll(" ", "").split("->");
  if (sides.length !== 2) invalid(`needs one "->" in its equation "${equation}"`);
  const inputs = sides[0].split(",").map(readSubscript);
  const result = readSubscript(sides[1]);
  if (inputs.length !== operands.length || inputs.length > 2) {
    invalid(`needs one or two operands, as in its equation "${equation}", but has ${operands.length}`);
  }
  if (inputs.some(({ after }, i) => after && !operands[i].shape)) return undefined;
  const hidden = inputs.map(({ before, after }, i) => {
    const named = before.length + (after?.length ?? 0);
    const rank = operands[i].shape?.length ?? named;
    if (after ? rank < named : rank !== named) invalid(`labels ${named} axes of operand #${i}, which has ${rank}`);
    return rank - named;
  });
  const broadcast = Math.max(...hidden);
  if (broadcast && !result.after) invalid(`has ${broadcast} axes under "...", but no "..." in its result`);
  const labels = inputs.map((input, i) => expand(input, hidden[i]));
  const output = expand(result, broadcast);
  const stray = output.find((label) => !labels.some((input) => input.includes(label)));
  if (stray) invalid(`has the label "${stray}" in its result, but in no operand`);
  return { inputs: labels, output };
}

export function isBroadcastLabel(label: string): boolean {
  return label.startsWith(".");
}

function einsumType(equation: string, operands: readonly Value[]): Type {
  const labels = einsumLabels(equation, operands);
  if (!labels) return shapedAs(operands[0], undefined);
  const sizes = new Map<string, number>();
  labels.inputs.forEach((input, i) => {
    const shape: Shape | undefined = operands[i].shape;
    input.forEach((label, axis) => {
      const [size, earlier] = [shape?.[axis] ?? DYNAMIC, sizes.get(label)];
      if (earlier === undefined) sizes.set(label, size);
      else if (isBroadcastLabel(label)) sizes.set(label, broadcastShapes([earlier], [size])?.[0] ?? DYNAMIC);
      else sizes.set(label, agreedSize(earlier, size, `sizes for the label "${label}"`));
    });
  });
  return shapedAs(
    operands[0],
    labels.output.map((label) => sizes.get(label) ?? DYNAMIC),
  );
}

export const Einsum = defineOp("tf.Einsum", {
  operands: ["...inputs"],
  attributes: { equation: attr.string },
  infer: ({ inputs, equation }) => einsumType(equation, inputs),
});

export const XlaEinsum = defineOp("tf.XlaEinsum", {
  operands: ["a", "b"],
  attributes: { equation: attr.string },
  infer: ({ a, b, equation }) => einsumType(equation, [a, b]),
});
