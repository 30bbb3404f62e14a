/** StridedSlice and the ops that write where it reads. What its masks mean is decided here, once. */

import {
  attr,
  DYNAMIC,
  defineOp,
  invalid,
  type Knowledge,
  type PartialInts,
  type Shape,
  shapeText,
  tensorType,
  type Value,
} from "@passmill/ir";
import { knownShape, sharedElement, vectorOperand } from "./operands.ts";
import { defineRearrangement, offsetIn } from "./rearrangement.ts";
import { agreedShape, isComplete } from "./sizes.ts";
import { withoutRef } from "./types.ts";

const mask = attr.int.or(0);
export const masks = {
  begin_mask: mask,
  end_mask: mask,
  ellipsis_mask: mask,
  new_axis_mask: mask,
  shrink_axis_mask: mask,
};

/** The masks are 32 bits wide, and one bit is kept for an implied ellipsis. */
const MAX_ENTRIES = 31;

export type Subscript = Readonly<Record<keyof typeof masks, number> & Record<"begin" | "end" | "strides", Value>>;

/** What a subscript does to one axis. `entry` is its place in begin, end and strides. */
export type AxisSubscript =
  | { readonly kind: "whole" }
  | { readonly kind: "index"; readonly entry: number }
  | { readonly kind: "range"; readonly entry: number; readonly hasBegin: boolean; readonly hasEnd: boolean };

/** In `SubscriptLayout.result`, an axis of size 1 that the operand does not have. */
export const NEW_AXIS = -1;

export interface SubscriptLayout {
  /** One for each axis of the operand. */
  readonly axes: readonly AxisSubscript[];
  /** For each axis of the result, the operand's axis or `NEW_AXIS`. */
  readonly result: readonly number[];
}

const WHOLE: AxisSubscript = { kind: "whole" };

/** Spreads `count` entries over `rank` axes. Where masks overlap, an ellipsis beats a new axis, which beats an index. */
export function subscriptLayout(subscript: Subscript, count: number, rank: number): SubscriptLayout {
  const has = (name: keyof typeof masks, entry: number): boolean => ((subscript[name] >> entry) & 1) === 1;
  let spare = rank;
  for (let entry = 0; entry < count; entry++) if (!has("ellipsis_mask", entry) && !has("new_axis_mask", entry)) spare--;
  if (spare < 0) invalid(`subscripts ${rank - spare} axes of an operand of rank ${rank}`);
  const axes: AxisSubscript[] = [];
  const result: number[] = [];
  const keepSpare = (): void => {
    for (; spare > 0; spare--) result.push(axes.push(WHOLE) - 1);
  };
  for (let entry = 0; entry < count; entry++) {
    if (has("ellipsis_mask", entry)) keepSpare();
    else if (has("new_axis_mask", entry)) result.push(NEW_AXIS);
    else if (has("shrink_axis_mask", entry)) axes.push({ kind: "index", entry });
    else {
      result.push(axes.length);
      axes.push({ kind: "range", entry, hasBegin: !has("begin_mask", entry), hasEnd: !has("end_mask", entry) });
    }
  }
  keepSpare();
  return { axes, result };
}

/** The integer arithmetic of a range's bounds: on numbers in a shape rule, and on run-time sizes in a lowering. */
export interface BoundsArithmetic<T> {
  sub(a: T | number, b: T | number): T;
  max(a: T | number, b: T | number): T;
  min(a: T | number, b: T | number): T;
  /** `bound`, plus `size` if it is negative. */
  wrap(bound: T, size: T): T;
}

/**
 * Python's `begin:end` on an axis of `size`, where an absent bound is open: the first index, the index at which it
 * stops, and the distance between them, which is not negative.
 */
export function rangeBounds<T>(
  math: BoundsArithmetic<T>,
  size: T,
  [begin, end]: readonly (T | undefined)[],
  isForward: boolean,
): { first: T | number; stop: T | number; distance: T } {
  const clamped = (bound: T, low: T | number, high: T | number): T =>
    math.min(math.max(math.wrap(bound, size), low), high);
  if (isForward) {
    const first = begin === undefined ? 0 : clamped(begin, 0, size);
    const stop = end === undefined ? size : clamped(end, first, size);
    return { first, stop, distance: math.sub(stop, first) };
  }
  const last = math.sub(size, 1);
  const first = begin === undefined ? last : clamped(begin, -1, last);
  const stop = end === undefined ? -1 : clamped(end, -1, first);
  return { first, stop, distance: math.sub(first, stop) };
}

const NUMBERS: BoundsArithmetic<number> = {
  sub: (a, b) => a - b,
  max: Math.max,
  min: Math.min,
  wrap: (bound, size) => (bound < 0 ? bound + size : bound),
};

/** What is known of the elements that are taken along one axis. */
interface Run {
  readonly first: number | undefined;
  readonly stride: number | undefined;
  readonly count: number;
  readonly isWhole?: boolean;
}

type Entries = readonly [begin: PartialInts, end: PartialInts, strides: PartialInts];

