/** What the compiler tells its user. A diagnostic is plain data; `Refusal` is how a rule or a lowering raises one. */

import { filePosition, type Location, nodeName } from "./location.ts";

/** Whose problem it is: the model is wrong, Passmill cannot lower it, or Passmill has a bug. */
export type Fault = "input" | "unsupported" | "internal";

export interface Diagnostic {
  readonly severity: "error" | "warning" | "remark" | "note";
  /** A stable, kebab-case name for the cause. */
  readonly code: string;
  readonly fault?: Fault;
  readonly message: string;
  readonly remedy?: string;
  readonly location: Location;
  /** The name of the op that it is about. */
  readonly op?: string;
  /** The TensorFlow node that `location` names. A job fills it in. */
  readonly node?: string;
  /** The flags of `passmill compile` that the remedy spells out, as arguments with no quoting. */
  readonly flags?: readonly string[];
  /** The source line, clipped around the place, and the offset of the place in it. */
  readonly excerpt?: { readonly text: string; readonly caret: number };
}

/** Ends a parse, a pass or a job with diagnostics that already have their locations. */
export class DiagnosticError extends Error {
  constructor(readonly diagnostics: readonly Diagnostic[]) {
    super(diagnostics.map((diagnostic) => renderDiagnostic(diagnostic)).join("\n"));
  }
}

interface Subject {
  readonly name: string;
  readonly location: Location;
}

/** Thrown by code that works on one op. Its driver adds the location, with `at`. */
export class Refusal extends Error {
  /** The op that it is about, if that is not the one being worked on: see `blaming`. */
  subject: Subject | undefined = undefined;

  constructor(
    readonly code: string,
    readonly fault: Fault,
    message: string,
    readonly remedy?: string,
  ) {
    super(message);
  }

  at(op: Subject): Diagnostic {
    const { name, location } = this.subject ?? op;
    const { code, fault, remedy } = this;
    return { severity: "error", code, fault, message: `'${name}' op ${this.message}`, remedy, location, op: name };
  }
}

/** The op breaks its own rules. `message` continues "'tf.Op' op ..." and prints the offending numbers. */
export function invalid(message: string): never {
  throw new Refusal("invalid-op", "input", message, "Fix the op, or export the model again.");
}

/** The op is valid, but cannot be handled exactly. `cause` continues "'tf.Op' op ...". */
export function unsupported(code: string, cause: string, remedy: string): never {
  throw new Refusal(code, "unsupported", cause, remedy);
}

/** Runs `action`, and returns the refusal that it threw, if any. */
export function refusalOf(action: () => void): Refusal | undefined {
  try {
    action();
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

/** Runs `check`, whose refusals are about `op`. For a rule that looks at the ops inside its own. */
export function blaming(op: Subject, check: () => void): void {
  const refusal = refusalOf(check);
  if (!refusal) return;
  refusal.subject ??= op;
  throw refusal;
}

/** `FILE:LINE:COL: error: ...`, then the line with a caret, then the remedy. `origin` names a source with no lines. */
export function renderDiagnostic(
  { severity, message, remedy, location, excerpt }: Diagnostic,
  origin?: string,
): string {
  const position = filePosition(location);
  const node = nodeName(location);
  const place = position ? `${position.file}:${position.line}:${position.column}` : origin;
  const lines = [`${place ? `${place}: ` : ""}${severity}: ${message}`];
  if (excerpt) lines.push(excerpt.text, `${" ".repeat(excerpt.caret)}^`);
  if (node) lines.push(`  node: ${node}`);
  if (remedy) lines.push(`  remedy: ${remedy}`);
  // A model's names must not drive the terminal or forge lines of their own.
  return lines.map((line) => line.replace(/\p{Cc}/gu, " ")).join("\n");
}
