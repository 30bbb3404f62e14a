/** Arithmetic on the sizes and axes of shapes, of which any may be unknown. */

import {
  compatibleShapes,
  DYNAMIC,
  elementCount,
  invalid,
  meetShapes,
  type PartialInts,
  type Shape,
  shapeText,
} from "@passmill/ir";

/** `size` as a dimension. */
export function checkedSize(size: number | undefined, name: string): number {
  if (size === undefined) return DYNAMIC;
  if (size < 0 || !Number.isSafeInteger(size)) invalid(`has ${size} in ${name}, which is not a size`);
  return size;
}

export function representable(size: number): number {
  return Number.isSafeInteger(size) ? size : invalid(`would have a dimension of size ${size}`);
}

/** Sizes that may be unknown, as a shape. */
export function shapeFromInts(ints: PartialInts | undefined, name: string): Shape | undefined {
  return ints?.map((size) => checkedSize(size, name));
}

export function intsFromShape(shape: Shape): PartialInts {
  return shape.map((size) => (size === DYNAMIC ? undefined : size));
}

export function isComplete(ints: PartialInts | undefined): ints is readonly number[] {
  return ints !== undefined && !ints.includes(undefined);
}

export function unknownDimensions(rank: number | undefined): Shape | undefined {
  return rank === undefined ? undefined : new Array<number>(rank).fill(DYNAMIC);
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

export function smallerSize(a: number, b: number): number {
  return a === DYNAMIC || b === DYNAMIC ? DYNAMIC : Math.min(a, b);
}

/** One size that two operands both give. `what` names it in the plural. */
export function agreedSize(a: number, b: number, what: string): number {
  if (a !== b && a !== DYNAMIC && b !== DYNAMIC) invalid(`needs equal ${what}, but has ${a} and ${b}`);
  return a === DYNAMIC ? b : a;
}

export function agreedShape(a: Shape | undefined, b: Shape, what: string): Shape;
export function agreedShape(a: Shape | undefined, b: Shape | undefined, what: string): Shape | undefined;
export function agreedShape(a: Shape | undefined, b: Shape | undefined, what: string): Shape | undefined {
  if (!a || !b || a === b) return a ?? b;
  if (!compatibleShapes(a, b)) {
    invalid(`needs equal ${what}, but has ${shapeText(a)} and ${shapeText(b)}`);
  }
  return meetShapes(a, b);
}

/** An axis that may count from the end, as one that counts from the start. */
export function normalizeAxis(axis: number, rank: number): number {
  if (axis < -rank || axis >= rank) invalid(`names axis ${axis}, which a tensor of rank ${rank} does not have`);
  return axis < 0 ? axis + rank : axis;
}

/** `normalizeAxis` for a list in which no axis may come twice. */
export function distinctAxes(axes: readonly number[], rank: number): number[] {
  const normal = axes.map((axis) => normalizeAxis(axis, rank));
  if (new Set(normal).size < normal.length) invalid(`names an axis twice in [${axes.join(", ")}]`);
  return normal;
}
