import { setFlagsFromString } from "node:v8";

/**
 * For a process that lives for seconds. There V8's optimiser takes two fifths of all CPU time, once for each thread,
 * on the cores that the other threads need. Optimising later, and inlining only accessors, gives most of that back.
 *
 * The flags hold for the whole process, and once they differ V8 refuses cached bytecode, Node's and ours. So they are
 * set when every thread has started. Other releases of V8 have other flags, and a cheaper middle tier.
 */
export function tuneForShortRun(): void {
  if (!process.versions.v8.startsWith("11.3.")) return;
  setFlagsFromString("--interrupt-budget=400000");
  setFlagsFromString("--max-inlined-bytecode-size=30");
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=0");
}
