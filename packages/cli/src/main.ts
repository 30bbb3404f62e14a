/** The `passmill` command. The two that are run most, and for the shortest time, start from cached bytecode. */

import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { loadCached } from "@passmill/worker/cached-script";
import { tuneForOpt } from "@passmill/worker/tuning";
import { needsLargerHeap, runWithLargerHeap } from "./commands/opt-heap.ts";

type Program = typeof import("./program.ts");

const bundle = (name: string): string => join(import.meta.dirname, name);

async function main(args: string[]): Promise<number> {
  const optArgs = args[0] === "opt" ? args.slice(1) : args.join(" ") === "help opt" ? ["--help"] : undefined;
  if (optArgs) {
    if (needsLargerHeap(optArgs)) return runWithLargerHeap(bundle("main.cjs"), args);
    const { opt } = loadCached<typeof import("./commands/opt.ts")>(bundle("opt.cjs")).exports;
    tuneForOpt();
    return opt(optArgs);
  }
  const program: Program =
    args[0] === "compile"
      ? loadCached<Program>(bundle("compile.cjs")).exports
      : await import(pathToFileURL(bundle("program.js")).href);
  return program.run(args);
}

// The status of a command that never ends, as Node gives for a module that waits for ever.
process.exitCode = 13;
main(process.argv.slice(2)).then((status) => {
  process.exitCode = status;
});
