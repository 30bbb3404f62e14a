/** Tells a function's blockers, as legalization meets them, from what only follows from an earlier one. */

import { type Diagnostic, isPublic, type Operation, type Refusal, type Value } from "@passmill/ir";
import { flagOf } from "../analysis/remedies.ts";
import { type Cause, UnknownRefusal } from "../analysis/unknowns.ts";
import { commandText } from "../entry/input-specs.ts";
import { UNKNOWN_CODES } from "../lower/builder-core.ts";
import type { Program } from "../manager/program.ts";
import { isStrings, onlyMovesStrings } from "./causes.ts";
import { portErrors } from "./ports.ts";
import { supportOf } from "./support.ts";

export class Blockers {
  /** Values that come from an op, or are an input, that was refused. */
  private readonly blocked = new Set<Value>();
  private readonly remedies = new Set<string | undefined>();

  /** With no `program`, nothing is reported. */
  constructor(
    fn: Operation,
    private readonly program: Program | undefined,
  ) {
    if (!isPublic(fn)) this.mark(fn.body.arguments.filter(isStrings));
    else if (program) {
      for (const [value, error] of portErrors(fn)) {
        program.report(error);
        this.blocked.add(value);
      }
    }
  }

  has(value: Value): boolean {
    return this.blocked.has(value);
  }

  mark(values: readonly Value[]): void {
    for (const value of values) this.blocked.add(value);
  }

  /** Whether the op takes a blocked value, or its regions give one. */
  reach({ operands, regions }: Operation): boolean {
    if (!this.blocked.size) return false;
    const yielded = regions.flatMap(({ blocks }) => blocks.flatMap(({ last }) => last?.operands ?? []));
    return [...operands, ...yielded].some((value) => this.blocked.has(value));
  }

  refuse(op: Operation, refusal: Refusal, isBlocked: boolean): void {
    const movesStrings = onlyMovesStrings(op);
    if (isBlocked || !movesStrings) this.mark(op.results);
    if (movesStrings || this.follows(op, refusal, isBlocked)) return;
    this.remedies.add(refusal.remedy);
    this.program?.report(withFlag(op, refusal.at(op)));
  }

  private follows(op: Operation, refusal: Refusal, isBlocked: boolean): boolean {
    const { code, remedy } = refusal;
    const support = supportOf(op.definition);
    if (!support) return false;
    if (refusal instanceof UnknownRefusal) {
      const { causes, flags } = refusal.explanation;
      if (causes.some((cause) => this.isRefused(cause))) return true;
      // A size or a value that has been traced to an input is unknown with or without the earlier blocker.
      if (flags && code !== "unknown-rank") return isBlocked && this.remedies.has(remedy);
    }
    if (support.how === "folded" && code === "data-dependent-shape") return false;
    return isBlocked && (UNKNOWN_CODES.includes(code) || code === "unsupported-type" || code === "strings");
  }

  private isRefused(cause: Cause): boolean {
    if (cause.kind === "input") return this.blocked.has(cause.unknown.value);
    return cause.op.definition.dialect === "tf" && !supportOf(cause.op.definition);
  }
}

/** Offers to bind the input that decides whether a refused op runs, or which of its branches does. */
export function withFlag(op: Operation, error: Diagnostic): Diagnostic {
  if (error.flags || error.fault !== "unsupported") return error;
  const offer = (name: string, value: boolean, lead: string): Diagnostic => {
    const flags = ["--bind", `${name}=${value}`];
    return { ...error, flags, remedy: `${error.remedy} ${lead}: ${commandText(flags)}` };
  };
  const own = flagOf(op);
  if (own !== undefined) return offer(own, false, `Or choose one branch by the input \`${own}\`, as in`);
  for (let inner = op; inner.parent; inner = inner.parent) {
    const name = flagOf(inner.parent);
    const isThen = inner.block === inner.parent.regions[0].blocks[0];
    if (name !== undefined)
      return offer(name, !isThen, `It runs only when the input \`${name}\` is ${isThen}; to do without that, pass`);
  }
  return error;
}
