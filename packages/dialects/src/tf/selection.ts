/** Ops whose results' sizes depend on the values of their operands. They can be compiled only where they fold. */

import {
  type DenseAttr,
  DYNAMIC,
  defineOp,
  denseOf,
  elementCount,
  i64,
  invalid,
  type Knowledge,
  MAX_PARTIAL_INTS,
  type Scalar,
  tensorType,
  type Value,
} from "@passmill/ir";
import { requireRank, shapedAs } from "./operands.ts";

/** A constant that is small enough to go through element by element. */
function listed(value: Value, known: Knowledge): DenseAttr | undefined {
  const constant = known.constant(value);
  return constant && constant.count <= MAX_PARTIAL_INTS ? constant : undefined;
}

function listedIntegers(value: Value, known: Knowledge): bigint[] | undefined {
  return value.element.kind === "integer" ? listed(value, known)?.bigints() : undefined;
}

function listOf(values: readonly Scalar[], { element }: Value): DenseAttr {
  return denseOf(tensorType([values.length], element), values);
}

export const Where = defineOp("tf.Where", {
  operands: ["input"],
  infer: ({ input }) => tensorType([DYNAMIC, input.shape?.length ?? DYNAMIC], i64),
  fold({ input }, _, known) {
    const constant = input.element.kind === "integer" ? listed(input, known) : undefined;
    if (!constant) return undefined;
    const { shape } = constant;
    const places = constant.numbers().flatMap((value, at) => (value ? [at] : []));
    const indices = places.flatMap((at) =>
      shape.map((size, axis) => Math.floor(at / elementCount(shape.slice(axis + 1))) % size),
    );
    return denseOf(tensorType([places.length, shape.length], i64), indices);
  },
});

export const Unique = defineOp("tf.Unique", {
  operands: ["x"],
  results: 2,
  infer: ({ x }, op) => [shapedAs(x, [DYNAMIC]), shapedAs(op.results[1], requireRank(x, 1, "x"))],
  fold({ x }, op, known) {
    const values = listedIntegers(x, known);
    if (!values) return undefined;
    const distinct = [...new Set(values)];
    const places = new Map(distinct.map((value, at) => [value, at]));
    return [
      listOf(distinct, x),
      listOf(
        values.map((value) => places.get(value) ?? 0),
        op.results[1],
      ),
    ];
  },
});

export const ListDiff = defineOp("tf.ListDiff", {
  operands: ["x", "y"],
  results: 2,
  infer: ({ x }, op) => [shapedAs(x, [DYNAMIC]), shapedAs(op.results[1], [DYNAMIC])],
  fold({ x, y }, op, known) {
    const [values, others] = [listedIntegers(x, known), listedIntegers(y, known)];
    if (!values || !others) return undefined;
    const removed = new Set(others);
    const places = values.flatMap((value, at) => (removed.has(value) ? [] : [at]));
    return [
      listOf(
        places.map((at) => values[at]),
        x,
      ),
      listOf(places, op.results[1]),
    ];
  },
});

/** The rows that go to each of `count` parts, if `partitions` is constant. */
export function partitionedRows(partitions: Value, count: number, known: Knowledge): number[][] | undefined {
  const parts = listed(partitions, known)?.numbers();
  if (!parts) return undefined;
  const rows = Array.from({ length: count }, (): number[] => []);
  parts.forEach((part, row) => {
    (rows[part] ?? invalid(`sends a row to part ${part} of ${count}`)).push(row);
  });
  return rows;
}

export const DynamicPartition = defineOp("tf.DynamicPartition", {
  operands: ["data", "partitions"],
  results: "variadic",
  infer({ data, partitions }, { results }, known) {
    const item = partitions.shape && data.shape?.slice(partitions.shape.length);
    const rows = partitionedRows(partitions, results.length, known);
    return results.map((_, part) => shapedAs(data, item && [rows?.[part].length ?? DYNAMIC, ...item]));
  },
});
