/** Results by cache key. An entry is a copy of the record of the job that was compiled, and can always be done without. */

import { type BlobStore, HeldBlob } from "./blobs.ts";
import { compiledBlobs, type JobRecord } from "./job-record.ts";
import type { ObjectStorage } from "./objects.ts";
import { encodeJob, findJob } from "./records.ts";

export class ResultCache<Options> {
  constructor(
    private readonly storage: ObjectStorage,
    private readonly blobs: BlobStore,
  ) {}

  /** Undefined too if the entry is damaged, or a blob that it names has gone. */
  async get(key: string): Promise<JobRecord<Options> | undefined> {
    const bytes = await this.storage.read(entryKey(key));
    if (!bytes) return undefined;
    let job: JobRecord<Options> | undefined;
    try {
      job = findJob(bytes, entryKey(key), "cacheKey", key);
    } catch {
      return undefined;
    }
    if (!job) return undefined;
    const found = compiledBlobs(job).map((it) => (it instanceof HeldBlob ? it.bytes() : this.blobs.retain(it.digest)));
    return (await Promise.all(found)).includes(undefined) ? undefined : job;
  }

  /** `JobStore.update` does this for a job that it finishes. */
  async put(job: JobRecord<Options>): Promise<void> {
    if (job.cacheKey) await this.storage.write(entryKey(job.cacheKey), encodeJob(job), "expendable");
  }
}

export const entryKey = (key: string): string => `cache/${key.slice(0, 2)}/${key}`;
