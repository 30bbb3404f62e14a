/** Bytes under their SHA-256. Writing the same bytes twice is harmless, so a job that runs twice does no damage. */

import { createHash } from "node:crypto";
import { type LocalFile, type ObjectStorage, StoreError } from "./objects.ts";

export interface BlobRef {
  /** `sha256:` and 64 hex digits. */
  readonly digest: string;
  readonly size: number;
}

export class BlobStore {
  constructor(private readonly storage: ObjectStorage) {}

  async put(bytes: Uint8Array): Promise<BlobRef> {
    const digest = digestOf(bytes);
    await this.storage.write(keyOf(digest), bytes);
    return { digest, size: bytes.length };
  }

  async putStream(chunks: AsyncIterable<Uint8Array>): Promise<BlobRef> {
    const hash = createHash("sha256");
    let size = 0;
    let digest = "";
    async function* hashed(): AsyncIterable<Uint8Array> {
      for await (const chunk of chunks) {
        hash.update(chunk);
        size += chunk.length;
        yield chunk;
      }
      digest = `sha256:${hash.digest("hex")}`;
    }
    await this.storage.writeStream(hashed(), () => keyOf(digest));
    return { digest, size };
  }

  /** The whole blob, checked against its digest. */
  async read(digest: string): Promise<Uint8Array> {
    const bytes = (await this.storage.read(keyOf(digest))) ?? missing(digest);
    if (digestOf(bytes) !== digest) throw new StoreError(`the store's copy of ${digest} is damaged`);
    return bytes;
  }

  async checkOut(digest: string): Promise<LocalFile> {
    return (await this.storage.checkOut(keyOf(digest))) ?? missing(digest);
  }
}

function digestOf(bytes: Uint8Array): string {
  return `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
}

function keyOf(digest: string): string {
  const [, hex] = /^sha256:([0-9a-f]{64})$/.exec(digest) ?? [];
  if (!hex) throw new StoreError(`'${digest}' is not a digest`);
  return `blobs/${hex.slice(0, 2)}/${hex}`;
}

function missing(digest: string): never {
  throw new StoreError(`the store has lost ${digest}`);
}
