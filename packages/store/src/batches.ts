/** Batches, at `batches/SHARD/ID.json`. A record is written after those of its jobs, and never changes. */

import { posix } from "node:path";
import { BATCH_ID, shardedId } from "./job-id.ts";
import { entriesOf } from "./job-index.ts";
import type { JobStatus, RECORD_VERSION } from "./job-record.ts";
import type { ObjectStorage } from "./objects.ts";
import { encodeRecord, readRecord } from "./records.ts";

export const PRIORITIES = ["high", "normal", "low"] as const;
export type Priority = (typeof PRIORITIES)[number];

export interface BatchRecord {
  readonly version: typeof RECORD_VERSION;
  readonly id: string;
  readonly createdAt: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly priority: Priority;
  /** The batch whose failures this one runs again. */
  readonly retryOf?: string;
  /** Their ids, in the order given. */
  readonly jobs: readonly string[];
}

export type BatchCounts = Readonly<Record<JobStatus | "total" | "cached", number>>;

export interface BatchSummary extends Omit<BatchRecord, "jobs"> {
  readonly status: JobStatus;
  readonly counts: BatchCounts;
}

export interface BatchState {
  readonly summary: BatchSummary;
  /** By job id, in the batch's order. */
  readonly statuses: ReadonlyMap<string, JobStatus>;
}

export class BatchStore {
  constructor(private readonly storage: ObjectStorage) {}

  async add(batch: BatchRecord): Promise<void> {
    await this.storage.create(batchKey(batch.id), encodeRecord(batch));
  }

  /** For a local compile, whose file system may lack the hard links that `add` needs. */
  async addLocal(batch: BatchRecord): Promise<void> {
    await this.storage.write(batchKey(batch.id), encodeRecord(batch));
  }

  async get(id: string): Promise<BatchRecord | undefined> {
    return BATCH_ID.test(id) ? readRecord(this.storage, batchKey(id)) : undefined;
  }

  /** Newest first, from the one after `cursor`. */
  async *all(cursor?: string): AsyncIterable<BatchRecord> {
    for await (const key of this.storage.list("batches", cursor && batchKey(cursor))) {
      const batch = await readRecord<BatchRecord>(this.storage, key);
      if (batch) yield batch;
    }
  }

  /** Reads no job's record. */
  async stateOf({ jobs, ...batch }: BatchRecord): Promise<BatchState> {
    const statuses = new Map<string, JobStatus>(jobs.map((id) => [id, "queued"]));
    const counts = { total: jobs.length, queued: 0, running: 0, succeeded: 0, failed: 0, cancelled: 0, cached: 0 };
    // In this order, a job that finishes between the two listings does not seem to be queued again.
    for await (const key of this.storage.list("started")) {
      if (statuses.has(posix.basename(key))) statuses.set(posix.basename(key), "running");
    }
    for (const { id, status, isCached } of await entriesOf(this.storage, jobs)) {
      statuses.set(id, status);
      if (isCached) counts.cached++;
    }
    for (const status of statuses.values()) counts[status]++;
    return { summary: { ...batch, status: statusOf(counts), counts }, statuses };
  }
}

function statusOf({ total, queued, running, failed, cancelled }: BatchCounts): JobStatus {
  if (queued === total) return "queued";
  if (queued || running) return "running";
  if (cancelled) return "cancelled";
  return failed ? "failed" : "succeeded";
}

const batchKey = (id: string): string => `batches/${shardedId(id)}.json`;
