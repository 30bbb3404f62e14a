/**
 * Job records:
 *
 *   open/SHARD/ID.json               a job as it was queued, until it has finished
 *   started/ID                       when a worker began an open job
 *   jobs/SHARD/ID.json               a finished job; created once, so a job has one result whoever races to give it
 *   index/SHARD/ID.STATUS.NAMEHASH   empty; lets a listing filter by key and read only the records that it returns
 *
 * An index entry is written before its record and removed after it is outdated. So a crash can leave a spare entry,
 * which a listing checks against the record, but never an unlisted job.
 */

import { createHash } from "node:crypto";
import { posix } from "node:path";
import { tallyKey } from "./batches.ts";
import { JOB_ID, shardedId } from "./job-id.ts";
import { isFinished, type JobRecord, type JobStatus } from "./job-record.ts";
import type { ObjectStorage } from "./objects.ts";
import { encodeRecord, readRecord } from "./records.ts";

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
    const started = open && (await this.storage.read(startedKey(id)));
    const finished = await this.read(finishedKey(id));
    if (finished || !open || !started) return finished ?? open;
    const time = new Date(new TextDecoder().decode(started));
    return { ...open, status: "running", startedAt: time.toJSON() ?? open.createdAt };
  }

  /** Keeps a job that nobody else knows of yet, in any state. */
  async add(job: JobRecord<Options>): Promise<void> {
    await this.storage.write(indexKey(job, job.status), new Uint8Array());
    const key = isFinished(job.status) ? finishedKey(job.id) : openKey(job.id);
    // Only `create` outlasts a power cut, but it needs hard links, which a local compile's file system may lack.
    if (job.input?.kind === "file") await this.storage.write(key, encodeRecord(job));
    else await this.storage.create(key, encodeRecord(job));
    if (isFinished(job.status)) await this.tally(job);
  }

  /** Moves an open job to `job.status`. Returns the record that stands: another's, if the job had finished already. */
  async update(job: JobRecord<Options>): Promise<JobRecord<Options>> {
    await this.storage.write(indexKey(job, job.status), new Uint8Array());
    if (job.status === "running") {
      await this.storage.write(startedKey(job.id), Buffer.from(job.startedAt ?? ""), "expendable");
    }
    const won = isFinished(job.status) && (await this.storage.create(finishedKey(job.id), encodeRecord(job)));
    const standing = won ? job : ((await this.read(finishedKey(job.id))) ?? job);
    if (standing.status !== job.status) await this.storage.remove(indexKey(job, job.status));
    if (isFinished(standing.status)) await this.settle(standing);
    else await this.storage.remove(indexKey(job, "queued"));
    return standing;
  }

  /** Does what is left to do once a job has its finished record. The open record goes last, as the sign that all is done. */
  async settle(job: JobRecord<Options>): Promise<void> {
    await this.tally(job);
    const outdated = [indexKey(job, "queued"), indexKey(job, "running"), startedKey(job.id)];
    await Promise.all(outdated.map((key) => this.storage.remove(key)));
    await this.storage.remove(openKey(job.id));
  }

  /** The jobs that have not finished, or have not been settled, oldest first. */
  async openIds(): Promise<string[]> {
    const ids: string[] = [];
    for await (const key of this.storage.list("open")) ids.push(posix.basename(key, ".json"));
    return ids.reverse();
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

  private async tally(job: JobRecord<Options>): Promise<void> {
    const key = tallyKey(job);
    if (key) await this.storage.write(key, new Uint8Array());
  }

  private read(key: string): Promise<JobRecord<Options> | undefined> {
    return readRecord(this.storage, key);
  }
}

const openKey = (id: string): string => `open/${shardedId(id)}.json`;
const startedKey = (id: string): string => `started/${id}`;
const finishedKey = (id: string): string => `jobs/${shardedId(id)}.json`;
const nameHash = (name: string): string => createHash("sha256").update(name).digest("hex").slice(0, 12);

function indexKey({ id, name }: JobRecord<unknown>, status: JobStatus): string {
  return `index/${shardedId(id)}.${status}.${nameHash(name)}`;
}
