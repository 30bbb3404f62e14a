/** The REST API's client. It needs nothing of Node's, so it runs in Node and in a browser. */

import type { BatchSummary, BlobRef, JobPage } from "@passmill/store";
import type { Comparison, Difference, Report, ReportFormat } from "@passmill/triage/answers";
import type { CompileOptions, Job, JobQuery, JobSource, PassStats } from "@passmill/worker";
import type { BatchEvent, WorkerFacts } from "@passmill/worker/queue";
import { createParser } from "eventsource-parser";
import { PROBLEM_MEDIA_TYPE, ProblemError } from "./problem.ts";
import {
  type Batch,
  type BatchSubmission,
  MAX_DIGESTS,
  OUTPUT_ROUTES,
  type QueueDepth,
  type ServerFacts,
  type Submission,
} from "./protocol.ts";

/** @public The library exports it. */
export type { Problem } from "./problem.ts";
export { ProblemError } from "./problem.ts";
export type { Batch, BatchSubmission, QueueDepth, ServerFacts, Submission } from "./protocol.ts";
export { MAX_BULK_BLOBS, MAX_BULK_BYTES } from "./protocol.ts";

/** Short enough for the idle time-outs of common proxies. */
const POLL_SECONDS = 30;

type Bytes = Uint8Array | Blob | AsyncIterable<Uint8Array>;

/** Node's fetch also streams an iterable, which the DOM's types do not know. */
type Call = Omit<RequestInit, "body"> & { body?: Bytes | string; duplex?: "half" };
declare const fetch: (url: URL, call: Call) => Promise<Response>;

const binary = (method: string, body: Bytes | undefined): Call => ({
  method,
  headers: { "content-type": "application/octet-stream" },
  body,
  duplex: "half",
});

const posted = (body: object): Call => ({
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});

/** The server cannot be reached, or what answers is not Passmill. A refusal by Passmill is a `ProblemError`. */
export class ConnectionError extends Error {}

export class PassmillClient implements JobSource {
  private readonly base: URL;

  constructor(
    url: string | URL,
    private readonly token?: string,
  ) {
    this.base = new URL(url);
    if (!this.base.pathname.endsWith("/")) this.base.pathname += "/";
  }

  /** Rejects unless the server is ready for jobs. */
  health(): Promise<{ readonly status: "ok"; readonly version: string; readonly maxUploadBytes: number }> {
    return this.json("readyz");
  }

  server(): Promise<ServerFacts> {
    return this.json("v1/server");
  }

  queueDepth(): Promise<QueueDepth> {
    return this.json("v1/queue");
  }

  async workers(): Promise<readonly WorkerFacts[]> {
    return (await this.json<{ workers: WorkerFacts[] }>("v1/workers")).workers;
  }

  /** Returns the job. An iterable is streamed. There is no `model` if the submission names a `blob` or a `tree`. */
  submit(model: Bytes | undefined, submission: Submission = {}): Promise<Job> {
    return this.json("v1/jobs", submission, binary("POST", model));
  }

  async missingBlobs(digests: readonly string[]): Promise<string[]> {
    const missing: string[] = [];
    for (let start = 0; start < digests.length; start += MAX_DIGESTS) {
      const question = posted({ digests: digests.slice(start, start + MAX_DIGESTS) });
      missing.push(...(await this.json<{ missing: string[] }>("v1/blobs/missing", {}, question)).missing);
    }
    return missing;
  }

  async putBlob(digest: string, bytes: Bytes): Promise<void> {
    await this.json(`v1/blobs/${digest}`, {}, binary("PUT", bytes));
  }

  /** Up to `MAX_BULK_BLOBS` of them, with `MAX_BULK_BYTES` in all, each in base64. */
  async putSmallBlobs(blobs: readonly string[]): Promise<BlobRef[]> {
    return (await this.json<{ blobs: BlobRef[] }>("v1/blobs", {}, posted({ blobs }))).blobs;
  }

  job(id: string): Promise<Job> {
    return this.json(jobPath(id));
  }

  /** The job, once it has finished. */
  async finished(id: string, signal?: AbortSignal): Promise<Job> {
    for (;;) {
      const job = await this.json<Job>(jobPath(id), { wait: POLL_SECONDS }, { signal });
      if (job.finishedAt) return job;
    }
  }

  cancel(id: string): Promise<Job> {
    return this.json(`${jobPath(id)}/cancel`, {}, { method: "POST" });
  }

  jobs(query: JobQuery = {}): Promise<JobPage<CompileOptions>> {
    return this.json("v1/jobs", query);
  }

  submitBatch(submission: BatchSubmission): Promise<Batch> {
    return this.json("v1/batches", {}, posted(submission));
  }

  batch(id: string): Promise<Batch> {
    return this.json(batchPath(id));
  }

  /** `label` is like `branch=main`. */
  batches(
    query: { label?: string; limit?: number; cursor?: string } = {},
  ): Promise<{ batches: BatchSummary[]; next?: string }> {
    return this.json("v1/batches", query);
  }

  batchJobs(id: string, query: Omit<JobQuery, "name"> = {}): Promise<JobPage<CompileOptions>> {
    return this.json(`${batchPath(id)}/jobs`, query);
  }

