/**
 * What a store needs of the place where it lives: no more than a folder and an S3 bucket both offer. Keys are paths
 * of ASCII names joined by "/". A reader sees a whole object or none.
 */
export interface ObjectStorage {
  read(key: string): Promise<Uint8Array | undefined>;
  write(key: string, bytes: Uint8Array): Promise<void>;
  /** Writes only if the key is free, and says whether it was. Of several writers at once, exactly one succeeds. */
  create(key: string, bytes: Uint8Array): Promise<boolean>;
  /**
   * Streams an object whose key is known only at its end. If `chunks` or `key` throws, nothing is kept. `expectedKey`
   * is what `key` will give if `chunks` ends well, and can save a copy.
   */
  writeStream(chunks: AsyncIterable<Uint8Array>, key: () => string, expectedKey?: string): Promise<void>;
  stat(key: string): Promise<ObjectFacts | undefined>;
  /** Does nothing if there is no such object. */
  remove(key: string): Promise<void>;
  /** The keys under `folder` that sort after `after`, in ascending order, fetched as they are asked for. */
  list(folder: string, after?: string): AsyncIterable<string>;
  /** The object as a file on this machine, for random access. A copy is checked against `digest`, and kept by it. */
  checkOut(key: string, digest?: string): Promise<LocalFile | undefined>;
}

export interface ObjectFacts {
  readonly size: number;
  readonly modifiedMs: number;
}

export interface LocalFile {
  readonly path: string;
  release(): Promise<void>;
}

/** The store cannot be opened, or what it holds is damaged. */
export class StoreError extends Error {}

/** The store did not answer, and may later. */
export class StoreUnavailable extends StoreError {}
