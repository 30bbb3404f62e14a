/** Sends a farm the blobs that it lacks. */

import { createReadStream } from "node:fs";
import { readFile } from "node:fs/promises";
import type { PassmillClient } from "@passmill/api/client";
import type { LocalBlob } from "@passmill/worker";

const PIECE_BYTES = 2 ** 20;

export async function upload(client: PassmillClient, blobs: readonly LocalBlob[], signal: AbortSignal): Promise<void> {
  const missing = new Set(await client.missingBlobs(blobs.map(({ digest }) => digest)));
  for (const { digest, size, source } of blobs) {
    if (!missing.delete(digest)) continue;
    if (typeof source !== "string") await client.putBlob(digest, source);
    else if (size <= PIECE_BYTES) await client.putBlob(digest, await readFile(source));
    else await client.putBlob(digest, createReadStream(source, { highWaterMark: PIECE_BYTES, signal }));
  }
}
