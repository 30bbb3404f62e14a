/** Text to module through a pipeline: what `passmill opt` does with each part of its input. */

import {
  type Diagnostic,
  DiagnosticError,
  type Operation,
  type ParseOptions,
  parseModule,
  type Source,
  verify,
} from "@passmill/ir";
import { type RunOptions, runPipeline } from "./manager/pass-manager.ts";
import type { Step } from "./manager/pipeline.ts";
import { Program } from "./manager/program.ts";

export interface Transformed {
  /** Undefined if there was an error. */
  readonly module: Operation | undefined;
  readonly diagnostics: readonly Diagnostic[];
}

/** Parses, verifies and runs the steps. */
export function transform(
  source: Source,
  steps: readonly Step[],
  options: ParseOptions & RunOptions = {},
): Transformed {
  const finish = (module: Operation | undefined, diagnostics: readonly Diagnostic[]): Transformed => ({
    module,
    diagnostics: diagnostics.map((diagnostic) => source.withExcerpt(diagnostic)),
  });
  try {
    const module = parseModule(source, options);
    const errors = verify(module);
    if (errors.length) return finish(undefined, errors);
    const program = new Program(module);
    return finish(runPipeline(program, steps, options) ? module : undefined, program.diagnostics);
  } catch (error) {
    if (error instanceof DiagnosticError) return finish(undefined, error.diagnostics);
    throw error;
  }
}
