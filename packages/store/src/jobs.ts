/**
 * Job records:
 *
 *   open/SHARD/GROUP.jsonl   the jobs of a group as they were queued, until all have been settled
 *   started/ID               when a worker began an open job
 *   jobs/SHARD/ID.jsonl      a finished job; created once, so a job has one result whoever races to give it
 *
 * Each has a job on a line. In a folder, jobs that finish together share one file, which has all their names.
 *
 * A finished job is settled once it has its entry in the index. Until then it counts as open, so a crash between the
 * two writes is made good by the next worker that takes the job.
 */

import { posix } from "node:path";
import { entryKey } from "./cache.ts";
import { groupOf, idsOfGroup, JOB_ID, shardedId } from "./job-id.ts";
import { entriesOf, hashName, indexEntries, indexKey } from "./job-index.ts";
import { isFinished, type JobRecord, type JobStatus } from "./job-record.ts";
import type { ObjectStorage } from "./objects.ts";
import { damaged, decodeJob, encodeJob, encodeRecord, findJob } from "./records.ts";
import { mapInSlices } from "./slices.ts";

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

const NOTHING = new Uint8Array();

export class JobStore<Options> {
  constructor(private readonly storage: ObjectStorage) {}

  async get(id: string): Promise<JobRecord<Options> | undefined> {
    const job = await this.finishedOrQueued(id);
    if (!job || isFinished(job.status)) return job;
    const started = await this.storage.read(startedKey(id));
    // A job that has finished meanwhile has lost its mark, and must not seem to be queued again.
    if (!started) return (await this.finished(id)) ?? job;
    const time = new Date(new TextDecoder().decode(started));
    return { ...job, status: "running", startedAt: time.toJSON() ?? job.createdAt };
  }

  /** As `get`, but a running job is given as it was queued, which saves two reads. */
  async finishedOrQueued(id: string): Promise<JobRecord<Options> | undefined> {
    if (!JOB_ID.test(id)) return undefined;
    // The last read finds a job that was settled between the first two.
    return (await this.finished(id)) ?? (await this.queued(id)) ?? this.finished(id);
  }

  /** Keeps a job that nobody else knows of yet, queued or finished. */
  add(job: JobRecord<Options>): Promise<void> {
    return this.addAll([job]);
  }

  async addAll(jobs: readonly JobRecord<Options>[]): Promise<void> {
    const groups = new Map<string, JobRecord<Options>[]>();
    const finished: JobRecord<Options>[] = [];
    for (const job of jobs) {
      if (isFinished(job.status)) finished.push(job);
      else groups.set(groupOf(job.id), [...(groups.get(groupOf(job.id)) ?? []), job]);
    }
    await mapInSlices(finished, async (job) => {
      // Only `create` outlasts a power cut, but it needs hard links, which a local compile's file system may lack.
      if (job.input?.kind === "file") await this.storage.write(finishedKey(job.id), encodeJob(job));
      else await this.storage.create(finishedKey(job.id), encodeJob(job), "line");
      await this.index(job);
    });
    await mapInSlices([...groups], async ([group, members]) => {
      if (!(await this.storage.create(openKey(group), encodeRecord(...members))))
        throw new Error(`the id ${members[0].id} is taken`);
    });
  }

  /**
   * Moves an open job to `job.status`. Returns the record that stands: another's, if the job had finished already. A
   * result that stands, and has a key, also goes into the cache.
   */
  async update(job: JobRecord<Options>): Promise<JobRecord<Options>> {
    const key = finishedKey(job.id);
    if (isFinished(job.status)) {
      const bytes = encodeJob(job);
      if (await this.storage.create(key, bytes, "line")) {
        if (job.cacheKey && !job.cachedFrom) await this.storage.link(entryKey(job.cacheKey), key, bytes);
        await this.settle(job);
        return job;
      }
    } else await this.storage.write(startedKey(job.id), Buffer.from(job.startedAt ?? ""), "expendable");
    const standing = await this.finished(job.id);
    if (standing) await this.settle(standing);
    return standing ?? job;
  }

  /** Does what is left to do once a job has its finished record. */
  async settle(job: JobRecord<Options>): Promise<void> {
    await this.index(job);
    await this.storage.remove(startedKey(job.id));
    // The groups of a batch are left to `openIds`.
    if (!job.batch) await this.storage.remove(openKey(groupOf(job.id)));
  }

