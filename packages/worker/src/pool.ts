/**
 * The Piscina pool and its scheduler. Modules run side by side, a thread each. A large module that finds nobody
 * waiting behind it also takes the threads that are free, and is split over them by function.
 */

import { statSync } from "node:fs";
import { createRequire } from "node:module";
import type { MessagePort } from "node:worker_threads";
import { type FileInput, GroupCommit } from "@passmill/store";
import { Piscina } from "piscina";
import type { CompileOutcome, CompileTask, PassStats, Plugin } from "./compile-task.ts";
import { breakUp, makeSeats } from "./job/team.ts";
import { type HashedInput, hashInput, LARGE_INPUT_BYTES } from "./job-input.ts";
import { DEFAULT_HEAP_BYTES, type JobLimits, LimitExceeded } from "./job-limits.ts";
import type { ReduceOutcome, ReduceTask } from "./reduce-task.ts";
import type { ThreadTasks } from "./thread.ts";
import type { ThreadData } from "./thread-entry.ts";

/** A module needs about this much input for each thread that is to pay off. */
const BYTES_PER_MEMBER = 256 * 1024;
/** Every member skims the whole input and holds every declaration, so larger teams gain little. */
const MAX_TEAM = 8;

/** Small jobs that are still on their thread after this long were not small. */
const SEVERAL_SECONDS = 1;

interface Waiter {
  /** How many threads it could use. */
  readonly wanted: number;
  start(threads: number): void;
}

export interface PoolSettings extends JobLimits {
  /** Tunes the whole process for a run of seconds, so only a command sets it. */
  readonly shortLived?: boolean;
  /** Threads start when they are needed, and end when they have been idle this long. By default they all stay. */
  readonly idleMs?: number;
  readonly plugins?: readonly Plugin[];
}

export class CompilePool {
  readonly limits: JobLimits;
  readonly plugins: readonly Plugin[];
  private readonly piscina: Piscina;
  private free: number;
  /** One for each thread. */
  private readonly lanes: GroupCommit<CompileTask, Map<CompileTask, CompileOutcome | undefined>>[];
  private turn = 0;
  private readonly waiting = new Set<Waiter>();
  /** Reading a journal is short and someone is waiting for it, so it goes ahead of compiles. */
  private readonly urgent = new Set<Waiter>();

  constructor(threads: number, { shortLived, idleMs, plugins = [], ...limits }: PoolSettings = {}) {
    this.plugins = plugins;
    this.limits = limits;
    this.free = threads;
    this.lanes = Array.from({ length: threads }, () => new GroupCommit((tasks) => this.compileSeveral(tasks)));
    const workerData: ThreadData = shortLived
      ? { loading: new Int32Array(new SharedArrayBuffer(4)).fill(threads), threads, plugins }
      : { plugins };
    this.piscina = new Piscina({
      filename: createRequire(import.meta.url).resolve("@passmill/cli/thread"),
      name: "runTask",
      // Threads stay, and so does the code that V8 has optimised in them.
      minThreads: idleMs ? 0 : threads,
      maxThreads: threads,
      idleTimeout: idleMs ?? 0,
      // A host's own flags, such as --input-type, are not for these threads.
      ...(idleMs && { execArgv: [] }),
      recordTiming: false,
      workerData,
      // A larger young generation collects less often, and loses more than that to page faults.
      resourceLimits: { maxYoungGenerationSizeMb: 48, maxOldGenerationSizeMb: this.heapMebibytes, stackSizeMb: 16 },
    });
  }

  private get heapMebibytes(): number {
    return Math.ceil((this.limits.heapBytes ?? DEFAULT_HEAP_BYTES) / 2 ** 20);
  }

