/** The worker's side of the queue. Compiling happens on the pool's threads, so BullMQ's locks are renewed in time. */

import { setTimeout as sleep } from "node:timers/promises";
import { isFinished } from "@passmill/store";
import { Worker } from "bullmq";
import type { Redis } from "ioredis";
import type { JobRunner } from "../job-runner.ts";
import { abandonedJob, type CompileStore, type Job } from "../job-state.ts";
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
    // BullMQ passes the signal only to a processor that declares three parameters.
    this.worker = new Worker(
      queueName(identity),
      ({ id = "" }, _token, signal) => this.track(this.process(id, signal)),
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

  private async process(id: string, signal: AbortSignal | undefined): Promise<void> {
    const { store, runner } = this.settings;
    const queued = await this.openJob(id);
    if (!queued) return;
    const job = await store.jobs.update({ ...queued, status: "running", startedAt: new Date().toISOString() });
    if (isFinished(job.status)) return;
    try {
      await this.finish(await runner.run(job, { signal }));
    } catch (error) {
      // A cancelled job is aborted, and must not be tried again.
      if (await this.openJob(id)) throw error;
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
    const { id, name, status, compilation } = await this.settings.store.jobs.update(job);
    const milliseconds = compilation && Math.round(compilation.milliseconds);
    this.settings.log.info({ job: id, model: name, status, milliseconds }, "job finished");
    this.redis.publish(finishedChannel(this.identity), id).catch(() => {});
  }

  private async warnIfUnserved(): Promise<void> {
    const served = await this.redis.smembers(SERVED_STORES);
    if (served.length === 0 || served.includes(this.identity)) return;
    this.settings.log.warn({}, "the servers on this Redis use another store; this worker gets no jobs from them");
  }
}
