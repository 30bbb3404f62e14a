/** Ops that join tensors along an axis, and ops that cut them apart. */

import { attr, DYNAMIC, elementCount, invalid, type Operation, type Shape, type Value } from "@passmill/ir";
import {
  dividedSize,
  shapeFromInts,
  singleOperand,
  sumOfSizes,
  unknownDimensions,
  vectorOperand,
} from "./index-operands.ts";
import { normalizeAxis, requireRank } from "./operands.ts";
import { agreedShape, requireRankAtLeast } from "./ranks.ts";
import { defineRearrangement, offsetIn, type Placement } from "./rearrangement.ts";

function expectSome(values: readonly Value[]): void {
  if (!values.length) invalid("needs at least one tensor to join");
}

function concatenated(values: readonly Value[], dimension: number | undefined): Placement {
  expectSome(values);
  const rank = values.find((value) => value.shape)?.shape?.length;
  if (rank === undefined || dimension === undefined) return { shape: unknownDimensions(rank), sources: values };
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
  place: ({ values, axis }, known) => concatenated(values, singleOperand("axis", axis, known)),
});

export const Concat = defineRearrangement("tf.Concat", {
  operands: ["concat_dim", "...values"],
  place: ({ concat_dim, values }, known) => concatenated(values, singleOperand("concat_dim", concat_dim, known)),
});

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
});

/** Ops that are built without result types take the count from their operands, where those show it. */
function partCount(op: Operation, shown: number | undefined): number {
  const count = op.results.length || (shown ?? DYNAMIC);
  return count === DYNAMIC ? invalid("needs at least one result") : count;
}

export const Unpack = defineRearrangement("tf.Unpack", {
  operands: ["value"],
  attributes: { axis: attr.int.or(0) },
  results: "variadic",
  place({ value, axis: dimension }, _, op) {
    const { shape } = value;
    if (!shape) return op.results.map(() => ({ shape, sources: [value] }));
    const axis = normalizeAxis(dimension, shape.length);
    const count = partCount(op, shape[axis] === DYNAMIC ? 0 : shape[axis]);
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
    return cut(value, singleOperand("split_dim", split_dim, known), count, (size) =>
      new Array<number>(count).fill(dividedSize("the size of the axis", size, count)),
    );
  },
});

export const SplitV = defineRearrangement("tf.SplitV", {
  operands: ["value", "size_splits", "split_dim"],
  results: "variadic",
  place({ value, size_splits, split_dim }, known, op) {
    requireRank(split_dim, 0, "split_dim");
    const given = vectorOperand("size_splits", size_splits, known);
    const count = partCount(op, given?.length);
    const sizes = given ?? new Array<undefined>(count).fill(undefined);
    if (sizes.length !== count) invalid(`has ${count} results for ${sizes.length} sizes`);
    if (sizes.indexOf(-1) !== sizes.lastIndexOf(-1))
      invalid(`has -1 more than once in the sizes [${sizes.join(", ")}]`);
    const lengths =
      shapeFromInts(
        "size_splits",
        sizes.map((size) => (size === -1 ? undefined : size)),
      ) ?? [];
    return cut(value, singleOperand("split_dim", split_dim, known), count, (size) => {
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
