/** Lowers the ops that name one of XLA's own ways to move elements. */

import { func, tf } from "@passmill/dialects";
import { lower } from "./lowering.ts";

lower(tf.XlaGather, ({ operand, start_indices, slice_sizes, dimension_numbers }, hlo) =>
  hlo.gather(
    operand,
    start_indices,
    tf.gatherNumbers(dimension_numbers),
    hlo.size.from(slice_sizes, "they set the result's shape"),
  ),
);

lower(tf.XlaScatter, ({ operand, scatter_indices, updates, update_computation, dimension_numbers }, hlo) => {
  const field = tf.integerFields(dimension_numbers, "dimension_numbers");
  const numbers = {
    update_window_dims: field(1),
    inserted_window_dims: field(2),
    scatter_dims_to_operand_dims: field(3),
    index_vector_dim: field(4).at(-1) ?? 0,
    input_batching_dims: field(5),
    scatter_indices_batching_dims: field(6),
  };
  return hlo.scatter(operand, scatter_indices, updates, numbers, (old, update) =>
    hlo.rewriter.value(func.call, { callee: update_computation, args: [old, update] }, old.type),
  );
});

lower(tf.XlaPad, ({ input, padding_value, padding_low, padding_high, padding_interior }, hlo) => {
  const [low, high, interior] = [padding_low, padding_high, padding_interior].map((amounts) =>
    hlo.size.from(amounts, "the padding sets the result's shape"),
  );
  return hlo.pad(input, padding_value, low, high, interior);
});

lower(tf.XlaBroadcastHelper, ({ lhs, rhs, broadcast_dims }, hlo) => {
  const axes = tf.pairedAxes(hlo.shape(lhs), hlo.shape(rhs), hlo.requireInts(broadcast_dims, "it lists axes"));
  return [lhs, rhs].map((x) =>
    hlo.rank(x) === axes.length
      ? x
      : hlo.reshape(
          x,
          axes.map((axis) => hlo.sizes(x)[axis] ?? 1),
        ),
  );
});

// The output is a program for one device, where a sharding changes nothing.
lower(tf.XlaSharding, ({ input }) => input);
