/** The element shapes of lists, arrays and stacks, from everything that is written to them. */

import { tf } from "@passmill/dialects";
import {
  calleesOf,
  elementOf,
  inferTypes,
  type Operation,
  refusalOf,
  shapeOf,
  Trait,
  type Type,
  tensorType,
  typeFromText,
  type Value,
} from "@passmill/ir";
import { firstPassed } from "../analysis/flow.ts";
import type { Fate } from "./protocol.ts";
import { cover, isHandle, refined } from "./refinements.ts";
import type { Sweep } from "./sweep.ts";

/** Follows a container to all that uses it, or a later state of it. */
class Trail {
  readonly writes = new Set<Type>();
  readonly results = new Set<number>();
  /** False if it goes to an op that could write anything to it. */
  readonly isComplete: boolean;
  private readonly reached = new Set<Value>();

  constructor(
    start: Value,
    private readonly sweep: Sweep,
  ) {
    this.reached.add(start);
    this.isComplete = this.follow();
  }

  private follow(): boolean {
    for (const value of this.reached) {
      for (const user of value.users) {
        if (this.sweep.isDead(user)) continue;
        for (let index = user.operands.indexOf(value); index >= 0; index = user.operands.indexOf(value, index + 1)) {
          if (!this.use(user, index)) return false;
        }
      }
    }
    return true;
  }

  private reach(value: Value | undefined): boolean {
    if (value) this.reached.add(value);
    return value !== undefined;
  }

  private use(op: Operation, index: number): boolean {
    const use = tf.containerUses.get(op.definition);
    if (use) {
      if (index > 0 || use.role === "makes") return false;
      if (use.stores) this.writes.add(typeOfStored(use.stores(op)));
      return use.role === "uses" || this.reach(op.result);
    }
    if (op.has(Trait.Identity)) return this.reach(op.results[index]);
    if (op.has(Trait.Terminator)) return this.leave(op, index);
    if (op.definition.flow) return op.regions.length ? this.enterLoop(op, index) : this.call(op, index);
    // Casts, and the sums and zeros of gradient lists.
    const keepsKind = op.results.length === 1 && isHandle(op.result.type);
    return keepsKind && (op.has(Trait.Elementwise) || tf.AddN.is(op) || tf.ZerosLike.is(op)) && this.reach(op.result);
  }

  private enterLoop(loop: Operation, index: number): boolean {
    if (loop.definition.flow?.kind !== "loop") return false;
    for (const { entry } of loop.regions) this.reach(entry.arguments[index]);
    return this.reach(loop.results[index]);
  }

  private leave({ parent, block }: Operation, index: number): boolean {
    if (parent?.has(Trait.Function) && parent.regions[0].blocks.length === 1) this.results.add(index);
    else if (parent?.definition.flow?.kind === "loop")
      return this.enterLoop(parent, block === parent.body ? index - 1 : index);
    else return parent?.definition.flow !== undefined && this.reach(parent.results[index]);
    return true;
  }

  private call(op: Operation, operand: number): boolean {
    const { answers, taken, callees } = this.sweep;
    if (!callees.specializes) return false;
    const kind = op.definition.flow?.kind;
    const args = new Set([operand - firstPassed(op)]);
    const names = calleesOf(op).filter((_, index) => index === (taken.get(op) ?? index));
    for (const argument of args) {
      if (kind === "loop") this.reach(op.results[argument]);
      for (const name of names) {
        const fate = answers.get(op)?.get(name)?.summary.fates[argument];
        if (!fate) return false;
        for (const text of fate.writes) this.writes.add(typeFromText(text));
        for (const result of fate.results) {
          if (kind === "loop") args.add(result);
          else this.reach(op.results[result]);
        }
      }
    }
    return true;
  }
}

/** Where the two differ in their element type, the statement is a placeholder: see `refined`. */
function withStated(written: Type, stated: Type): Type | undefined {
  return refined(stated, written) ?? refined(tensorType(shapeOf(stated), elementOf(written)), written);
}

function typeOfStored({ shape, element }: tf.Stored): Type {
  return tensorType(shape, element);
}

/** What a function does with an argument, for its callers. */
export function fateOf(argument: Value, sweep: Sweep): Fate | undefined {
  const trail = isHandle(argument.type) ? new Trail(argument, sweep) : undefined;
  return trail?.isComplete
    ? { writes: [...trail.writes].map(({ text }) => text), results: [...trail.results] }
    : undefined;
}

/** After this many wrong guesses, a container's element type only widens, so the rounds come to an end. */
const MAX_WRONG_GUESSES = 4;

/**
 * Finds the element type of one container that the function makes, over several sweeps.
 *
 * What is written may be computed from what was read, and then nothing follows from the writes until something is
 * assumed. So the most exact of them is tried, and widened if the next sweep shows a write that it does not cover.
 */
export class ElementSearch {
  private assumed: Type | undefined = undefined;
  private readonly wrong: Type[] = [];

  constructor(
    readonly maker: Operation,
    private readonly sweep: Sweep,
    private readonly guesses: boolean,
  ) {}

  get isRefined(): boolean {
    return this.assumed !== undefined;
  }

  /** Looks at the latest sweep, and says whether it has changed its hint for the next. */
  revise(onlyWidens: boolean): boolean {
    const { maker, sweep, assumed, wrong } = this;
    const use = tf.containerUses.get(maker.definition);
    const trail = new Trail(maker.result, sweep);
    if (use?.stores) trail.writes.add(typeOfStored(use.stores(maker)));
    const stated = this.statedType(use);
    const isClosed = trail.isComplete && !trail.results.size;
    const writes = isClosed ? [...trail.writes].map((type) => (stated && withStated(type, stated)) ?? type) : [];
    const proved = writes.length ? writes.reduce(cover) : stated;
    let next = proved;
    if (assumed && (!proved || cover(assumed, proved) !== assumed)) wrong.push(assumed);
    if (onlyWidens || wrong.length >= MAX_WRONG_GUESSES) next = assumed && proved && cover(assumed, proved);
    else if (this.guesses && proved) {
      const guess = writes.reduce<Type | undefined>((best, type) => best && refined(best, type), proved);
      if (guess && !wrong.includes(guess)) next = guess;
    }
    if (next === assumed || (!assumed && next === tf.subtypeOf(maker.result.type))) return false;
    this.assumed = next;
    const handle = tf.isVariant(maker.result.type) ? tf.variantOf(next) : tf.resourceOf(next);
    sweep.values.hints.set(maker.result, tensorType(undefined, handle));
    return true;
  }

  /** What the op itself says of its elements, with no hint. */
  private statedType(use: tf.ContainerUse | undefined): Type | undefined {
    const { maker } = this;
    const { values } = this.sweep;
    const declared = tf.subtypeOf(values.declaredType(maker.result));
    let ruled: Type | undefined = use?.states && typeOfStored(use.states(maker));
    refusalOf(() => {
      const type = inferTypes(maker, values.known)?.[0];
      ruled ??= type && tf.subtypeOf(type);
    });
    return declared && ruled ? (refined(declared, ruled) ?? declared) : (declared ?? ruled);
  }
}
