import { availableParallelism } from "node:os";
import { setFlagsFromString } from "node:v8";

const IS_MEASURED_V8 = process.versions.v8.startsWith("11.3.");

/**
 * For a process that lives for seconds. There V8's optimiser takes two fifths of all CPU time, once for each thread,
 * on the cores that the other threads need. Inlining less gives much of that back. When no core is spare, so does
 * optimising later, leaving the interpreter sooner, and collecting without helpers.
 *
 * The flags hold for the whole process, and once they differ V8 refuses cached bytecode, Node's and ours. So they are
 * set when every thread has started. Other releases of V8 have other flags, and a cheaper middle tier.
 *
 * The optimiser may be at work by then, so set only flags that it reads once for each job. It reads
 * `--max-inlined-bytecode-size` twice, and aborts the process if that has changed in between.
 */
export function tuneForShortRun(busyThreads: number): void {
  if (!IS_MEASURED_V8) return;
  // The young generation starts at 1 MB, and would copy the first IR again at each doubling.
  setFlagsFromString("--semi-space-growth-factor=64");
  const hasSpareCore = busyThreads < availableParallelism();
  if (!hasSpareCore) {
    setFlagsFromString("--interrupt-budget=1000000");
    setFlagsFromString("--no-parallel-scavenge");
    setFlagsFromString("--no-baseline-batch-compilation");
  }
  setFlagsFromString(`--max-inlined-bytecode-size-cumulative=${hasSpareCore ? 200 : 0}`);
}

export function tuneForOpt(): void {
  tuneForShortRun(1);
  // The parser's small functions would be optimised before they have met all their cases, and then again: 5% of a run.
  if (IS_MEASURED_V8) setFlagsFromString("--max-bytecode-size-for-early-opt=0");
}
