/**
 * The result cache. It is right as long as a result depends on nothing but its key: the input's bytes, the last part of
 * its label (which gives the format, and which messages quote), the options, the compiler's build and its plugins.
 * The thread count changes no output. The rest of the label shows only in locations, which are rewritten.
 */

import { createHash } from "node:crypto";
import { basename } from "node:path";
import type { Diagnostic } from "@passmill/ir/diagnostics";
import type { Plugin } from "./compile-task.ts";
import type { CompileStore, Job } from "./job-state.ts";

/** What records and workers call the compiler. The plugins' order counts, since it is that of their passes. */
export function compilerWith(build: string, plugins: readonly Plugin[]): string {
  return [build, ...plugins.map(({ digest }) => `plugin-${digest.slice(0, 16)}`)].join(".");
}

export class JobCache {
  readonly compiler: string;
  private readonly keys = new WeakMap<Job, string | undefined>();

  /** The build and the plugins are this process's own, so that it cannot fill or read the key of any others. */
  constructor(
    private readonly store: CompileStore,
    build: string,
    plugins: readonly Plugin[] = [],
  ) {
    this.compiler = compilerWith(build, plugins);
  }

  /** Undefined if the job is to stay clear of the cache. */
  keyOf(job: Job): string | undefined {
    if (!this.keys.has(job)) this.keys.set(job, this.newKeyOf(job));
    return this.keys.get(job);
  }

  private newKeyOf({ input, label, options: { cache = true, ...options } }: Job): string | undefined {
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

  /** The key for a job's result. A refusal is kept as a success is; an internal error may not happen again. */
  keyToFill(job: Job, diagnostics: readonly Diagnostic[]): string | undefined {
    return diagnostics.some(({ fault }) => fault === "internal") ? undefined : this.keyOf(job);
  }
}

function relabelled(diagnostics: readonly Diagnostic[], from: string, to: string): readonly Diagnostic[] {
  return JSON.parse(JSON.stringify(diagnostics), (key, value) => (key === "file" && value === from ? to : value));
}
