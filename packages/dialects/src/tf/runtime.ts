/**
 * Ops of TensorFlow's runtime: tables, iterators, collectives and TPU plumbing. None has a lowering. They are defined
 * for their effects, which are narrower than an unknown op's.
 */

import { attr, defineOp, type Effect, type Operation } from "@passmill/ir";
import { isResource } from "./types.ts";
import { updates } from "./variables.ts";

function runtimeOp(name: string, effects: (op: Operation) => readonly Effect[] | "unknown") {
  return defineOp(`tf.${name}`, { operands: ["...inputs"], results: "variadic", effects: (_, op) => effects(op) });
}

function updatesHandles({ operands }: Operation): Effect[] {
  return updates(...operands.filter(({ type }) => isResource(type)));
}

function allocates({ result }: Operation): Effect[] {
  return [{ action: "allocate", on: result }];
}

/** A write to one of several resources of a kind, which the op's attribute picks. */
function writesBy(op: Operation, kind: string, attribute: string): Effect {
  return { action: "write", on: `${kind} ${op.attributes.get(attribute)?.text ?? ""}` };
}

// A table with no name outlives its op's run, so it is not a fresh resource.
export const HashTableV2 = runtimeOp("HashTableV2", (op) =>
  op.attributes.string("shared_name") ? allocates(op) : "unknown",
);
export const InitializeTableV2 = runtimeOp("InitializeTableV2", updatesHandles);

export const AnonymousIteratorV2 = runtimeOp("AnonymousIteratorV2", allocates);
export const MakeIterator = runtimeOp("MakeIterator", updatesHandles);
export const IteratorGetNext = runtimeOp("IteratorGetNext", updatesHandles);
export const DeleteIterator = runtimeOp("DeleteIterator", updatesHandles);

/** With ordering tokens it is ordered by them alone. */
export const CollectiveReduceV2 = runtimeOp("CollectiveReduceV2", (op) => {
  const tokens = updatesHandles(op);
  if (tokens.length || op.attributes.get("is_stateless")?.text === "true") return tokens;
  return [{ action: "write", on: "collectives" }];
});
export const NcclAllReduce = runtimeOp("NcclAllReduce", (op) => [writesBy(op, "NCCL ring", "device")]);

export const XlaLaunch = runtimeOp("XlaLaunch", (op) => [writesBy(op, "XLA stream", "device"), ...updatesHandles(op)]);

function runsOnTpu(op: Operation): Effect[] {
  return [{ action: "write", on: "TPU" }, ...updatesHandles(op)];
}

export const TPUExecute = runtimeOp("TPUExecute", runsOnTpu);
export const TPUExecuteAndUpdateVariables = runtimeOp("TPUExecuteAndUpdateVariables", runsOnTpu);
export const TPUDeviceOrdinalPlaceholder = runtimeOp("_TPUDeviceOrdinalPlaceholder", () => []);

/** It gives a new value on each step, and is ordered against nothing. */
export const GlobalIterId = runtimeOp("GlobalIterId", () => [{ action: "allocate", on: "step id" }]);

export const EnqueueTPUEmbeddingRaggedTensorBatch = runtimeOp("EnqueueTPUEmbeddingRaggedTensorBatch", (op) => [
  writesBy(op, "embedding queue", "device_ordinal"),
]);
export const LoadTPUEmbeddingAdagradParameters = runtimeOp("LoadTPUEmbeddingAdagradParameters", () => [
  { action: "write", on: "embedding tables", order: "commutes" },
]);

function transfer(name: string, direction: string) {
  return runtimeOp(name, (op) => [{ ...writesBy(op, direction, "key"), order: "apart" }]);
}

export const XlaRecvAtHostV2 = transfer("_XlaRecvAtHostV2", "channel to the host");
export const XlaSendFromHostV2 = transfer("_XlaSendFromHostV2", "channel from the host");

export const XlaSendToHost = defineOp("tf.XlaSendToHost", {
  operands: ["input"],
  attributes: { key: attr.string },
  results: 0,
  effects: () => "unknown",
});

export const XlaRecvFromHost = defineOp("tf.XlaRecvFromHost", {
  attributes: { key: attr.string },
  effects: () => "unknown",
});

/** Sends its operands to the host, and receives its results from there. */
export const XlaHostComputeMlir = defineOp("tf._XlaHostComputeMlir", {
  operands: ["...inputs"],
  attributes: { send_key: attr.string, recv_key: attr.string, manual_sharding: attr.bool.or(false) },
  results: "variadic",
  effects: () => "unknown",
});
