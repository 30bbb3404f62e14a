/**
 * Removes what is old and not needed, while the store is in use. It marks from the open jobs and the recent records, and
 * sweeps only objects that are old themselves. So what a job that arrives meanwhile needs is safe: it is new, or it has
 * a new lease (see `BlobStore.retain`).
 */

import { posix } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { leaseKey } from "./blobs.ts";
import { compiledBlobs, type JobRecord } from "./job-record.ts";
import type { ObjectStorage } from "./objects.ts";
import type { Store } from "./store.ts";
import { decodeTree } from "./trees.ts";

/** Well above `FRESH_MS`, and the time between a blob's arrival and its job's. */
const MIN_KEEP_MS = 3600_000;

export interface CollectSettings {
  readonly keepMs: number;
  /** Counts, and removes nothing. */
  readonly dryRun?: boolean;
  readonly signal?: AbortSignal;
}

export interface Collected {
  batches: number;
  jobs: number;
  blobs: number;
  bytes: number;
}

/** The id, cache key or digest's hex that an object is about. */
const subjectOf = (key: string): string => posix.basename(key).split(".")[0];
const hexOf = (digest: string): string => digest.slice(digest.indexOf(":") + 1);

export async function collect(
  store: Store<unknown>,
  storage: ObjectStorage,
  settings: CollectSettings,
): Promise<Collected> {
  const { keepMs, dryRun, signal } = settings;
  const cutoff = Date.now() - Math.max(keepMs, MIN_KEEP_MS);
  const isRecent = async (key: string): Promise<boolean> => ((await storage.stat(key))?.modifiedMs ?? 0) >= cutoff;
  const marks = new Marks(store, signal);
  // Open jobs first, so that one that finishes between the listings is in the second.
  for (const id of await store.jobs.openIds({ dryRun })) await marks.job(id);
  for await (const key of storage.list("jobs")) if (await isRecent(key)) await marks.job(subjectOf(key));
  for await (const key of storage.list("batches")) if (await isRecent(key)) await marks.batch(subjectOf(key));

  const collected = { batches: 0, jobs: 0, blobs: 0, bytes: 0 };
  const inodes = new Set<number>();
  // A record goes before what it refers to, so an interruption leaves none that is incomplete.
  for (const folder of ["batches", "index", "jobs", "started", "cache", "blobs", "leases", "drafts"]) {
    for await (const key of storage.list(folder)) {
      await breathe(undefined, { signal });
      if (folder !== "leases" && marks.live.has(subjectOf(key))) continue;
      const facts = await storage.stat(key);
      if (!facts || facts.modifiedMs >= cutoff || (folder === "blobs" && (await isRecent(leaseKey(key))))) continue;
      if (!dryRun) await storage.remove(key);
      if (folder === "batches" || folder === "jobs" || folder === "blobs") collected[folder]++;
      if (!facts.inode || !inodes.has(facts.inode)) collected.bytes += facts.size;
      if (facts.inode) inodes.add(facts.inode);
    }
  }
  if (!dryRun) for (const folder of ["jobs", "index", "batches", "open"]) await storage.prune?.(folder, cutoff);
  return collected;
}

class Marks {
  readonly live = new Set<string>();
  private readonly trees = new Set<string>();

  constructor(
    private readonly store: Store<unknown>,
    private readonly signal?: AbortSignal,
  ) {}

  /** A batch is kept whole, or not at all. */
  async batch(id: string): Promise<void> {
    if (this.live.has(id)) return;
    this.live.add(id);
    for (const job of (await this.store.batches.get(id))?.jobs ?? []) await this.job(job);
  }

  async job(id: string): Promise<void> {
    // A folder's calls never wait, and a server has requests to answer.
    await breathe(undefined, { signal: this.signal });
    if (this.live.has(id)) return;
    this.live.add(id);
    const job = await this.store.jobs.get(id);
    if (!job) return;
    if (job.cacheKey) this.live.add(job.cacheKey);
    for (const { digest } of compiledBlobs(job)) this.live.add(hexOf(digest));
    await this.input(job);
    if (job.batch) await this.batch(job.batch);
  }

  private async input({ input }: JobRecord<unknown>): Promise<void> {
    if (input.kind === "file") return;
    this.live.add(hexOf(input.digest));
    if (input.kind === "blob" || this.trees.has(input.digest)) return;
    this.trees.add(input.digest);
    if (!(await this.store.blobs.has(input.digest))) return;
    for (const { digest } of decodeTree(await this.store.blobs.read(input))) this.live.add(hexOf(digest));
  }
}
