/**
 * Job records:
 *
 *   open/SHARD/ID.json               a queued or running job; overwritten
 *   jobs/SHARD/ID.json               a finished job; created once, so a job has one result whoever races to give it
 *   index/SHARD/ID.STATUS.NAMEHASH   empty; lets a listing filter by key and read only the records that it returns
 *
 * An index entry is written before its record and removed after it is outdated. So a crash can leave a spare entry,
 * which a listing checks against the record, but never an unlisted job.
 */

import { createHash } from "node:crypto";
import { JOB_ID, shardedId } from "./job-id.ts";
import { isFinished, type JobRecord, type JobStatus, RECORD_VERSION } from "./job-record.ts";
import { type ObjectStorage, StoreError } from "./objects.ts";

export interface JobFilter {
  readonly status?: JobStatus;
  readonly name?: string;
  /** A job's id: only older jobs are listed. */
  readonly cursor?: string;
}

export interface JobPage<Options> {
  readonly jobs: readonly JobRecord<Options>[];
  /** The cursor of the next page, if there is one. */
  readonly next?: string;
}

export class JobStore<Options> {
  constructor(private readonly storage: ObjectStorage) {}

  async get(id: string): Promise<JobRecord<Options> | undefined> {
    if (!JOB_ID.test(id)) return undefined;
    // In this order, a job that finishes between the two reads is still found.
    const open = await this.read(openKey(id));
    return (await this.read(finishedKey(id))) ?? open;
  }

  /** Keeps a job that nobody else knows of yet, in any state. */
  async add(job: JobRecord<Options>): Promise<void> {
    await this.storage.write(indexKey(job, job.status), new Uint8Array());
    if (isFinished(job.status)) await this.storage.write(finishedKey(job.id), encode(job));
    else await this.storage.create(openKey(job.id), encode(job));
  }

  /** Moves an open job to `job.status`. Returns the record that stands: another's, if the job had finished already. */
  async update(job: JobRecord<Options>): Promise<JobRecord<Options>> {
    await this.storage.write(indexKey(job, job.status), new Uint8Array());
    if (!isFinished(job.status)) await this.storage.write(openKey(job.id), encode(job));
    const won = isFinished(job.status) && (await this.storage.create(finishedKey(job.id), encode(job)));
    const standing = won ? job : ((await this.read(finishedKey(job.id))) ?? job);
    const outdated = [...new Set<JobStatus>(["queued", "running", job.status])]
      .filter((status) => status !== standing.status)
      .map((status) => indexKey(job, status));
    if (isFinished(standing.status)) outdated.push(openKey(job.id));
    await Promise.all(outdated.map((key) => this.storage.remove(key)));
    return standing;
  }

  /** The jobs that match, newest first. */
  async *find({ status, name, cursor }: JobFilter = {}): AsyncIterable<JobRecord<Options>> {
    const wantedHash = name === undefined ? undefined : nameHash(name);
    let lastId = cursor;
    for await (const key of this.storage.list("index", cursor && `index/${shardedId(cursor)}`)) {
      const [id, listedStatus, hash] = key.slice(key.lastIndexOf("/") + 1).split(".");
      if (id === lastId || (status && listedStatus !== status) || (wantedHash && hash !== wantedHash)) continue;
      lastId = id;
      const job = await this.get(id);
      if (job && job.status === (status ?? job.status) && job.name === (name ?? job.name)) yield job;
    }
  }

  async page(filter: JobFilter, limit: number): Promise<JobPage<Options>> {
    const jobs: JobRecord<Options>[] = [];
    for await (const job of this.find(filter)) {
      if (jobs.length === limit) return { jobs, next: jobs[limit - 1].id };
      jobs.push(job);
    }
    return { jobs };
  }

  private async read(key: string): Promise<JobRecord<Options> | undefined> {
    const bytes = await this.storage.read(key);
    if (!bytes) return undefined;
    let job: JobRecord<Options>;
    try {
      job = JSON.parse(new TextDecoder().decode(bytes));
    } catch (cause) {
      throw new StoreError(`the store's record ${key} is damaged`, { cause });
    }
    if (job.version !== RECORD_VERSION) {
      throw new StoreError(`the record ${key} has version ${job.version}, and this Passmill reads ${RECORD_VERSION}`);
    }
    return job;
  }
}

const openKey = (id: string): string => `open/${shardedId(id)}.json`;
const finishedKey = (id: string): string => `jobs/${shardedId(id)}.json`;
const nameHash = (name: string): string => createHash("sha256").update(name).digest("hex").slice(0, 12);
const encode = (job: JobRecord<unknown>): Uint8Array => Buffer.from(`${JSON.stringify(job)}\n`);

function indexKey({ id, name }: JobRecord<unknown>, status: JobStatus): string {
  return `index/${shardedId(id)}.${status}.${nameHash(name)}`;
}
