/** Resource variables: handles, reads and writes. */

import { attr, defineOp, type Effect, i1, invalid, tensorType, type Value } from "@passmill/ir";
import { subtypeOf } from "./types.ts";

/** The shared name with which TensorFlow asks for a resource of its own. */
export const ANONYMOUS_NAME = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

export function reads(handle: Value): Effect[] {
  return [{ action: "read", on: handle }];
}

export function writes(handle: Value): Effect[] {
  return [{ action: "write", on: handle }];
}

/** The effects of an op that reads each variable and then writes it. */
export function updates(...handles: Value[]): Effect[] {
  return handles.flatMap((handle) => [...reads(handle), ...writes(handle)]);
}

export const VarHandleOp = defineOp("tf.VarHandleOp", {
  attributes: { container: attr.string.or(""), shared_name: attr.string.or("") },
  verify(_, { result }) {
    if (!subtypeOf(result.type)) invalid(`must say what its variable holds, but gives ${result.type.text}`);
  },
  effects: (_, op) => [{ action: "allocate", on: op.result }],
});

export const ReadVariableOp = defineOp("tf.ReadVariableOp", {
  operands: ["resource"],
  infer: ({ resource }) => subtypeOf(resource.type),
  effects: ({ resource }) => reads(resource),
});

export const AssignVariableOp = defineOp("tf.AssignVariableOp", {
  operands: ["resource", "value"],
  attributes: { validate_shape: attr.bool.or(false) },
  results: 0,
  effects: ({ resource }) => writes(resource),
});

export const VarIsInitializedOp = defineOp("tf.VarIsInitializedOp", {
  operands: ["resource"],
  infer: () => tensorType([], i1),
  effects: ({ resource }) => reads(resource),
});

/** A variable that lives only as long as the call of its function. */
export const MlirLocalVarOp = defineOp("tf.MlirLocalVarOp", {
  effects: (_, op) => [{ action: "allocate", on: op.result }],
});

export const DestroyResourceOp = defineOp("tf.DestroyResourceOp", {
  operands: ["resource"],
  attributes: { ignore_lookup_error: attr.bool.or(true) },
  results: 0,
  effects: ({ resource }) => [{ action: "free", on: resource }],
});
