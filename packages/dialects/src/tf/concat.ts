/** Ops that join tensors along an axis, and ops that cut them apart. */

import {
  attr,
  CONSTANTS,
  constantOf,
  DYNAMIC,
  elementCount,
  invalid,
  isStatic,
  type Operation,
  type Shape,
  Trait,
  type Value,
} from "@passmill/ir";
import { vectorConstant } from "./core.ts";
import { Shape as ShapeOp } from "./measure.ts";
import { requireRank, requireRankAtLeast, singleOperand, vectorOperand } from "./operands.ts";
import { defineRearrangement, offsetIn, type Placement, placementsOf, positionsOf } from "./rearrangement.ts";
import { cutAfterUnary, joinBeforeBinary, joinBeforeUnary } from "./regrouping.ts";
import { Reshape } from "./reshape.ts";
import { respell } from "./respell.ts";
import { agreedShape, dividedSize, normalizeAxis, shapeFromInts, sumOfSizes, unknownDimensions } from "./sizes.ts";

function expectSome(values: readonly Value[]): void {
  if (!values.length) invalid("needs at least one tensor to join");
}

function concatenated(values: readonly Value[], dimension: number | undefined): Placement {
  expectSome(values);
  const rank = values.find((value) => value.shape)?.shape?.length;
  // TensorFlow reads a concatenation of scalars, and fails only when it runs.
  if (!rank) return { shape: undefined, sources: values };
  if (dimension === undefined) {
    const varies = (axis: number): boolean =>
      new Set(values.map(({ shape }) => shape?.[axis] ?? DYNAMIC).filter((size) => size !== DYNAMIC)).size > 1;
    const varying = Array.from({ length: rank }, (_, axis) => axis).filter(varies);
    if (varying.length > 1) invalid(`joins along one axis, but its operands differ along [${varying.join(", ")}]`);
    return { shape: unknownDimensions(rank), sources: values };
  }
  const axis = normalizeAxis(dimension, rank);
  let others = unknownDimensions(rank);
  for (const { shape } of values) {
    others = agreedShape(others, shape?.toSpliced(axis, 1, DYNAMIC), `sizes off axis ${axis}`);
  }
  const lengths = values.map(({ shape }) => shape?.[axis] ?? DYNAMIC);
  const locate = (index: readonly number[]): number => {
    let [part, at, start] = [0, index[axis], 0];
    for (; at >= lengths[part]; at -= lengths[part++]) start += elementCount(values[part].shape);
    return start + offsetIn(values[part].shape, index.with(axis, at));
  };
  return { shape: others?.with(axis, sumOfSizes(lengths)), sources: values, locate, isIdentity: values.length === 1 };
}

export const ConcatV2 = defineRearrangement("tf.ConcatV2", {
  operands: ["...values", "axis"],
  traits: Trait.UncheckedShapes,
  place: ({ values, axis }, known) => concatenated(values, singleOperand(axis, "axis", known)),
  canonicalize({ values, axis }, op, rewriter) {
    if (joinBeforeUnary(op, values, rewriter)) return true;
    const dimension = constantOf(axis)?.splatNumber();
    if (dimension !== -1 && dimension !== (values[0].shape?.length ?? 0) - 1) return false;
    return joinBeforeBinary(op, values, rewriter, (scalars) => rewriter.value(Pack, { values: scalars, axis: 0 }));
  },
});

export const Concat = defineRearrangement("tf.Concat", {
  operands: ["concat_dim", "...values"],
  traits: Trait.UncheckedShapes,
  place: ({ concat_dim, values }, known) => concatenated(values, singleOperand(concat_dim, "concat_dim", known)),
  canonicalize: ({ concat_dim, values }, op, rewriter) => respell(op, rewriter, ConcatV2, { values, axis: concat_dim }),
});

/** The Shape op's result that `sizes` are, one by one, if they are. */
function repackedShape(sizes: readonly Value[]): Value | undefined {
  const placements = sizes.map(({ op, index }) => op && placementsOf(op, CONSTANTS)?.[index]);
  const source = placements.find((placement) => placement)?.sources[0];
  const shape = ShapeOp.match(source?.op)?.input.shape;
  if (shape?.length !== sizes.length) return undefined;
  const matches = (placement: Placement | undefined, axis: number): boolean =>
    placement
      ? placement.sources[0] === source && positionsOf(placement)?.[0] === axis
      : shape[axis] !== DYNAMIC && constantOf(sizes[axis])?.splatNumber() === shape[axis];
  return placements.every(matches) ? source : undefined;
}

