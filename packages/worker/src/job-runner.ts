/** Runs a job, for a local compile and for a farm's worker alike. */

import type { OutputFile } from "@passmill/store";
import { checkOutInput, requireUnchanged } from "./job-input.ts";
import type { CompileStore, Job } from "./job-state.ts";
import type { CompilePool } from "./pool.ts";
import { CompactResult } from "./record/result.ts";

export interface RunSettings {
  /** Also writes the outputs to this path plus their extensions. */
  readonly outputStem?: string;
  readonly signal?: AbortSignal;
}

export class JobRunner {
  constructor(
    private readonly pool: CompilePool,
    private readonly store: CompileStore,
    private readonly compiler: string,
  ) {}

  /**
   * Compiles, stores the job's blobs, and returns its finished record for the caller to keep. A bad model gives a
   * failed record; only a fault of the machine throws.
   */
  async run(job: Job, { outputStem, signal }: RunSettings = {}): Promise<Job> {
    const { label, options } = job;
    const input = await checkOutInput(this.store.blobs, job.input);
    const outcome = await this.pool
      .compile({ path: input.path, label, options, outputStem }, signal)
      .finally(() => input.release());
    // Weights are read as the output is written, so an input that changed meanwhile may have given a mixture.
    requireUnchanged(job.input);

    const { milliseconds, threads, opsBefore, opsAfter } = outcome;
    const created = Date.parse(job.createdAt);
    const started = Math.max(created, Date.now() - Math.round(milliseconds));
    const [journal, result] = await Promise.all(
      [outcome.journal, outcome.result].map((bytes) => bytes && this.store.blobs.put(bytes)),
    );
    return {
      ...job,
      status: outcome.succeeded ? "succeeded" : "failed",
      startedAt: new Date(started).toISOString(),
      finishedAt: new Date().toISOString(),
      diagnostics: outcome.diagnostics,
      outputs: outcome.result ? filesOf(new CompactResult(outcome.result)) : [],
      compilation: {
        compiler: this.compiler,
        queuedMilliseconds: started - created,
        milliseconds,
        threads,
        opsBefore,
        opsAfter,
        journal,
        result,
      },
    };
  }
}

function filesOf(result: CompactResult): OutputFile[] {
  return result.extensions.map((extension) => ({ extension, size: result.byteLength(extension) }));
}
