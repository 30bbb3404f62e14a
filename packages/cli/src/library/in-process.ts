/**
 * The compiler for the calling thread. It is a bundle of its own, so that each set of plugins can have a copy. Classes
 * differ between copies, so failures leave it as data.
 */

import type { Diagnostic, Operation, Source } from "@passmill/ir";
import { PipelineError, Program, pipelineOf, runPipeline } from "@passmill/passes";

export { printToString, Source } from "@passmill/ir";
export { transform } from "@passmill/passes";
export { installPlugins } from "@passmill/worker/plugin-install";

/** Changes `module`, which was parsed from `source`. */
export function runPasses(module: Operation, source: Source, pipeline: string): readonly Diagnostic[] {
  try {
    const program = new Program(module);
    runPipeline(program, pipelineOf(pipeline), { verifyEach: true });
    return program.diagnostics.map((diagnostic) => source.withExcerpt(diagnostic));
  } catch (error) {
    if (!(error instanceof PipelineError)) throw error;
    return [error.diagnostic];
  }
}
