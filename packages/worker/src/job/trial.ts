import { type Diagnostic, DiagnosticError } from "@passmill/ir";
import { compilePipeline, failureOf, Program } from "@passmill/passes";
import type { CompileOptions, CompileTask } from "../compile-task.ts";
import { Input } from "./input.ts";

/** The errors that the task would end with if it had these options. Nothing is recorded or printed. */
export async function errorsWith(task: CompileTask, options: CompileOptions): Promise<readonly Diagnostic[]> {
  const input = new Input({ ...task, options });
  try {
    await input.open(false);
    return failureOf(new Program(input.read()), compilePipeline(options))?.errors ?? [];
  } catch (error) {
    if (error instanceof DiagnosticError) return error.diagnostics;
    throw error;
  } finally {
    input.files.close();
  }
}
