/** One pass of inference over a function, forwards: through ops by their rules, and into bodies by their `flow`. */

import { tensor } from "@passmill/dialects";
import { type Block, calleesOf, inferTypes, type Operation, type Type, tensorType, type Value } from "@passmill/ir";
import { joinFacts, NO_FACT } from "../analysis/constants.ts";
import { passedOperands } from "../analysis/flow.ts";
import { takenBody } from "../analysis/forwarding.ts";
import type { Answer, Request } from "../manager/specialize.ts";
import { hasLooseTypes } from "../simplify/typed-rewriter.ts";
import type { Callees } from "./callees.ts";
import { inferLoop } from "./loops.ts";
import { type Described, describe, type Inferring, type Key, resultsOf, type Summary } from "./protocol.ts";
import { cover, isSettled, Refinements } from "./refinements.ts";
import { Schedule, together } from "./schedule.ts";

export interface Context {
  /** Whether these ops may have been visited before. */
  readonly again: boolean;
  /** Whether they may be visited again. */
  readonly tentative: boolean;
  /** How many of the loops around them, in this function and its callers, had to widen their types. */
  readonly widened: number;
}

/** Whether inference refines the op's results, and may refine its operands without a cast back. */
export function isRefinable(op: Operation): boolean {
  const { dialect } = op.definition;
  return (
    hasLooseTypes(op) ||
    dialect === "func" ||
    dialect === "tf_executor" ||
    dialect === "tf_device" ||
    tensor.cast.is(op)
  );
}

export class Sweep {
  readonly values = new Refinements();
  /** For each op that names functions, the latest answer for each name. */
  readonly answers = new Map<Operation, Map<string, Answer<Summary>>>();
  /** The body that each branch on a known selector takes. The others are not visited. */
  readonly taken = new Map<Operation, number>();
  /** The types that each loop has been widened to. Starting from them keeps nested loops polynomial. */
  readonly loopTypes = new Map<Operation, readonly Type[]>();
  /** The ops that may do shape arithmetic. */
  readonly arithmetic = new Set<Operation>();
  private readonly schedule = new Schedule();

  constructor(
    readonly callees: Callees,
    /** `Context.widened` at the function's call site. */
    readonly inherited: number,
  ) {}

  *block(block: Block, context: Context): Inferring {
    for (const wave of this.schedule.wavesOf(block)) {
      const tasks: Inferring[] = [];
      for (const op of wave) {
        if (context.again) this.reset(op);
        if (this.schedule.asks(op)) tasks.push(this.compound(op, context));
        else if (op.regions.length) yield* this.compound(op, context);
        else this.simple(op);
      }
      if (tasks.length) yield* tasks.length === 1 ? tasks[0] : together(tasks);
    }
  }

  /** Specialises each callee for `passed`, and gives its results. Undefined for one that cannot be looked into. */
  *ask(
    op: Operation,
    callees: readonly string[],
    passed: (index: number) => Described,
    { widened, tentative }: Context,
  ): Inferring<(Described | undefined)[]> {
    const answers = this.answers.get(op) ?? new Map<string, Answer<Summary>>();
    this.answers.set(op, answers);
    const requests: Request<Key>[] = [];
    callees.forEach((callee, index) => {
      // A callee that is refined in place is asked once.
      if (!this.callees.specializes && answers.has(callee)) return;
      answers.delete(callee);
      this.values.attempt(op, () => requests.push(this.callees.request(callee, passed(index), widened, tentative)));
    });
    for (const [index, answer] of (requests.length ? yield requests : []).entries()) {
      if (answer) answers.set(requests[index].callee, answer);
      this.values.report(op, answer?.summary.errors ?? []);
    }
    return callees.map((callee) => {
      const answer = answers.get(callee);
      return answer && resultsOf(answer.summary);
    });
  }

  /** Gives the op's results what its bodies give. */
  conclude(op: Operation, { types, facts }: Described, source: string): void {
    const { values } = this;
    for (const result of op.results.slice(0, types.length)) {
      values.attempt(op, () => values.refine(result, types[result.index], source));
      const fact = facts[result.index] ?? NO_FACT;
      if (fact.constant || fact.ints) values.known.assume(result, fact);
    }
  }

