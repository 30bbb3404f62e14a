/** Errors as RFC 9457 problem documents. Shared by the server and the client. */

import type { Absence } from "@passmill/worker";

const KINDS = {
  "bad-request": [400, "The request is not valid"],
  "bad-archive": [400, "The archive is not of one model"],
  "wrong-digest": [400, "The blob does not have its digest"],
  unauthorized: [401, "The request has no valid token"],
  "read-only": [403, "The token is read-only"],
  "foreign-request": [403, "The request is not from this machine"],
  "no-such-route": [404, "There is no such route"],
  "no-such-job": [404, "There is no such job"],
  "no-such-batch": [404, "There is no such batch"],
  "no-such-pass": [404, "The job has no such pass"],
  "no-such-function": [404, "The job has no such function"],
  "no-such-output": [404, "The job has no such output"],
  "not-recorded": [404, "The job kept no IR"],
  "not-finished": [409, "The job or batch has not finished"],
  "not-compiled": [409, "The job did not succeed"],
  "already-finished": [409, "The job has already finished"],
  "nothing-to-retry": [409, "The batch has no failures"],
  "missing-blob": [409, "The store lacks a part of the input"],
  "input-changed": [410, "The job's input has changed"],
  "too-large": [413, "The upload is too large"],
  "unsupported-media-type": [415, "The body is not the model itself"],
  "too-many-requests": [429, "There are too many requests"],
  internal: [500, "The server failed"],
  "no-queue": [501, "The server only shows a store"],
  "queue-unavailable": [503, "The queue is unavailable"],
  "store-unavailable": [503, "The store is unavailable"],
} as const satisfies Record<Absence, unknown> & Record<string, readonly [status: number, title: string]>;

export type ProblemCode = keyof typeof KINDS;

export const PROBLEM_MEDIA_TYPE = "application/problem+json";

export interface Problem {
  readonly type: string;
  readonly title: string;
  readonly status: number;
  readonly detail: string;
  /** The last part of `type`. */
  readonly code: ProblemCode;
}

export function problem(code: ProblemCode, detail: string): Problem {
  const [status, title] = KINDS[code];
  return { type: `urn:passmill:problem:${code}`, title, status, detail, code };
}

export class ProblemError extends Error {
  constructor(readonly problem: Problem) {
    super(problem.detail);
  }
}

/** For a route that needs the queue, or something made of it. */
export function needQueue<Queue>(queue: Queue | undefined): Queue {
  return queue ?? refuse("no-queue", "this server has no queue, and only shows a store: `passmill serve` runs a farm");
}

export function refuse(code: ProblemCode, detail: string): never {
  throw new ProblemError(problem(code, detail));
}
