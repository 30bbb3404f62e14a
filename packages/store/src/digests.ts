import { createHash } from "node:crypto";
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
  const file = await open(path);
  try {
    const hash = createHash("sha256");
    const piece = Buffer.allocUnsafe(Math.min(PIECE_BYTES, (await file.stat()).size + 1));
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
