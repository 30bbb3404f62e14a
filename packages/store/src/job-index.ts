/**
 * An entry for each finished job: `index/SHARD/ID.STATUS.NAMEHASH[.cached]`. Only its key counts. It lets a listing
 * filter, and a batch count, without reading records.
 */

import { createHash } from "node:crypto";
import { shardedId } from "./job-id.ts";
import { JOB_STATUSES, type JobRecord, type JobStatus } from "./job-record.ts";
import type { ObjectStorage } from "./objects.ts";

export interface IndexEntry {
  readonly id: string;
  readonly status: JobStatus;
  readonly nameHash: string;
  readonly isCached: boolean;
}

export const hashName = (name: string): string => createHash("sha256").update(name).digest("hex").slice(0, 12);

export function indexKey({ id, name, status, cachedFrom }: JobRecord<unknown>): string {
  return `index/${shardedId(id)}.${status}.${hashName(name)}${cachedFrom ? ".cached" : ""}`;
}

/** Newest first, from the job or the group `first` on. */
export async function* indexEntries(storage: ObjectStorage, first?: string): AsyncIterable<IndexEntry> {
  for await (const key of storage.list("index", first && `index/${shardedId(first)}`)) {
    const [id, word, nameHash, cached] = key.slice(key.lastIndexOf("/") + 1).split(".");
    const status = JOB_STATUSES.find((it) => it === word);
    if (status) yield { id, status, nameHash, isCached: cached !== undefined };
  }
}

/** The entries of those of the jobs that have one. It lists all that lies between them, so they should be of an age. */
export async function entriesOf(storage: ObjectStorage, ids: readonly string[]): Promise<IndexEntry[]> {
  if (ids.length === 0) return [];
  const wanted = new Set(ids);
  const sorted = ids.toSorted();
  const [first, last] = [sorted[0], sorted[ids.length - 1]];
  const entries: IndexEntry[] = [];
  for await (const entry of indexEntries(storage, first)) {
    if (wanted.has(entry.id)) entries.push(entry);
    if (entry.id >= last) break;
  }
  return entries;
}
