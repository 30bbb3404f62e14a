/** Ops by which a replica on an accelerator exchanges values with the host and with the other replicas. */

import { attr, DYNAMIC, defineOp, i32, invalid, type Shape, tensorType } from "@passmill/ir";
import { singleOperand } from "./operands.ts";
import { normalizeAxis, unknownDimensions } from "./sizes.ts";

const effects = () => "unknown" as const;

/** The shape of one of `count` equal parts along an axis. */
function shardShape(shape: Shape, dimension: number, count: number): Shape {
  const axis = normalizeAxis(dimension, shape.length);
  if (shape[axis] === DYNAMIC || count === DYNAMIC) return shape.with(axis, DYNAMIC);
  if (shape[axis] % count !== 0) invalid(`cannot split a size of ${shape[axis]} among ${count} replicas`);
  return shape.with(axis, shape[axis] / count);
}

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
  infer({ input, concat_dimension, split_dimension, split_count }) {
    if (split_count < 1) invalid(`needs a positive split_count, but has ${split_count}`);
    if (!input.shape) return input.type;
    const part = shardShape(input.shape, split_dimension, split_count);
    const axis = normalizeAxis(concat_dimension, part.length);
    return tensorType(part[axis] === DYNAMIC ? part : part.with(axis, part[axis] * split_count), input.element);
  },
  effects,
});

export const XlaReduceScatter = defineOp("tf.XlaReduceScatter", {
  operands: ["input", "group_assignment", "scatter_dimension"],
  attributes: { reduce_op: attr.oneOf("Min", "Max", "Mul", "Add", "Mean") },
  infer({ input: { shape, element }, group_assignment, scatter_dimension }, _, known) {
    const axis = singleOperand(scatter_dimension, "scatter_dimension", known);
    // Groups that name no replicas stand for all of them.
    const count = group_assignment.shape?.[1] || DYNAMIC;
    return tensorType(
      shape && axis !== undefined ? shardShape(shape, axis, count) : unknownDimensions(shape?.length),
      element,
    );
  },
  effects,
});
