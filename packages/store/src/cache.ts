/** Results by cache key. An entry is a copy of the record of the job that was compiled, and can always be done without. */

import type { BlobStore } from "./blobs.ts";
import { compiledBlobs, type JobRecord, RECORD_VERSION } from "./job-record.ts";
import type { ObjectStorage } from "./objects.ts";

export class ResultCache<Options> {
  constructor(
    private readonly storage: ObjectStorage,
    private readonly blobs: BlobStore,
  ) {}

  /** Undefined too if the entry is damaged, or a blob that it names has gone. */
  async get(key: string): Promise<JobRecord<Options> | undefined> {
    const bytes = await this.storage.read(entryKey(key));
    if (!bytes) return undefined;
    let job: JobRecord<Options> | null;
    try {
      job = JSON.parse(new TextDecoder().decode(bytes));
    } catch {
      return undefined;
    }
    if (job?.version !== RECORD_VERSION || job.cacheKey !== key) return undefined;
    const sizes = await Promise.all(compiledBlobs(job).map(({ digest }) => this.blobs.retain(digest)));
    return sizes.includes(undefined) ? undefined : job;
  }

  async put(job: JobRecord<Options>): Promise<void> {
    if (job.cacheKey) await this.storage.write(entryKey(job.cacheKey), Buffer.from(JSON.stringify(job)), "expendable");
  }
}

const entryKey = (key: string): string => `cache/${key.slice(0, 2)}/${key}`;
