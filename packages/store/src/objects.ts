/**
 * What a store needs of the place where it lives: no more than a folder and an S3 bucket both offer. Keys are paths
 * of ASCII names joined by "/". A reader sees a whole object or none.
 */
export interface ObjectStorage {
  read(key: string): Promise<Uint8Array | undefined>;
  /** An expendable object is not flushed to disk, so its reader must put up with one that a power cut has torn. */
  write(key: string, bytes: Uint8Array, worth?: "expendable"): Promise<void>;
  /**
   * Writes only if the key is free, and says whether it was. Of several writers at once, exactly one succeeds. The object
   * of a line may hold other writers' lines too, in the order of their calls: its reader must look for its own.
   */
  create(key: string, bytes: Uint8Array, form?: "line"): Promise<boolean>;
  /**
   * Writes an expendable object with these bytes or, where a second name costs less than a new object, with those of
   * `existing`.
   */
  link(key: string, existing: string, bytes: Uint8Array): Promise<void>;
  /**
   * Streams an object whose key is known only at its end. If `chunks` or `key` throws, nothing is kept. `expectedKey`
   * is what `key` will give if `chunks` ends well, and can save a copy.
   */
  writeStream(chunks: AsyncIterable<Uint8Array>, key: () => string, expectedKey?: string): Promise<void>;
  stat(key: string): Promise<ObjectFacts | undefined>;
  /** Does nothing if there is no such object. */
  remove(key: string): Promise<void>;
  /**
   * The keys under `folder` that sort after `after`, in ascending order, fetched as they are asked for. SeaweedFS sorts
   * folder by folder, which is the same order as long as no folder's name begins the name of something beside it.
   */
  list(folder: string, after?: string): AsyncIterable<string>;
  /** Where there are folders: removes those in `folder` that are empty, and have been since before this time. */
  prune?(folder: string, beforeMs: number): Promise<void>;
  /** The object as a file on this machine, for random access. It is checked against `digest`; a copy is kept by it. */
  checkOut(key: string, digest?: string): Promise<LocalFile | undefined>;
}

export interface ObjectFacts {
  readonly size: number;
  readonly modifiedMs: number;
  /** In a folder. Objects with the same one take their space only once. */
  readonly inode?: number;
}

export interface LocalFile {
  readonly path: string;
  release(): Promise<void>;
}

/** The store cannot be opened, or what it holds is damaged. */
export class StoreError extends Error {}

export class DamagedBlob extends StoreError {
  constructor(digest: string) {
    super(`the store's copy of ${digest} is damaged`);
  }
}

/** The store did not answer, and may later. */
export class StoreUnavailable extends StoreError {}

/** Whether the fault is one that passes, and is no job's doing: a store that is away, or a full disk. */
export function isOutage(error: unknown): boolean {
  if (error instanceof StoreUnavailable) return true;
  return error instanceof Error && "code" in error && (error.code === "ENOSPC" || error.code === "EDQUOT");
}
