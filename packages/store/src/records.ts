import { HeldBlob } from "./blobs.ts";
import { COMPILED_BLOBS, compiledBlobs, type JobRecord, RECORD_VERSION } from "./job-record.ts";
import { type ObjectStorage, StoreError } from "./objects.ts";
import { wrongVersion } from "./versions.ts";

/** A line of JSON for each. */
export const encodeRecord = (...records: object[]): Uint8Array =>
  Buffer.from(records.map((record) => `${JSON.stringify(record)}\n`).join(""));

function decodeRecord<T extends { version: number }>(bytes: Uint8Array, key: string): T {
  let record: T | null;
  try {
    record = JSON.parse(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString());
  } catch (cause) {
    damaged(key, cause);
  }
  if (record?.version !== RECORD_VERSION) throw wrongVersion(`the record ${key}`, record?.version, RECORD_VERSION);
  return record;
}

export async function readRecord<T extends { version: number }>(
  storage: ObjectStorage,
  key: string,
): Promise<T | undefined> {
  const bytes = await storage.read(key);
  return bytes && decodeRecord<T>(bytes, key);
}

/** `held` has the job's small blobs in base64, by digest. */
type StoredJob<Options> = JobRecord<Options> & { readonly held?: Readonly<Record<string, string>> };

export function encodeJob(job: JobRecord<unknown>): Uint8Array {
  const held = compiledBlobs(job).flatMap((blob) => (blob instanceof HeldBlob ? [[blob.digest, blob.base64]] : []));
  return encodeRecord(held.length ? { ...job, held: Object.fromEntries(held) } : job);
}

/** Of an object with a job on each line, the first job that has this value. */
export function findJob<Options>(
  bytes: Uint8Array,
  key: string,
  field: "id" | "cacheKey",
  value: string,
): JobRecord<Options> | undefined {
  // Inside a string, JSON would have escaped these quotes.
  const lines = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const at = lines.indexOf(`"${field}":"${value}"`);
  if (at < 0) return undefined;
  return decodeJob(lines.subarray(lines.lastIndexOf("\n", at) + 1, lines.indexOf("\n", at)), key);
}

export function damaged(key: string, cause?: unknown): never {
  throw new StoreError(`the store's record ${key} is damaged`, { cause });
}

export function decodeJob<Options>(bytes: Uint8Array, key: string): JobRecord<Options> {
  const { held, ...job } = decodeRecord<StoredJob<Options>>(bytes, key);
  if (!held || !job.compilation) return job;
  const compilation = { ...job.compilation };
  for (const part of COMPILED_BLOBS) {
    const blob = compilation[part];
    if (blob && held[blob.digest]) compilation[part] = new HeldBlob(blob.digest, blob.size, held[blob.digest]);
  }
  return { ...job, compilation };
}
