/** Bytes under their SHA-256. Writing the same bytes twice is harmless, so a job that runs twice does no damage. */

import { createHash } from "node:crypto";
import { type BlobRef, DIGEST, digestOf } from "./digests.ts";
import { type LocalFile, type ObjectStorage, StoreError } from "./objects.ts";

/** A stream was not what its sender said it would be. */
export class WrongDigest extends Error {}

export class BlobStore {
  constructor(private readonly storage: ObjectStorage) {}

  /** Undefined if the store lacks the blob. */
  async sizeOf(digest: string): Promise<number | undefined> {
    return (await this.storage.stat(keyOf(digest)))?.size;
  }

  async put(bytes: Uint8Array): Promise<BlobRef> {
    const digest = digestOf(bytes);
    await this.storage.write(keyOf(digest), bytes);
    return { digest, size: bytes.length };
  }

  /** Keeps nothing unless the bytes have the digest `expected`, if that is given. */
  async putStream(chunks: AsyncIterable<Uint8Array>, expected?: string): Promise<BlobRef> {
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
      if (expected && digest !== expected)
        throw new WrongDigest(`the bytes have the digest ${digest}, not ${expected}`);
    }
    await this.storage.writeStream(hashed(), () => keyOf(digest), expected && keyOf(expected));
    return { digest, size };
  }

  /** The whole blob, checked against its digest. */
  async read(digest: string): Promise<Uint8Array> {
    const bytes = (await this.storage.read(keyOf(digest))) ?? missing(digest);
    if (digestOf(bytes) !== digest) throw new StoreError(`the store's copy of ${digest} is damaged`);
    return bytes;
  }

  async checkOut(digest: string): Promise<LocalFile> {
    return (await this.storage.checkOut(keyOf(digest), digest)) ?? missing(digest);
  }
}

function keyOf(digest: string): string {
  const [, hex] = DIGEST.exec(digest) ?? [];
  if (!hex) throw new StoreError(`'${digest}' is not a digest`);
  return `blobs/${hex.slice(0, 2)}/${hex}`;
}

function missing(digest: string): never {
  throw new StoreError(`the store has lost ${digest}`);
}
