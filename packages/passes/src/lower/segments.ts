/** Reductions into segments, and counts into bins. A scatter drops the ids that are out of range. */

import { tf } from "@passmill/dialects";
import {
  constantOf,
  DYNAMIC,
  elementCount,
  f64,
  i32,
  type Operation,
  type Scalar,
  type Type,
  unsupported,
  type Value,
} from "@passmill/ir";
import { accumulatorOf, type Hlo, limitsOf, REDUCERS } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { gatherAlong, widenedIndices } from "./gather.ts";
import { lower } from "./lowering.ts";
import { shapeSize } from "./shape-arithmetic.ts";
import type { Size } from "./sizes.ts";

type SegmentReducer = "sum" | "product" | "max" | "min";

/** What a segment with no elements holds. Unlike a reduction's, its extremes are finite. */
function emptySegment(reducer: SegmentReducer, element: Type): Scalar {
  if (reducer === "sum" || reducer === "product") return Number(reducer === "product");
  if (element.kind !== "float" || !element.format) return limitsOf(element)[reducer === "max" ? 0 : 1];
  const { exponentBits, mantissaBits, bias } = element.format;
  const largest = (2 - 2 ** -mantissaBits) * 2 ** (2 ** exponentBits - 2 - bias);
  return reducer === "max" ? -largest : largest;
}

/** Sums and products come in the type that they were accumulated in. */
function segmented(
  hlo: Hlo,
  data: Value,
  ids: Value,
  count: Size,
  reducer: SegmentReducer = "sum",
  initial: Scalar = emptySegment(reducer, data.element),
): Value {
  const element = reducer === "max" || reducer === "min" ? data.element : accumulatorOf(data.element);
  const idRank = hlo.rank(ids);
  const inner = hlo.sizes(data).slice(idRank);
  const empty = hlo.fill([count, ...inner], initial, element);
  if (count === 0 || hlo.isEmpty(data)) return empty;
  const numbers = {
    update_window_dims: range(inner.length, idRank),
    inserted_window_dims: [0],
    scatter_dims_to_operand_dims: [0],
    index_vector_dim: idRank,
  };
  return hlo.scatter(empty, widenedIndices(hlo, ids), hlo.convert(data, element), numbers, (a, b) =>
    hlo.binary(REDUCERS[reducer], a, b),
  );
}

/** How many elements each segment has, in the shape of `totals`. */
function populations(hlo: Hlo, ids: Value, totals: Value): Value {
  const sizes = hlo.sizes(totals);
  return hlo.broadcastInDim(segmented(hlo, hlo.like(ids, 1, i32), ids, sizes[0]), sizes, [0]);
}

/** The sums, each divided by `scale` of its segment's population. An empty segment stays 0. */
function averaged(hlo: Hlo, sums: Value, ids: Value, scale = (count: Value): Value => count): Value {
  return hlo.div(sums, scale(hlo.convert(hlo.max(populations(hlo, ids, sums), 1), sums.element)));
}

function givenCount(hlo: Hlo, count: Value): Size {
  return hlo.size.from(count)[0];
}

/** The number of segments of an op that has as many as its last id says. */
function impliedCount(ids: Value, { result }: Operation): number {
  const count = result.shape?.[0] ?? DYNAMIC;
  if (count !== DYNAMIC) return count;
  const last = constantOf(ids)?.numbers().at(-1);
  if (last !== undefined) return last + 1;
  const remedy = "Use the unsorted segment op, or another that takes the number of segments.";
  return unsupported("data-dependent-shape", "has as many segments as its ids turn out to name", remedy);
}

const SEGMENT_OPS = [
  ["sum", [tf.UnsortedSegmentSum, tf.SegmentSumV2], tf.SegmentSum],
  ["product", [tf.UnsortedSegmentProd, tf.SegmentProdV2], tf.SegmentProd],
  ["max", [tf.UnsortedSegmentMax, tf.SegmentMaxV2], tf.SegmentMax],
  ["min", [tf.UnsortedSegmentMin, tf.SegmentMinV2], tf.SegmentMin],
] as const;

for (const [reducer, counted, implied] of SEGMENT_OPS) {
  lower(counted, ({ data, segment_ids, num_segments }, hlo) =>
    hlo.convert(segmented(hlo, data, segment_ids, givenCount(hlo, num_segments), reducer), data.element),
  );
  lower(implied, ({ data, segment_ids }, hlo, op) => {
    const count = impliedCount(segment_ids, op);
    if (reducer === "sum" || reducer === "product") {
      return hlo.convert(segmented(hlo, data, segment_ids, count, reducer), data.element);
    }
    // Here an empty segment is 0, and an infinite element counts.
    const extremes = segmented(
      hlo,
      data,
      segment_ids,
      count,
      reducer,
      limitsOf(data.element)[reducer === "max" ? 0 : 1],
    );
    return hlo.select(hlo.compare(populations(hlo, segment_ids, extremes), "EQ", 0), 0, extremes);
  });
}

