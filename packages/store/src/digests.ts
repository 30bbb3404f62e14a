import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { open } from "node:fs/promises";

export const DIGEST = /^sha256:([0-9a-f]{64})$/;

export interface BlobRef {
  /** `sha256:` and 64 hex digits. */
  readonly digest: string;
  readonly size: number;
}

const PIECE_BYTES = 2 ** 20;

export function digestOf(bytes: Uint8Array | string): string {
  return `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
}

export async function hashFile(path: string): Promise<BlobRef> {
  // A small file is read in less time than the trips through libuv's threads would take.
  if (statSync(path).size <= PIECE_BYTES) {
    const bytes = readFileSync(path);
    return { digest: digestOf(bytes), size: bytes.length };
  }
  const file = await open(path);
  try {
    const hash = createHash("sha256");
    const piece = Buffer.allocUnsafe(PIECE_BYTES);
    let size = 0;
    for (;;) {
      const { bytesRead } = await file.read(piece, 0, piece.length);
      if (bytesRead === 0) return { digest: `sha256:${hash.digest("hex")}`, size };
      hash.update(piece.subarray(0, bytesRead));
      size += bytesRead;
    }
  } finally {
    await file.close();
  }
}