  /** A bad model is an outcome. This rejects only at a limit, for a fault of the machine, or when `signal` aborts it. */
  async compile(task: CompileTask, signal?: AbortSignal): Promise<CompileOutcome> {
    const input = statSync(task.path);
    const wanted = input.isFile()
      ? Math.min(MAX_TEAM, Math.max(1, Math.floor(input.size / BYTES_PER_MEMBER)))
      : MAX_TEAM;
    const threads = await this.acquire(this.waiting, wanted, signal);
    const { seconds } = this.limits;
    const stop = new AbortController();
    const abort = (): void => stop.abort(signal?.reason);
    const expire = (): void => stop.abort(new LimitExceeded("time-limit", `the job ran for more than ${seconds} s`));
    const timer = seconds === undefined ? undefined : setTimeout(expire, 1000 * seconds);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    try {
      return await this.compileOn(threads, task, stop.signal);
    } catch (error) {
      if (stop.signal.reason instanceof LimitExceeded) throw stop.signal.reason;
      if (!(error instanceof Error && "code" in error && error.code === "ERR_WORKER_OUT_OF_MEMORY")) throw error;
      throw new LimitExceeded("memory-limit", `the job needs more than ${this.heapMebibytes} MiB of memory`);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  /**
   * As `compile`, for a job that is likely to take a millisecond. Such jobs go to a thread together, since a trip there
   * costs about as much as one of them. If anything goes wrong on the way, each is compiled again on its own.
   */
  async compileSmall(task: CompileTask, signal?: AbortSignal): Promise<CompileOutcome> {
    signal?.throwIfAborted();
    const outcomes = await new Promise<Map<CompileTask, CompileOutcome | undefined>>((resolve, reject) => {
      const abort = (): void => reject(signal?.reason);
      signal?.addEventListener("abort", abort, { once: true });
      this.lanes[this.turn++ % this.lanes.length].join(task).then(resolve, reject);
    });
    return outcomes.get(task) ?? this.compile(task, signal);
  }

  private async compileSeveral(tasks: readonly CompileTask[]): Promise<Map<CompileTask, CompileOutcome | undefined>> {
    await this.acquire(this.waiting, 1);
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(), 1000 * Math.min(SEVERAL_SECONDS, this.limits.seconds ?? Infinity));
    const outcomes = await this.run("compileSeveral", tasks, stop.signal).catch(() => []);
    clearTimeout(timer);
    return new Map(tasks.map((task, place) => [task, outcomes.at(place)]));
  }

  private async compileOn(threads: number, task: CompileTask, signal: AbortSignal): Promise<CompileOutcome> {
    const seats = threads > 1 ? makeSeats(threads) : [undefined];
    const runs = seats.map(async (seat) => {
      try {
        return await this.run(
          "compileTask",
          { task, seat },
          signal,
          seat?.ports.flatMap((port) => port ?? []),
        );
      } catch (error) {
        if (seat) breakUp(seat);
        throw error;
      }
    });
    // Member 0 runs the job again alone if another member dies, so only its own end counts.
    for (const run of runs) run.catch(() => {});
    const outcome = await runs[0];
    if (!outcome) throw new Error("a thread ended its job with no outcome");
    return outcome;
  }

  /** A core hashes 2 GB a second, so large inputs are hashed side by side. */
  async hashInput({ path, size }: FileInput, signal?: AbortSignal): Promise<HashedInput> {
    if (size < LARGE_INPUT_BYTES) return hashInput(path);
    await this.acquire(this.waiting, 1, signal);
    return this.run("hashInput", path, signal);
  }

  /** Writes the files of an earlier compile of the input at `path`. */
  async writeResult(task: Parameters<ThreadTasks["writeResult"]>[0], signal?: AbortSignal): Promise<void> {
    await this.acquire(this.waiting, 1, signal);
    return this.run("writeResult", task, signal);
  }

  /** Shrinks a failing model, on one thread. */
  async reduce(task: ReduceTask, signal?: AbortSignal): Promise<ReduceOutcome> {
    await this.acquire(this.waiting, 1, signal);
    return this.run("reduce", task, signal);
  }

  async passStats(journal: Uint8Array): Promise<PassStats[]> {
    await this.acquire(this.urgent, 1);
    return this.run("passStats", journal);
  }

  /** The module, or one function, after a pass. Undefined if the job kept no IR, or has no such pass or function. */
  async passIr(journal: Uint8Array, pass: number, fn?: string): Promise<string | undefined> {
    await this.acquire(this.urgent, 1);
    return this.run("passIr", { journal, pass, fn });
  }

  /** A unified diff, which is empty if the pass changed nothing. Undefined as for `passIr`. */
  async passDiff(journal: Uint8Array, pass: number, fn?: string): Promise<string | undefined> {
    await this.acquire(this.urgent, 1);
    return this.run("passDiff", { journal, pass, fn });
  }

  /** Stops the threads at once. Tasks that are under way reject. */
  async close(): Promise<void> {
    await this.piscina.destroy();
  }

  /** Runs on a thread that was acquired, and gives it back. */
  private async run<Name extends keyof ThreadTasks>(
    name: Name,
    input: Parameters<ThreadTasks[Name]>[0],
    signal?: AbortSignal,
    transferList?: MessagePort[],
  ): Promise<Awaited<ReturnType<ThreadTasks[Name]>>> {
    try {
      return await this.piscina.run({ name, input }, { signal, transferList });
    } finally {
      this.free++;
      this.dispatch();
    }
  }

  private acquire(queue: Set<Waiter>, wanted: number, signal?: AbortSignal): Promise<number> {
    signal?.throwIfAborted();
    return new Promise((resolve, reject) => {
      const abort = (): void => {
        if (queue.delete(waiter)) reject(signal?.reason);
      };
      const waiter: Waiter = {
        wanted,
        start(threads) {
          signal?.removeEventListener("abort", abort);
          resolve(threads);
        },
      };
      signal?.addEventListener("abort", abort);
      queue.add(waiter);
      // A batch arrives within one turn of the event loop. Its first module must not take every thread.
      setImmediate(() => this.dispatch());
    });
  }

  private dispatch(): void {
    for (const queue of [this.urgent, this.waiting]) {
      for (const waiter of queue) {
        if (this.free === 0) return;
        queue.delete(waiter);
        const threads = Math.max(1, Math.min(waiter.wanted, this.free - this.waiting.size));
        this.free -= threads;
        waiter.start(threads);
      }
    }
  }
}
