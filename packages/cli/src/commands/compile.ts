/** `passmill compile`. */

import { availableParallelism, constants } from "node:os";
import { type CompileOptions, INFRASTRUCTURE_FAULT, type Job } from "@passmill/worker";
import { CommandError, EXIT } from "../command-error.ts";
import type { Backend } from "../compile/backend.ts";
import { largestFirst, type Model } from "../compile/inputs.ts";
import { LocalBackend } from "../compile/local-backend.ts";
import { findOrders, type Order } from "../compile/orders.ts";
import { OutputFolder } from "../compile/output-folder.ts";
import { startProgress } from "../compile/progress.ts";
import { type Compiled, summaryJson, summaryText } from "../compile/summary.ts";
import { stopSignal } from "../signals.ts";
import { print, printJson } from "../terminal/stdout.ts";

export interface CompileFlags {
  readonly output: string;
  readonly store: string;
  readonly threads?: number;
  readonly server?: string;
  readonly json?: boolean;
}

/** A thread costs its start-up, which is wasted on less input than this unless it has a model to itself. */
const BYTES_PER_THREAD = 256 * 1024;

/** Returns the exit status. */
export async function compile(
  inputs: readonly string[],
  flags: CompileFlags,
  options: Partial<CompileOptions>,
): Promise<number> {
  const models = await findOrders(inputs, [flags.output, flags.store], options);
  const backend = flags.server
    ? await (await import("../compile/farm-backend.ts")).FarmBackend.connect(flags.server)
    : new LocalBackend(flags.store, flags.threads ?? usefulThreads(models));
  let folder: OutputFolder | undefined;
  let results: Compiled[] | NodeJS.Signals;
  try {
    folder = new OutputFolder(flags.output, models);
    results = await compileAll(models, backend, folder);
  } finally {
    await backend.close();
    folder?.discardDrafts();
  }
  if (typeof results === "string") process.exit(128 + constants.signals[results]);

  const milliseconds = performance.now();
  if (flags.json) await printJson(summaryJson(results, milliseconds));
  else await print(summaryText(results, flags.output, milliseconds));
  return results.reduce<number>((worst, { job }) => Math.max(worst, exitStatusOf(job)), EXIT.success);
}

/** The results in the order of `models`, or the signal that interrupted them. */
async function compileAll(models: readonly Order[], backend: Backend, folder: OutputFolder) {
  const interrupted = stopSignal();
  const starting = startProgress(models.length);
  let stopped = false;
  const compileOne = async (model: Order): Promise<Compiled> => {
    const job = await backend.compile(model, folder.draftStem(model));
    // Only a thread knows the passes, so this mistake in the command comes back as a job's diagnostic.
    const mistake = job.diagnostics.find(({ code }) => code === "bad-pipeline");
    if (mistake) throw new CommandError(`--pass-pipeline: ${mistake.message}`);
    const progress = await starting;
    if (stopped) return { job, files: [] };
    const extensions = job.outputs.map(({ extension }) => extension);
    const files = folder.publish(model, extensions);
    progress.finished(job);
    return { job, files };
  };
  const runs = new Map(largestFirst(models).map((model) => [model, compileOne(model)]));
  try {
    return await Promise.race([Promise.all(models.flatMap((model) => runs.get(model) ?? [])), interrupted]);
  } finally {
    stopped = true;
    (await starting).stop();
  }
}

function usefulThreads(models: readonly Model[]): number {
  const useful = models.reduce((sum, { size }) => sum + Math.max(1, Math.floor(size / BYTES_PER_THREAD)), 0);
  return Math.min(availableParallelism(), useful);
}

function exitStatusOf({ status, diagnostics }: Job): number {
  if (status === "succeeded") return EXIT.success;
  return diagnostics.some(({ code }) => code === INFRASTRUCTURE_FAULT) ? EXIT.usageOrInfrastructure : EXIT.modelFailed;
}
