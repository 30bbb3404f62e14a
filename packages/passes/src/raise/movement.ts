/** Shapes, broadcasts, slices and padding. */

import { type HloOps, tf } from "@passmill/dialects";
import { i32, i64, type Value } from "@passmill/ir";
import type { Tf } from "./builder.ts";
import { type Rules, rankedShape } from "./rules.ts";

/** Counts in integers: a Range of floats adds up its steps, and so drifts. */
function iota(b: Tf, count: Value, axis: number, result: Value): Value {
  return b.align(b.cast(b.range(count), result.element), [axis], rankedShape(result).length);
}

export function addMovement(rules: Rules, hlo: HloOps): void {
  rules.add(hlo.reshape, ({ operand }, b, { result }) => b.reshape(operand, rankedShape(result)));
  rules.add(hlo.dynamic_reshape, ({ operand, output_shape }, b, { result }) =>
    b.op(tf.Reshape, { tensor: operand, shape: b.index(output_shape) }, result.type),
  );
  rules.add(hlo.transpose, ({ operand, permutation }, b) => b.transpose(operand, permutation));
  rules.add(hlo.reverse, ({ operand, dimensions }, b) => b.reverse(operand, dimensions));
  rules.add(hlo.concatenate, ({ inputs, dimension }, b) =>
    inputs.length === 1 ? inputs : b.op(tf.ConcatV2, { values: inputs, axis: b.scalar(dimension) }),
  );
  rules.add(hlo.get_dimension_size, ({ operand, dimension }, b) => b.size(operand, dimension));

  rules.add(hlo.broadcast, ({ operand }, b, { result }) => b.broadcast(operand, rankedShape(result)));
  rules.add(hlo.broadcast_in_dim, ({ operand, broadcast_dimensions }, b, { result }) => {
    const shape = rankedShape(result);
    return b.broadcast(b.align(operand, broadcast_dimensions, shape.length), shape);
  });
  rules.add(hlo.dynamic_broadcast_in_dim, ({ operand, output_dimensions, broadcast_dimensions }, b, { result }) => {
    const input = b.align(operand, broadcast_dimensions, rankedShape(result).length);
    return b.op(tf.BroadcastTo, { input, shape: b.index(output_dimensions) }, result.type);
  });

  rules.add(hlo.iota, ({ iota_dimension: axis }, b, { result }) => {
    const shape = rankedShape(result);
    return b.broadcast(iota(b, b.scalar(shape[axis], shape[axis] < 2 ** 31 ? i32 : i64), axis, result), shape);
  });
  rules.add(hlo.dynamic_iota, ({ output_shape, iota_dimension: axis }, b, { result }) => {
    const shape = b.index(output_shape);
    const input = iota(b, b.element(shape, axis), axis, result);
    return rankedShape(result).length === 1 ? input : b.op(tf.BroadcastTo, { input, shape }, result.type);
  });

  rules.add(hlo.slice, ({ operand, start_indices, limit_indices, strides }, b) =>
    b.slice(operand, start_indices, limit_indices, strides),
  );
  rules.add(hlo.real_dynamic_slice, ({ operand, start_indices, limit_indices, strides: steps }, b, { result }) => {
    const [begin, end, strides] = [start_indices, limit_indices, steps].map((it) => b.index(it));
    return b.op(tf.StridedSlice, { input: operand, begin, end, strides }, result.type);
  });
  rules.add(hlo.pad, ({ operand, padding_value: filler, edge_padding_low, edge_padding_high, interior_padding }, b) =>
    b.pad(b.dilate(operand, interior_padding, filler), edge_padding_low, edge_padding_high, filler),
  );
}
