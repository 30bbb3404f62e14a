/** For an internal error in a pass: the module as that pass got it, and the command that runs the pass on it again. */

import type { Operation } from "@passmill/ir";
import { Program, runPipeline, type Step } from "@passmill/passes";
import { packResult, REPRODUCER } from "../record/result.ts";
import { print } from "./output.ts";

/** The failed pass has spoilt the job's own module, so `module` is read afresh. Weights stay handles into the input. */
export function reproducerOf(module: Operation, steps: readonly Step[], failed: number): Uint8Array | undefined {
  if (!runPipeline(new Program(module), steps.slice(0, failed))) return undefined;
  const { text, depth } = steps[failed];
  const pipeline = `${"builtin.module(".repeat(depth + 1)}${text}${")".repeat(depth + 1)}`;
  const quoted = `'${pipeline.replace(/\s/g, " ").replaceAll("'", "'\\''")}'`;
  const command = Buffer.from(`// passmill opt FILE --allow-unregistered-dialect --pass-pipeline=${quoted}\n`);
  return packResult(new Map([[REPRODUCER, [command, ...print(module, 0)]]]));
}
