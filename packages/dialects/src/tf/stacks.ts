/** TensorFlow 1's stacks, in which a loop keeps values for its gradient. */

import { attr, defineOp } from "@passmill/ir";
import { allocates } from "./arrays.ts";
import { elementsType, heldShape } from "./lists.ts";
import { updates } from "./variables.ts";

export const StackV2 = defineOp("tf.StackV2", {
  operands: ["max_size"],
  attributes: { elem_type: attr.type, stack_name: attr.string.or("") },
  effects: (_, op) => allocates(op),
});

export const StackPushV2 = defineOp("tf.StackPushV2", {
  operands: ["handle", "elem"],
  attributes: { swap_memory: attr.bool.or(false) },
  infer: ({ elem }) => elem.type,
  effects: ({ handle }) => updates(handle),
});

export const StackPopV2 = defineOp("tf.StackPopV2", {
  operands: ["handle"],
  infer: ({ handle }, op) => elementsType(op.result, [], heldShape(handle, undefined)),
  effects: ({ handle }) => updates(handle),
});

export const StackCloseV2 = defineOp("tf.StackCloseV2", {
  operands: ["handle"],
  results: 0,
  effects: ({ handle }) => [{ action: "free", on: handle }],
});
