/** What a job's options make of the pipeline and its checks, for `compile` and `reduce` alike. */

import { type Diagnostic, DiagnosticError } from "@passmill/ir";
import { compilePipeline, PipelineError, pipelineOf, type Step } from "@passmill/passes";
import type { CompileOptions } from "../compile-task.ts";

export function stepsFor(options: CompileOptions, readsFilters = false): Step[] {
  return options.pipeline === undefined ? compilePipeline({ ...options, readsFilters }) : pipelineOf(options.pipeline);
}

/** Shape inference checks only the ops whose types it refines. In an imported graph that is all of them. */
export function verifiesShapes({ pipeline }: CompileOptions, isGraph: boolean): boolean {
  return pipeline !== undefined || !isGraph;
}

export function verifiesEachPass({ pipeline }: CompileOptions): boolean {
  return pipeline !== undefined || process.env.PASSMILL_DEBUG !== undefined;
}

/** Undefined unless the error is about the input or the options. */
export function diagnosticsIn(error: unknown): readonly Diagnostic[] | undefined {
  if (error instanceof DiagnosticError) return error.diagnostics;
  return error instanceof PipelineError ? [error.diagnostic] : undefined;
}
