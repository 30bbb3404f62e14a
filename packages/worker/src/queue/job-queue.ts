/** The server's side of the queue. Redis holds only job ids; records and inputs are in the store. */

import { EventEmitter, once } from "node:events";
import { isFinished } from "@passmill/store";
import { Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { JobCache } from "../job-cache.ts";
import { abandonedJob, type CompileStore, cancelledJob, type Job } from "../job-state.ts";
import {
  connect,
  finishedChannel,
  IMPATIENT,
  KEY_PREFIX,
  type Log,
  logOutages,
  queueName,
  SERVED_STORES,
  subscribe,
} from "./redis.ts";

/** How often a waiter looks at the store, in case the message that it waits for was lost. */
const RECHECK_MS = 5000;
const CONNECT_MS = 1000;

export class QueueUnavailable extends Error {
  constructor(cause: unknown) {
    super("the queue's Redis is not answering", { cause });
  }
}

export class JobQueue {
  private readonly redis: Redis;
  private readonly subscriber: Redis;
  private readonly queue: Queue;
  /** Emits a job's id when it has finished. */
  private readonly finishes = new EventEmitter().setMaxListeners(0);

  /** Succeeds even if Redis is down: calls fail with `QueueUnavailable` until it is up. */
  static async open(url: string, store: CompileStore, cache: JobCache, log: Log): Promise<JobQueue> {
    const queue = new JobQueue(url, await store.identity(), store, cache, log);
    await once(queue.redis, "ready", { signal: AbortSignal.timeout(CONNECT_MS) }).catch(() => {});
    return queue;
  }

  private constructor(
    url: string,
    private readonly identity: string,
    private readonly store: CompileStore,
    private readonly cache: JobCache,
    private readonly log: Log,
  ) {
    this.redis = connect(url, IMPATIENT);
    logOutages(this.redis, log);
    this.redis.on("ready", () => {
      this.restore().catch((err) => log.error({ err }, "could not queue the store's unfinished jobs"));
    });
    this.subscriber = subscribe(url, finishedChannel(identity), (id) => this.finishes.emit(id));
    this.queue = new Queue(queueName(identity), {
      connection: this.redis,
      prefix: KEY_PREFIX,
      // A check that Redis interrupts would leave the queue broken for good. Workers check the version.
      skipVersionCheck: true,
      defaultJobOptions: {
        // Only faults of the machine are retried: a model that does not compile completes its BullMQ job.
        attempts: 3,
        backoff: { type: "exponential", delay: 1000 },
        removeOnComplete: true,
        removeOnFail: true,
      },
    }).on("error", () => {});
  }

  async requireAvailable(): Promise<void> {
    await this.redis.ping().catch((cause) => {
      throw new QueueUnavailable(cause);
    });
  }

  /** Returns the job, which has finished already if its result was in the cache. */
  async submit(job: Job): Promise<Job> {
    const recalled = await this.cache.recall(job);
    await this.store.jobs.add(recalled ?? job);
    if (recalled) return recalled;
    try {
      await this.enqueue(job.id);
      return job;
    } catch (cause) {
      // An add that timed out may still land. The worker then finds the job finished, and leaves it.
      const error = new QueueUnavailable(cause);
      await this.store.jobs.update(abandonedJob(job, error));
      throw error;
    }
  }

  /** Returns the record that stands, which is not a cancelled one if the job finished first. Needs no Redis. */
  async cancel(job: Job): Promise<Job> {
    if (isFinished(job.status)) return job;
    const standing = await this.store.jobs.update(cancelledJob(job));
    this.finishes.emit(job.id);
    // Both only save work: whatever a worker makes of the job now is discarded.
    this.redis.publish(finishedChannel(this.identity), job.id).catch(() => {});
    this.queue.remove(job.id).catch(() => {});
    return standing;
  }

  /** Resolves when the job has finished, when there is no such job, or when `signal` is aborted. */
  async untilFinished(id: string, signal: AbortSignal): Promise<void> {
    let wake = (): void => {};
    const listener = (): void => wake();
    const timer = setInterval(listener, RECHECK_MS);
    this.finishes.on(id, listener);
    signal.addEventListener("abort", listener);
    try {
      while (!signal.aborted) {
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const job = await this.store.jobs.get(id);
        if (!job || isFinished(job.status)) return;
        await woken;
      }
    } finally {
      clearInterval(timer);
      this.finishes.off(id, listener);
      signal.removeEventListener("abort", listener);
    }
  }

  async close(): Promise<void> {
    this.subscriber.disconnect();
    this.redis.disconnect();
    await this.queue.close();
  }

  private async enqueue(id: string): Promise<void> {
    await this.queue.add("compile", {}, { jobId: id });
  }

  /** Queues again what Redis may have lost while it was away. Adding an id that it still holds does nothing. */
  private async restore(): Promise<void> {
    await this.redis.sadd(SERVED_STORES, this.identity);
    const ids = await this.store.jobs.openIds();
    for (const id of ids) await this.enqueue(id);
    if (ids.length) this.log.info({ count: ids.length }, "the store's unfinished jobs are queued");
  }
}
