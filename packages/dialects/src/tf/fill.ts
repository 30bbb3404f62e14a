/** Ops that make a tensor from a shape and a few scalars. */

import {
  attr,
  type DenseAttr,
  DYNAMIC,
  defineOp,
  denseOf,
  elementSize,
  invalid,
  isStatic,
  type Knowledge,
  MAX_PARTIAL_INTS,
  type Shape,
  splatOf,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { knownShape, requireRank, sharedElement } from "./operands.ts";
import { defineRearrangement } from "./rearrangement.ts";
import { representable, shapeFromInts } from "./sizes.ts";

export const Fill = defineRearrangement("tf.Fill", {
  operands: ["dims", "value"],
  place({ dims, value }, known) {
    requireRank(value, 0, "value");
    return { shape: knownShape(dims, "dims", known), sources: [value], locate: () => 0 };
  },
});

function splatIfStatic(shape: Shape | undefined, element: Type, value: number): DenseAttr | undefined {
  return isStatic(shape) && elementSize(element) ? splatOf(tensorType(shape, element), value) : undefined;
}

/** Without `init` its elements may be anything, so they are zeros too. */
export const Empty = defineOp("tf.Empty", {
  operands: ["shape"],
  attributes: { init: attr.bool.or(false) },
  infer: ({ shape }, op, known) => tensorType(shapeFromInts(known.ints(shape), "shape"), op.result.element),
  fold: ({ shape }, op, known) => splatIfStatic(shapeFromInts(known.ints(shape), "shape"), op.result.element, 0),
});

type Bounds = Readonly<Record<"start" | "limit" | "delta", Value>>;

/** Rounds a number to the float type `element`. */
function rounding(element: Type): (value: number) => number {
  return (value) => splatOf(tensorType([], element), value).splatNumber() ?? value;
}

function integerOf(value: Value, known: Knowledge): bigint | undefined {
  const partial = known.ints(value)?.[0];
  return known.constant(value)?.bigints()[0] ?? (partial === undefined ? undefined : BigInt(partial));
}

/** The length of a Range, and its element at each place, if its operands are known. */
export function progression(
  bounds: Bounds,
  known: Knowledge,
): { count: number; at(i: number): number | bigint } | undefined {
  const { element } = bounds.start;
  const read = (value: Value): number | bigint | undefined =>
    element.kind === "integer" ? integerOf(value, known) : known.constant(value)?.splatNumber();
  const [start, limit, delta] = [read(bounds.start), read(bounds.limit), read(bounds.delta)];
  if (start === undefined || limit === undefined || delta === undefined) return undefined;
  if (delta > 0 ? start > limit : !(delta < 0) || start < limit) {
    invalid(`cannot get from ${start} to ${limit} in steps of ${delta}`);
  }
  if (typeof start === "bigint") {
    const step = BigInt(delta);
    const count = (BigInt(limit) - start + step - (step > 0 ? 1n : -1n)) / step;
    return { count: representable(Number(count)), at: (i) => start + BigInt(i) * step };
  }
  const [round, step] = [rounding(element), Number(delta)];
  const count = Math.ceil(Math.abs(round(round(Number(limit) - start) / step)));
  return { count: representable(count), at: (i) => start + round(round(i) * step) };
}

export const Range = defineOp("tf.Range", {
  operands: ["start", "limit", "delta"],
  infer(view, op, known) {
    for (const name of ["start", "limit", "delta"] as const) singleElement(view[name], name);
    return tensorType([progression(view, known)?.count ?? DYNAMIC], sharedElement(op.operands));
  },
  fold(view, _, known) {
    const terms = progression(view, known);
    if (!terms || terms.count > (known.maxGenerated ?? MAX_PARTIAL_INTS)) return undefined;
    const values = Array.from({ length: terms.count }, (_, i) => terms.at(i));
    return denseOf(tensorType([terms.count], view.start.element), values);
  },
});

/** Older graphs wrap a scalar in a vector. */
function singleElement(value: Value, name: string): void {
  if (value.shape?.length !== 1 || value.shape[0] !== 1) requireRank(value, 0, name);
}

export const LinSpace = defineOp("tf.LinSpace", {
  operands: ["start", "stop", "num"],
  infer({ start, stop, num }, _, known) {
    requireRank(start, 0, "start");
    requireRank(stop, 0, "stop");
    return tensorType(shapeFromInts([known.ints(num)?.[0]], "num"), sharedElement([start, stop]));
  },
});
