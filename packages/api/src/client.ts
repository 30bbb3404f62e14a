/** The REST API's client. It needs only `fetch`, so it runs in Node and in a browser. */

import type { JobPage } from "@passmill/store";
import type { CompileOptions, Job, JobQuery, JobSource, PassStats } from "@passmill/worker";
import { PROBLEM_MEDIA_TYPE, ProblemError } from "./problem.ts";
import { MAX_DIGESTS, OUTPUT_ROUTES, type Submission } from "./protocol.ts";

export { type Problem, ProblemError } from "./problem.ts";
export type { Submission } from "./protocol.ts";

/** Short enough for the idle time-outs of common proxies. */
const POLL_SECONDS = 30;

type Bytes = Uint8Array | Blob | AsyncIterable<Uint8Array>;

const binary = (method: string, body: Bytes | undefined): RequestInit => ({
  method,
  headers: { "content-type": "application/octet-stream" },
  body,
  duplex: "half",
});

const posted = (body: object): RequestInit => ({
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});

/** The server cannot be reached, or what answers is not Passmill. A refusal by Passmill is a `ProblemError`. */
export class ConnectionError extends Error {}

export class PassmillClient implements JobSource {
  private readonly base: URL;

  constructor(url: string | URL) {
    this.base = new URL(url);
    if (!this.base.pathname.endsWith("/")) this.base.pathname += "/";
  }

  health(): Promise<{ readonly status: "ok"; readonly version: string }> {
    return this.json("healthz");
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

  private async *piecesOf(body: Response["body"]): AsyncIterable<Uint8Array> {
    try {
      if (body) yield* body;
    } catch (error) {
      throw this.unreachable(error);
    }
  }

  private async json<T>(path: string, query: object = {}, init: RequestInit = {}): Promise<T> {
    const response = await this.request(path, query, init);
    if (!response.headers.get("content-type")?.startsWith("application/json")) throw await this.stranger(response);
    return JSON.parse(await response.text());
  }

  private async request(path: string, query: object = {}, init: RequestInit = {}): Promise<Response> {
    const url = new URL(path, this.base);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    // To be able to follow a redirect, fetch would keep a copy of the whole upload in memory.
    const response = await fetch(url, { ...init, redirect: "error", window: null }).catch((error) => {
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

function jobPath(id: string): string {
  return `v1/jobs/${encodeURIComponent(id)}`;
}
