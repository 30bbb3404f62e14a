/** Lowers the ops that join tensors along an axis, or cut them apart. */

import { tf } from "@passmill/dialects";
import { DYNAMIC, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { entriesOf, lowerMove, shapeSize } from "./shape-arithmetic.ts";
import { isNonNegative, type Size } from "./sizes.ts";

lowerMove(tf.ConcatV2, ({ values, axis }, hlo) => hlo.concat(values, hlo.requireAxis(axis, hlo.rank(values[0]))));
lowerMove(tf.Concat, ({ values, concat_dim }, hlo) =>
  hlo.concat(values, hlo.requireAxis(concat_dim, hlo.rank(values[0]))),
);

lowerMove(tf.Pack, ({ values, axis: dimension }, hlo) => {
  const lists = values.map((value) => hlo.sizes(value));
  const item = lists[0].map((size, axis) => lists.find((list) => typeof list[axis] === "number")?.[axis] ?? size);
  const axis = hlo.axis(dimension, item.length + 1);
  return hlo.concat(
    values.map((value) => hlo.reshape(value, item.toSpliced(axis, 0, 1))),
    axis,
  );
});

lowerMove(tf.Unpack, ({ value, axis: dimension }, hlo, op) => {
  const axis = hlo.axis(dimension, hlo.rank(value));
  const item = hlo.sizes(value).toSpliced(axis, 1);
  return op.results.map((_, part) => hlo.reshape(hlo.sliceAxis(value, axis, part, part + 1), item));
});

function cut(hlo: Hlo, value: Value, axis: number, lengths: readonly Size[]): Value[] {
  let end: Size = 0;
  return lengths.map((length) => {
    const start = end;
    end = hlo.size.add(start, length);
    return hlo.sliceAxis(value, axis, start, end);
  });
}

lowerMove(tf.Split, ({ split_dim, value }, hlo, { results }) => {
  const axis = hlo.requireAxis(split_dim, hlo.rank(value));
  const length = hlo.size.div(hlo.size.of(value, axis), results.length);
  return cut(
    hlo,
    value,
    axis,
    results.map(() => length),
  );
});

lowerMove(tf.SplitV, ({ value, size_splits, split_dim }, hlo, { results }) => {
  const { size } = hlo;
  const axis = hlo.requireAxis(split_dim, hlo.rank(value));
  const given = entriesOf(hlo, size_splits).map((length, part) => {
    const declared = results[part].shape?.[axis] ?? DYNAMIC;
    return declared === DYNAMIC ? shapeSize(hlo, length, "the sizes set the results' shapes") : declared;
  });
  const hasRest = given.includes(-1);
  const lengths = given.map((length, part) => {
    if (hasRest ? length !== -1 : isNonNegative(length)) return length;
    const rest = given.toSpliced(part, 1).reduce((left, other) => size.sub(left, other), size.of(value, axis));
    return size.choose(length, "LT", 0, rest, length);
  });
  return cut(hlo, value, axis, lengths);
});

lowerMove(tf.ParallelConcat, ({ values }, hlo) => hlo.concat(values, 0));
