/** Runs a pipeline. Timing, recording and IR printing are hooks that passes know nothing of. */

import {
  builtin,
  type Diagnostic,
  DiagnosticError,
  editCount,
  type Operation,
  Refusal,
  symbolName,
  UnscalableWeight,
  verify,
} from "@passmill/ir";
import type { Step } from "./pipeline.ts";
import { Program, type Work } from "./program.ts";

export interface PassRun {
  /** Its place in the pipeline, from 0. */
  readonly index: number;
  readonly step: Step;
  readonly milliseconds: number;
  /** By function, and under the module for the rest. */
  readonly works: ReadonlyMap<Operation, Work>;
  /** "functions" when every edit is accounted for in `works`. */
  readonly edited: "nothing" | "functions" | "module";
  readonly failed: boolean;
}

export interface PassHooks {
  before?(step: Step, program: Program): void;
  after?(run: PassRun, program: Program): void;
}

export interface RunOptions {
  readonly hooks?: readonly PassHooks[];
  /** Verify the module after each pass that changes it. */
  readonly verifyEach?: boolean;
}

/** Whether the module's functions may be spread over threads for these steps. */
export function canSplit(steps: readonly Step[]): boolean {
  return steps.every(({ pass, options, depth }) => depth === 0 && pass.splits(options));
}

/** Runs the steps until one fails, and says whether none did. The diagnostics are in `program`. */
export function runPipeline(program: Program, steps: readonly Step[], options: RunOptions = {}): boolean {
  const { hooks = [], verifyEach = false } = options;
  for (const [index, step] of steps.entries()) {
    for (const hook of hooks) hook.before?.(step, program);
    program.works = new Map();
    program.editsInWork = 0;
    const [start, editsBefore] = [performance.now(), editCount()];
    runStep(program, step, step.depth);
    if (step.pass.anchor === "module" && !program.hasErrors) program.synchronize();
    const milliseconds = performance.now() - start;
    const edits = editCount() - editsBefore;
    if (verifyEach && edits && !program.hasErrors) verifyAfter(program, step);
    const edited = edits === 0 ? "nothing" : edits === program.editsInWork ? "functions" : "module";
    const run: PassRun = { index, step, milliseconds, works: program.works, edited, failed: program.hasErrors };
    for (const hook of hooks) hook.after?.(run, program);
    if (run.failed) return false;
  }
  return true;
}

const REPORT_IT =
  "This is a fault in Passmill. Please report it, with the file that `passmill reduce` makes of the model.";

function runStep(program: Program, step: Step, depth: number): void {
  if (depth > 0) {
    for (const module of program.module.body.ops().filter((op) => builtin.module.is(op))) {
      const inner = new Program(module);
      runStep(inner, step, depth - 1);
      for (const diagnostic of inner.diagnostics) program.diagnostics.push(diagnostic);
    }
    return;
  }
  try {
    step.pass.run(program, step.options);
  } catch (error) {
    if (error instanceof UnscalableWeight) throw error;
    if (error instanceof DiagnosticError) program.diagnostics.push(...error.diagnostics);
    else if (error instanceof Refusal) program.report(error.at(program.module));
    else {
      const cause = error instanceof Error ? (process.env.PASSMILL_DEBUG ? error.stack : error.message) : String(error);
      const { location } = program.module;
      const message = `${step.pass.name} failed: ${cause}`;
      program.report({ severity: "error", code: "internal", fault: "internal", message, remedy: REPORT_IT, location });
    }
  }
}

function verifyAfter(program: Program, { pass }: Step): void {
  const errors = verify(program.module, { elsewhere: (fn) => program.isElsewhere(symbolName(fn)) });
  for (const error of errors) program.report(leftInvalid(pass.name, error));
}

/** The verifier's error, as the fault of what ran before it. */
export function leftInvalid(culprit: string, error: Diagnostic): Diagnostic {
  const message = `${culprit} left invalid IR: ${error.message}`;
  return { ...error, code: "internal", fault: "internal", message, remedy: REPORT_IT };
}
