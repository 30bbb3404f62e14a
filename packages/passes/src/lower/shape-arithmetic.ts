/** Lowers the ops that measure tensors or compute with shapes, and keeps such values in a form that refinement folds. */

import { tf } from "@passmill/dialects";
import {
  CONSTANTS,
  compatibleShapes,
  constantOf,
  DYNAMIC,
  elementCount,
  i32,
  i64,
  invalid,
  isStatic,
  type OpDefinition,
  type Operation,
  shapeText,
  type Value,
} from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { type Lowering, lower } from "./lowering.ts";
import type { Size } from "./sizes.ts";

/** No shape or table of paddings has more elements. */
const MAX_SHAPE_ELEMENTS = 64;

function fitsAShape({ shape }: Value): boolean {
  return isStatic(shape) && elementCount(shape) <= MAX_SHAPE_ELEMENTS;
}

/**
 * The results of an op that only moves sizes about, packed anew from single sizes. Shape refinement folds no gather,
 * transpose, reverse or pad, and a size that is taken from a vector this way is seen to be the one that was put in.
 */
function repacked(op: Operation, hlo: Hlo): Value[] | undefined {
  const element = op.results.at(0)?.element;
  if ((element !== i32 && element !== i64) || !op.results.every(fitsAShape)) return undefined;
  const isSizes = (operand: Value): boolean => fitsAShape(operand) && hlo.size.dependsOnlyOnShapes(operand);
  const placements = op.operands.every(isSizes) ? tf.placementsOf(op, CONSTANTS) : undefined;
  if (!placements) return undefined;
  const results: Value[] = [];
  for (const placement of placements) {
    const { shape, sources } = placement;
    const positions = tf.positionsOf(placement);
    if (!shape || !positions?.length) return undefined;
    const pool = sources.flatMap((source) => range(elementCount(source.shape)).map((at) => ({ source, at })));
    const scalars = positions.map((position) =>
      position === tf.ZERO ? hlo.scalar(0, element) : hlo.size.scalarAt(pool[position].source, pool[position].at),
    );
    const fixed = scalars.flatMap((scalar) => constantOf(scalar)?.bigints() ?? []);
    const vector =
      fixed.length === scalars.length
        ? hlo.vector(fixed, element)
        : hlo.concat(
            scalars.map((scalar) => hlo.reshape(scalar, [1])),
            0,
          );
    results.push(hlo.reshape(vector, shape));
  }
  return results;
}

/** `lower`, for ops that only move elements. */
export function lowerMove<View>(
  definitions: OpDefinition<View, never> | readonly OpDefinition<View, never>[],
  lowering: Lowering<NoInfer<View>>,
): void {
  lower(definitions, (view, hlo, op) => repacked(op, hlo) ?? lowering(view, hlo, op));
}

/** The elements of an integer operand, as scalars of its type. */
export function scalarsOf(hlo: Hlo, operand: Value): Value[] {
  const count = hlo
    .shape(operand)
    .reduce((total, _, axis) => total * hlo.staticSize(operand, axis, "it lists indices"), 1);
  return range(count).map((at) => hlo.size.scalarAt(operand, at));
}

/** The elements of an integer operand, which may depend on data. */
export function entriesOf(hlo: Hlo, operand: Value): Size[] {
  return scalarsOf(hlo, operand).map((scalar) => clampedSize(hlo, scalar));
}

const MAX_SIZE = 2 ** 31 - 1;

/** An integer scalar as a size. One that does not fit is beyond every axis, and stays so. */
function clampedSize(hlo: Hlo, scalar: Value): Size {
  const fixed = constantOf(scalar)?.splatNumber();
  if (fixed !== undefined) return Math.max(-MAX_SIZE, Math.min(fixed, MAX_SIZE));
  const size = hlo.size.element(scalar, 0);
  const isNarrowed = scalar.element === i64 && !hlo.size.dependsOnlyOnShapes(scalar);
  return isNarrowed ? hlo.convert(hlo.clamp(-MAX_SIZE, scalar, MAX_SIZE), i32) : size;
}

export function dependsOnData(hlo: Hlo, size: Size): boolean {
  return typeof size !== "number" && !hlo.size.dependsOnlyOnShapes(size);
}

/** `size`, which must not depend on data. `why` is as for `requireConstant`. */
export function shapeSize(hlo: Hlo, size: Size, why: string): Size {
  return typeof size === "number" ? size : hlo.size.from(size, why)[0];
}

/** The sizes of a result whose shape an operand gives. What its declared type fixes need not follow from shapes. */
export function requestedSizes(hlo: Hlo, operand: Value, result: Value): Size[] {
  const { shape } = result;
  if (shape && isStatic(shape)) return [...shape];
  return entriesOf(hlo, operand).map((size, axis) =>
    shape && shape[axis] !== DYNAMIC ? shape[axis] : shapeSize(hlo, size, "it sets the result's shape"),
  );
}

lower(tf.Shape, ({ input }, hlo, op) => hlo.size.vector(hlo.sizes(input), op.result.element));
lower(tf.ShapeN, ({ input }, hlo, op) => input.map((x, i) => hlo.size.vector(hlo.sizes(x), op.results[i].element)));

lower(tf.Size, ({ input }, hlo, { result: { element } }) => {
  const sizes = hlo.sizes(input);
  if (element === i32) return hlo.size.value(hlo.size.product(sizes));
  return sizes.map((size) => hlo.size.value(size, element)).reduce((a, b) => hlo.mul(a, b));
});

lower(tf.Rank, ({ input }, hlo, op) => hlo.scalar(hlo.rank(input), op.result.element));

lowerMove(tf.EnsureShape, ({ input, shape: { dimensions } }) =>
  compatibleShapes(input.shape, dimensions)
    ? input
    : invalid(`always fails: ${input.type.text} is not of shape ${shapeText(dimensions)}`),
);

lower(tf.BroadcastArgs, ({ s0, s1 }, hlo) =>
  hlo.size.vector(hlo.broadcastSizes(entriesOf(hlo, s0), entriesOf(hlo, s1)), s0.element),
);

lower(tf.ConcatOffset, ({ concat_dim, shape }, hlo) => {
  const shapes = shape.map((sizes) => entriesOf(hlo, sizes));
  const axis = hlo.requireAxis(concat_dim, shapes[0].length);
  let offset: Size = 0;
  return shapes.map((sizes, i) => {
    if (i > 0) offset = hlo.size.add(offset, shapes[i - 1][axis]);
    return hlo.size.vector(
      sizes.map((_, at) => (at === axis ? offset : 0)),
      shape[0].element,
    );
  });
});

lower(tf.DataFormatDimMap, ({ x, src_format, dst_format }, hlo) => {
  const places = tf.formatPlaces(src_format, dst_format);
  const axes = hlo.rem(hlo.add(x, places.length), places.length);
  return places
    .slice(1)
    .reduce((rest, place, i) => hlo.select(hlo.compare(axes, "EQ", i + 1), place, rest), hlo.like(x, places[0]));
});

lowerMove(tf.DataFormatVecPermute, ({ x, src_format, dst_format }, hlo) => {
  const rows = tf.formatRows(src_format, dst_format, hlo.staticSize(x, 0, "it tells which axes are listed"));
  return hlo.concat(
    rows.map((row) => hlo.sliceAxis(x, 0, row, row + 1)),
    0,
  );
});
