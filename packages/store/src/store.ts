import { randomBytes } from "node:crypto";
import { BatchStore } from "./batches.ts";
import { BlobStore } from "./blobs.ts";
import { ResultCache } from "./cache.ts";
import { type Collected, type CollectSettings, collect } from "./collect.ts";
import { FolderStorage } from "./folder.ts";
import { JobStore } from "./jobs.ts";
import type { ObjectStorage } from "./objects.ts";
import { S3Storage } from "./s3.ts";
import { s3Settings } from "./s3-settings.ts";
import { Scratch } from "./scratch.ts";

const IDENTITY_BYTES = 8;

/** Blobs and job records. Any number of processes may share one. */
export class Store<Options> {
  readonly blobs: BlobStore;
  readonly jobs: JobStore<Options>;
  readonly batches: BatchStore;
  readonly cache: ResultCache<Options>;

  constructor(private readonly storage: ObjectStorage) {
    this.blobs = new BlobStore(storage);
    this.jobs = new JobStore(storage);
    this.batches = new BatchStore(storage);
    this.cache = new ResultCache(storage, this.blobs);
  }

  /** Whether a farm or a job has been here. */
  async exists(): Promise<boolean> {
    for await (const key of this.storage.list("index")) if (/\/j-[0-9a-z]{16}\./.test(key)) return true;
    return (await this.storage.stat("identity"))?.size === 2 * IDENTITY_BYTES;
  }

  collect(settings: CollectSettings): Promise<Collected> {
    return collect(this, this.storage, settings);
  }

  /** A random name, given at the first call, by which processes know that they share a store wherever it is mounted. */
  async identity(): Promise<string> {
    const known = await this.storage.read("identity");
    if (known) return new TextDecoder().decode(known);
    await this.storage.create("identity", Buffer.from(randomBytes(IDENTITY_BYTES).toString("hex")));
    return this.identity();
  }
}

/** The store that `--store` names. Nothing is created until something is written. */
export function openStore<Options>(location: string, { durable = false } = {}): Store<Options> {
  if (isFolderStore(location)) return new Store(new FolderStorage(location, durable));
  return new Store(new S3Storage(s3Settings(location, process.env), Scratch.fromEnvironment(process.env)));
}

export function isFolderStore(location: string): boolean {
  return !/^[a-z][a-z0-9+.-]*:\/\//i.test(location);
}
