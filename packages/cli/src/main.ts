/** The `passmill` command. Only the code of the subcommand that is asked for is loaded, to keep start-up short. */

import { join } from "node:path";
import { loadCached } from "@passmill/worker/cached-script";
import { tuneForShortRun } from "@passmill/worker/tuning";

const args = process.argv.slice(2);
const optArgs = args[0] === "opt" ? args.slice(1) : args.join(" ") === "help opt" ? ["--help"] : undefined;

if (optArgs) {
  const { opt } = loadCached<typeof import("./commands/opt.ts")>(join(import.meta.dirname, "opt.cjs")).exports;
  tuneForShortRun(1);
  process.exitCode = opt(optArgs);
} else {
  const { run } = await import("./program.ts");
  process.exitCode = await run(args);
}
