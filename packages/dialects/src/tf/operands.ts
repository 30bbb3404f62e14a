/** What shape rules ask of their operands. Unknown ranks and sizes pass every check. */

import {
  DYNAMIC,
  elementCount,
  invalid,
  type Knowledge,
  MAX_PARTIAL_INTS,
  type PartialInts,
  type Shape,
  shapeText,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { agreedShape, checkedSize, isComplete, shapeFromInts } from "./sizes.ts";
import { castCompatible, withoutRef } from "./types.ts";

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
  return shapeFromInts(known.ints(value), name);
}

export function requireRankAtLeast(value: Value, rank: number, name: string): Shape | undefined {
  const { shape } = value;
  if (shape && shape.length < rank) {
    invalid(`needs rank ${rank} or more for ${name}, which has shape ${shapeText(shape)}`);
  }
  return shape;
}

/** The `count` sizes that a vector operand holds, as far as they are known. */
export function sizesIn(value: Value, count: number, name: string, known: Knowledge): Shape {
  const [length] = requireRank(value, 1, name);
  if (length !== DYNAMIC && length !== count) invalid(`needs ${count} sizes in ${name}, but has ${length}`);
  const ints = known.ints(value);
  return Array.from({ length: count }, (_, i) => checkedSize(ints?.[i], name));
}

/** A tensor of `shape` with the elements of `like`. */
export function shapedAs(like: Value, shape: Shape | undefined): Type {
  return tensorType(shape, withoutRef(like.element));
}

export function requireIntegers(value: Value, name: string): void {
  const element = withoutRef(value.element);
  if (element.kind !== "integer" || element.width === 1) invalid(`needs integers as '${name}', not ${value.type.text}`);
}

/** The element type that all of `values` have. */
export function sharedElement(values: readonly Value[]): Type {
  const [{ element }] = values;
  for (const other of values) {
    if (!castCompatible(element, other.element)) invalid(`mixes the types ${element.text} and ${other.element.text}`);
  }
  return withoutRef(element);
}

/** The elements of an integer vector, if their number is known. */
export function vectorOperand(value: Value, name: string, known: Knowledge): PartialInts | undefined {
  requireIntegers(value, name);
  requireRank(value, 1, name);
  return known.ints(value);
}

/** As `vectorOperand`, for a vector with one element for each axis of `shape`. */
export function perAxisOperand(
  value: Value,
  name: string,
  shape: Shape | undefined,
  known: Knowledge,
): PartialInts | undefined {
  const ints = vectorOperand(value, name, known);
  if (ints && shape && ints.length !== shape.length) {
    invalid(`has ${ints.length} elements in '${name}' for an operand of shape ${shapeText(shape)}`);
  }
  return ints ?? shape?.map(() => undefined);
}

/** One integer, which older graphs wrap in a vector. */
export function singleOperand(value: Value, name: string, known: Knowledge): number | undefined {
  requireIntegers(value, name);
  const { shape } = value;
  if (shape && (shape.length > 1 || (elementCount(shape) !== 1 && shape[0] !== DYNAMIC))) {
    invalid(`needs one integer as '${name}', not ${value.type.text}`);
  }
  return known.ints(value)?.[0];
}

/** Every element of a small integer tensor of any rank, if all are known. */
export function completeInts(value: Value, known: Knowledge): readonly number[] | undefined {
  const constant = known.constant(value);
  if (constant) return constant.count <= MAX_PARTIAL_INTS ? constant.numbers() : undefined;
  const ints = known.ints(value);
  return isComplete(ints) ? ints : undefined;
}

/** All that is known of the one shape that the values must have. */
export function commonShape(values: readonly Value[], what = "shapes of its operands"): Shape | undefined {
  let shape = values[0].shape;
  for (let i = 1; i < values.length; i++) shape = agreedShape(shape, values[i].shape, what);
  return shape;
}
