/** Lowers the ops that name one of XLA's own ways to move elements. */

import { func, isIdentityOrder, tf } from "@passmill/dialects";
import { boolAttr, unsupported, type Value } from "@passmill/ir";
import { lower } from "./lowering.ts";

function markSorted(result: Value, isSorted: boolean): Value {
  if (isSorted) result.op?.setAttribute("indices_are_sorted", boolAttr(true));
  return result;
}

lower(tf.XlaGather, ({ operand, start_indices, slice_sizes, dimension_numbers, indices_are_sorted }, hlo) => {
  const sizes = hlo.size.from(slice_sizes, "they set the result's shape");
  return markSorted(hlo.gather(operand, start_indices, tf.gatherNumbers(dimension_numbers), sizes), indices_are_sorted);
});

lower(
  tf.XlaScatter,
  ({ operand, scatter_indices, updates, update_computation, dimension_numbers, indices_are_sorted }, hlo) => {
    const field = tf.integerFields(dimension_numbers, "dimension_numbers");
    const numbers = {
      update_window_dims: field(1),
      inserted_window_dims: field(2),
      scatter_dims_to_operand_dims: field(3),
      index_vector_dim: field(4).at(-1) ?? 0,
      input_batching_dims: field(5),
      scatter_indices_batching_dims: field(6),
    };
    const scattered = hlo.scatter(operand, scatter_indices, updates, numbers, (old, update) =>
      hlo.rewriter.value(func.call, { callee: update_computation, args: [old, update] }, old.type),
    );
    return markSorted(scattered, indices_are_sorted);
  },
);

lower(tf.XlaPad, ({ input, padding_value, padding_low, padding_high, padding_interior }, hlo) => {
  const [low, high, interior] = [padding_low, padding_high, padding_interior].map((amounts) =>
    hlo.size.from(amounts, "the padding sets the result's shape"),
  );
  return hlo.pad(input, padding_value, low, high, interior);
});

lower(tf.XlaBroadcastHelper, ({ lhs, rhs, broadcast_dims }, hlo) => {
  const axes = tf.pairedAxes(hlo.shape(lhs), hlo.shape(rhs), hlo.requireInts(broadcast_dims, "it lists axes"));
  if (!axes) return [lhs, rhs];
  if (!isIdentityOrder(axes.filter((axis) => axis >= 0))) {
    unsupported(
      "unsupported-attribute",
      "has broadcast_dims that are not in ascending order",
      "Transpose the operand first.",
    );
  }
  const reshaped = hlo.rank(lhs) < hlo.rank(rhs) ? 0 : 1;
  return [lhs, rhs].map((x, i) =>
    i === reshaped
      ? hlo.reshape(
          x,
          axes.map((axis) => hlo.sizes(x)[axis] ?? 1),
        )
      : x,
  );
});

// The output is a program for one device, where a sharding changes nothing.
lower(tf.XlaSharding, ({ input }) => input);
