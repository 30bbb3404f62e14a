/** A worker in a child process, which is started again if it ends. So no job can take a server down with it. */

import { type ChildProcess, fork } from "node:child_process";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { compilerWith, type JobLimits, type Plugin } from "@passmill/worker";
import type { Log } from "@passmill/worker/queue";
import { CommandError } from "../command-error.ts";
import { COMPILER } from "../version.ts";

export interface WorkerFlags {
  readonly store: string;
  readonly threads?: number;
  /** In milliseconds, as is `jobTimeout`. */
  readonly lease: number;
  readonly jobTimeout: number;
  readonly jobMemory: number;
  readonly plugin?: readonly string[];
  readonly heartbeat?: string;
  readonly json?: boolean;
}

/** Sent as a message, since the URL may hold a password. */
export interface WorkerSettings extends Pick<WorkerFlags, "store" | "heartbeat" | "json"> {
  readonly url: string;
  readonly threads: number;
  readonly leaseMs: number;
  readonly limits: JobLimits;
  readonly plugins: readonly Plugin[];
}

/** Says that the worker has started, or why not. */
export interface WorkerNews {
  readonly failure?: string;
}

const RESTART_MS = 500;

export class SupervisedWorker {
  private child: ChildProcess | undefined;
  private ended: Promise<string> | undefined;
  private isStopping = false;

  static async start(url: string, flags: WorkerFlags, plugins: readonly Plugin[], log: Log): Promise<SupervisedWorker> {
    const { store, heartbeat, json, threads = availableParallelism(), lease: leaseMs } = flags;
    const limits = { seconds: flags.jobTimeout / 1000, heapBytes: flags.jobMemory };
    const worker = new SupervisedWorker({ url, store, heartbeat, json, threads, leaseMs, limits, plugins }, log);
    const failure = await worker.launch();
    if (failure) throw new CommandError(failure);
    worker.supervise();
    return worker;
  }

  private constructor(
    private readonly settings: WorkerSettings,
    private readonly log: Log,
  ) {}

  /** Waits for the jobs that it holds. */
  async close(): Promise<void> {
    this.isStopping = true;
    this.child?.kill("SIGTERM");
    await this.ended;
  }

  /** Resolves when the process has started, or with why it has not. */
  private async launch(): Promise<string | undefined> {
    // Each flush takes one of libuv's threads for milliseconds, and a disk serves many at once in about the same time.
    const env = { UV_THREADPOOL_SIZE: "16", ...process.env };
    const child = fork(createRequire(import.meta.url).resolve("@passmill/cli/worker-process"), { env });
    this.child = child;
    this.ended = new Promise((resolve) => {
      child.once("exit", (status, signal) => resolve(signal ?? `status ${status}`));
      child.on("error", ({ message }) => resolve(message));
    });
    child.send(this.settings, () => {});
    const news = new Promise<WorkerNews>((resolve) => child.once("message", resolve));
    const { failure } = await Promise.race([
      news,
      this.ended.then((cause) => ({ failure: `the worker ended as it started: ${cause}` })),
    ]);
    const { threads, plugins } = this.settings;
    if (failure) child.kill("SIGKILL");
    else this.log.info({ pid: child.pid, threads, compiler: compilerWith(COMPILER, plugins) }, "worker started");
    return failure;
  }

  private async supervise(): Promise<void> {
    for (let failure: string | undefined; ; failure = await this.launch()) {
      const cause = await this.ended;
      await sleep(RESTART_MS);
      if (this.isStopping) return;
      this.log.error({ cause: failure ?? cause }, "the worker's process ended, and is started again");
    }
  }
}
