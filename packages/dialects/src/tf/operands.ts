/** What shape rules ask of operands that hold axes, sizes and shapes. */

import { DYNAMIC, invalid, type Knowledge, type Shape, shapeText, type Value } from "@passmill/ir";

/** An axis that may count from the end, as one that counts from the start. */
export function normalizeAxis(axis: number, rank: number): number {
  if (axis < -rank || axis >= rank) invalid(`names axis ${axis}, which a tensor of rank ${rank} does not have`);
  return axis < 0 ? axis + rank : axis;
}

/** The value's shape, which must have this rank. */
export function requireRank(value: Value, rank: number, name: string): Shape {
  const { shape } = value;
  if (shape && shape.length !== rank) invalid(`needs rank ${rank} for ${name}, but got ${shapeText(shape)}`);
  return shape ?? new Array<number>(rank).fill(DYNAMIC);
}

/** The integer in an operand that must be a scalar, if it is known. */
export function knownScalar(value: Value, name: string, known: Knowledge): number | undefined {
  requireRank(value, 0, name);
  return known.ints(value)?.[0];
}

/** The dimension that a scalar operand gives. */
export function knownSize(value: Value, name: string, known: Knowledge): number {
  return checkedSize(knownScalar(value, name, known), name);
}

/** The shape that a vector operand gives, as far as it is known. */
export function knownShape(value: Value, name: string, known: Knowledge): Shape | undefined {
  requireRank(value, 1, name);
  return known.ints(value)?.map((size) => checkedSize(size, name));
}

/** `size` as a dimension. */
export function checkedSize(size: number | undefined, name: string): number {
  if (size === undefined) return DYNAMIC;
  if (size < 0 || !Number.isSafeInteger(size)) invalid(`has ${size} in ${name}, which is not a size`);
  return size;
}
