import { setMaxListeners } from "node:events";
import { newBatchId, openStore, RECORD_VERSION } from "@passmill/store";
import type { Run } from "@passmill/triage/answers";
import {
  abandonedJob,
  type CompilePool,
  type CompileStore,
  fileInput,
  type Job,
  JobRunner,
  localDigestOf,
  newJob,
} from "@passmill/worker";
import pLimit from "p-limit";
import { COMPILER } from "../version.ts";
import type { Backend } from "./backend.ts";
import type { Order } from "./orders.ts";

export class LocalBackend implements Backend<Order> {
  readonly store: CompileStore;
  private readonly runner: JobRunner;
  private readonly stop = new AbortController();
  /** One at a time, so that the first model is on its thread while the others are being hashed. */
  private readonly hashes = pLimit({ concurrency: 1, rejectOnClear: true });
  private readonly run: Run;

  constructor(
    store: string,
    private readonly pool: CompilePool,
    labels: Run["labels"] = {},
  ) {
    this.run = { id: newBatchId(), createdAt: new Date().toISOString(), labels };
    this.store = openStore(store);
    this.runner = new JobRunner(this.pool, this.store, COMPILER);
    setMaxListeners(0, this.stop.signal);
  }

  async compile({ name, path, options }: Order, outputStem?: string): Promise<Job> {
    const input = fileInput(path);
    const queued = { ...newJob({ name, label: path, input, options }), batch: this.run.id };
    const { signal } = this.stop;
    const run = async (): Promise<Job> => {
      const digest = options.cache === false ? undefined : await this.hashes(() => localDigestOf(input));
      return this.runner.run({ ...queued, input: { ...input, digest } }, { outputStem, signal });
    };
    const job = await run().catch((error) => {
      if (signal.aborted) throw error;
      return abandonedJob(queued, error);
    });
    await this.store.jobs.add(job);
    return job;
  }

  /** The batch is written last, so an interrupted compile leaves no run that could be taken for the whole zoo. */
  async conclude(jobs: readonly Job[]): Promise<Run> {
    await this.store.batches.addLocal({
      version: RECORD_VERSION,
      ...this.run,
      priority: "normal",
      jobs: jobs.map(({ id }) => id),
    });
    return this.run;
  }

  /** Rejects the compiles that are under way, and leaves the pool to its other users. */
  abort(): void {
    this.stop.abort();
    this.hashes.clearQueue();
  }

  close(): Promise<void> {
    this.abort();
    return this.pool.close();
  }
}
