import { setMaxListeners } from "node:events";
import { openStore } from "@passmill/store";
import { abandonedJob, CompilePool, type CompileStore, fileInput, type Job, JobRunner, newJob } from "@passmill/worker";
import { COMPILER } from "../version.ts";
import type { Backend } from "./backend.ts";
import type { Order } from "./orders.ts";

export class LocalBackend implements Backend {
  private readonly store: CompileStore;
  private readonly pool: CompilePool;
  private readonly runner: JobRunner;
  private readonly stop = new AbortController();

  constructor(store: string, threads: number) {
    this.store = openStore(store);
    this.pool = new CompilePool(threads);
    this.runner = new JobRunner(this.pool, this.store, COMPILER);
    setMaxListeners(0, this.stop.signal);
  }

  async compile({ name, path, options }: Order, outputStem: string): Promise<Job> {
    const queued = newJob({ name, label: path, input: fileInput(path), options });
    const { signal } = this.stop;
    const job = await this.runner.run(queued, { outputStem, signal }).catch((error) => {
      if (signal.aborted) throw error;
      return abandonedJob(queued, error);
    });
    await this.store.jobs.add(job);
    return job;
  }

  close(): Promise<void> {
    this.stop.abort();
    return this.pool.close();
  }
}
