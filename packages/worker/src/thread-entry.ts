/** Where a pool thread starts: it loads the bundle of thread.ts, and runs its tasks by name. */

import { join } from "node:path";
import { workerData } from "node:worker_threads";
import { loadCached } from "./cached-script.ts";
import type { Plugin } from "./compile-task.ts";
import type { ThreadTasks } from "./thread.ts";
import { tuneForShortRun } from "./tuning.ts";

export interface ThreadData {
  /** In a short-lived process: how many threads have yet to load the compiler. The last one tunes V8. */
  readonly loading?: Int32Array;
  readonly threads?: number;
  readonly plugins?: readonly Plugin[];
}

type Handlers = Record<keyof ThreadTasks, (input: unknown) => unknown> &
  Pick<typeof import("./thread.ts"), "installPlugins">;

const compiler = loadCached<Handlers>(join(import.meta.dirname, "compiler.cjs"));
const { loading, threads = 1, plugins = [] }: ThreadData = workerData ?? {};
compiler.exports.installPlugins(plugins);
if (loading && Atomics.sub(loading, 0, 1) === 1) tuneForShortRun(threads);

export function runTask({ name, input }: { name: keyof ThreadTasks; input: unknown }): unknown {
  return compiler.exports[name](input);
}
