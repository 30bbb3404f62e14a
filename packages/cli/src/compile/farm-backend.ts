import { setMaxListeners } from "node:events";
import { writeFile } from "node:fs/promises";
import { PassmillClient, ProblemError } from "@passmill/api/client";
import { abandonedJob, fileInput, hashInput, type Job, newJob } from "@passmill/worker";
import pLimit from "p-limit";
import type { Backend } from "./backend.ts";
import type { Order } from "./orders.ts";
import { upload } from "./uploader.ts";

/** How long an interrupted command goes on cancelling its jobs. */
const CANCEL_MS = 5000;

export class FarmBackend implements Backend {
  // Each stage has its own limit, so that every model is queued early however long the first ones take.
  private readonly uploads = pLimit(4);
  private readonly waits = pLimit(64);
  private readonly downloads = pLimit(4);
  private readonly unfinished = new Set<string>();
  private readonly stop = new AbortController();

  static async connect(url: string): Promise<FarmBackend> {
    const client = new PassmillClient(url);
    await client.health();
    return new FarmBackend(client);
  }

  private constructor(private readonly client: PassmillClient) {
    setMaxListeners(0, this.stop.signal);
  }

  async compile(model: Order, outputStem: string): Promise<Job> {
    const submitted = await this.uploads(() => this.submit(model));
    const job = submitted.finishedAt
      ? submitted
      : await this.waits(() => this.client.finished(submitted.id, this.stop.signal));
    this.unfinished.delete(job.id);
    for (const { extension } of job.outputs) {
      await this.downloads(async () => {
        const { signal } = this.stop;
        await writeFile(outputStem + extension, await this.client.output(job.id, extension), { signal });
      });
    }
    return job;
  }

  async close(): Promise<void> {
    this.stop.abort();
    for (const stage of [this.uploads, this.waits, this.downloads]) stage.clearQueue();
    const cancels = pLimit(16);
    // The newest first, since a worker would otherwise take the next job each time that one is cancelled.
    const all = Promise.allSettled([...this.unfinished].reverse().map((id) => cancels(() => this.client.cancel(id))));
    await Promise.race([all, new Promise((resolve) => setTimeout(resolve, CANCEL_MS).unref())]);
    cancels.clearQueue();
  }

  private async submit({ path, name, options }: Order): Promise<Job> {
    const { input, blobs } = await hashInput(path);
    try {
      await upload(this.client, blobs, this.stop.signal);
      const job = await this.client.submit(undefined, { name, label: path, [input.kind]: input.digest, ...options });
      this.unfinished.add(job.id);
      return job;
    } catch (error) {
      // The farm refuses this one model, and may well take the rest.
      if (!(error instanceof ProblemError && error.problem.status < 500)) throw error;
      return abandonedJob(newJob({ name, label: path, input: fileInput(path), options }), error);
    }
  }
}
