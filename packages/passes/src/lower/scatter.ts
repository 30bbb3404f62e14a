/** Lowers the ops that write elements at indices. An index outside the tensor writes nothing. */

import { tf } from "@passmill/dialects";
import { CONSTANTS, DYNAMIC, i1, type Value, type ViewOf } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { depthOf, gatherAlong, widenedIndices } from "./gather.ts";
import { type Lowering, lower } from "./lowering.ts";
import { lowerMove, requestedSizes } from "./shape-arithmetic.ts";

type Combine = (hlo: Hlo, old: Value, update: Value) => Value;

const replace: Combine = (_hlo, _old, update) => update;
const add: Combine = (hlo, old, update) => (old.element === i1 ? hlo.or(old, update) : hlo.add(old, update));
const subtract: Combine = (hlo, old, update) => hlo.sub(old, update);

/** x[indices[p...]] = combine(x[indices[p...]], updates[p...]). With `rows`, a point is one index and not a vector. */
function scatterPoints(hlo: Hlo, x: Value, indices: Value, updates: Value, combine: Combine, rows = false): Value {
  const depth = rows ? 1 : depthOf(hlo, indices);
  const points = hlo.sizes(indices).slice(0, rows ? undefined : -1);
  const sizes = hlo.sizes(x);
  if (points.includes(0) || sizes.includes(0)) return x;
  const slices = hlo.rank(updates) === 0 ? hlo.broadcastTo(updates, [...points, ...sizes.slice(depth)]) : updates;
  const numbers = {
    update_window_dims: range(sizes.length - depth, points.length),
    inserted_window_dims: range(depth),
    scatter_dims_to_operand_dims: range(depth),
    index_vector_dim: points.length,
  };
  return hlo.scatter(x, widenedIndices(hlo, indices), slices, numbers, (old, update) => combine(hlo, old, update));
}

function pointwise(combine: Combine): Lowering<ViewOf<typeof tf.TensorScatterAdd>> {
  return ({ tensor, indices, updates }, hlo) => scatterPoints(hlo, tensor, indices, updates, combine);
}

lowerMove(tf.TensorScatterUpdate, pointwise(replace));
lower([tf.TensorScatterAdd, tf.ScatterNdNonAliasingAdd], pointwise(add));
lower(tf.TensorScatterSub, pointwise(subtract));
lower(
  tf.TensorScatterMin,
  pointwise((hlo, old, update) => hlo.min(old, update)),
);
lower(
  tf.TensorScatterMax,
  pointwise((hlo, old, update) => hlo.max(old, update)),
);

lower(tf.ScatterNd, ({ indices, updates, shape }, hlo, op) =>
  scatterPoints(hlo, hlo.fill(requestedSizes(hlo, shape, op.result), 0, updates.element), indices, updates, add),
);

// These take their indices modulo the number of rows.
function rowwise(combine: Combine): Lowering<ViewOf<typeof tf.InplaceAdd>> {
  return ({ x, i, v }, hlo) => {
    const count = hlo.size.value(hlo.size.max(hlo.size.of(x, 0), 1), i.element);
    return scatterPoints(hlo, x, hlo.rem(hlo.add(hlo.rem(i, count), count), count), v, combine, true);
  };
}

lower(tf.InplaceUpdate, rowwise(replace));
lower(tf.InplaceAdd, rowwise(add));
lower(tf.InplaceSub, rowwise(subtract));

lower(tf.SparseToDense, ({ sparse_indices, output_shape, sparse_values, default_value }, hlo, op) => {
  const dense = hlo.broadcastTo(default_value, requestedSizes(hlo, output_shape, op.result));
  const indices = hlo.rank(sparse_indices) ? sparse_indices : hlo.reshape(sparse_indices, [1]);
  return scatterPoints(hlo, dense, indices, sparse_values, replace, hlo.rank(indices) === 1);
});

lowerMove([tf.DynamicStitch, tf.ParallelDynamicStitch], ({ indices, data }, hlo, { result }) => {
  const item = hlo.sizes(data[0]).slice(hlo.rank(indices[0]));
  const rows = tf.stitchedRows(indices, CONSTANTS);
  if (rows) {
    const flat = data.map((part, i) => hlo.reshape(part, [hlo.size.product(hlo.sizes(indices[i])), ...item]));
    return gatherAlong(hlo, hlo.concat(flat, 0), hlo.vector(rows), 0);
  }
  const count = result.shape?.[0] ?? DYNAMIC;
  if (count === DYNAMIC)
    for (const list of indices) hlo.requireConstant(list, "the largest index sets the result's shape");
  const empty = hlo.fill([count, ...item], 0, data[0].element);
  return data.reduce((x, part, i) => scatterPoints(hlo, x, indices[i], part, replace, true), empty);
});
