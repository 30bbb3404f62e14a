/** Ops by which a replica on an accelerator exchanges values with the host and with the other replicas. */

import { attr, defineOp, i32, tensorType } from "@passmill/ir";

const effects = () => "unknown" as const;

export const InfeedDequeueTuple = defineOp("tf.InfeedDequeueTuple", {
  attributes: { _XlaSharding: attr.string.optional, layouts: attr.any.optional },
  results: "variadic",
  effects,
});

export const OutfeedEnqueueTuple = defineOp("tf.OutfeedEnqueueTuple", { operands: ["...inputs"], results: 0, effects });

export const XlaReplicaId = defineOp("tf.XlaReplicaId", { infer: () => tensorType([], i32), effects });

export const CollectivePermute = defineOp("tf.CollectivePermute", {
  operands: ["input", "source_target_pairs"],
  infer: ({ input }) => input.type,
  effects,
});

export const CrossReplicaSum = defineOp("tf.CrossReplicaSum", {
  operands: ["input", "group_assignment"],
  infer: ({ input }) => input.type,
  effects,
});

export const AllToAll = defineOp("tf.AllToAll", {
  operands: ["input", "group_assignment"],
  attributes: { concat_dimension: attr.int, split_dimension: attr.int, split_count: attr.int },
  effects,
});

export const XlaReduceScatter = defineOp("tf.XlaReduceScatter", {
  operands: ["input", "group_assignment", "scatter_dimension"],
  attributes: { reduce_op: attr.oneOf("Min", "Max", "Mul", "Add", "Mean") },
  effects,
});
