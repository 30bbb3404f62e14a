/** A job's record as it is born and as it ends without the compiler. */

import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Diagnostic } from "@passmill/ir/diagnostics";
import { type JobInput, type JobRecord, type LocalFile, newJobId, RECORD_VERSION, type Store } from "@passmill/store";
import type { CompileOptions } from "./compile-task.ts";

export type Job = JobRecord<CompileOptions>;
export type CompileStore = Store<CompileOptions>;

/** The code of the diagnostic of a job that failed for no fault of its model's. */
export const INFRASTRUCTURE_FAULT = "infrastructure";

export function newJob(request: Pick<Job, "name" | "label" | "input" | "options">): Job {
  const createdAt = new Date().toISOString();
  return {
    version: RECORD_VERSION,
    id: newJobId(),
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

/** The job, failed because a disk, a thread or a process did. */
export function abandonedJob(job: Job, cause: unknown): Job {
  const diagnostic: Diagnostic = {
    severity: "error",
    code: INFRASTRUCTURE_FAULT,
    fault: "internal",
    message: `the job could not be run: ${cause instanceof Error ? cause.message : cause}`,
    remedy: "Check the machine's disk space, memory and permissions, and compile the model again.",
    location: { kind: "unknown" },
  };
  return { ...job, status: "failed", finishedAt: new Date().toISOString(), diagnostics: [diagnostic] };
}

export function fileInput(path: string): JobInput {
  return { kind: "file", path: resolve(path), ...measureInput(path) };
}

/** A folder has the size of all its files, and the time of the newest. */
export function measureInput(path: string): { size: number; modifiedMs: number } {
  const own = statSync(path);
  const names = own.isDirectory() ? readdirSync(path, { recursive: true, encoding: "utf8" }) : [];
  const inside = names.flatMap((name) => statSync(join(path, name), { throwIfNoEntry: false }) ?? []);
  const files = [own, ...inside].filter((stats) => stats.isFile());
  return {
    size: files.reduce((sum, { size }) => sum + size, 0),
    modifiedMs: files.reduce((newest, { mtimeMs }) => Math.max(newest, mtimeMs), 0),
  };
}

/** A file input is no longer what the job read. */
export class InputChanged extends Error {}

/** The job's input as a file on this machine. */
export async function checkOutInput(store: CompileStore, input: JobInput): Promise<LocalFile> {
  if (input.kind === "blob") return store.blobs.checkOut(input.digest);
  requireUnchanged(input);
  return { path: input.path, release: async () => {} };
}

export function requireUnchanged(input: JobInput): void {
  if (input.kind !== "file") return;
  const now = existsSync(input.path) ? measureInput(input.path) : undefined;
  if (now?.size !== input.size || now.modifiedMs !== input.modifiedMs) {
    throw new InputChanged(`${input.path} has ${now ? "changed" : "been moved or deleted"} since the job began`);
  }
}
