/** Reads and checks the operands that hold shapes, axes and indices. */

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
  type Value,
} from "@passmill/ir";
import { checkedSize, normalizeAxis, requireRank } from "./operands.ts";
import { castCompatible, withoutRef } from "./types.ts";

export function requireIntegers(name: string, value: Value): void {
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
export function vectorOperand(name: string, value: Value, known: Knowledge): PartialInts | undefined {
  requireIntegers(name, value);
  requireRank(value, 1, name);
  return known.ints(value);
}

/** As `vectorOperand`, for a vector with one element for each axis of `shape`. */
export function perAxisOperand(
  name: string,
  value: Value,
  shape: Shape | undefined,
  known: Knowledge,
): PartialInts | undefined {
  const ints = vectorOperand(name, value, known);
  if (ints && shape && ints.length !== shape.length) {
    invalid(`has ${ints.length} elements in '${name}' for an operand of shape ${shapeText(shape)}`);
  }
  return ints ?? shape?.map(() => undefined);
}

/** One integer, which older graphs wrap in a vector. */
export function singleOperand(name: string, value: Value, known: Knowledge): number | undefined {
  requireIntegers(name, value);
  const { shape } = value;
  if (shape && (shape.length > 1 || (elementCount(shape) !== 1 && shape[0] !== DYNAMIC))) {
    invalid(`needs one integer as '${name}', not ${value.type.text}`);
  }
  return known.ints(value)?.[0];
}

export function isComplete(ints: PartialInts | undefined): ints is readonly number[] {
  return ints !== undefined && !ints.includes(undefined);
}

/** Every element of a small integer tensor of any rank, if all are known. */
export function completeInts(value: Value, known: Knowledge): readonly number[] | undefined {
  const constant = known.constant(value);
  if (constant) return constant.count <= MAX_PARTIAL_INTS ? constant.numbers() : undefined;
  const ints = known.ints(value);
  return isComplete(ints) ? ints : undefined;
}

/** Sizes that may be unknown, as a shape. */
export function shapeFromInts(name: string, ints: PartialInts | undefined): Shape | undefined {
  return ints?.map((size) => checkedSize(size, name));
}

export function intsFromShape(shape: Shape): PartialInts {
  return shape.map((size) => (size === DYNAMIC ? undefined : size));
}

export function unknownDimensions(rank: number | undefined): Shape | undefined {
  return rank === undefined ? undefined : new Array<number>(rank).fill(DYNAMIC);
}

export function representable(size: number): number {
  return Number.isSafeInteger(size) ? size : invalid(`would have a dimension of size ${size}`);
}

/** The sum of sizes that may be unknown. */
export function sumOfSizes(sizes: PartialInts): number {
  let sum = 0;
  for (const size of sizes) {
    if (size === undefined || size === DYNAMIC) return DYNAMIC;
    sum += size;
  }
  return representable(sum);
}

export function productOfSizes(sizes: Shape): number {
  return representable(elementCount(sizes));
}

/** `size / parts`, which must be whole. */
export function dividedSize(what: string, size: number, parts: number): number {
  if (size === DYNAMIC || parts === DYNAMIC) return DYNAMIC;
  if (size % parts !== 0) invalid(`cannot divide ${what}, which is ${size}, by ${parts}`);
  return size / parts;
}

/** `normalizeAxis` for a list in which no axis may come twice. */
export function distinctAxes(axes: readonly number[], rank: number): number[] {
  const normal = axes.map((axis) => normalizeAxis(axis, rank));
  if (new Set(normal).size < normal.length) invalid(`names an axis twice in [${axes.join(", ")}]`);
  return normal;
}