  /** The jobs that have not been settled, oldest first. Removes each group that has none, unless it is a dry run. */
  async openIds({ dryRun = false } = {}): Promise<string[]> {
    const groups = (await this.openGroups()).reverse();
    const members = await mapInSlices(groups, async (group) => (await this.membersOf(group)) ?? []);
    // One listing for each shard, since what lies between two of them may be a great deal.
    const shards = new Map<string, string[]>();
    for (const ids of members.filter(({ length }) => length)) {
      const shard = posix.dirname(shardedId(ids[0]));
      if (!shards.get(shard)?.push(...ids)) shards.set(shard, [...ids]);
    }
    const entries = await mapInSlices([...shards.values()], (ids) => entriesOf(this.storage, ids));
    const settled = new Set(entries.flat().map(({ id }) => id));
    const open = members.map((ids) => ids.filter((id) => !settled.has(id)));
    const done = groups.filter((_, place) => !dryRun && open[place].length === 0);
    await mapInSlices(done, (group) => this.storage.remove(openKey(group)));
    return open.flat();
  }

  /** The jobs that match, newest first. */
  async *find(filter: JobFilter = {}): AsyncIterable<JobRecord<Options>> {
    const { status, name, cursor = "" } = filter;
    for await (const id of this.candidates(filter)) {
      const job = id > cursor ? await this.get(id) : undefined;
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

  /** The ids of all jobs that match and of some that do not, newest first: the index, merged with the open groups. */
  private async *candidates({ status, name, cursor }: JobFilter): AsyncIterable<string> {
    if (status === "running") {
      for await (const key of this.storage.list("started")) yield posix.basename(key);
      return;
    }
    // Before the index is listed, so that a job that is settled meanwhile is in one of the two.
    const open = this.idsIn(status && isFinished(status) ? [] : await this.openGroups(cursor), name);
    const wantedHash = name === undefined ? undefined : hashName(name);
    let next = await open.next();
    for await (const entry of indexEntries(this.storage, cursor)) {
      for (; !next.done && next.value <= entry.id; next = await open.next())
        if (next.value < entry.id) yield next.value;
      if (next.done && status === "queued") return;
      if (entry.status === (status ?? entry.status) && entry.nameHash === (wantedHash ?? entry.nameHash))
        yield entry.id;
    }
    for (; !next.done; next = await open.next()) yield next.value;
  }

  private async *idsIn(groups: readonly string[], name?: string): AsyncIterator<string, void> {
    for (const group of groups) yield* ((await this.membersOf(group, name)) ?? idsOfGroup(group)).reverse();
  }

  /** Newest first, from the group of the job `first` on. */
  private async openGroups(first?: string): Promise<string[]> {
    const groups: string[] = [];
    for await (const key of this.storage.list("open", first && `open/${shardedId(groupOf(first))}`))
      groups.push(posix.basename(key, ".jsonl"));
    return groups;
  }

  /** The ids of the group's jobs, or of those with this name, oldest first. Undefined if the group has gone. */
  private async membersOf(group: string, name?: string): Promise<string[] | undefined> {
    const bytes = await this.storage.read(openKey(group));
    const lines = bytes && new TextDecoder().decode(bytes).trimEnd().split("\n");
    const jobs = lines?.map((line) => decodeJob(Buffer.from(line), openKey(group)));
    return jobs?.flatMap((job) => (job.name === (name ?? job.name) ? job.id : []));
  }

  private async queued(id: string): Promise<JobRecord<Options> | undefined> {
    const key = openKey(groupOf(id));
    const bytes = await this.storage.read(key);
    return bytes && findJob(bytes, key, "id", id);
  }

  private async finished(id: string): Promise<JobRecord<Options> | undefined> {
    const key = finishedKey(id);
    const bytes = await this.storage.read(key);
    return bytes && (findJob(bytes, key, "id", id) ?? damaged(key));
  }

  private index(job: JobRecord<Options>): Promise<void> {
    return this.storage.link(indexKey(job), finishedKey(job.id), NOTHING);
  }
}

const openKey = (group: string): string => `open/${shardedId(group)}.jsonl`;
const startedKey = (id: string): string => `started/${id}`;
const finishedKey = (id: string): string => `jobs/${shardedId(id)}.jsonl`;
