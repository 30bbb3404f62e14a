/** The worker's side of the queue. Compiling happens on the pool's threads, so BullMQ's locks are renewed in time. */

import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { isFinished, isOutage } from "@passmill/store";
import { DelayedError, type Job as Entry, WaitingError, Worker } from "bullmq";
import type { Redis } from "ioredis";
import type { JobRunner, RunSettings } from "../job-runner.ts";
import { abandonedJob, type CompileStore, type Job } from "../job-state.ts";
import { Appetite } from "./appetite.ts";
import { Claims } from "./claims.ts";
import { Announcer, listenForFinishes } from "./finishes.ts";
import { JobMetrics } from "./job-metrics.ts";
import { connect, KEY_PREFIX, type Log, logOutages, PATIENT, queueName, SERVED_STORES } from "./redis.ts";
import { Roster } from "./roster.ts";

/** How long a stopping worker that holds no job waits for Redis. */
const FAREWELL_MS = 2000;
/** How long a job is put back for when it cannot run yet. */
const POSTPONE_MS = 500;
/** How long a job's place is left empty after it met an outage, so that the whole queue is not tried in a moment. */
const OUTAGE_MS = 1000;
/** A job that ends sooner than this goes from queued to finished. */
const UNMARKED_MS = 100;
const REPORT_MS = 1000;

type Fate = "done" | "later" | "elsewhere";

export interface ConsumerSettings {
  readonly url: string;
  readonly store: CompileStore;
  readonly runner: JobRunner;
  readonly threads: number;
  /** How long after its last sign of life a worker is taken for dead, and its jobs go to others. */
  readonly leaseMs: number;
  readonly log: Log;
  /** Called each time that Redis has taken the worker's report. */
  readonly onReport?: () => void;
}

export class QueueConsumer {
  private readonly redis: Redis;
  private readonly subscriber: Redis;
  private readonly worker: Worker;
  private readonly appetite: Appetite;
  private readonly claims: Claims;
  private readonly roster: Roster;
  private readonly announcer: Announcer;
  private readonly id = `w-${randomBytes(4).toString("hex")}`;
  private readonly metrics = new JobMetrics(this.id);
  private readonly reporting = setInterval(() => this.tick(), REPORT_MS);
  private readonly held = new Set<string>();
  private readonly underWay = new Set<Promise<unknown>>();

  static async start(settings: ConsumerSettings): Promise<QueueConsumer> {
    return new QueueConsumer(settings, await settings.store.identity());
  }