function runAlong(axis: AxisSubscript, size: number, [begins, ends, strides]: Entries): Run {
  if (axis.kind === "whole") return { first: 0, stride: 1, count: size, isWhole: true };
  const [begin, end, stride] = [begins[axis.entry], ends[axis.entry], strides[axis.entry]];
  if (axis.kind === "index") {
    if (begin === undefined || size === DYNAMIC) return { first: undefined, stride: 1, count: 1 };
    if (begin < -size || begin >= size) invalid(`takes element ${begin} of an axis of size ${size}`);
    return { first: NUMBERS.wrap(begin, size), stride: 1, count: 1 };
  }
  const { hasBegin, hasEnd } = axis;
  if (stride === 1 && !hasEnd && (!hasBegin || begin === 0)) return runAlong(WHOLE, size, [begins, ends, strides]);
  if (size === DYNAMIC || stride === undefined || (hasBegin && begin === undefined) || (hasEnd && end === undefined)) {
    return { first: undefined, stride, count: size === 0 ? 0 : DYNAMIC };
  }
  const bounds = [hasBegin ? begin : undefined, hasEnd ? end : undefined];
  const { first, distance } = rangeBounds(NUMBERS, size, bounds, stride > 0);
  return { first, stride, count: Math.ceil(distance / Math.abs(stride)), isWhole: stride === 1 && distance === size };
}

function entriesOf(subscript: Subscript, known: Knowledge): Entries | undefined {
  const { ellipsis_mask } = subscript;
  if (ellipsis_mask & (ellipsis_mask - 1)) invalid(`has more than one ellipsis in the mask ${ellipsis_mask}`);
  const lists = (["begin", "end", "strides"] as const).map((name) => vectorOperand(subscript[name], name, known));
  const lengths = lists.flatMap((list) => (list ? [list.length] : []));
  const count = lengths.at(0);
  if (count === undefined) return undefined;
  if (lengths.some((length) => length !== count || length > MAX_ENTRIES)) {
    invalid(`needs one length of at most ${MAX_ENTRIES} for begin, end and strides, but has ${lengths.join(", ")}`);
  }
  const [begin, end, strides] = lists.map((list) => list ?? new Array<undefined>(count).fill(undefined));
  if (strides.includes(0)) invalid(`has a zero among the strides [${strides.join(", ")}]`);
  return [begin, end, strides];
}

/** The shape that a subscript cuts from `from`, and how. */
function selection(from: Shape | undefined, subscript: Subscript, known: Knowledge) {
  const entries = entriesOf(subscript, known);
  if (!from || !entries) return undefined;
  const { axes, result } = subscriptLayout(subscript, entries[0].length, from.length);
  const runs = axes.map((axis, i) => runAlong(axis, from[i], entries));
  return { shape: result.map((axis) => (axis === NEW_AXIS ? 1 : runs[axis].count)), runs, result };
}

export const StridedSlice = defineRearrangement("tf.StridedSlice", {
  operands: ["input", "begin", "end", "strides"],
  attributes: masks,
  place(view, known) {
    const sources = [view.input];
    const selected = selection(view.input.shape, view, known);
    if (!selected) return { shape: undefined, sources };
    const { shape, runs, result } = selected;
    if (runs.every((run) => run.isWhole)) {
      return { shape, sources, locate: "in-order", isIdentity: shape.length === runs.length };
    }
    const firsts: PartialInts = runs.map((run) => run.first);
    const strides: PartialInts = runs.map((run) => run.stride);
    if (!isComplete(firsts) || !isComplete(strides)) return { shape, sources };
    const locate = (index: readonly number[]): number =>
      offsetIn(
        view.input.shape,
        firsts.map((first, axis) => first + strides[axis] * (index[result.indexOf(axis)] ?? 0)),
      );
    return { shape, sources, locate };
  },
});

export const StridedSliceGrad = defineOp("tf.StridedSliceGrad", {
  operands: ["shape", "begin", "end", "strides", "dy"],
  attributes: masks,
  infer(view, _, known) {
    const shape = knownShape(view.shape, "shape", known);
    agreedShape(selection(shape, view, known)?.shape, view.dy.shape, "shapes of the slice and of 'dy'");
    return tensorType(shape, withoutRef(view.dy.element));
  },
});

/** Checks that `value`, which is broadcast, can be written to a subscript of `shape`. */
function checkSubscriptUpdate(shape: Shape | undefined, subscript: Subscript, value: Value, known: Knowledge): void {
  const slice = selection(shape, subscript, known)?.shape;
  const fits = (size: number, fromBack: number): boolean => {
    const wanted = slice?.at(-1 - fromBack) ?? 1;
    return size === 1 || size === wanted || size === DYNAMIC || wanted === DYNAMIC;
  };
  if (slice && value.shape && !value.shape.toReversed().every(fits)) {
    invalid(`cannot write a value of shape ${shapeText(value.shape)} to a slice of shape ${shapeText(slice)}`);
  }
}

export const TensorStridedSliceUpdate = defineOp("tf.TensorStridedSliceUpdate", {
  operands: ["input", "begin", "end", "strides", "value"],
  attributes: masks,
  infer(view, _, known) {
    checkSubscriptUpdate(view.input.shape, view, view.value, known);
    return tensorType(view.input.shape, sharedElement([view.input, view.value]));
  },
});