  cancelBatch(id: string): Promise<Batch> {
    return this.json(`${batchPath(id)}/cancel`, {}, { method: "POST" });
  }

  retryBatch(id: string): Promise<Batch> {
    return this.json(`${batchPath(id)}/retry`, {}, { method: "POST" });
  }

  report(id: string): Promise<Report> {
    return this.json(`${batchPath(id)}/report`);
  }

  /** The report as a file's text. */
  async reportText(id: string, format: ReportFormat): Promise<string> {
    return (await this.request(`${batchPath(id)}/report`, { format })).text();
  }

  compareBatches(before: string, after: string): Promise<Comparison> {
    return this.json(`${batchPath(before)}/compare/${encodeURIComponent(after)}`);
  }

  /** The first pass at which two jobs differ, with that diff. */
  compareJobs(before: string, after: string): Promise<Difference> {
    return this.json(`${jobPath(before)}/compare/${encodeURIComponent(after)}`);
  }

  /** Every finished job, from the first, and the batch's progress. It ends with `done`, or else throws. */
  async *events(id: string, signal?: AbortSignal, query: { jobs?: boolean } = {}): AsyncIterable<BatchEvent> {
    const { body } = await this.request(`${batchPath(id)}/events`, query, { signal });
    const events: BatchEvent[] = [];
    const parser = createParser({
      onEvent({ event, data }) {
        if (event === "job" || event === "progress" || event === "done") events.push({ event, data: JSON.parse(data) });
      },
    });
    const decoder = new TextDecoder();
    for await (const piece of this.piecesOf(body)) {
      parser.feed(decoder.decode(piece, { stream: true }));
      for (const event of events.splice(0)) {
        yield event;
        if (event.event === "done") return;
      }
    }
    throw this.unreachable("it stopped before the batch had finished");
  }

  async passes(id: string): Promise<readonly PassStats[]> {
    return (await this.json<{ passes: PassStats[] }>(`${jobPath(id)}/passes`)).passes;
  }

  async passIr(id: string, pass: number, fn?: string): Promise<string> {
    return (await this.request(`${jobPath(id)}/passes/${pass}/ir`, { function: fn })).text();
  }

  async passDiff(id: string, pass: number, fn?: string): Promise<string> {
    return (await this.request(`${jobPath(id)}/passes/${pass}/diff`, { function: fn })).text();
  }

  async output(id: string, extension = ".mlir"): Promise<AsyncIterable<Uint8Array>> {
    if (!Object.hasOwn(OUTPUT_ROUTES, extension)) throw new RangeError(`no output has the extension ${extension}`);
    const { body } = await this.request(`${jobPath(id)}/${OUTPUT_ROUTES[extension].route}`);
    return this.piecesOf(body);
  }

  /** The outputs with ranges of the input in place of weights. Its format is the compiler's build's own. */
  async compactResult(id: string): Promise<Uint8Array> {
    const response = await this.request(`${jobPath(id)}/result`);
    const bytes = await response.arrayBuffer().catch((error) => {
      throw this.unreachable(error);
    });
    return new Uint8Array(bytes);
  }

  private async *piecesOf(body: Response["body"]): AsyncIterable<Uint8Array> {
    try {
      if (body) yield* body;
    } catch (error) {
      throw this.unreachable(error);
    }
  }

  private async json<T>(path: string, query: object = {}, init: Call = {}): Promise<T> {
    const response = await this.request(path, query, init);
    if (!response.headers.get("content-type")?.startsWith("application/json")) throw await this.stranger(response);
    const text = await response.text().catch((error) => {
      throw this.unreachable(error);
    });
    return JSON.parse(text);
  }

  private async request(path: string, query: object = {}, init: Call = {}): Promise<Response> {
    const url = new URL(path, this.base);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    const headers = new Headers(init.headers);
    if (this.token) headers.set("authorization", `Bearer ${this.token}`);
    // To be able to follow a redirect, fetch would keep a copy of the whole upload in memory.
    const response = await fetch(url, { ...init, headers, redirect: "error", window: null }).catch((error) => {
      throw init.signal?.aborted ? error : this.unreachable(error);
    });
    if (response.ok) return response;
    if (!response.headers.get("content-type")?.startsWith(PROBLEM_MEDIA_TYPE)) throw await this.stranger(response);
    throw new ProblemError(JSON.parse(await response.text()));
  }

  private unreachable(error: unknown): ConnectionError {
    const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
    const reason = cause instanceof Error ? cause.message || ("code" in cause && cause.code) : cause;
    return new ConnectionError(`cannot reach ${this.base.origin}: ${reason}`, { cause });
  }

  private async stranger(response: Response): Promise<ConnectionError> {
    await response.body?.cancel();
    return new ConnectionError(`${this.base.origin} answered with HTTP ${response.status}, but not as Passmill does`);
  }
}

function batchPath(id: string): string {
  return `v1/batches/${encodeURIComponent(id)}`;
}

function jobPath(id: string): string {
  return `v1/jobs/${encodeURIComponent(id)}`;
}
