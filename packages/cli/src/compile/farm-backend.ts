import { setTimeout as sleep } from "node:timers/promises";
import type { Batch, BatchSubmission } from "@passmill/api/client";
import { abandonedJob, fileInput, type Job, newJob } from "@passmill/worker";
import pLimit from "p-limit";
import type { Backend } from "./backend.ts";
import { FarmLink, THREADS } from "./farm-link.ts";
import { largestFirst } from "./inputs.ts";
import { type SentInput, writeWithLocalWeights } from "./local-weights.ts";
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

interface Submitted {
  readonly batch: Batch;
  readonly inputs: readonly SentInput[];
}

/** The batch's jobs, and the inputs, are in the order of `orders`. */
export async function submitBatch(link: FarmLink, orders: readonly Order[], choices: BatchChoices): Promise<Submitted> {
  const inputs = await pLimit(THREADS).map(orders, async ({ path }) => {
    const file = fileInput(path);
    return { file, ...(await link.threads.hashInput(file, link.signal)) };
  });
  await link.upload(inputs.flatMap(({ blobs }) => blobs));
  const jobs = orders.map(({ name, path, options }, index) => {
    const { kind, digest } = inputs[index].input;
    return { name, label: path, input: { kind, digest }, options };
  });
  return { inputs, batch: await link.persist(() => link.client.submitBatch({ ...choices, jobs })) };
}

/** Sends all the models as one batch when the first is asked for. */
export class FarmBackend implements Backend<Order> {
  private readonly places: ReadonlyMap<Order, number>;
  private submitted?: Promise<Submitted & { finished(id: string): Promise<Job> }>;
  private readonly writes = pLimit(THREADS);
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
    this.submitted ??= submitBatch(link, [...places.keys()], this.choices).then(({ batch, inputs }) => {
      console.error(`Batch ${batch.id}`);
      return { batch, inputs, finished: link.follow(batch.id) };
    });
    const { batch, inputs, finished } = await this.submitted;
    const job = await finished(batch.jobs[place]);
    this.unfinished--;
    const isWritten = await this.writes(() => writeWithLocalWeights(link, job, inputs[place], outputStem));
    return isWritten ? job : link.download(job, outputStem);
  }

  async conclude(): Promise<Batch | undefined> {
    return (await this.submitted)?.batch;
  }

  async close(): Promise<void> {
    await this.link.close();
    if (this.unfinished === 0) return;
    const cancelling = this.submitted?.then(({ batch }) => this.link.client.cancelBatch(batch.id));
    await Promise.race([cancelling?.catch(() => {}), sleep(CANCEL_MS, undefined, { ref: false })]);
  }
}
