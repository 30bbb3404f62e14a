/**
 * Ops of TensorFlow's runtime: tables, iterators, collectives and TPU plumbing. None has a lowering. They are defined
 * for their effects, which are narrower than an unknown op's.
 */

import {
  attr,
  DiagnosticError,
  DYNAMIC,
  defineOp,
  type Effect,
  i32,
  invalid,
  type Operation,
  parseModule,
  SymbolTable,
  signatureOf,
} from "@passmill/ir";
import { calleeNamed } from "../type-checks.ts";
import { allocates } from "./arrays.ts";
import { requireRank } from "./operands.ts";
import { isResource } from "./types.ts";
import { updates } from "./variables.ts";

function runtimeOp(name: string, effects: (op: Operation) => readonly Effect[] | "unknown") {
  return defineOp(`tf.${name}`, { operands: ["...inputs"], results: "variadic", effects: (_, op) => effects(op) });
}

function updatesHandles({ operands }: Operation): Effect[] {
  return updates(...operands.filter(({ type }) => isResource(type)));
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

/** Each handle has the place of its value among the program's inputs, and among its outputs or else -1. */
export const TPUExecuteAndUpdateVariables = defineOp("tf.TPUExecuteAndUpdateVariables", {
  operands: ["...args", "key"],
  attributes: { device_var_reads_indices: attr.ints, device_var_updates_indices: attr.ints },
  results: "variadic",
  verify(view) {
    const { length } = view.args.filter(({ type }) => isResource(type));
    for (const [name, lowest] of [
      ["device_var_reads_indices", 0],
      ["device_var_updates_indices", -1],
    ] as const) {
      const places = view[name];
      if (places.length !== length) invalid(`has ${length} handles, but ${places.length} ${name}`);
      if (places.some((it) => it < lowest)) invalid(`needs ${name} of ${lowest} or more, not [${places.join(", ")}]`);
    }
  },
  effects: (_, op) => runsOnTpu(op),
});

export const TPUPartitionedInputV2 = defineOp("tf.TPUPartitionedInputV2", {
  operands: ["...inputs"],
  attributes: { partition_dims: attr.ints, is_packed: attr.bool.or(false) },
  verify({ inputs, partition_dims, is_packed }) {
    // With no dimensions it is replicated, over any number of cores.
    const count = is_packed ? 1 : partition_dims.length ? partition_dims.reduce((a, b) => a * b) : inputs.length;
    if (inputs.length !== count) invalid(`needs ${count} inputs, but has ${inputs.length}`);
  },
  effects: () => "unknown",
});

export const SetStaticDimensionBounds = defineOp("tf.SetStaticDimensionBounds", {
  operands: ["input", "static_shape"],
  verify({ input, static_shape }) {
    if (input.type.kind !== "tensor") invalid(`needs a tensor, but got ${input.type.text}`);
    const rank = input.shape?.length;
    if (rank !== undefined && rank > 2) invalid(`can bound at most 2 dimensions, but got ${input.type.text}`);
    const [bounds] = requireRank(static_shape, 1, "static_shape");
    if (bounds !== DYNAMIC && bounds !== (rank ?? bounds)) invalid(`has ${bounds} bounds for ${rank} dimensions`);
  },
});

export const BatchFunction = defineOp("tf.BatchFunction", {
  operands: ["...inputs"],
  attributes: { f: attr.symbol },
  results: "variadic",
  verify({ f }, _, symbols) {
    calleeNamed(symbols, f);
  },
  effects: () => "unknown",
});

/** Its results are the indices, values and shapes of the sparse features, the dense ones, and two lists of ragged ones. */
export const ParseExampleV2 = defineOp("tf.ParseExampleV2", {
  operands: ["serialized", "names", "sparse_keys", "dense_keys", "ragged_keys", "...dense_defaults"],
  attributes: { num_sparse: attr.int, resultSegmentSizes: attr.denseArrayOf(i32).optional },
  results: "variadic",
  verify({ dense_defaults, num_sparse, resultSegmentSizes: sizes }, { results }) {
    const ragged = (results.length - 3 * num_sparse - dense_defaults.length) / 2;
    const needed = [num_sparse, num_sparse, num_sparse, dense_defaults.length, ragged, ragged];
    if (ragged < 0 || !Number.isInteger(ragged) || (sizes && sizes.join() !== needed.join())) {
      const have = sizes ? `results in groups of [${sizes.join(", ")}]` : `${results.length} results`;
      invalid(`has ${num_sparse} sparse and ${dense_defaults.length} dense features, but ${have}`);
    }
  },
  effects: () => "unknown",
});

/** TensorFlow's probe for its analyses: a write to whatever a value that is no handle stands for. */
export const NonResourceValueSideEffects = runtimeOp("_InternalTestNonResourceValueSideEffects_", ({ operands }) =>
  updates(...operands),
);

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

function hostFunction(text: string): Operation {
  try {
    const module = parseModule(text, { allowUnregistered: true });
    return new SymbolTable(module).function("host_func") ?? invalid("has no @host_func in its host_mlir_module");
  } catch (error) {
    if (!(error instanceof DiagnosticError)) throw error;
    return invalid(`has a host_mlir_module that cannot be read: ${error.diagnostics[0].message}`);
  }
}

/** Sends its operands to the host, and receives its results from there. */
export const XlaHostComputeMlir = defineOp("tf._XlaHostComputeMlir", {
  operands: ["...inputs"],
  attributes: {
    send_key: attr.string,
    recv_key: attr.string,
    manual_sharding: attr.bool.or(false),
    host_mlir_module: attr.string.or(""),
  },
  results: "variadic",
  verify({ host_mlir_module: text }, op) {
    if (!text) return;
    const { inputs, results } = signatureOf(hostFunction(text));
    if (inputs.length === op.operands.length && results.length === op.results.length) return;
    const own = `${op.operands.length} operands and ${op.results.length} results`;
    invalid(`has ${own}, but its @host_func takes ${inputs.length} and gives ${results.length}`);
  },
  effects: () => "unknown",
});
