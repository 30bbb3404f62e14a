/** Lowers the ops that read elements at indices. */

import { tf } from "@passmill/dialects";
import { CONSTANTS, constantOf, DYNAMIC, elementCount, i32, MAX_PARTIAL_INTS, type Value } from "@passmill/ir";
import { sizedByData } from "../blockers/sized-by-data.ts";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { lowerMove, scalarsOf } from "./shape-arithmetic.ts";

/** XLA compares an index with its bound in the index's own type, which must therefore hold any size. */
export function widenedIndices(hlo: Hlo, indices: Value): Value {
  const { element } = indices;
  return element.kind === "integer" && element.width < 32 ? hlo.convert(indices, i32) : indices;
}

/** result[b..., o..., i..., r...] = x[b..., o..., indices[b..., i...], r...], where b are the first `batch` axes. */
export function gatherAlong(hlo: Hlo, x: Value, indices: Value, axis: number, batch = 0): Value {
  const sizes = hlo.sizes(x);
  const picks = hlo.sizes(indices).slice(batch);
  const result = sizes.toSpliced(axis, 1, ...picks);
  if (sizes.includes(0) || picks.includes(0)) return hlo.fill(result, 0, x.element);
  const constant = batch === 0 ? constantOf(indices) : undefined;
  const places = constant && !constant.handle && constant.count <= MAX_PARTIAL_INTS ? constant.numbers() : undefined;
  const length = sizes[axis];
  if (places?.every((at, i) => at === places[0] + i && at >= 0 && typeof length === "number" && at < length)) {
    return hlo.reshape(hlo.sliceAxis(x, axis, places[0], places[0] + places.length), result);
  }
  const numbers = {
    offset_dims: range(result.length).filter((i) => i >= batch && (i < axis || i >= axis + picks.length)),
    collapsed_slice_dims: [axis],
    operand_batching_dims: range(batch),
    start_indices_batching_dims: range(batch),
    start_index_map: [axis],
    index_vector_dim: hlo.rank(indices),
  };
  return hlo.gather(
    x,
    widenedIndices(hlo, indices),
    numbers,
    sizes.map((size, i) => (i < batch || i === axis ? 1 : size)),
  );
}

lowerMove(tf.GatherV2, ({ params, indices, axis, batch_dims }, hlo) => {
  const along = hlo.requireAxis(axis, hlo.rank(params));
  const batch = tf.batchAxisCount(batch_dims, hlo.rank(indices));
  tf.agreedShape(hlo.shape(params).slice(0, batch), hlo.shape(indices).slice(0, batch), "batch sizes");
  return gatherAlong(hlo, params, indices, along, batch);
});

lowerMove(tf.Gather, ({ params, indices }, hlo) => gatherAlong(hlo, params, indices, 0));

/** How many axes each point in `indices` names. */
export function depthOf(hlo: Hlo, indices: Value): number {
  return hlo.staticSize(indices, -1, "it is the number of axes that are indexed");
}

lowerMove(tf.GatherNd, ({ params, indices: narrow, bad_indices_policy }, hlo) => {
  const indices = widenedIndices(hlo, narrow);
  const depth = depthOf(hlo, indices);
  const sizes = hlo.sizes(params);
  const points = hlo.sizes(indices).slice(0, -1);
  const result = [...points, ...sizes.slice(depth)];
  if (sizes.includes(0) || points.includes(0)) return hlo.fill(result, 0, params.element);
  if (depth === 0) return hlo.broadcastTo(params, result);
  const numbers = {
    offset_dims: range(sizes.length - depth, points.length),
    collapsed_slice_dims: range(depth),
    start_index_map: range(depth),
    index_vector_dim: points.length,
  };
  const gathered = hlo.gather(
    params,
    indices,
    numbers,
    sizes.map((size, axis) => (axis < depth ? 1 : size)),
  );
  if (bad_indices_policy !== "IGNORE") return gathered;
  const bounds = hlo.size.vector(sizes.slice(0, depth), indices.element);
  const isInside = hlo.and(hlo.compare(indices, "GE", 0), hlo.compare(indices, "LT", bounds));
  return hlo.select(
    hlo.broadcastInDim(hlo.reduce(isInside, [points.length], "all"), result, range(points.length)),
    gathered,
    0,
  );
});

lowerMove(tf.OneHot, ({ indices: narrow, depth, on_value, off_value, axis: dimension }, hlo, { result }) => {
  const indices = widenedIndices(hlo, narrow);
  const rank = hlo.rank(indices) + 1;
  const axis = hlo.axis(dimension, rank);
  const declared = result.shape?.[axis] ?? DYNAMIC;
  const [count] = declared === DYNAMIC ? hlo.size.from(depth, "the depth sets the result's shape") : [declared];
  const sizes = hlo.sizes(indices).toSpliced(axis, 0, count);
  const wanted = hlo.broadcastInDim(indices, sizes, range(rank).toSpliced(axis, 1));
  return hlo.select(hlo.compare(hlo.iota(sizes, axis, indices.element), "EQ", wanted), on_value, off_value);
});

lower(tf.UnravelIndex, ({ indices, dims }, hlo) => {
  const row = hlo.reshape(indices, [1, ...hlo.sizes(indices)]);
  let rest = row;
  const rows = scalarsOf(hlo, dims)
    .reverse()
    .map((size) => {
      const coordinate = hlo.rem(rest, size);
      rest = hlo.div(rest, size);
      return coordinate;
    });
  return hlo.concat(rows.reverse(), 0);
});

lower(tf.DynamicPartition, ({ data, partitions }, hlo, op) => {
  const parts = tf.partitionedRows(partitions, op.results.length, CONSTANTS);
  if (!parts) throw sizedByData();
  const rows = hlo.reshape(data, [elementCount(partitions.shape), ...hlo.sizes(data).slice(hlo.rank(partitions))]);
  return parts.map((picked) => gatherAlong(hlo, rows, hlo.vector(picked), 0));
});
