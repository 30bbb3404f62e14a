import { type Diagnostic, DiagnosticError, type Fault, type Location, UNKNOWN_LOCATION } from "@passmill/ir";

export function nodeLocation(name: string): Location {
  return { kind: "name", name };
}

export function refuse(code: string, fault: Fault, message: string, remedy: string, node?: string): never {
  const location = node === undefined ? UNKNOWN_LOCATION : nodeLocation(node);
  throw new DiagnosticError([{ severity: "error", code, fault, message, remedy, location }]);
}

export function corrupt(message: string, node?: string): never {
  return refuse("corrupt-file", "input", message, "Copy or export the model again.", node);
}

/** Where an import that only looks for blockers collects its own. Undefined in one that ends at the first. */
export type Findings = Diagnostic[] | undefined;

/** What `action` gives, or undefined once its refusal is among the findings. */
export function goingOn<T>(findings: Findings, action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (!findings || !(error instanceof DiagnosticError)) throw error;
    findings.push(...error.diagnostics);
    return undefined;
  }
}