export const Pack = defineRearrangement("tf.Pack", {
  operands: ["...values"],
  attributes: { axis: attr.int.or(0) },
  place({ values, axis: dimension }) {
    expectSome(values);
    let item: Shape | undefined;
    for (const { shape } of values) item = agreedShape(item, shape, "shapes of its operands");
    if (!item) return { shape: undefined, sources: values };
    const axis = normalizeAxis(dimension, item.length + 1);
    const locate = (index: readonly number[]): number =>
      index[axis] * elementCount(item) + offsetIn(item, index.toSpliced(axis, 1));
    return {
      shape: item.toSpliced(axis, 0, values.length),
      sources: values,
      locate: values.length === 1 ? "in-order" : locate,
    };
  },
  canonicalize({ values }, op, rewriter) {
    const { shape, element } = op.result;
    const whole = element.kind === "integer" && shape?.length === 1 ? repackedShape(values) : undefined;
    if (whole) {
      rewriter.replace(op, [whole]);
      return true;
    }
    if (values.length > 1 || !shape || !isStatic(shape) || shape.length === 1) return false;
    return respell(op, rewriter, Reshape, { tensor: values[0], shape: vectorConstant(rewriter, shape) });
  },
});

/** Ops that are built without result types take the count from their operands, where those show it. */
function partCount(op: Operation, shown: number | undefined): number {
  // Only an op that is being built, and so is in no block yet, takes its count from the shape.
  const count = op.results.length || (op.block && shown ? DYNAMIC : (shown ?? DYNAMIC));
  return count === DYNAMIC ? invalid("needs at least one result") : count;
}

export const Unpack = defineRearrangement("tf.Unpack", {
  operands: ["value"],
  attributes: { axis: attr.int.or(0) },
  results: "variadic",
  canonicalize: (_, op, rewriter) => cutAfterUnary(op, rewriter),
  place({ value, axis: dimension }, _, op) {
    const { shape } = value;
    if (!shape) return op.results.map(() => ({ shape, sources: [value] }));
    const axis = normalizeAxis(dimension, shape.length);
    const count = partCount(op, shape[axis]);
    if (shape[axis] !== DYNAMIC && shape[axis] !== count) {
      invalid(`has ${count} results for axis ${axis}, whose size is ${shape[axis]}`);
    }
    const item = shape.toSpliced(axis, 1);
    return Array.from(
      { length: count },
      (_, part): Placement => ({
        shape: item,
        sources: [value],
        locate: (index) => offsetIn(shape, index.toSpliced(axis, 0, part)),
      }),
    );
  },
});

/** `count` consecutive parts of `value`. `lengthsOf` takes the size of the axis that is cut. */
function cut(
  value: Value,
  dimension: number | undefined,
  count: number,
  lengthsOf: (size: number) => Shape,
): Placement[] {
  requireRankAtLeast(value, 1, "value");
  const { shape } = value;
  const sources = [value];
  if (!shape || dimension === undefined) {
    return new Array<Placement>(count).fill({ shape: unknownDimensions(shape?.length), sources });
  }
  const axis = normalizeAxis(dimension, shape.length);
  const lengths = lengthsOf(shape[axis]);
  let end = 0;
  return lengths.map((length) => {
    const start = end;
    end = sumOfSizes([start, length]);
    const locate = (index: readonly number[]): number => offsetIn(shape, index.with(axis, start + index[axis]));
    return {
      shape: shape.with(axis, length),
      sources,
      locate: start === DYNAMIC ? undefined : locate,
      isIdentity: count === 1,
    };
  });
}

export const Split = defineRearrangement("tf.Split", {
  operands: ["split_dim", "value"],
  results: "variadic",
  place({ split_dim, value }, known, op) {
    requireRank(split_dim, 0, "split_dim");
    const count = partCount(op, undefined);
    return cut(value, singleOperand(split_dim, "split_dim", known), count, (size) =>
      new Array<number>(count).fill(dividedSize("the size of the axis", size, count)),
    );
  },
});

export const SplitV = defineRearrangement("tf.SplitV", {
  operands: ["value", "size_splits", "split_dim"],
  results: "variadic",
  place({ value, size_splits, split_dim }, known, op) {
    requireRank(split_dim, 0, "split_dim");
    const given = vectorOperand(size_splits, "size_splits", known);
    const count = partCount(op, given?.length);
    const sizes = given ?? new Array<undefined>(count).fill(undefined);
    if (sizes.length !== count) invalid(`has ${count} results for ${sizes.length} sizes`);
    if (sizes.indexOf(-1) !== sizes.lastIndexOf(-1))
      invalid(`has -1 more than once in the sizes [${sizes.join(", ")}]`);
    const lengths =
      shapeFromInts(
        sizes.map((size) => (size === -1 ? undefined : size)),
        "size_splits",
      ) ?? [];
    return cut(value, singleOperand(split_dim, "split_dim", known), count, (size) => {
      const fixed = lengths.filter((length) => length !== DYNAMIC);
      const rest = size - sumOfSizes(fixed);
      if (size !== DYNAMIC && (rest < 0 || (rest > 0 && fixed.length === count))) {
        invalid(`cannot cut an axis of size ${size} into [${sizes.join(", ")}]`);
      }
      if (size === DYNAMIC || fixed.length !== count - 1) return lengths;
      return lengths.map((length) => (length === DYNAMIC ? rest : length));
    });
  },
});

export const ParallelConcat = defineRearrangement("tf.ParallelConcat", {
  operands: ["...values"],
  place: ({ values }) => concatenated(values, 0),
});
