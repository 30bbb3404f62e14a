import { createHash } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import { setImmediate as breathe } from "node:timers/promises";

export const DIGEST = /^sha256:([0-9a-f]{64})$/;

export interface BlobRef {
  /** `sha256:` and 64 hex digits. */
  readonly digest: string;
  readonly size: number;
}

/** A piece that this thread has just read is in its core's cache. One from libuv's threads is not, and costs a trip. */
const piece = Buffer.allocUnsafeSlow(2 ** 17);
/** How much is hashed before the event loop gets a turn. */
const BREATH_BYTES = 2 ** 22;

export function digestOf(bytes: Uint8Array | string): string {
  return `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
}

export async function hashFile(path: string): Promise<BlobRef> {
  const hash = createHash("sha256");
  const size = await feedFile(path, hash);
  return { digest: `sha256:${hash.digest("hex")}`, size };
}

/** Returns the file's size. */
export async function feedFile(path: string, hash: { update(bytes: Buffer): unknown }): Promise<number> {
  const descriptor = openSync(path, "r");
  try {
    for (let size = 0; ; ) {
      const count = readSync(descriptor, piece);
      if (count === 0) return size;
      hash.update(piece.subarray(0, count));
      size += count;
      if (size % BREATH_BYTES < count && size > count) await breathe();
    }
  } finally {
    closeSync(descriptor);
  }
}
