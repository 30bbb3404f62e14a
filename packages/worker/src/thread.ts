/** What a pool thread runs. */

import { threadId } from "node:worker_threads";
import type { CompileOutcome, CompileTask, PassStats } from "./compile-task.ts";
import { compile } from "./job/compile.ts";
import { writeFiles } from "./job/output.ts";
import type { Seat } from "./job/team.ts";
import type { HashedInput } from "./job-input.ts";
import { CompactResult } from "./record/result.ts";
import type { ReduceOutcome, ReduceTask } from "./reduce-task.ts";

export { installPlugins } from "./plugins/install.ts";

interface JournalQuery {
  readonly journal: Uint8Array;
  readonly pass: number;
  readonly fn: string | undefined;
}

/** By name: what each takes and gives. */
export interface ThreadTasks {
  compileTask(input: { task: CompileTask; seat?: Seat }): Promise<CompileOutcome | undefined>;
  compileSeveral(tasks: readonly CompileTask[]): Promise<(CompileOutcome | undefined)[]>;
  writeResult(input: { result: Uint8Array; outputStem: string; path: string }): Promise<void>;
  hashInput(path: string): Promise<HashedInput>;
  reduce(task: ReduceTask): Promise<ReduceOutcome>;
  passStats(journal: Uint8Array): Promise<PassStats[]>;
  passIr(query: JournalQuery): Promise<string | undefined>;
  passDiff(query: JournalQuery): Promise<string | undefined>;
}

export const compileTask: ThreadTasks["compileTask"] = async ({ task, seat }) => {
  try {
    return await compile(task, threadId, seat);
  } finally {
    for (const port of seat?.ports ?? []) port?.close();
  }
};

export const compileSeveral: ThreadTasks["compileSeveral"] = async (tasks) => {
  const outcomes = [];
  for (const task of tasks) outcomes.push(await compileTask({ task }));
  return outcomes;
};

export const writeResult: ThreadTasks["writeResult"] = async ({ result, outputStem, path }) =>
  writeFiles(new CompactResult(result).unpack(), outputStem, path);

export const hashInput: ThreadTasks["hashInput"] = async (path) => (await import("./job-input.ts")).hashInput(path);

export const reduce: ThreadTasks["reduce"] = async (task) => (await import("./job/reduce.ts")).reduceModel(task);

// A thread that only compiles never loads the diff library.
const reader = (): Promise<typeof import("./record/journal.ts")> => import("./record/journal.ts");

export const passStats: ThreadTasks["passStats"] = async (journal) => new (await reader()).Journal(journal).stats();
export const passIr: ThreadTasks["passIr"] = async ({ journal, pass, fn }) =>
  new (await reader()).Journal(journal).ir(pass, fn);
export const passDiff: ThreadTasks["passDiff"] = async ({ journal, pass, fn }) =>
  new (await reader()).Journal(journal).diff(pass, fn);
