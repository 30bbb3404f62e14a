/** The worker's side of the queue. Compiling happens on the pool's threads, so BullMQ's locks are renewed in time. */

import { setTimeout as sleep } from "node:timers/promises";
import { isFinished } from "@passmill/store";
import { DelayedError, type Job as Entry, Worker } from "bullmq";
import type { Redis } from "ioredis";
import type { JobRunner } from "../job-runner.ts";
import { abandonedJob, type CompileStore, type Job } from "../job-state.ts";
import { Claims } from "./claims.ts";
import {
  connect,
  finishedChannel,
  KEY_PREFIX,
  type Log,
  logOutages,
  PATIENT,
  queueName,
  SERVED_STORES,
  subscribe,
} from "./redis.ts";

/** How long a stopping worker that holds no job waits for Redis. */
const FAREWELL_MS = 2000;
/** How long a job is put back for when it cannot run yet. */
const POSTPONE_MS = 500;
const LEASE_MS = 30_000;

export interface ConsumerSettings {
  readonly url: string;
  readonly store: CompileStore;
  readonly runner: JobRunner;
  /** How many jobs to hold at once. */
  readonly concurrency: number;
  readonly log: Log;
}

export class QueueConsumer {
  private readonly redis: Redis;
  private readonly subscriber: Redis;
  private readonly worker: Worker;
  private readonly claims: Claims;
  private readonly underWay = new Set<Promise<unknown>>();

  static async start(settings: ConsumerSettings): Promise<QueueConsumer> {
    return new QueueConsumer(settings, await settings.store.identity());
  }

  private constructor(
    private readonly settings: ConsumerSettings,
    private readonly identity: string,
  ) {
    const { url, concurrency, log } = settings;
    this.redis = connect(url, PATIENT);
    logOutages(this.redis, log);
    this.claims = new Claims(this.redis, identity, LEASE_MS);
    // BullMQ passes the signal only to a processor that declares three parameters.
    this.worker = new Worker(
      queueName(identity),
      (entry, token, signal) => this.track(this.take(entry, token, signal)),
      // A process that dies stalls every job that it held, so one stall is no proof that a job is to blame.
      { connection: this.redis, prefix: KEY_PREFIX, concurrency, maxStalledCount: 2 },
    );
    this.worker.on("error", (err) => {
      if (this.redis.status === "ready") log.error({ err }, "the queue failed");
    });
    // Another worker has been given these.
    this.worker.on("lockRenewalFailed", (ids) => {
      for (const id of ids) this.worker.cancelJob(id);
    });
    this.worker.on("failed", (entry, err) => {
      log.warn({ job: entry?.id, err }, "an attempt at the job failed");
      if (!entry?.id || !entry.finishedOn) return;
      this.track(this.abandon(entry.id, err)).catch((err) => log.error({ err }, "could not record a failure"));
    });
    this.subscriber = subscribe(url, finishedChannel(identity), (id) => this.worker.cancelJob(id));
    this.warnIfUnserved().catch(() => {});
  }

  /** Takes no more jobs, and waits for those that it holds. */
  async close(): Promise<void> {
    const closing = this.worker.close();
    // BullMQ would wait for ever for a Redis that is down or frozen, though every result is in the store by then.
    do {
      await Promise.allSettled(this.underWay);
      await Promise.race([closing, sleep(FAREWELL_MS)]);
    } while (this.underWay.size);
    this.subscriber.disconnect();
    this.redis.disconnect();
  }

  private track<T>(work: Promise<T>): Promise<T> {
    this.underWay.add(work);
    return work.finally(() => this.underWay.delete(work));
  }

  private async take(entry: Entry, token: string | undefined, signal: AbortSignal | undefined): Promise<void> {
    if ((await this.process(entry.id ?? "", signal)) !== "later") return;
    // This frees the job's place, and counts as no attempt.
    await entry.moveToDelayed(Date.now() + POSTPONE_MS, token);
    throw new DelayedError();
  }

  private async process(id: string, signal: AbortSignal | undefined): Promise<"later" | "done"> {
    const { store, runner } = this.settings;
    const job = await store.jobs.get(id);
    if (!job) return "done";
    const known = isFinished(job.status) ? job : await runner.cache.recall(job);
    if (known) {
      await this.finish(known);
      return "done";
    }
    const key = runner.cache.keyOf(job);
    const release = key ? await this.claims.take(key, id) : () => {};
    if (!release) return "later";
    await this.run(job, signal).finally(release);
    return "done";
  }

  private async run(queued: Job, signal: AbortSignal | undefined): Promise<void> {
    const { store, runner } = this.settings;
    const job = await store.jobs.update({ ...queued, status: "running", startedAt: new Date().toISOString() });
    if (isFinished(job.status)) return;
    try {
      await this.finish(await runner.run(job, { signal }));
    } catch (error) {
      // A cancelled job is aborted, and must not be tried again.
      if (await this.openJob(job.id)) throw error;
    }
  }

  private async abandon(id: string, cause: Error): Promise<void> {
    const job = await this.openJob(id);
    if (job) await this.finish(abandonedJob(job, cause));
  }

  private async openJob(id: string): Promise<Job | undefined> {
    const job = await this.settings.store.jobs.get(id);
    return job && !isFinished(job.status) ? job : undefined;
  }

  private async finish(job: Job): Promise<void> {
    const { id, name, status, compilation, cachedFrom } = await this.settings.store.jobs.update(job);
    const milliseconds = compilation && Math.round(compilation.milliseconds);
    this.settings.log.info(
      { job: id, model: name, status, ...(cachedFrom ? { cachedFrom } : { milliseconds }) },
      "job finished",
    );
    this.redis.publish(finishedChannel(this.identity), id).catch(() => {});
  }

  private async warnIfUnserved(): Promise<void> {
    const served = await this.redis.smembers(SERVED_STORES);
    if (served.length === 0 || served.includes(this.identity)) return;
    this.settings.log.warn({}, "the servers on this Redis use another store; this worker gets no jobs from them");
  }
}
