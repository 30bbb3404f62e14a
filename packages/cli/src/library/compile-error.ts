import { type Diagnostic, renderDiagnostic } from "@passmill/ir/diagnostics";

/** A model, a module's text or a pipeline was refused. Its message is the diagnostics as the command prints them. */
export class CompileError extends Error {
  override readonly name = "CompileError";

  constructor(
    readonly diagnostics: readonly Diagnostic[],
    origin?: string,
  ) {
    super(diagnostics.map((diagnostic) => renderDiagnostic(diagnostic, origin)).join("\n"));
  }
}
