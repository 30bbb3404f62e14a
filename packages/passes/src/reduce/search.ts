/** Delta debugging: tries edits on copies of a module, in ever smaller batches, and keeps those that leave it failing. */

import { Cloner, type Diagnostic, type Operation, signatureOf, Trait, verify } from "@passmill/ir";
import { type Edit, type Move, Surgery } from "./move.ts";
import { dropUnreached } from "./removal.ts";
import { causeOf, opsTagged, tagOf } from "./symptom.ts";

/** Compiles a module, and gives its errors. `read` makes a new copy each time. */
export type Oracle = (read: () => Operation) => readonly Diagnostic[];

/** What an edit must do besides keeping the failure. */
type Aim = "smaller" | "fewer errors" | "any";

export const copyOf = (module: Operation): Operation => new Cloner().op(module);

/** As a job counts them: functions are not among them. */
export function countOps(module: Operation): number {
  let count = 0;
  module.walk((op) => op.has(Trait.Function) || count++);
  return count;
}

/** Ops weigh most, and constants less than others. Every kept edit lowers this, which is why the search ends. */
function weightOf(module: Operation): number {
  let weight = module.attributes.size;
  module.walk((op) => {
    weight += (op.has(Trait.Constant) ? 1e4 : 2e4) + op.operands.length + op.results.length + op.attributes.size;
    if (op.has(Trait.Function)) weight += signatureOf(op).inputs.length;
  });
  return weight;
}

export class Search {
  trials = 0;
  private errorCount = Number.POSITIVE_INFINITY;
  private dropsUnreached = false;
  readonly cause: string;
  private readonly tag: number | undefined;
  /** The rules that the model broke to begin with. No edit may break another. */
  private readonly broken: ReadonlySet<string>;

  constructor(
    public module: Operation,
    private oracle: Oracle,
    target: Diagnostic,
    public shouldStop: () => boolean,
  ) {
    this.cause = causeOf(target);
    this.tag = tagOf(target);
    this.broken = new Set(verify(module).map(causeOf));
  }

  /** From now on every trial also loses the functions that nothing calls, unless the failure is in one of those. */
  tryDroppingUnreached(): void {
    this.dropsUnreached = this.attempt(dropUnreached, "any");
  }

  /** Keeps the edit, and the oracle that it comes with, if the failure stays. */
  attempt(edit: (module: Operation) => unknown, aim: Aim, oracle = this.oracle): boolean {
    const candidate = copyOf(this.module);
    try {
      if (edit(candidate) === false) return false;
      if (this.dropsUnreached) dropUnreached(candidate);
      if (aim === "smaller" && weightOf(candidate) >= weightOf(this.module)) return false;
      if (this.tag !== undefined && !opsTagged(candidate, this.tag).length) return false;
      if (verify(candidate).some((error) => !this.broken.has(causeOf(error)))) return false;
    } catch {
      // Edits know no op's rules, and the IR's accessors throw on what is malformed.
      return false;
    }
    this.trials++;
    const errors = oracle(() => copyOf(candidate));
    if (aim === "fewer errors" && errors.length >= this.errorCount) return false;
    const isAtCulprit = (error: Diagnostic): boolean => this.tag === undefined || tagOf(error) === this.tag;
    if (!errors.some((error) => isAtCulprit(error) && causeOf(error) === this.cause)) return false;
    [this.module, this.oracle, this.errorCount] = [candidate, oracle, errors.length];
    return true;
  }

  /** Tries all of the move's edits at once, then halves, and so on down to one at a time. Says whether any was kept. */
  sweep(move: Move, aim: Aim = "smaller"): boolean {
    const editsOf = (module: Operation): Edit[] => move(module, opsTagged(module, this.tag));
    const before = this.module;
    let count = editsOf(before).length;
    for (let size = count; size > 0; size = size > 1 ? Math.ceil(Math.min(size, count) / 2) : 0) {
      // From the end: users go before what they use, and the edits that are still to come keep their places.
      for (let end = count; end > 0; end = Math.min(end - size, count)) {
        if (this.shouldStop()) return this.module !== before;
        const batch = (module: Operation): void => {
          const edits = editsOf(module).slice(Math.max(0, end - size), end);
          const surgery = new Surgery();
          for (const edit of edits.reverse()) edit(surgery);
          surgery.finish();
        };
        if (this.attempt(batch, aim)) count = editsOf(this.module).length;
      }
    }
    return this.module !== before;
  }
}