lower(tf.SegmentMean, ({ data, segment_ids }, hlo, op) => {
  const sums = segmented(hlo, data, segment_ids, impliedCount(segment_ids, op));
  return hlo.convert(averaged(hlo, sums, segment_ids), data.element);
});

function lowerSparse(
  definitions: readonly (typeof tf.SparseSegmentSum)[],
  finish: (hlo: Hlo, sums: Value, ids: Value) => Value,
): void {
  lower(definitions, ({ data, indices, segment_ids, num_segments }, hlo, op) => {
    const count = num_segments.length ? givenCount(hlo, num_segments[0]) : impliedCount(segment_ids, op);
    const sums = segmented(hlo, gatherAlong(hlo, data, indices, 0), segment_ids, count);
    return hlo.convert(finish(hlo, sums, segment_ids), data.element);
  });
}

lowerSparse([tf.SparseSegmentSum, tf.SparseSegmentSumWithNumSegments], (_, sums) => sums);
lowerSparse([tf.SparseSegmentMean, tf.SparseSegmentMeanWithNumSegments], averaged);
lowerSparse([tf.SparseSegmentSqrtN, tf.SparseSegmentSqrtNWithNumSegments], (hlo, sums, ids) =>
  averaged(hlo, sums, ids, (count) => hlo.sqrt(count)),
);

/** Empty weights stand for ones. */
function weightsFor(hlo: Hlo, input: Value, weights: Value): Value {
  return elementCount(hlo.shape(weights)) === 0
    ? hlo.like(input, 1, weights.element)
    : hlo.reshape(weights, hlo.sizes(input));
}

lower(tf.Bincount, ({ input, size, weights }, hlo) =>
  hlo.convert(segmented(hlo, weightsFor(hlo, input, weights), input, givenCount(hlo, size)), weights.element),
);

lower(tf.DenseBincount, ({ input, size, weights, binary_output }, hlo) => {
  const rank = hlo.rank(input);
  const rows = range(Math.max(rank - 1, 0));
  const empty = hlo.fill([...hlo.sizes(input).slice(0, -1), givenCount(hlo, size)], 0, weights.element);
  if (elementCount(empty.shape) === 0 || elementCount(input.shape) === 0) return empty;
  const numbers = {
    inserted_window_dims: [rows.length],
    scatter_dims_to_operand_dims: [rows.length],
    input_batching_dims: rows,
    scatter_indices_batching_dims: rows,
    index_vector_dim: rank,
  };
  return binary_output
    ? hlo.scatter(empty, input, hlo.like(input, 1, weights.element), numbers, (_, one) => one)
    : hlo.scatter(empty, input, weightsFor(hlo, input, weights), numbers, (a, b) => hlo.add(a, b));
});

// bin = (max(x, low) - low) / ((high - low) / bins), in f64 as in TensorFlow, since f32 would move values at a bin's edge
lower(tf.HistogramFixedWidth, ({ values, value_range, nbins }, hlo, { result }) => {
  const count = givenCount(hlo, nbins);
  const bins = hlo.size.value(count, f64);
  const [low, high] = [0, 1].map((i) => hlo.elementAt(value_range, i));
  const step = hlo.sub(hlo.div(hlo.convert(high, f64), bins), hlo.div(hlo.convert(low, f64), bins));
  const offsets = hlo.convert(hlo.sub(hlo.max(values, low), low), f64);
  const ids = hlo.convert(hlo.min(hlo.div(offsets, step), hlo.sub(bins, 1)), i32);
  return segmented(hlo, hlo.like(ids, 1, result.element), ids, count);
});

// Entry (i, j) adds its value times row j of b to row i of the result.
lower(tf.SparseTensorDenseMatMul, ({ a_indices, a_values, a_shape, b, adjoint_a, adjoint_b }, hlo) => {
  const count = hlo.size.of(a_values, 0);
  const [rows, columns] = [+adjoint_a, +!adjoint_a].map((i) =>
    hlo.reshape(hlo.sliceAxis(a_indices, 1, i, i + 1), [count]),
  );
  const picked = gatherAlong(hlo, adjoint_b ? hlo.conj(hlo.transpose(b, [1, 0])) : b, columns, 0);
  const factors = hlo.broadcastInDim(adjoint_a ? hlo.conj(a_values) : a_values, hlo.sizes(picked), [0]);
  const height = shapeSize(hlo, hlo.size.element(a_shape, +adjoint_a), "a_shape sets the result's shape");
  return segmented(hlo, hlo.mul(picked, factors), rows, height);
});
