/**
 * The result cache. It is right as long as a result depends on nothing but its key: the input's bytes, the last part of
 * its label (which gives the format, and which messages quote), the options, and the compiler's build. The thread count
 * changes no output. The rest of the label shows only in locations, which are rewritten.
 */

import { createHash } from "node:crypto";
import { basename } from "node:path";
import type { Diagnostic } from "@passmill/ir/diagnostics";
import type { CompileStore, Job } from "./job-state.ts";

export class JobCache {
  /** `compiler` is this process's own build, so that it cannot fill or read another build's key. */
  constructor(
    private readonly store: CompileStore,
    readonly compiler: string,
  ) {}

  /** Undefined if the job is to stay clear of the cache. */
  keyOf({ input, label, options: { cache = true, ...options } }: Job): string | undefined {
    if (!cache || !input.digest) return undefined;
    const sorted = Object.entries(options)
      .filter(([, value]) => value !== undefined)
      .sort(([a], [b]) => (a < b ? -1 : 1));
    const isFolder = input.kind === "tree" || (input.kind === "file" && input.isFolder);
    const parts = [this.compiler, input.digest, isFolder ? null : basename(label), sorted];
    return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
  }

  /** The job, finished with the result of an identical one. */
  async recall(job: Job): Promise<Job | undefined> {
    const cacheKey = this.keyOf(job);
    const origin = cacheKey === undefined ? undefined : await this.store.cache.get(cacheKey);
    if (!origin?.compilation) return undefined;
    // An earlier attempt at this very job filled the cache, and died before it wrote the record.
    if (origin.id === job.id) return origin;
    const now = new Date();
    return {
      ...job,
      status: origin.status,
      startedAt: now.toISOString(),
      finishedAt: now.toISOString(),
      diagnostics: relabelled(origin.diagnostics, origin.label, job.label),
      outputs: origin.outputs,
      compilation: { ...origin.compilation, queuedMilliseconds: Math.max(0, +now - Date.parse(job.createdAt)) },
      cacheKey,
      cachedFrom: origin.id,
    };
  }

  /** Returns the job with its key. A refusal is kept as a success is; an internal error may not happen again. */
  async keep(job: Job): Promise<Job> {
    const cacheKey = this.keyOf(job);
    if (!cacheKey || job.diagnostics.some(({ fault }) => fault === "internal")) return job;
    const keyed = { ...job, cacheKey };
    await this.store.cache.put(keyed);
    return keyed;
  }
}

function relabelled(diagnostics: readonly Diagnostic[], from: string, to: string): readonly Diagnostic[] {
  return JSON.parse(JSON.stringify(diagnostics), (key, value) => (key === "file" && value === from ? to : value));
}
