/** Ops that measure tensors, and ops that compute with shapes. */

import {
  attr,
  compatibleShapes,
  type DenseAttr,
  DYNAMIC,
  defineOp,
  denseOf,
  elementCount,
  i32,
  invalid,
  type Knowledge,
  meetShapes,
  type Operation,
  type PartialInts,
  type Shape,
  sameShape,
  shapeText,
  type Type,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import { constant } from "./core.ts";
import { requireIntegers, requireRank, sharedElement, singleOperand, vectorOperand } from "./operands.ts";
import { defineRearrangement } from "./rearrangement.ts";
import { agreedShape, intsFromShape, isComplete, normalizeAxis } from "./sizes.ts";
import { shapeAttribute, withoutRef } from "./types.ts";

/** The integer type that a result is declared with; i32 for an op that is being built without types. */
function countType(op: Operation, index = 0): Type {
  const result = op.results.at(index);
  if (result) requireIntegers(result, "output");
  return result?.element ?? i32;
}

function vectorConstantOf(ints: PartialInts | undefined, element: Type): DenseAttr | undefined {
  return isComplete(ints) ? denseOf(tensorType([ints.length], element), ints) : undefined;
}

function whole<T>(parts: readonly (T | undefined)[]): T[] | undefined {
  const present = parts.filter((part) => part !== undefined);
  return present.length === parts.length ? present : undefined;
}

const shapeType = (shape: Shape | undefined, element: Type): Type => tensorType([shape?.length ?? DYNAMIC], element);
const sizesOf = (shape: Shape | undefined): PartialInts | undefined => shape && intsFromShape(shape);

const ShapeOp = defineOp("tf.Shape", {
  operands: ["input"],
  infer: ({ input }, op) => shapeType(input.shape, countType(op)),
  fold: ({ input }, op) => vectorConstantOf(sizesOf(input.shape), countType(op)),
  foldInts: ({ input }) => sizesOf(input.shape),
});

export { ShapeOp as Shape };

export const ShapeN = defineOp("tf.ShapeN", {
  operands: ["...input"],
  results: "variadic",
  infer: ({ input }, op) => input.map(({ shape }, i) => shapeType(shape, countType(op, i))),
  fold: ({ input }, op) => whole(input.map(({ shape }, i) => vectorConstantOf(sizesOf(shape), countType(op, i)))),
  foldInts: ({ input }, _op, _known, index) => sizesOf(input[index]?.shape),
  canonicalize({ input }, op, rewriter) {
    const constants = input.map(({ shape }, i) => vectorConstantOf(sizesOf(shape), countType(op, i)));
    const open = op.results.filter(({ index }) => !constants[index]);
    if (open.length === input.length && open.length > 1) return false;
    const operands = open.map(({ index }) => input[index]);
    const measured = open.length
      ? rewriter.createRaw(open.length > 1 ? op.definition : ShapeOp, operands, typesOf(open), op.attributes).results
      : [];
    let next = 0;
    rewriter.replace(
      op,
      constants.map((value) => (value ? constant(rewriter, value) : measured[next++])),
    );
    return true;
  },
});

function counting(name: string, count: (shape: Shape | undefined) => number) {
  return defineOp(name, {
    operands: ["input"],
    infer: (_, op) => tensorType([], countType(op)),
    fold({ input }, op) {
      const value = count(input.shape);
      return value === DYNAMIC ? undefined : denseOf(tensorType([], countType(op)), [value]);
    },
  });
}

export const Size = counting("tf.Size", elementCount);
export const Rank = counting("tf.Rank", (shape) => shape?.length ?? DYNAMIC);

export const EnsureShape = defineRearrangement("tf.EnsureShape", {
  operands: ["input"],
  attributes: { shape: shapeAttribute },
  place({ input, shape: { dimensions } }) {
    // The check is the op's purpose, so one that must fail is still valid. It cannot be lowered.
    if (!compatibleShapes(input.shape, dimensions)) return { shape: dimensions, sources: [input] };
    const shape = meetShapes(input.shape, dimensions);
    return { shape, sources: [input], locate: "in-order", isIdentity: sameShape(shape, input.shape) };
  },
});

/** Both shapes with ones in front, up to one rank. */
function alignedShapes(s0: Value, s1: Value, known: Knowledge): [PartialInts, PartialInts] | undefined {
  sharedElement([s0, s1]);
  const [a, b] = [vectorOperand(s0, "s0", known), vectorOperand(s1, "s1", known)];
  if (!a || !b) return undefined;
  const rank = Math.max(a.length, b.length);
  const [x, y] = [a, b].map((sizes) => [...new Array<number>(rank - sizes.length).fill(1), ...sizes]);
  if (x.some((size, i) => (size ?? 1) !== 1 && (y[i] ?? 1) !== 1 && size !== y[i])) {
    const [first, second] = [a, b].map((sizes) => shapeText(sizes.map((size) => size ?? DYNAMIC)));
    invalid(`cannot broadcast ${first} with ${second}`);
  }
  return [x, y];
}

function broadcastSizes(s0: Value, s1: Value, known: Knowledge): PartialInts | undefined {
  const aligned = alignedShapes(s0, s1, known);
  return aligned?.[0].map((size, i) => {
    const other = aligned[1][i];
    return size === 1 || (size === undefined && other !== 1) ? other : size;
  });
}

export const BroadcastArgs = defineOp("tf.BroadcastArgs", {
  operands: ["s0", "s1"],
  infer: ({ s0, s1 }, _, known) => tensorType([broadcastSizes(s0, s1, known)?.length ?? DYNAMIC], s0.element),
  fold: ({ s0, s1 }, _, known) => vectorConstantOf(broadcastSizes(s0, s1, known), s0.element),
  foldInts: ({ s0, s1 }, _, known) => broadcastSizes(s0, s1, known),
});

/**
 * For each of two shapes, the axes of their broadcast along which a gradient is summed: those where it has size 1,
 * and none if the shapes are equal.
 */
function summedAxes(s0: Value, s1: Value, known: Knowledge): number[][] | undefined {
  const aligned = alignedShapes(s0, s1, known);
  if (!aligned) return undefined;
  const [a, b] = [known.ints(s0), known.ints(s1)];
  if (s0 === s1) return [[], []];
  if (!isComplete(a) || !isComplete(b)) return undefined;
  if (sameShape(a, b)) return [[], []];
  return aligned.map((sizes) => sizes.flatMap((size, axis) => (size === 1 ? [axis] : [])));
}

export const BroadcastGradientArgs = defineOp("tf.BroadcastGradientArgs", {
  operands: ["s0", "s1"],
  results: 2,
  infer({ s0, s1 }, _, known) {
    const axes = summedAxes(s0, s1, known);
    return [0, 1].map((i) => tensorType([axes?.[i].length ?? DYNAMIC], s0.element));
  },
  fold: ({ s0, s1 }, _, known) =>
    summedAxes(s0, s1, known)?.map((axes) => denseOf(tensorType([axes.length], s0.element), axes)),
});

export const ConcatOffset = defineOp("tf.ConcatOffset", {
  operands: ["concat_dim", "...shape"],
  results: "variadic",
  infer({ concat_dim, shape }) {
    requireRank(concat_dim, 0, "concat_dim");
    if (shape.length < 2) invalid(`needs at least 2 shapes, but has ${shape.length}`);
    let length: Shape | undefined = [DYNAMIC];
    for (const sizes of shape) length = agreedShape(length, sizes.shape, "lengths of its shapes");
    return shape.map(() => tensorType(length, sharedElement(shape)));
  },
  fold({ concat_dim, shape }, _, known) {
    const dimension = singleOperand(concat_dim, "concat_dim", known);
    const shapes = whole(shape.map((sizes) => known.ints(sizes)));
    if (dimension === undefined || !shapes) return undefined;
    const axis = normalizeAxis(dimension, shapes[0].length);
    const differs = (sizes: PartialInts): boolean =>
      sizes.some((size, i) => i !== axis && size !== (shapes[0][i] ?? size) && size !== undefined);
    const lengths = shapes.slice(0, -1).map((sizes) => sizes[axis]);
    if (!isComplete(lengths) || shapes.some(differs)) return undefined;
    let offset = 0;
    return shapes.map((sizes, i) => {
      offset += i ? lengths[i - 1] : 0;
      const offsets = sizes.map((_, at) => (at === axis ? offset : 0));
      return denseOf(tensorType([sizes.length], shape[0].element), offsets);
    });
  },
});

const formats = { src_format: attr.string.or("NHWC"), dst_format: attr.string.or("NCHW") };

/** The place in `within` of each letter of `letters`. */
export function formatPlaces(letters: string, within: string): number[] {
  const places = [...letters].map((letter) => within.indexOf(letter));
  if (letters.length !== within.length || places.includes(-1) || new Set(places).size < places.length) {
    invalid(`needs formats that are permutations of each other, not "${letters}" and "${within}"`);
  }
  return places;
}

export const DataFormatDimMap = defineOp("tf.DataFormatDimMap", {
  operands: ["x"],
  attributes: formats,
  infer: ({ x }) => withoutRef(x.type),
  fold({ x, src_format, dst_format }, _, known) {
    const axes = known.constant(x);
    const places = formatPlaces(src_format, dst_format);
    const mapped = axes && !axes.handle ? axes.numbers().map((axis) => places.at(axis)) : undefined;
    return axes && isComplete(mapped) ? denseOf(axes.type, mapped) : undefined;
  },
});

/** The row of the operand that each of `rows` result rows is. Two rows fewer than letters are the spatial axes. */
export function formatRows(source: string, destination: string, rows: number): number[] {
  if (rows !== source.length && rows !== source.length - 2) {
    invalid(`needs ${source.length} or ${source.length - 2} rows for the format "${source}", but has ${rows}`);
  }
  const kept = (format: string): string => (rows === source.length ? format : format.replace(/[NC]/g, ""));
  return formatPlaces(kept(destination), kept(source));
}

export const DataFormatVecPermute = defineRearrangement("tf.DataFormatVecPermute", {
  operands: ["x"],
  attributes: formats,
  place({ x, src_format, dst_format }) {
    const { shape } = x;
    if (shape && shape.length !== 1) agreedShape(shape, [DYNAMIC, 2], "shapes of its operand and of a list of pairs");
    if (!shape || shape[0] === DYNAMIC) return { shape, sources: [x] };
    const rows = formatRows(src_format, dst_format, shape[0]);
    return { shape, sources: [x], locate: ([row, column = 0]) => rows[row] * shape.length + column };
  },
});
