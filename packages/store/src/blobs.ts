/** Bytes under their SHA-256. Writing the same bytes twice is harmless, so a job that runs twice does no damage. */

import { createHash } from "node:crypto";
import { type BlobRef, DIGEST, digestOf } from "./digests.ts";
import { DamagedBlob, type LocalFile, type ObjectStorage, StoreError } from "./objects.ts";

/** A stream was not what its sender said it would be. */
export class WrongDigest extends Error {}

/** A blob that was written this recently needs no lease. */
const FRESH_MS = 10 * 60_000;

/** Up to this size, an object of its own would cost a job's blob more than its bytes do. */
const MAX_HELD_BYTES = 8192;

/** A small blob that is stored inside its job's record. As JSON it is a reference like any other. */
export class HeldBlob implements BlobRef {
  readonly #base64: string;

  constructor(
    readonly digest: string,
    readonly size: number,
    base64: string,
  ) {
    this.#base64 = base64;
  }

  get base64(): string {
    return this.#base64;
  }

  /** Undefined if they are damaged. */
  bytes(): Uint8Array | undefined {
    const bytes = Buffer.from(this.#base64, "base64");
    return digestOf(bytes) === this.digest ? bytes : undefined;
  }
}

export class BlobStore {
  constructor(private readonly storage: ObjectStorage) {}

  /**
   * The blob's size, or undefined if the store lacks it. The caller is about to refer to it, so it gets a lease,
   * which makes a collection leave it alone for a while.
   */
  async retain(digest: string): Promise<number | undefined> {
    const facts = await this.storage.stat(keyOf(digest));
    if (!facts || Date.now() - facts.modifiedMs < FRESH_MS) return facts?.size;
    await this.storage.write(leaseKey(keyOf(digest)), new Uint8Array());
    return facts.size;
  }

  async has(digest: string): Promise<boolean> {
    return (await this.storage.stat(keyOf(digest))) !== undefined;
  }

  async put(bytes: Uint8Array): Promise<BlobRef> {
    const digest = digestOf(bytes);
    if ((await this.retain(digest)) !== bytes.length) await this.storage.write(keyOf(digest), bytes);
    return { digest, size: bytes.length };
  }

  /** For a blob that only a job's record will refer to. */
  async attach(bytes: Uint8Array): Promise<BlobRef> {
    if (bytes.length > MAX_HELD_BYTES) return this.put(bytes);
    return new HeldBlob(digestOf(bytes), bytes.length, Buffer.from(bytes).toString("base64"));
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
  async read(blob: Pick<BlobRef, "digest">): Promise<Uint8Array> {
    const { digest } = blob;
    if (blob instanceof HeldBlob) return blob.bytes() ?? this.discard(digest);
    const bytes = (await this.storage.read(keyOf(digest))) ?? missing(digest);
    return digestOf(bytes) === digest ? bytes : this.discard(digest);
  }

  /** The blob as a file, checked against its digest. */
  async checkOut(digest: string): Promise<LocalFile> {
    try {
      return (await this.storage.checkOut(keyOf(digest), digest)) ?? missing(digest);
    } catch (error) {
      if (error instanceof DamagedBlob) await this.discard(digest);
      throw error;
    }
  }

  /** Once a damaged blob is gone, the next client sends it again, or the next job makes it again. */
  private async discard(digest: string): Promise<never> {
    await this.storage.remove(keyOf(digest));
    throw new DamagedBlob(digest);
  }
}

/** An empty object, whose time is when the blob was last retained. */
export const leaseKey = (blobKey: string): string => blobKey.replace(/^blobs/, "leases");

function keyOf(digest: string): string {
  const [, hex] = DIGEST.exec(digest) ?? [];
  if (!hex) throw new StoreError(`'${digest}' is not a digest`);
  return `blobs/${hex.slice(0, 2)}/${hex}`;
}

function missing(digest: string): never {
  throw new StoreError(`the store has lost ${digest}`);
}
