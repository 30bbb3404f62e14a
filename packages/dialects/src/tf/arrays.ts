/** TensorFlow 1's tensor arrays: mutable, behind a handle. The `flow` scalars only order the ops. */

import { attr, DYNAMIC, defineOp, type Effect, f32, i32, i64, type Operation, tensorType } from "@passmill/ir";
import { concatenatedType, elementsType, heldShape, lengthOf } from "./lists.ts";
import { shapeAttribute } from "./types.ts";
import { reads, updates } from "./variables.ts";

const FLOW = tensorType([], f32);
const anyShape = shapeAttribute.or({ dimensions: undefined });

/** The effects of an op whose first result is a new handle. */
export function allocates(op: Operation): Effect[] {
  return [{ action: "allocate", on: op.result }];
}

export const TensorArrayV3 = defineOp("tf.TensorArrayV3", {
  operands: ["size"],
  attributes: {
    dtype: attr.type,
    element_shape: anyShape,
    dynamic_size: attr.bool.or(false),
    clear_after_read: attr.bool.or(true),
    identical_element_shapes: attr.bool.or(false),
    tensor_array_name: attr.string.or(""),
  },
  results: 2,
  infer: () => [undefined, FLOW],
  effects: (_, op) => allocates(op),
});

/** Gives the same array for the same `source` each time, so its result is no fresh allocation. */
export const TensorArrayGradV3 = defineOp("tf.TensorArrayGradV3", {
  operands: ["handle", "flow_in"],
  attributes: { source: attr.string },
  results: 2,
  infer: ({ handle }) => [tensorType(undefined, handle.element), FLOW],
  effects: ({ handle }) => updates(handle),
});

export const TensorArrayReadV3 = defineOp("tf.TensorArrayReadV3", {
  operands: ["handle", "index", "flow_in"],
  infer: ({ handle }, op) => elementsType(op.result, [], heldShape(handle, undefined)),
  effects: ({ handle }) => reads(handle),
});

export const TensorArrayGatherV3 = defineOp("tf.TensorArrayGatherV3", {
  operands: ["handle", "indices", "flow_in"],
  attributes: { element_shape: anyShape },
  infer: ({ handle, indices, element_shape }, op) =>
    elementsType(op.result, [lengthOf(indices)], heldShape(handle, element_shape.dimensions)),
  effects: ({ handle }) => reads(handle),
});

export const TensorArrayConcatV3 = defineOp("tf.TensorArrayConcatV3", {
  operands: ["handle", "flow_in"],
  attributes: { element_shape_except0: anyShape },
  results: 2,
  infer({ handle, element_shape_except0: { dimensions } }, op) {
    const shape = heldShape(handle, dimensions && [DYNAMIC, ...dimensions]);
    return [concatenatedType(op.result, shape), tensorType([DYNAMIC], i64)];
  },
  effects: ({ handle }) => reads(handle),
});

export const TensorArraySizeV3 = defineOp("tf.TensorArraySizeV3", {
  operands: ["handle", "flow_in"],
  infer: () => tensorType([], i32),
  effects: ({ handle }) => reads(handle),
});

export const TensorArrayWriteV3 = defineOp("tf.TensorArrayWriteV3", {
  operands: ["handle", "index", "value", "flow_in"],
  infer: () => FLOW,
  effects: ({ handle }) => updates(handle),
});

export const TensorArrayScatterV3 = defineOp("tf.TensorArrayScatterV3", {
  operands: ["handle", "indices", "value", "flow_in"],
  infer: () => FLOW,
  effects: ({ handle }) => updates(handle),
});

export const TensorArraySplitV3 = defineOp("tf.TensorArraySplitV3", {
  operands: ["handle", "value", "lengths", "flow_in"],
  infer: () => FLOW,
  effects: ({ handle }) => updates(handle),
});

export const TensorArrayCloseV3 = defineOp("tf.TensorArrayCloseV3", {
  operands: ["handle"],
  results: 0,
  effects: ({ handle }) => [{ action: "free", on: handle }],
});