  private constructor(
    private readonly settings: ConsumerSettings,
    private readonly identity: string,
  ) {
    const { url, threads, leaseMs, log } = settings;
    this.appetite = new Appetite(threads, (jobs) => {
      this.worker.concurrency = jobs;
    });
    this.redis = connect(url, PATIENT);
    logOutages(this.redis, log);
    this.claims = new Claims(this.redis, identity, leaseMs);
    this.roster = new Roster(this.redis, identity);
    this.announcer = new Announcer(this.redis, identity);
    this.redis.on("ready", () => this.report());
    // BullMQ passes the signal only to a processor that declares three parameters.
    this.worker = new Worker(
      queueName(identity),
      (entry, token, signal) => this.track(this.take(entry, token, signal)),
      // A job that has stalled once runs isolated, so further stalls are hardly its doing.
      {
        connection: this.redis,
        prefix: KEY_PREFIX,
        concurrency: this.appetite.least,
        lockDuration: leaseMs,
        stalledInterval: leaseMs / 2,
        maxStalledCount: 10,
      },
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
    this.subscriber = listenForFinishes(url, identity, (id) => this.worker.cancelJob(id));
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
    clearInterval(this.reporting);
    await Promise.race([this.roster.leave(this.id).catch(() => {}), sleep(FAREWELL_MS / 4)]);
    this.subscriber.disconnect();
    this.redis.disconnect();
  }

  private tick(): void {
    this.report();
    // The message that a job was cancelled may be lost.
    for (const id of this.held)
      this.openJob(id).then(
        (job) => job ?? this.worker.cancelJob(id),
        () => {},
      );
  }

  private report(): void {
    if (this.redis.status !== "ready") return;
    const { threads, runner, leaseMs } = this.settings;
    const worker = {
      id: this.id,
      host: hostname(),
      pid: process.pid,
      threads,
      compiler: runner.cache.compiler,
      startedAt: new Date(performance.timeOrigin).toISOString(),
      jobs: [...this.held],
    };
    this.metrics
      .asJson()
      .then((metrics) => this.roster.report({ worker, metrics }, leaseMs + REPORT_MS))
      .then(this.settings.onReport)
      .catch(() => {});
  }

  private track<T>(work: Promise<T>): Promise<T> {
    this.underWay.add(work);
    return work.finally(() => this.underWay.delete(work));
  }

  private async take(entry: Entry, token: string | undefined, signal: AbortSignal | undefined): Promise<void> {
    const { id = "" } = entry;
    this.held.add(id);
    let fate: Fate = "later";
    try {
      // A process that dies stalls every job that it held. Alone, the one to blame shows, and the others finish.
      fate = await this.process(id, { signal, isolated: entry.stalledCounter > 0 });
    } catch (err) {
      if (!isOutage(err)) throw err;
      this.settings.log.warn({ job: id, err }, "the job waits for the store");
      await sleep(OUTAGE_MS);
    } finally {
      this.held.delete(id);
    }
    if (fate === "done") return;
    // Both free the job's place, and count as no attempt.
    if (fate === "elsewhere") {
      await entry.moveToWait(token);
      throw new WaitingError();
    }
    await entry.moveToDelayed(Date.now() + POSTPONE_MS, token);
    throw new DelayedError();
  }

  private async process(id: string, manner: RunSettings): Promise<Fate> {
    const { store, runner } = this.settings;
    const job = await store.jobs.finishedOrQueued(id);
    if (!job) return "done";
    if (isFinished(job.status)) return store.jobs.settle(job).then(() => "done");
    const key = runner.cache.keyOf(job);
    // Before the cache is asked, since whoever gives up a claim has filled the cache by then.
    const release = key ? await this.claims.take(key, id) : () => {};
    try {
      const recalled = await runner.cache.recall(job);
      if (!recalled) return release ? await this.run(job, manner) : "later";
      await this.finish(recalled);
      return "done";
    } finally {
      release?.();
    }
  }

  private async run(job: Job, manner: RunSettings): Promise<Fate> {
    const { store } = this.settings;
    try {
      const finished = await this.compile(job, manner);
      if (!finished) return "elsewhere";
      await this.finish(finished);
    } catch (error) {
      // A cancelled job is aborted, and must not be tried again. One whose result was kept may not have been settled.
      const standing = await store.jobs.get(job.id);
      if (!standing || !isFinished(standing.status)) throw error;
      await store.jobs.settle(standing);
    }
    return "done";
  }

  /** Undefined if the job waited for a thread behind too many others, and is better off in the queue. */
  private async compile(job: Job, manner: RunSettings): Promise<Job | undefined> {
    const { store, runner } = this.settings;
    const started = Date.now();
    let isSurplus = false;
    let marking: Promise<unknown> | undefined;
    const timer = setTimeout(() => {
      isSurplus = this.appetite.isSurplus(job.id);
      const running = { ...job, status: "running", startedAt: new Date(started).toISOString() } as const;
      if (isSurplus) this.worker.cancelJob(job.id);
      // The mark is only for onlookers, and for a small job it costs as much as the compiling.
      else marking = store.jobs.update(running).catch(() => {});
    }, UNMARKED_MS);
    let finished: Job | undefined;
    this.appetite.join(job.id);
    try {
      finished = await runner.compile(job, { ...manner, followsSmall: this.appetite.areJobsSmall });
    } catch (error) {
      if (!isSurplus) throw error;
    } finally {
      clearTimeout(timer);
      this.appetite.leave(job.id, manner.isolated ? undefined : finished?.compilation?.milliseconds);
      await marking;
    }
    return finished;
  }

  private async abandon(id: string, cause: Error): Promise<void> {
    const job = await this.openJob(id);
    if (job) await this.finish(abandonedJob(job, cause));
  }

  private async openJob(id: string): Promise<Job | undefined> {
    const job = await this.settings.store.jobs.finishedOrQueued(id);
    return job && !isFinished(job.status) ? job : undefined;
  }

  private async finish(job: Job): Promise<void> {
    if ((await this.settings.store.jobs.update(job)) !== job) return;
    const { id, name, status, compilation, cachedFrom } = job;
    this.metrics.count(job);
    const milliseconds = compilation && Math.round(compilation.milliseconds);
    this.settings.log.info(
      { job: id, model: name, status, ...(cachedFrom ? { cachedFrom } : { milliseconds }) },
      "job finished",
    );
    this.announcer.announce(id);
  }

  private async warnIfUnserved(): Promise<void> {
    const served = await this.redis.smembers(SERVED_STORES);
    if (served.length === 0 || served.includes(this.identity)) return;
    this.settings.log.warn({}, "the servers on this Redis use another store; this worker gets no jobs from them");
  }
}
