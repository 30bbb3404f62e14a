/** The runs of a store, with their reports. */

import { type BatchRecord, isFinished, mapInSlices } from "@passmill/store";
import { type CompileStore, Unanswerable } from "@passmill/worker";
import type { Report } from "./answers.ts";
import { type Finding, findingOf } from "./findings.ts";
import { reportOf } from "./report.ts";

/** What the reports in memory may hold in all. The newest is kept whatever its size. */
const MAX_KEPT_JOBS = 100_000;

/** A finished job never changes, and so neither does the report of a finished batch. */
interface Memory {
  readonly size: number;
  readonly finished: Map<string, Finding>;
  /** The report that is being made, or the last one if the batch has finished. */
  report?: Promise<Report>;
}

export class StoreRuns {
  /** By batch, the last used last. */
  private readonly memories = new Map<string, Memory>();

  constructor(private readonly store: CompileStore) {}

  async report(id: string): Promise<Report> {
    const batch = await this.store.batches.get(id);
    if (!batch) throw new Unanswerable("no-such-batch", `there is no batch ${id}`);
    const memory = this.memoryOf(batch);
    memory.report ??= this.read(batch, memory.finished).finally(() => {
      if (memory.finished.size < memory.size) memory.report = undefined;
      else memory.finished.clear();
    });
    return memory.report;
  }

  private memoryOf({ id, jobs }: BatchRecord): Memory {
    const memory = this.memories.get(id) ?? { size: jobs.length, finished: new Map() };
    this.memories.delete(id);
    let kept = [...this.memories.values()].reduce((sum, { size }) => sum + size, memory.size);
    for (const [oldest, { size }] of this.memories) {
      if (kept <= MAX_KEPT_JOBS) break;
      this.memories.delete(oldest);
      kept -= size;
    }
    this.memories.set(id, memory);
    return memory;
  }

  private async read(batch: BatchRecord, finished: Map<string, Finding>): Promise<Report> {
    const read = async (id: string): Promise<Finding> => {
      const job = await this.store.jobs.get(id);
      if (!job) throw new Unanswerable("no-such-job", `the store no longer has job ${id} of batch ${batch.id}`);
      const finding = findingOf(job);
      if (isFinished(job.status)) finished.set(id, finding);
      return finding;
    };
    return reportOf(batch, await mapInSlices(batch.jobs, async (id) => finished.get(id) ?? read(id)));
  }
}
