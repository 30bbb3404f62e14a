import { randomBytes } from "node:crypto";
import { BlobStore } from "./blobs.ts";
import { FolderStorage } from "./folder.ts";
import { JobStore } from "./jobs.ts";
import { type ObjectStorage, StoreError } from "./objects.ts";

/** Blobs and job records. Any number of processes may share one. */
export class Store<Options> {
  readonly blobs: BlobStore;
  readonly jobs: JobStore<Options>;

  constructor(private readonly storage: ObjectStorage) {
    this.blobs = new BlobStore(storage);
    this.jobs = new JobStore(storage);
  }

  /** A random name, given at the first call, by which processes know that they share a store wherever it is mounted. */
  async identity(): Promise<string> {
    const known = await this.storage.read("identity");
    if (known) return new TextDecoder().decode(known);
    await this.storage.create("identity", Buffer.from(randomBytes(8).toString("hex")));
    return this.identity();
  }
}

/** The store that `--store` names. Nothing is created until something is written. */
export function openStore<Options>(location: string, { durable = false } = {}): Store<Options> {
  if (/^[a-z][a-z0-9+.-]*:\/\//i.test(location)) {
    throw new StoreError(`the store must be a folder, and '${location}' is a URL`);
  }
  return new Store(new FolderStorage(location, durable));
}
