/** Ops that order or search along an axis. */

import { mhlo, tf } from "@passmill/dialects";
import { i1, i32, i64, type Operation, type Type, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { gatherAlong } from "./gather.ts";
import { lower } from "./lowering.ts";
import type { Size } from "./sizes.ts";

/** Sorts by the first input. A total order, with NaN above infinity, is the form that back ends take for a top-k. */
export function sorted(hlo: Hlo, inputs: readonly Value[], axis: number, descending: boolean): readonly Value[] {
  return hlo.sort(inputs, axis, ([a], [b]) => hlo.compare(a, descending ? "GT" : "LT", b, true));
}

/** The values and indices of the first `k` in order. Equal values keep their order, which `sorted = false` allows too. */
function top(hlo: Hlo, op: Operation, k: Size, along = -1, descending = true): Value[] {
  const [x] = op.operands;
  const [values, indices] = op.results;
  const axis = hlo.axis(along, hlo.rank(x));
  if (k === 0 || hlo.isEmpty(x))
    return op.results.map(({ element }) => hlo.fill(hlo.sizes(x).with(axis, k), 0, element));
  const first = (value: Value): Value => hlo.sliceAxis(value, axis, 0, k);
  const iota = hlo.iota(hlo.sizes(x), axis, i32);
  if (!indices.useCount)
    return [first(sorted(hlo, [x], axis, descending)[0]), hlo.convert(first(iota), indices.element)];
  // The total order tells -0 from 0, which are a tie. Only ApproxTopK has another axis, and it may break ties any way.
  const keys = x.element.kind === "float" && axis === hlo.rank(x) - 1 ? hlo.select(hlo.compare(x, "EQ", 0), 0, x) : x;
  const [best, places] = sorted(hlo, [keys, iota], axis, descending).map(first);
  return [
    keys === x || !values.useCount ? best : gatherAlong(hlo, x, places, axis, axis),
    hlo.convert(places, indices.element),
  ];
}

lower(tf.TopKV2, ({ k }, hlo, op) => top(hlo, op, hlo.size.from(k, "k sets the result's shape")[0]));
lower(tf.TopK, ({ k }, hlo, op) => top(hlo, op, k));

// The exact answer meets any recall target.
lower(tf.ApproxTopK, ({ k, reduction_dimension, is_max_k, aggregate_to_topk }, hlo, op) => {
  if (!aggregate_to_topk) {
    const cause = "has aggregate_to_topk = false, which leaves the result's size to the back end";
    unsupported("unsupported-attribute", cause, "Set aggregate_to_topk to true.");
  }
  return top(hlo, op, k, reduction_dimension, is_max_k);
});

lower(tf.NthElement, ({ input, n, reverse }, hlo) => {
  const sizes = hlo.sizes(input);
  const axis = sizes.length - 1;
  const starts = sizes.map((_, i) => (i === axis ? n : hlo.scalar(0, n.element)));
  const [ordered] = sorted(hlo, [input], axis, reverse);
  return hlo.reshape(hlo.dynamicSlice(ordered, starts, sizes.with(axis, 1)), sizes.slice(0, -1));
});

/** Fewer than k classes score above the target. A row with a bad target, or a score that is not finite, has none. */
function isInTop(hlo: Hlo, predictions: Value, targets: Value, k: Value): Value {
  const sizes = hlo.sizes(predictions);
  const rows = sizes.slice(0, 1);
  if (sizes.includes(0)) return hlo.fill(rows, false, i1);
  const classes = hlo.broadcastTo(targets, rows);
  const own = gatherAlong(hlo, predictions, hlo.reshape(classes, [...rows, 1]), 1, 1);
  const above = hlo.reduce(hlo.convert(hlo.compare(predictions, "GT", own), k.element), [1], "sum");
  const exists = hlo.and(
    hlo.compare(classes, "GE", 0),
    hlo.compare(classes, "LT", hlo.size.value(sizes[1], targets.element)),
  );
  const finite = hlo.reduce(hlo.unary(mhlo.is_finite, predictions), [1], "all");
  return hlo.and(hlo.compare(above, "LT", k), hlo.and(exists, finite));
}

lower(tf.InTopKV2, ({ predictions, targets, k }, hlo) => isInTop(hlo, predictions, targets, k));
lower(tf.InTopK, ({ predictions, targets, k }, hlo) => isInTop(hlo, predictions, targets, hlo.scalar(k, i64)));

/** A longer row, such as a vocabulary, is searched by halves. */
const MAX_SCANNED = 1024;

/** For each row, how many of its ascending elements come before each value. Only `<` is used, which places NaN. */
export function insertionPoints(
  hlo: Hlo,
  ascending: Value,
  values: Value,
  side: "left" | "right",
  element: Type,
): Value {
  const length = hlo.size.of(ascending, 1);
  const isBefore = (elements: Value, sought: Value): Value =>
    side === "left" ? hlo.compare(elements, "LT", sought) : hlo.not(hlo.compare(sought, "LT", elements));
  if (typeof length === "number" && length > MAX_SCANNED) {
    // The count gains its bits from the highest down.
    const bits = 32 - Math.clz32(length);
    const [count] = hlo.repeat(bits, [hlo.like(values, 0, i32), hlo.scalar(2 ** (bits - 1))], (_, [least, step]) => {
      const more = hlo.min(hlo.add(least, step), length);
      const last = gatherAlong(hlo, ascending, hlo.sub(more, 1), 1, 1);
      return [hlo.reshape(hlo.select(isBefore(last, values), more, least), hlo.sizes(values)), hlo.div(step, 2)];
    });
    return hlo.size.note(hlo.convert(count, element), hlo.sizes(values));
  }
  const sizes = [...hlo.sizes(values), length];
  const before = isBefore(hlo.broadcastInDim(ascending, sizes, [0, 2]), hlo.broadcastInDim(values, sizes, [0, 1]));
  return hlo.reduce(hlo.convert(before, element), [2], "sum");
}

lower([tf.LowerBound, tf.UpperBound], ({ sorted_inputs, values }, hlo, op) =>
  insertionPoints(hlo, sorted_inputs, values, tf.LowerBound.is(op) ? "left" : "right", op.result.element),
);

lower(tf.InvertPermutation, ({ x }, hlo) => {
  const numbers = { inserted_window_dims: [0], scatter_dims_to_operand_dims: [0], index_vector_dim: 1 };
  return hlo.scatter(x, x, hlo.iota(hlo.sizes(x), 0, x.element), numbers, (_, place) => place);
});
