/** A farm as the command uses it: whatever a restart, an outage or the rate limit interrupts is done again. */

import { setMaxListeners } from "node:events";
import { createReadStream, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import {
  ConnectionError,
  MAX_BULK_BLOBS,
  MAX_BULK_BYTES,
  type PassmillClient,
  ProblemError,
} from "@passmill/api/client";
import { CompilePool, type Job, type LocalBlob } from "@passmill/worker";
import pLimit from "p-limit";
import { clientOf } from "../farm/client.ts";

const PIECE_BYTES = 2 ** 20;
const SMALL_BYTES = MAX_BULK_BYTES / MAX_BULK_BLOBS;
/** How long a farm may stay away. */
const PATIENCE_MS = 300_000;
const MAX_PAUSE_MS = 2000;

/** More would only wait for the disk. */
export const THREADS = Math.min(8, availableParallelism());

const mayPass = (error: unknown): error is Error =>
  error instanceof ConnectionError || (error instanceof ProblemError && [429, 503].includes(error.problem.status));

export class FarmLink {
  /** They hash large inputs and write large outputs, and start only if there are any. */
  readonly threads = new CompilePool(THREADS, { idleMs: PATIENCE_MS });
  private readonly transfers = pLimit(8);
  private readonly stop = new AbortController();
  private isAway = false;

  /** Fails at once if nothing answers, since that is likelier a mistake in the URL than a restart. */
  static async open(url: string): Promise<FarmLink> {
    const client = clientOf(url);
    return new FarmLink(client, (await client.health()).maxUploadBytes);
  }

  private constructor(
    readonly client: PassmillClient,
    readonly maxUploadBytes: number,
  ) {
    setMaxListeners(0, this.stop.signal);
  }

  /** Aborts when the link is closed. */
  get signal(): AbortSignal {
    return this.stop.signal;
  }

  /** `request` calls `heard` if it gets somewhere before it fails, which renews the patience. */
  async persist<T>(request: (heard: () => void) => Promise<T>): Promise<T> {
    let since: number | undefined;
    const heard = (): void => {
      since = undefined;
      this.isAway = false;
    };
    for (;;) {
      this.stop.signal.throwIfAborted();
      try {
        const answer = await request(heard);
        heard();
        return answer;
      } catch (error) {
        since ??= Date.now();
        const waited = Date.now() - since;
        if (!mayPass(error) || waited > PATIENCE_MS || this.stop.signal.aborted) throw error;
        if (!this.isAway) console.error(`passmill: ${error.message}; trying again for ${PATIENCE_MS / 1000} s`);
        this.isAway = true;
        await sleep(Math.min(MAX_PAUSE_MS, 100 + waited / 4), undefined, { signal: this.stop.signal });
      }
    }
  }

  /** Sends those of the blobs that the farm lacks. */
  async upload(blobs: readonly LocalBlob[]): Promise<void> {
    const { client, stop } = this;
    const byDigest = new Map(blobs.map((blob) => [blob.digest, blob]));
    const missing = await this.persist(() => client.missingBlobs([...byDigest.keys()]));
    const wanted = missing.flatMap((digest) => byDigest.get(digest) ?? []);
    const sendLarge = ({ digest, source }: LocalBlob) => {
      const settings = { highWaterMark: PIECE_BYTES, signal: stop.signal };
      return client.putBlob(digest, typeof source === "string" ? createReadStream(source, settings) : source);
    };
    const sendSmall = async (some: readonly LocalBlob[]): Promise<void> => {
      const all = some.map(({ source }) => (typeof source === "string" ? readFileSync(source) : Buffer.from(source)));
      await client.putSmallBlobs(all.map((bytes) => bytes.toString("base64")));
    };
    const sends = wanted.filter(({ size }) => size > SMALL_BYTES).map((blob) => () => sendLarge(blob));
    const small = wanted.filter(({ size }) => size <= SMALL_BYTES);
    for (let start = 0; start < small.length; start += MAX_BULK_BLOBS)
      sends.push(() => sendSmall(small.slice(start, start + MAX_BULK_BLOBS)));
    await this.transfers.map(sends, (send) => this.persist(send));
  }

  /** Gives a way to wait for any of the batch's jobs. */
  follow(batch: string): (id: string) => Promise<Job> {
    const told = new Map<string, Job>();
    const waiters = new Map<string, (job: Job) => void>();
    const following = this.persist(async (heard) => {
      for await (const { event, data } of this.client.events(batch, this.stop.signal)) {
        heard();
        if (event !== "job") continue;
        told.set(data.id, data);
        waiters.get(data.id)?.(data);
      }
    });
    following.catch(() => {});
    return (id) =>
      new Promise((resolve, reject) => {
        const job = told.get(id);
        if (job) resolve(job);
        waiters.set(id, resolve);
        following.then(() => reject(new Error(`the farm no longer has job ${id}`)), reject);
      });
  }

  /** Writes the job's outputs to `stem` plus their extensions. */
  async download(job: Job, stem: string): Promise<Job> {
    const { signal } = this.stop;
    for (const { extension } of job.outputs) {
      const write = async () => writeFile(stem + extension, await this.client.output(job.id, extension), { signal });
      await this.transfers(() => this.persist(write));
    }
    return job;
  }

  close(): Promise<void> {
    this.stop.abort();
    this.transfers.clearQueue();
    return this.threads.close();
  }
}
