/** Reads and writes at computed places. HLO moves a slice back inside its operand, where TensorFlow reports an error. */

import { type HloOps, tf } from "@passmill/dialects";
import { DYNAMIC, i64, type Value, type ViewOf } from "@passmill/ir";
import type { Tf } from "./builder.ts";
import { axesOf, leave, type Rules, rankedShape } from "./rules.ts";

/** `starts`, whose last axis goes over `axes`, moved so that slices of `sizes` fit in `operand`. */
function clamped(b: Tf, starts: Value, operand: Value, axes: readonly number[], sizes: readonly number[]): Value {
  const shape = rankedShape(operand);
  const lasts = axes.every((axis) => shape[axis] !== DYNAMIC)
    ? b.ints(axes.map((axis) => shape[axis] - sizes[axis]))
    : b.cast(b.op(tf.Pack, { values: axes.map((axis) => b.binary(tf.Sub, b.size(operand, axis), sizes[axis])) }), i64);
  return b.binary(tf.Minimum, b.binary(tf.Maximum, b.cast(b.index(starts), i64), 0), lasts);
}

/** GatherNd takes one element along each indexed axis, so a slice along one becomes an axis of the indices. */
function gather(view: ViewOf<HloOps["gather"]>, b: Tf): Value {
  const { operand, start_indices, slice_sizes: sizes, dimension_numbers: numbers } = view;
  const { start_index_map: indexed, collapsed_slice_dims: collapsed, index_vector_dim: vector, offset_dims } = numbers;
  if (numbers.operand_batching_dims.length) leave("has batching dimensions");
  if (!indexed.length || sizes.includes(0)) leave("takes empty slices, or has empty indices");
  const batch = axesOf(start_indices).filter((axis) => axis !== vector);
  const vectors =
    vector === rankedShape(start_indices).length
      ? b.expand(start_indices, vector)
      : b.transpose(start_indices, [...batch, vector]);
  let indices = clamped(b, vectors, operand, indexed, sizes);
  const sliced = indexed.filter((axis) => !collapsed.includes(axis));
  for (const [i, axis] of sliced.entries()) {
    const direction = b.ints(indexed.map((it) => Number(it === axis)));
    const offsets = b.binary(tf.Mul, b.expand(b.range(b.scalar(sizes[axis], i64)), 1), direction);
    indices = b.binary(tf.AddV2, b.expand(indices, batch.length + i), offsets);
  }

  const rest = axesOf(operand).filter((axis) => !indexed.includes(axis));
  const limits = sizes.map((size, axis) => (rest.includes(axis) ? size : undefined));
  const params = b.transpose(b.slice(operand, axesOf(operand).fill(0), limits), [...indexed, ...rest]);
  const dropped = rest.flatMap((axis, i) => (collapsed.includes(axis) ? [indexed.length + i] : []));
  const gathered = b.op(tf.GatherNd, { params: b.squeeze(params, dropped), indices });

  const kept = axesOf(operand).filter((axis) => !collapsed.includes(axis));
  const offsets = [...sliced, ...rest.filter((axis) => kept.includes(axis))];
  return b.transposeTo(gathered, [
    ...axesOf(gathered).filter((axis) => !offset_dims.includes(axis)),
    ...offsets.map((axis) => offset_dims[kept.indexOf(axis)]),
  ]);
}

export function addIndexing(rules: Rules, hlo: HloOps): void {
  rules.add(hlo.gather, gather);
  rules.add(hlo.dynamic_slice, ({ operand, start_indices, slice_sizes }, b, { result }) => {
    if (!start_indices.length) return operand;
    const starts = b.op(tf.Pack, { values: start_indices.map((it) => b.index(it)) });
    const begin = clamped(b, starts, operand, axesOf(operand), slice_sizes);
    return b.op(tf.Slice, { input: operand, begin, size: b.ints(slice_sizes) }, result.type);
  });
  rules.add(hlo.dynamic_update_slice, ({ operand, update, start_indices }, b) => {
    if (!start_indices.length) return update;
    const indices = b.op(tf.Pack, { values: start_indices.map((it) => b.index(it)) });
    return b.op(tf.XlaDynamicUpdateSlice, { input: operand, update, indices });
  });
  rules.add(hlo.torch_index_select, ({ operand, index, dim, batch_dims }, b) => {
    const rank = rankedShape(operand).length;
    const axis = dim < 0 ? dim + rank : dim;
    if (axis < 0 || axis >= rank) leave(`selects along axis ${dim} of ${operand.type.text}`);
    const places = b.index(index);
    const last = b.cast(b.binary(tf.Sub, b.size(operand, axis), 1), places.element);
    const indices = b.binary(tf.Minimum, b.binary(tf.Maximum, places, 0), last);
    return b.op(tf.GatherV2, { params: operand, indices, axis: b.scalar(axis), batch_dims });
  });
}
