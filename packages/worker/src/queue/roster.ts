/** The live workers. Each keeps a report in Redis, which lapses if it dies. */

import type { Redis } from "ioredis";
import { KEY_PREFIX } from "./redis.ts";

export interface WorkerFacts {
  readonly id: string;
  readonly host: string;
  readonly pid: number;
  readonly threads: number;
  readonly compiler: string;
  readonly startedAt: string;
  /** The ids of the jobs that it holds. */
  readonly jobs: readonly string[];
}

export interface WorkerReport {
  readonly worker: WorkerFacts;
  /** A prom-client registry, as JSON. */
  readonly metrics: object[];
}

export class Roster {
  private readonly key: string;

  constructor(
    private readonly redis: Redis,
    storeIdentity: string,
  ) {
    this.key = `${KEY_PREFIX}:workers:${storeIdentity}`;
  }

  async report(report: WorkerReport, leaseMs: number): Promise<void> {
    const { id } = report.worker;
    await this.redis.multi().set(`${this.key}:${id}`, JSON.stringify(report), "PX", leaseMs).sadd(this.key, id).exec();
  }

  async leave(id: string): Promise<void> {
    await this.redis.multi().del(`${this.key}:${id}`).srem(this.key, id).exec();
  }

  async reports(): Promise<WorkerReport[]> {
    const ids = (await this.redis.smembers(this.key)).sort();
    const texts = ids.length ? await this.redis.mget(ids.map((id) => `${this.key}:${id}`)) : [];
    const gone = ids.filter((_, index) => texts[index] === null);
    if (gone.length) await this.redis.srem(this.key, gone);
    return texts.flatMap((text) => (text === null ? [] : JSON.parse(text)));
  }
}
