/** The server's side of the queue. Redis holds only job ids; records and inputs are in the store. */

import { EventEmitter, once } from "node:events";
import { isFinished, mapInSlices } from "@passmill/store";
import { Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { JobCache } from "../job-cache.ts";
import { abandonedJob, type CompileStore, cancelledJob, type Job } from "../job-state.ts";
import { Announcer, listenForFinishes } from "./finishes.ts";
import { JobMetrics } from "./job-metrics.ts";
import { connect, IMPATIENT, KEY_PREFIX, type Log, logOutages, queueName, SERVED_STORES } from "./redis.ts";
import { Roster, type WorkerReport } from "./roster.ts";

/** How often a waiter looks at the store, in case the message that it waits for was lost. */
const RECHECK_MS = 5000;
const CONNECT_MS = 1000;
const RESTORE_MS = 15_000;
/** How many jobs go to Redis at once: few enough for the command's time-out. */
const BULK = 500;
/** How long one look at the workers serves: less than a worker takes to start. */
const AGREEMENT_MS = 100;
const ANY = Symbol();

export class QueueUnavailable extends Error {
  constructor(cause: unknown) {
    super("the queue's Redis is not answering", { cause });
  }
}

export class JobQueue {
  /** Of the jobs that end here and not on a worker: those that are cached or cancelled. */
  readonly metrics = new JobMetrics();
  private readonly redis: Redis;
  private readonly subscriber: Redis;
  private readonly announcer: Announcer;
  private readonly queue: Queue;
  /** Emits a job's id, and `ANY` with the id, when it has finished. */
  private readonly finishes = new EventEmitter().setMaxListeners(0);
  private readonly restorer = setInterval(() => this.restoreSoon(), RESTORE_MS);
  private agreement: { readonly holds: Promise<boolean>; readonly until: number } | undefined;
  private restoring: Promise<void> | undefined;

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
    this.redis.on("ready", () => this.restoreSoon());
    this.announcer = new Announcer(this.redis, identity);
    this.subscriber = listenForFinishes(url, identity, (id) => this.announce(id));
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
    await this.ask(() => this.redis.ping());
  }

  workers(): Promise<WorkerReport[]> {
    return this.ask(() => new Roster(this.redis, this.identity).reports());
  }

  /** Jobs with a priority and postponed ones are waiting too, though BullMQ counts them apart. */
  async depth(): Promise<{ waiting: number; active: number }> {
    const counts = await this.ask(() => this.queue.getJobCounts("wait", "prioritized", "delayed", "active"));
    return { waiting: counts.wait + counts.prioritized + counts.delayed, active: counts.active };
  }

  /** Keeps the jobs in the store, and returns them: finished already, if their results are in the cache. */
  async accept(requests: readonly Job[]): Promise<readonly Job[]> {
    const recall = async (job: Job): Promise<Job> => (await this.cache.recall(job)) ?? job;
    const jobs = (await this.speaksForWorkers()) ? await mapInSlices(requests, recall) : requests;
    await this.store.jobs.addAll(jobs);
    for (const job of jobs) if (job.cachedFrom) this.metrics.count(job);
    return jobs;
  }

  /** Adding a job that Redis holds already does nothing. */
  async enqueue(jobs: readonly Pick<Job, "id" | "rank">[]): Promise<void> {
    for (let start = 0; start < jobs.length; start += BULK) {
      const entries = jobs
        .slice(start, start + BULK)
        .map(({ id, rank }) => ({ name: "compile", data: {}, opts: { jobId: id, priority: rank } }));
      await this.ask(() => this.queue.addBulk(entries));
    }
  }

  /** Accepts and queues a job on its own. */
  async submit(request: Job): Promise<Job> {
    const [job] = await this.accept([request]);
    try {
      if (!isFinished(job.status)) await this.enqueue([job]);
      return job;
    } catch (error) {
      // An add that timed out may still land. The worker then finds the job finished, and leaves it.
      await this.store.jobs.update(abandonedJob(job, error));
      throw error;
    }
  }

  /** Returns the record that stands, which is not a cancelled one if the job finished first. Needs no Redis. */
  async cancel(job: Job): Promise<Job> {
    if (isFinished(job.status)) return job;
    const standing = await this.store.jobs.update(cancelledJob(job));
    if (standing.status === "cancelled") this.metrics.count(standing);
    this.announce(job.id);
    // Both only save work: whatever a worker makes of the job now is discarded.
    this.announcer.announce(job.id);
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

  /** Calls `listener` with the ids of jobs as they finish, but for any that are lost. Returns what stops it. */
  onFinished(listener: (id: string) => void): () => void {
    this.finishes.on(ANY, listener);
    return () => this.finishes.off(ANY, listener);
  }

  async close(): Promise<void> {
    clearInterval(this.restorer);
    this.subscriber.disconnect();
    this.redis.disconnect();
    await this.queue.close();
  }

  /** False if a worker has other plugins or another build. The job is then left to a worker, which has its own key. */
  private speaksForWorkers(): Promise<boolean> {
    if (!this.agreement || performance.now() > this.agreement.until) {
      const holds = this.workers().then(
        (reports) => reports.every(({ worker }) => worker.compiler === this.cache.compiler),
        () => true,
      );
      this.agreement = { holds, until: performance.now() + AGREEMENT_MS };
    }
    return this.agreement.holds;
  }

  private announce(id: string): void {
    this.finishes.emit(id);
    this.finishes.emit(ANY, id);
  }

  private async ask<T>(question: () => Promise<T>): Promise<T> {
    // BullMQ would wait for a Redis that has never been up.
    if (this.redis.status !== "ready") throw new QueueUnavailable(this.redis.status);
    return question().catch((cause) => {
      throw new QueueUnavailable(cause);
    });
  }

  /**
   * Queues the store's open jobs that Redis lacks: it may have lost its data, a server may have died between keeping a
   * job and queueing it, or a worker may have been unable to record a failure.
   */
  private async restore(): Promise<void> {
    await this.redis.sadd(SERVED_STORES, this.identity);
    const ids = await this.store.jobs.openIds();
    let count = 0;
    for (let start = 0; start < ids.length; start += BULK) {
      const some = ids.slice(start, start + BULK);
      const held = await Promise.all(some.map((id) => this.redis.exists(this.queue.toKey(id))));
      const lost = await Promise.all(some.filter((_, index) => !held[index]).map((id) => this.store.jobs.get(id)));
      await this.enqueue(lost.flatMap((job) => job ?? []));
      count += lost.length;
    }
    if (count) this.log.info({ count }, "the store's unfinished jobs are queued");
  }

  private restoreSoon(): void {
    if (this.redis.status !== "ready") return;
    this.restoring ??= this.restore()
      .catch((err) => this.log.error({ err }, "could not queue the store's unfinished jobs"))
      .finally(() => (this.restoring = undefined));
  }
}
