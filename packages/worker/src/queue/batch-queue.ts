/** Batches on the queue. */

import {
  type BatchRecord,
  type BatchSummary,
  isFinished,
  mapInSlices,
  newBatchId,
  newJobIds,
  PRIORITIES,
  RECORD_VERSION,
} from "@passmill/store";
import { type CompileStore, type Job, type JobRequest, newJob } from "../job-state.ts";
import type { JobQueue } from "./job-queue.ts";

export const MAX_BATCH_JOBS = 50_000;
/** How many finished jobs a follower is told of at once. */
const TOLD_AT_ONCE = 64;
const PROGRESS_MS = 1000;

export type BatchSettings = Pick<BatchRecord, "labels" | "priority" | "retryOf">;

export type BatchEvent =
  { readonly event: "job"; readonly data: Job } | { readonly event: "progress" | "done"; readonly data: BatchSummary };

export async function readJobs(store: CompileStore, ids: readonly string[]): Promise<Job[]> {
  return (await mapInSlices(ids, (id) => store.jobs.get(id))).flatMap((job) => job ?? []);
}

export class BatchQueue {
  constructor(
    private readonly queue: JobQueue,
    private readonly store: CompileStore,
  ) {}

  /**
   * Lower ranks run first, and a job outside any batch before them all. Within a priority a job's rank is its place in
   * its batch, so a small batch goes ahead of the rest of a large one, and two that arrive together take turns.
   */
  async submit(requests: readonly JobRequest[], settings: BatchSettings): Promise<BatchRecord> {
    const id = newBatchId();
    const first = 1 + PRIORITIES.indexOf(settings.priority) * MAX_BATCH_JOBS;
    const ids = newJobIds(requests.length);
    const made = requests.map((request, place) => ({ ...newJob(request, ids[place]), batch: id, rank: first + place }));
    const jobs = await this.queue.accept(made);
    const createdAt = new Date().toISOString();
    const batch: BatchRecord = { version: RECORD_VERSION, id, createdAt, ...settings, jobs: jobs.map((job) => job.id) };
    await this.store.batches.add(batch);
    // The batch is in the store, so if Redis has just gone, its jobs are queued when it is back.
    await this.queue.enqueue(jobs.filter(({ status }) => !isFinished(status))).catch(() => {});
    return batch;
  }

  async cancel(batch: BatchRecord): Promise<void> {
    const { statuses } = await this.store.batches.stateOf(batch);
    // The last first, since a worker would otherwise take the next job each time that one is cancelled.
    const open = [...statuses].flatMap(([id, status]) => (isFinished(status) ? [] : id)).reverse();
    await mapInSlices(await readJobs(this.store, open), (job) => this.queue.cancel(job));
  }

  /** Each job once, when it has finished, and the counts every second. The store makes up for what Redis does not say. */
  async *follow(batch: BatchRecord, signal: AbortSignal, withJobs: boolean): AsyncIterable<BatchEvent[]> {
    const untold = new Set(batch.jobs);
    const finished: string[] = [];
    let isDue = true;
    let wake = (): void => {};
    const note = (id: string): void => {
      if (untold.delete(id) && withJobs) finished.push(id);
    };
    const stopListening = this.queue.onFinished((id) => {
      note(id);
      isDue ||= untold.size === 0;
      wake();
    });
    const tick = (): void => {
      isDue = true;
      wake();
    };
    const timer = setInterval(tick, PROGRESS_MS);
    signal.addEventListener("abort", tick);
    try {
      while (!signal.aborted) {
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const wasDue: boolean = isDue;
        isDue = false;
        const state = wasDue ? await this.store.batches.stateOf(batch) : undefined;
        for (const [id, status] of state?.statuses ?? []) if (isFinished(status)) note(id);
        while (finished.length)
          yield (await readJobs(this.store, finished.splice(0, TOLD_AT_ONCE))).map((data) => ({ event: "job", data }));
        if (state && isFinished(state.summary.status)) return yield [{ event: "done", data: state.summary }];
        if (state) yield [{ event: "progress", data: state.summary }];
        await woken;
      }
    } finally {
      clearInterval(timer);
      stopListening();
      signal.removeEventListener("abort", tick);
    }
  }
}
