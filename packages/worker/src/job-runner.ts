/** Runs a job, for a local compile and for a farm's worker alike. */

import { DamagedBlob, type OutputFile } from "@passmill/store";
import type { CompileOutcome } from "./compile-task.ts";
import { JobCache } from "./job-cache.ts";
import { checkOutInput, requireUnchanged } from "./job-input.ts";
import { LimitExceeded } from "./job-limits.ts";
import { abandonedJob, type CompileStore, type Job } from "./job-state.ts";
import type { CompilePool } from "./pool.ts";
import { CompactResult } from "./record/result.ts";

const SMALL_BYTES = 4096;

export interface RunSettings {
  /** Also writes the outputs to this path plus their extensions. */
  readonly outputStem?: string;
  readonly signal?: AbortSignal;
  /** Compiles in a process of its own, for a job that may be what ended another. */
  readonly isolated?: boolean;
  /** Whether the jobs before it were small. */
  readonly followsSmall?: boolean;
}

export class JobRunner {
  readonly cache: JobCache;
  /** By cache key. None rejects. */
  private readonly inFlight = new Map<string, Promise<unknown>>();

  constructor(
    private readonly pool: CompilePool,
    private readonly store: CompileStore,
    compiler: string,
  ) {
    this.cache = new JobCache(store, compiler, pool.plugins);
  }

  /**
   * Compiles or takes a cached result, and returns the job's finished record for the caller to keep. A bad model gives
   * a failed record; only a fault of the machine throws.
   */
  async run(job: Job, settings: RunSettings = {}): Promise<Job> {
    const key = this.cache.keyOf(job);
    if (!key) return this.compile(job, settings);
    while (this.inFlight.has(key)) await this.inFlight.get(key);
    const running = this.recallOrCompile(job, settings);
    const leave = () => this.inFlight.delete(key);
    this.inFlight.set(key, running.then(leave, leave));
    return running;
  }

  private async recallOrCompile(job: Job, settings: RunSettings): Promise<Job> {
    const recalled = await this.cache.recall(job);
    if (recalled && (await this.rewrite(recalled, settings))) return recalled;
    const compiled = await this.compile(job, settings);
    await this.store.cache.put(compiled);
    return compiled;
  }

  /** Writes a cached result's files, if they are wanted. False if the result is damaged. */
  private async rewrite({ compilation, input }: Job, { outputStem, signal }: RunSettings): Promise<boolean> {
    if (outputStem === undefined || !compilation?.result) return true;
    const bytes = await this.store.blobs.read(compilation.result).catch((error) => {
      if (!(error instanceof DamagedBlob)) throw error;
    });
    if (!bytes) return false;
    const { path, release } = await checkOutInput(this.store.blobs, input);
    await this.pool.writeResult({ result: bytes, outputStem, path }, signal).finally(release);
    requireUnchanged(input);
    return true;
  }

  /** As `run`, but it leaves the cache to the caller: the record has a key if its result belongs there. */
  async compile(job: Job, { outputStem, signal, isolated, followsSmall }: RunSettings): Promise<Job> {
    const { label, options } = job;
    const input = await checkOutInput(this.store.blobs, job.input);
    const task = { path: input.path, label, options, outputStem };
    const { limits, plugins } = this.pool;
    let outcome: CompileOutcome;
    try {
      outcome = await (isolated
        ? (await import("./isolation.ts")).compileIsolated({ task, limits, plugins }, signal)
        : this.pool[followsSmall && job.input.size <= SMALL_BYTES ? "compileSmall" : "compile"](task, signal));
    } catch (error) {
      if (error instanceof LimitExceeded) return abandonedJob(job, error);
      throw error;
    } finally {
      await input.release();
    }
    // Weights are read as the output is written, so an input that changed meanwhile may have given a mixture.
    requireUnchanged(job.input);

    const { milliseconds, passMilliseconds, threads, opsBefore, opsAfter } = outcome;
    const created = Date.parse(job.createdAt);
    const started = Math.max(created, Date.now() - Math.round(milliseconds));
    const [journal, result, reproducer] = await Promise.all(
      [outcome.journal, outcome.result, outcome.reproducer].map((bytes) => bytes && this.store.blobs.attach(bytes)),
    );
    return {
      ...job,
      status: outcome.succeeded ? "succeeded" : "failed",
      startedAt: new Date(started).toISOString(),
      finishedAt: new Date().toISOString(),
      diagnostics: outcome.diagnostics,
      outputs: outcome.result ? filesOf(new CompactResult(outcome.result), outcome) : [],
      compilation: {
        compiler: this.cache.compiler,
        queuedMilliseconds: started - created,
        milliseconds,
        passMilliseconds,
        threads,
        opsBefore,
        opsAfter,
        journal,
        result,
        reproducer,
      },
      cacheKey: this.cache.keyToFill(job, outcome.diagnostics),
    };
  }
}

function filesOf(result: CompactResult, { checksums }: CompileOutcome): OutputFile[] {
  return result.extensions.map((extension) => ({
    extension,
    size: result.byteLength(extension),
    crc32: checksums?.[extension],
  }));
}
