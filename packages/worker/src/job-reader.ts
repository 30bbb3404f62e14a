/** Answers questions about stored jobs, for the REST API and for `passmill show` alike. */

import { isFinished, type JobFilter, type JobPage } from "@passmill/store";
import type { CompileOptions, PassStats } from "./compile-task.ts";
import { checkOutInput, InputChanged } from "./job-input.ts";
import type { CompileStore, Job } from "./job-state.ts";
import { CompilePool } from "./pool.ts";
import { openContainer } from "./record/container.ts";
import { JOURNAL } from "./record/journal-format.ts";
import { CompactResult, REPRODUCER } from "./record/result.ts";

export interface JobQuery extends JobFilter {
  readonly limit?: number;
}

export const DEFAULT_PAGE_SIZE = 50;

/** What a store and a server's client both answer. */
export interface JobSource {
  job(id: string): Promise<Job>;
  jobs(query?: JobQuery): Promise<JobPage<CompileOptions>>;
  passes(id: string): Promise<readonly PassStats[]>;
  /** The IR after the pass, of one function or of the whole module. */
  passIr(id: string, pass: number, fn?: string): Promise<string>;
  /** A unified diff; empty if the pass changed nothing. */
  passDiff(id: string, pass: number, fn?: string): Promise<string>;
  output(id: string, extension?: string): Promise<AsyncIterable<Uint8Array>>;
}

export type Absence =
  | "no-such-job"
  | "no-such-batch"
  | "no-such-pass"
  | "no-such-function"
  | "no-such-output"
  | "not-recorded"
  | "not-finished"
  | "not-compiled"
  | "input-changed";

/** Why a question has no answer. */
export class Unanswerable extends Error {
  constructor(
    readonly code: Absence,
    message: string,
  ) {
    super(message);
  }
}

export class JobReader implements JobSource {
  /** Its own thread, started on demand: a diff neither waits behind compiles nor blocks the event loop. */
  private pool: CompilePool | undefined;

  constructor(private readonly store: CompileStore) {}

  async job(id: string): Promise<Job> {
    const job = await this.store.jobs.get(id);
    if (!job) throw new Unanswerable("no-such-job", `there is no job ${id}`);
    return job;
  }

  jobs({ limit = DEFAULT_PAGE_SIZE, ...filter }: JobQuery = {}): Promise<JobPage<CompileOptions>> {
    return this.store.jobs.page(filter, limit);
  }

  async passes(id: string): Promise<readonly PassStats[]> {
    const journal = await this.journal(await this.finishedJob(id));
    return journal ? this.thread().passStats(journal) : [];
  }

  passIr(id: string, pass: number, fn?: string): Promise<string> {
    return this.passText("passIr", id, pass, fn);
  }

  passDiff(id: string, pass: number, fn?: string): Promise<string> {
    return this.passText("passDiff", id, pass, fn);
  }

  /** The outputs as they are stored: see `CompactResult`. */
  async compactResult(id: string): Promise<Uint8Array> {
    return this.compactOf(await this.finishedJob(id));
  }

  private async compactOf(job: Job, extension?: string): Promise<Uint8Array> {
    const { id } = job;
    const blob = extension === REPRODUCER ? job.compilation?.reproducer : job.compilation?.result;
    if (!blob && extension === REPRODUCER) {
      throw new Unanswerable(
        "no-such-output",
        `job ${id} has no reproducer: only an internal error in a pass leaves one`,
      );
    }
    if (!blob) {
      const ending = job.status === "cancelled" ? "was cancelled" : "failed (its diagnostics say why)";
      throw new Unanswerable("not-compiled", `job ${id} ${ending}, so it has no output`);
    }
    return this.store.blobs.read(blob);
  }

  async output(id: string, extension = ".mlir"): Promise<AsyncIterable<Uint8Array>> {
    const job = await this.finishedJob(id);
    const result = new CompactResult(await this.compactOf(job, extension));
    if (!result.extensions.includes(extension)) {
      throw new Unanswerable("no-such-output", `job ${id} wrote no ${extension} file`);
    }
    const checkingOut = result.inputFiles.length ? checkOutInput(this.store.blobs, job.input) : undefined;
    const input = await checkingOut?.catch((error) => {
      if (!(error instanceof InputChanged)) throw error;
      throw new Unanswerable("input-changed", `${error.message}, and the output's weights are in it: compile it again`);
    });
    return (async function* () {
      try {
        yield* result.stream(extension, input?.path ?? "");
      } finally {
        await input?.release();
      }
    })();
  }

  async close(): Promise<void> {
    await this.pool?.close();
  }

  private thread(): CompilePool {
    this.pool ??= new CompilePool(1);
    return this.pool;
  }

  private async finishedJob(id: string): Promise<Job> {
    const job = await this.job(id);
    if (!isFinished(job.status)) throw new Unanswerable("not-finished", `job ${id} is still ${job.status}`);
    return job;
  }

  private async journal({ compilation }: Job): Promise<Uint8Array | undefined> {
    const bytes = compilation?.journal && (await this.store.blobs.read(compilation.journal));
    // Its version is checked here, since an error from the thread loses its class, and a server would hide its message.
    if (bytes) openContainer(JOURNAL, bytes);
    return bytes;
  }

  private async passText(kind: "passIr" | "passDiff", id: string, pass: number, fn?: string): Promise<string> {
    const job = await this.finishedJob(id);
    const journal = await this.journal(job);
    if (!journal) throw new Unanswerable("no-such-pass", `job ${id} ran no passes`);
    const text = await this.thread()[kind](journal, pass, fn);
    if (text !== undefined) return text;

    if (!job.options.record) {
      throw new Unanswerable("not-recorded", `job ${id} was compiled with recording off, so it kept only stats`);
    }
    const { length } = await this.thread().passStats(journal);
    if (pass >= length) {
      throw new Unanswerable("no-such-pass", `job ${id} has passes 0 to ${length - 1}, and no pass ${pass}`);
    }
    throw new Unanswerable("no-such-function", `job ${id} has no function named '${fn}' at pass ${pass}`);
  }
}
