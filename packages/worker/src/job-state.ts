/** A job's record as it is born and as it ends without the compiler. */

import type { Diagnostic } from "@passmill/ir/diagnostics";
import { type JobRecord, newJobId, RECORD_VERSION, type Store } from "@passmill/store";
import type { CompileOptions } from "./compile-task.ts";
import { LIMIT_REMEDIES, LimitExceeded } from "./job-limits.ts";

export type Job = JobRecord<CompileOptions>;
export type CompileStore = Store<CompileOptions>;

/** The code of the diagnostic of a job that failed for no fault of its model's. */
export const INFRASTRUCTURE_FAULT = "infrastructure";

export type JobRequest = Pick<Job, "name" | "label" | "input" | "options">;

export function newJob(request: JobRequest, id = newJobId()): Job {
  const createdAt = new Date().toISOString();
  return {
    version: RECORD_VERSION,
    id,
    status: "queued",
    ...request,
    createdAt,
    diagnostics: [],
    outputs: [],
  };
}

export function cancelledJob(job: Job): Job {
  return { ...job, status: "cancelled", finishedAt: new Date().toISOString() };
}

/** The job, failed because it passed a limit, or because a disk, a thread or a process did. */
export function abandonedJob(job: Job, cause: unknown): Job {
  const reason =
    cause instanceof LimitExceeded
      ? { code: cause.limit, message: cause.message, remedy: LIMIT_REMEDIES[cause.limit] }
      : {
          code: INFRASTRUCTURE_FAULT,
          message: `the job could not be run: ${cause instanceof Error ? cause.message : cause}`,
          remedy: "Check the machine's disk space, memory and permissions, and compile the model again.",
        };
  const diagnostic: Diagnostic = { severity: "error", fault: "internal", ...reason, location: { kind: "unknown" } };
  return { ...job, status: "failed", finishedAt: new Date().toISOString(), diagnostics: [diagnostic] };
}
