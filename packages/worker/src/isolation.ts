/** A compile in a process of its own. Running out of memory can end a whole process, and not just the thread. */

import { fork } from "node:child_process";
import { createRequire } from "node:module";
import type { CompileOutcome, CompileTask, Plugin } from "./compile-task.ts";
import { type JobLimits, type Limit, LimitExceeded } from "./job-limits.ts";

export interface IsolatedTask {
  readonly task: CompileTask;
  readonly limits: JobLimits;
  readonly plugins: readonly Plugin[];
}

export type IsolatedAnswer =
  { readonly outcome: CompileOutcome } | { readonly failure: string; readonly limit?: Limit };

export function compileIsolated(request: IsolatedTask, signal?: AbortSignal): Promise<CompileOutcome> {
  const child = fork(createRequire(import.meta.url).resolve("@passmill/cli/isolated"), {
    serialization: "advanced",
    stdio: ["ignore", "ignore", "pipe", "ipc"],
    signal,
    killSignal: "SIGKILL",
  });
  let lastWords = "";
  child.stderr?.on("data", (text) => (lastWords = `${lastWords}${text}`.slice(-65_536)));
  child.send(request, () => {});
  return new Promise<CompileOutcome>((resolve, reject) => {
    child.once("message", (answer: IsolatedAnswer) => {
      if ("outcome" in answer) resolve(answer.outcome);
      else reject(answer.limit ? new LimitExceeded(answer.limit, answer.failure) : new Error(answer.failure));
    });
    child.on("error", reject).once("close", (status, cause) => {
      if (/out of memory/i.test(lastWords))
        reject(new LimitExceeded("memory-limit", "the job ran out of memory, which ended its process"));
      else reject(new LimitExceeded("crashed", `the job ended its process, with ${cause ?? `the status ${status}`}`));
    });
  }).finally(() => child.kill("SIGKILL"));
}
