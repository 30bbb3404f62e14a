/** What is kept of a job. The same for a local run and a farm, and what the REST API returns. */

import type { Diagnostic } from "@passmill/ir/diagnostics";
import type { BlobRef } from "./digests.ts";

/** Raised when a field changes its meaning or goes. Adding an optional field needs no new version. */
export const RECORD_VERSION = 1;

export const JOB_STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"] as const;
export type JobStatus = (typeof JOB_STATUSES)[number];

export function isFinished(status: JobStatus): boolean {
  return status !== "queued" && status !== "running";
}

/** A file's blob, or a folder's tree with the size of all its files. */
export interface StoredInput extends BlobRef {
  readonly kind: "blob" | "tree";
}

/** A local run does not copy its input, and keeps enough to notice a change. */
export interface FileInput {
  readonly kind: "file";
  readonly path: string;
  readonly isFolder: boolean;
  readonly size: number;
  readonly modifiedMs: number;
  /** Only the cache needs it. A large input has `blake3:` and 64 hex digits, a small one the digest that a farm gives it. */
  readonly digest?: string;
}

export type JobInput = StoredInput | FileInput;

export interface OutputFile {
  /** With its dot. */
  readonly extension: string;
  readonly size: number;
  /** Of the file's bytes, weights included. Absent if the job stayed clear of the cache. */
  readonly crc32?: number;
}

export interface JobRecord<Options> {
  readonly version: typeof RECORD_VERSION;
  readonly id: string;
  /** The model's name, which its outputs bear. */
  readonly name: string;
  /** What diagnostics call the input. */
  readonly label: string;
  readonly status: JobStatus;
  readonly input: JobInput;
  readonly options: Options;
  readonly batch?: string;
  /** In a batch: its place in the queue, where lower ranks go first. */
  readonly rank?: number;
  /** Times are in ISO 8601. */
  readonly createdAt: string;
  readonly startedAt?: string;
  readonly finishedAt?: string;
  readonly diagnostics: readonly Diagnostic[];
  readonly outputs: readonly OutputFile[];
  /** Present once the compiler has run to its end, whether the model compiled or not. */
  readonly compilation?: Compilation;
  /** Present if the result is in the cache. */
  readonly cacheKey?: string;
  /** The job that was compiled, if this one only took its result. `compilation` is then that job's but for the wait. */
  readonly cachedFrom?: string;
}

/** Read these with `blobs.read(ref)`: a small one is inside the record, and the store does not know it by its digest. */
export const COMPILED_BLOBS = ["journal", "result", "reproducer"] as const;

export function compiledBlobs({ compilation }: JobRecord<unknown>): BlobRef[] {
  return COMPILED_BLOBS.flatMap((part) => compilation?.[part] ?? []);
}

export interface Compilation {
  /** The compiler's version and build. */
  readonly compiler: string;
  readonly queuedMilliseconds: number;
  readonly milliseconds: number;
  /** By a pass's name, over all its runs. */
  readonly passMilliseconds: Readonly<Record<string, number>>;
  readonly threads: number;
  readonly opsBefore: number;
  readonly opsAfter: number;
  /** Every pass's stats and IR. */
  readonly journal?: BlobRef;
  /** The outputs, with handles into the input in place of weights. */
  readonly result?: BlobRef;
  /** After an internal error in a pass: the module that the pass was given, in the form of `result`. */
  readonly reproducer?: BlobRef;
}
