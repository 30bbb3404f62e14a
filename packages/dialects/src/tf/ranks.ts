/** Reads operand shapes for the rules of ops that fix their operands' ranks. Unknown ranks and sizes pass every check. */

import {
  DYNAMIC,
  invalid,
  type Knowledge,
  type Shape,
  shapeText,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { checkedSize, requireRank } from "./operands.ts";
import { withoutRef } from "./types.ts";

export function requireRankAtLeast(value: Value, rank: number, name: string): Shape | undefined {
  const { shape } = value;
  if (shape && shape.length < rank) {
    invalid(`needs rank ${rank} or more for ${name}, which has shape ${shapeText(shape)}`);
  }
  return shape;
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
  if (a.length !== b.length || a.some((size, i) => size !== b[i] && size !== DYNAMIC && b[i] !== DYNAMIC)) {
    invalid(`needs equal ${what}, but has ${shapeText(a)} and ${shapeText(b)}`);
  }
  return a.map((size, i) => (size === DYNAMIC ? b[i] : size));
}

export function smallerSize(a: number, b: number): number {
  return a === DYNAMIC || b === DYNAMIC ? DYNAMIC : Math.min(a, b);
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
