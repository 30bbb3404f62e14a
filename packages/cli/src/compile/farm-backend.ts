import { setTimeout as sleep } from "node:timers/promises";
import type { Batch, BatchSubmission } from "@passmill/api/client";
import { abandonedJob, fileInput, hashInput, type Job, newJob } from "@passmill/worker";
import pLimit from "p-limit";
import type { Backend } from "./backend.ts";
import { FarmLink } from "./farm-link.ts";
import { largestFirst } from "./inputs.ts";
import type { Order } from "./orders.ts";

/** How long an interrupted command goes on cancelling its batch. */
const CANCEL_MS = 5000;

export type BatchChoices = Omit<BatchSubmission, "jobs">;

/** Why the farm would refuse this one model, and so a batch with it. */
export function refusalOf({ path, size }: Order, { maxUploadBytes }: FarmLink): string | undefined {
  return size > maxUploadBytes
    ? `${path} has ${size} bytes, and the farm takes ${maxUploadBytes} (--max-upload)`
    : undefined;
}

/** The batch's jobs are in the order of `orders`. */
export async function submitBatch(link: FarmLink, orders: readonly Order[], choices: BatchChoices): Promise<Batch> {
  const hashed = await pLimit(4).map(orders, ({ path }) => hashInput(path));
  await link.upload(hashed.flatMap(({ blobs }) => blobs));
  const jobs = orders.map(({ name, path, options }, index) => {
    const { kind, digest } = hashed[index].input;
    return { name, label: path, input: { kind, digest }, options };
  });
  return link.persist(() => link.client.submitBatch({ ...choices, jobs }));
}

/** Sends all the models as one batch when the first is asked for. */
export class FarmBackend implements Backend<Order> {
  private readonly places: ReadonlyMap<Order, number>;
  private submitted?: Promise<{ batch: Batch; finished(id: string): Promise<Job> }>;
  private unfinished: number;

  static async connect(url: string, orders: readonly Order[], choices: BatchChoices): Promise<FarmBackend> {
    return new FarmBackend(await FarmLink.open(url), orders, choices);
  }

  private constructor(
    private readonly link: FarmLink,
    orders: readonly Order[],
    private readonly choices: BatchChoices,
  ) {
    const taken = largestFirst(orders).filter((order) => !refusalOf(order, link));
    this.places = new Map(taken.map((order, place) => [order, place]));
    this.unfinished = taken.length;
  }

  async compile(order: Order, outputStem: string): Promise<Job> {
    const { link, places } = this;
    const place = places.get(order);
    if (place === undefined) {
      const { name, path, options } = order;
      return abandonedJob(newJob({ name, label: path, input: fileInput(path), options }), refusalOf(order, link));
    }
    this.submitted ??= submitBatch(link, [...places.keys()], this.choices).then((batch) => {
      console.error(`Batch ${batch.id}`);
      return { batch, finished: link.follow(batch.id) };
    });
    const { batch, finished } = await this.submitted;
    const job = await finished(batch.jobs[place]);
    this.unfinished--;
    return link.download(job, outputStem);
  }

  async conclude(): Promise<Batch | undefined> {
    return (await this.submitted)?.batch;
  }

  async close(): Promise<void> {
    this.link.close();
    if (this.unfinished === 0) return;
    const cancelling = this.submitted?.then(({ batch }) => this.link.client.cancelBatch(batch.id));
    await Promise.race([cancelling?.catch(() => {}), sleep(CANCEL_MS, undefined, { ref: false })]);
  }
}