  /** Whether the op is in a body that its branch does not take. */
  isDead(op: Operation): boolean {
    const { taken } = this;
    for (let inner = op, outer = op.parent; outer && taken.size; inner = outer, outer = outer.parent) {
      const body = taken.get(outer);
      if (body !== undefined && outer.regions[body] !== inner.block?.region) return true;
    }
    return false;
  }

  private reset(op: Operation): void {
    for (const result of op.results) this.values.reset(result);
    this.values.errors.delete(op);
  }

  private simple(op: Operation): void {
    const { values } = this;
    if (op.definition.rules.foldInts && op.results[0]?.element.kind === "integer") this.arithmetic.add(op);
    if (this.isDone(op) || !isRefinable(op)) return;
    for (const result of values.hints.size ? op.results : [])
      values.tryRefine(result, values.hints.get(result) ?? result.type);
    values.attempt(op, () => {
      const types = inferTypes(op, values.known);
      for (const result of op.results) {
        const type = types?.[result.index];
        if (type) values.refine(result, type, "its operands make it");
        if (result.element.kind === "integer" && !isSettled(result.type)) this.refineFromValue(result);
      }
    });
  }

  /** The verifier has compared a settled result with its rule, unless an operand has changed since. */
  private isDone({ operands, results }: Operation): boolean {
    const { declared } = this.values;
    for (let i = 0; i < results.length; i++) if (!isSettled(results[i].type)) return false;
    if (declared.size) for (let i = 0; i < operands.length; i++) if (declared.has(operands[i])) return false;
    return true;
  }

  /** The length of a shape vector may follow only from the values that it is made of. */
  private refineFromValue(result: Value): void {
    if ((result.shape?.length ?? 0) > 1) return;
    const { constant, ints } = this.values.known.fact(result);
    const shape = constant?.shape ?? (ints && (result.shape || ints.length > 1) ? [ints.length] : undefined);
    if (shape) this.values.tryRefine(result, tensorType(shape, result.element));
  }

  private *compound(op: Operation, context: Context): Inferring {
    const kind = isRefinable(op) ? op.definition.flow?.kind : undefined;
    if (kind === "loop") yield* inferLoop(op, this, context);
    else if (kind) yield* this.alternatives(op, context);
    else {
      for (const region of op.regions) for (const block of region.blocks) yield* this.block(block, context);
      this.simple(op);
      const { definition } = op;
      const applied = definition.rules.applies?.(definition.view(op), op) ?? [];
      const names = applied.map(({ callee }) => callee);
      yield* this.ask(op, names, (index) => ({ types: this.callees.inputsOf(applied[index]), facts: [] }), context);
    }
  }

  /** A call, a scope or a branch: its results are those of any one of its bodies. */
  private *alternatives(op: Operation, context: Context): Inferring {
    const { known } = this.values;
    const callees = calleesOf(op);
    const taken = this.callees.specializes ? takenBody(op, known, op.regions.length || callees.length) : undefined;
    if (taken === undefined) this.taken.delete(op);
    else this.taken.set(op, taken);
    const live = <T>(bodies: readonly T[]): readonly T[] => (taken === undefined ? bodies : [bodies[taken]]);
    let outcomes: (Described | undefined)[];
    if (op.regions.length) {
      const blocks = live(op.regions).map(({ entry }) => entry);
      yield* together(blocks.map((block) => this.block(block, context)));
      outcomes = blocks.map(({ terminator }) => ({ types: terminator.operands.map(({ type }) => type), facts: [] }));
    } else {
      const passed = describe(passedOperands(op), known);
      outcomes = yield* this.ask(op, live(callees), () => passed, context);
    }
    const given = outcomes.filter((outcome) => outcome !== undefined);
    if (given.length < outcomes.length || !given.length) return;
    this.conclude(op, given.reduce(either), given.length > 1 ? "its branches give" : "its body gives");
  }
}

function either(a: Described, b: Described): Described {
  return {
    types: a.types.map((type, i) => cover(type, b.types[i])),
    facts: a.facts.map((fact, i) => joinFacts(fact, b.facts[i])),
  };
}
