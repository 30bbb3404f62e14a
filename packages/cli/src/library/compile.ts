/** `compile` for a program: the command's inputs, job runner and output folder, with nothing printed. */

import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import type { Diagnostic } from "@passmill/ir/diagnostics";
import { CompactResult, type CompileOptions, type Job, requireUnchanged } from "@passmill/worker";
import { largestFirst } from "../compile/inputs.ts";
import { LocalBackend } from "../compile/local-backend.ts";
import { findOrders, type Order } from "../compile/orders.ts";
import { OutputFolder } from "../compile/output-folder.ts";
import { CompileError } from "./compile-error.ts";
import { type CompileSettings, optionsIn, poolFor } from "./settings.ts";

export type OutputExtension = ".mlir" | ".safetensors";

export interface CompileResult {
  /** The model's name, which its files bear. */
  readonly name: string;
  readonly succeeded: boolean;
  readonly diagnostics: readonly Diagnostic[];
  /** The paths that were written under `output`. */
  readonly files: readonly string[];
  /** The job's record: its id, options, outputs' sizes, times and op counts. */
  readonly job: Job;
  /** One of the outputs, a piece at a time. Weights are read from the model's files, which must not have changed. */
  stream(extension?: OutputExtension): AsyncIterable<Uint8Array>;
  bytes(extension?: OutputExtension): Promise<Uint8Array>;
  /** The module's text. A string holds about 260 MB of weights: for more, use `output` or `stream`. */
  text(): Promise<string>;
}

/** Compiles a SavedModel folder, or a `.pb`, `.pbtxt` or `.mlir` file. Rejects with a `CompileError` if it is refused. */
export async function compile(model: string, settings: CompileSettings = {}): Promise<CompileResult> {
  const orders = await ordersOf([model], settings);
  if (orders.length !== 1) throw new RangeError(`${model} holds ${orders.length} models: use compileAll`);
  const [result] = await run(orders, settings);
  if (!result.succeeded) throw new CompileError(result.diagnostics, model);
  return result;
}

/** Compiles models, folders of them and manifests. A model that is refused gives a result that has not `succeeded`. */
export async function compileAll(inputs: readonly string[], settings: CompileSettings = {}): Promise<CompileResult[]> {
  if (!Array.isArray(inputs)) throw new TypeError("compileAll takes an array of paths");
  return run(await ordersOf(inputs, settings), settings);
}

function ordersOf(inputs: readonly string[], settings: CompileSettings): Promise<Order[]> {
  const { output, store } = settings;
  // With no store, nobody would read the diffs or the cache.
  const unkept: Partial<CompileOptions> = store === undefined ? { record: false, cache: false } : {};
  const skipped = [output, store].flatMap((folder) => folder ?? []);
  return findOrders(inputs, skipped, { ...optionsIn(settings), ...unkept });
}

async function run(orders: readonly Order[], settings: CompileSettings): Promise<CompileResult[]> {
  if (settings.store !== undefined) return runIn(settings.store, orders, settings);
  const scratch = await mkdtemp(join(tmpdir(), "passmill-"));
  return runIn(scratch, orders, settings).finally(() => rm(scratch, { recursive: true, force: true, maxRetries: 3 }));
}

async function runIn(location: string, orders: readonly Order[], settings: CompileSettings): Promise<CompileResult[]> {
  const { output } = settings;
  // A signal of its own, since Node warns when many calls listen to one.
  const signal = settings.signal && AbortSignal.any([settings.signal]);
  signal?.throwIfAborted();
  const backend = new LocalBackend(location, poolFor(settings), settings.labels);
  const folder = output === undefined ? undefined : new OutputFolder(output, orders);
  const compileOne = async (order: Order): Promise<CompileResult> => {
    const job = await backend.compile(order, folder?.draftStem(order));
    if (job.diagnostics.some(({ code }) => code === "bad-pipeline")) throw new CompileError(job.diagnostics);
    const extensions = job.outputs.map(({ extension }) => extension);
    const blob = job.compilation?.result;
    const compact = blob && new CompactResult(await backend.store.blobs.read(blob));
    return resultOf(job, folder?.publish(order, extensions) ?? [], compact);
  };
  const abort = (): void => backend.abort();
  signal?.addEventListener("abort", abort);
  const runs = new Map(largestFirst(orders).map((order) => [order, compileOne(order)]));
  try {
    const results = await Promise.all(orders.flatMap((order) => runs.get(order) ?? []));
    await backend.conclude(results.map(({ job }) => job));
    return results;
  } catch (error) {
    throw signal?.aborted ? signal.reason : error;
  } finally {
    signal?.removeEventListener("abort", abort);
    abort();
    await Promise.allSettled(runs.values());
    folder?.discardDrafts();
  }
}

function resultOf(job: Job, files: readonly string[], compact: CompactResult | undefined): CompileResult {
  const { name, status, diagnostics, input, label } = job;
  async function* stream(extension: OutputExtension = ".mlir"): AsyncIterable<Uint8Array> {
    if (!compact) throw new CompileError(diagnostics, label);
    if (!compact.extensions.includes(extension)) throw new RangeError(`${name} has no ${extension} output`);
    if (compact.inputFiles.length > 0) requireUnchanged(input);
    yield* compact.stream(extension, input.kind === "file" ? input.path : "");
  }
  return {
    name,
    succeeded: status === "succeeded",
    diagnostics,
    files,
    job,
    stream,
    bytes: (extension) => buffer(stream(extension)),
    text: async () => (await buffer(stream())).toString(),
  };
}
