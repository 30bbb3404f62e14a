/** How often region loops run, and how high their counters get, in terms of what is at hand before one of them. */

import { tf } from "@passmill/dialects";
import { i1, type OpDefinition, type Operation, Trait, type Value } from "@passmill/ir";
import { isRegionLoop } from "../../analysis/flow.ts";
import { invariantSource, originalOf } from "../../analysis/forwarding.ts";
import { isDefinedOutside } from "../../analysis/nesting.ts";
import type { Count, Counts } from "../counts.ts";

/** The most that something can be. */
export interface Bound {
  readonly count: Count;
  /** Whether it is just that. */
  readonly isExact: boolean;
}

interface Peak extends Bound {
  /** Whether it may be reached before the last trip. */
  readonly isEarly?: boolean;
}

/** How deep sums, products and earlier loops are looked into. */
const MAX_TERM_DEPTH = 4;

/** A count is an i32, which the product of nested loops' trips may pass. */
const MAX_COUNT = 2 ** 31 - 1;

/** For each comparison, which operand is the smaller one, and by how much it must be at least. */
const COMPARISONS = new Map<OpDefinition, readonly [smaller: number, gap: number]>([
  [tf.Less, [0, 1]],
  [tf.LessEqual, [0, 0]],
  [tf.Greater, [1, 1]],
  [tf.GreaterEqual, [1, 0]],
]);

export class TripCounts {
  private readonly trips = new Map<Operation, Bound | undefined>();

  /** What it computes is built at the rewriter of `counts`, which stands before `anchor`. */
  constructor(
    private readonly anchor: Operation,
    private readonly counts: Counts,
    private readonly depth = 0,
  ) {}

  /** For `anchor`, or a loop in it. Each test that its condition joins with `and` sets a bound. */
  of(loop: Operation): Bound | undefined {
    if (this.trips.has(loop)) return this.trips.get(loop);
    const { arguments: args, terminator } = loop.regions[0].entry;
    const [predicate, ...passedOn] = terminator.operands;
    const tests = new Set(passedOn.every((value, i) => originalOf(value) === args[i]) ? [predicate] : []);
    const bounds: (Bound | undefined)[] = [];
    for (const test of tests) {
      const { op } = originalOf(test);
      const joined = op && this.conjuncts(op, originalOf(test).index);
      if (joined) for (const operand of joined) tests.add(operand);
      else if (this.counts.number(test) !== 1) bounds.push(op && this.boundBy(op, loop));
    }
    const found = bounds.filter((bound) => bound !== undefined);
    const isExact = bounds.every((bound) => bound?.isExact);
    const count = found.length ? found.map((bound) => bound.count).reduce((a, b) => this.counts.min(a, b)) : undefined;
    this.trips.set(loop, count === undefined ? undefined : { count, isExact });
    return this.trips.get(loop);
  }

  /** How often `op` runs for each run of `anchor`. */
  runs(op: Operation): Bound | undefined {
    let bound: Bound = { count: 1, isExact: true };
    for (let inner = op; inner !== this.anchor && inner.parent; inner = inner.parent) {
      const { parent } = inner;
      const trips = isRegionLoop(parent) ? this.of(parent) : { count: 1, isExact: false };
      if (!trips || !parent.definition.flow) return undefined;
      const isInCondition = isRegionLoop(parent) && inner.block === parent.body;
      const count = this.counts.multiply(bound.count, this.counts.add(trips.count, isInCondition ? 1 : 0));
      if (typeof count === "number" && count > MAX_COUNT) return undefined;
      bound = { count, isExact: bound.isExact && trips.isExact && !isInCondition };
    }
    return bound;
  }

  /** The highest that an integer gets on any trip. It is exact only if each loop around it runs at all. */
  highest(value: Value, depth = 0): Peak | undefined {
    const { counts } = this;
    const fixed = this.invariant(value);
    if (fixed !== undefined) return { count: fixed, isExact: true };
    const { base, offset } = this.offsetOf(value);
    if (base.op) return depth < MAX_TERM_DEPTH ? this.highestOf(base.op, offset, depth + 1) : undefined;
    const loop = base.argumentOf?.parent;
    if (!loop || !isRegionLoop(loop) || !this.anchor.contains(loop) || base.block === loop.body) return undefined;
    const [step, first] = [this.stepOf(loop, base.index), this.highest(loop.operands[base.index], depth)];
    const trips = step !== undefined && step > 0 ? this.of(loop) : { count: 1, isExact: true };
    if (step === undefined || !first || !trips) return undefined;
    const count = counts.add(counts.add(first.count, offset), counts.multiply(counts.subtract(trips.count, 1), step));
    return { count, isExact: first.isExact && trips.isExact, isEarly: first.isEarly || step < 0 };
  }

  /** For a sum of two counters, or a counter times a constant. */
  private highestOf(op: Operation, offset: number, depth: number): Peak | undefined {
    const { counts } = this;
    const isSum = tf.AddV2.is(op) || tf.Add.is(op);
    if (!isSum && !(tf.Mul.is(op) && op.operands.some((factor) => (counts.number(factor) ?? -1) >= 0)))
      return undefined;
    const [a, b] = op.operands.map((operand) => this.highest(operand, depth));
    if (!a || !b) return undefined;
    const count = counts.add(isSum ? counts.add(a.count, b.count) : counts.multiply(a.count, b.count), offset);
    const isEarly = a.isEarly || b.isEarly;
    return { count, isExact: a.isExact && b.isExact && !(isSum && isEarly), isEarly };
  }

  /** The tests that must all hold for a result of `op` to be true, and that are enough. */
  private conjuncts(op: Operation, index: number): readonly Value[] | undefined {
    const [first] = op.operands;
    if (first?.element !== i1 || first.shape?.length !== 0) return undefined;
    if (tf.LogicalAnd.is(op) || tf.ToBool.is(op) || tf.Cast.is(op)) return op.operands;
    // Python's `a and b` is a branch on `a` that gives `b` or false.
    const yields = op.definition.flow?.selector === "predicate" ? op.regions.map(({ entry }) => entry.terminator) : [];
    const [then, otherwise] = tf.SelectV2.is(op) ? op.operands.slice(1) : yields.map(({ operands }) => operands[index]);
    return otherwise && (this.counts.number(otherwise) === 0 || otherwise === first) ? [first, then] : undefined;
  }

  /** How many trips pass a comparison of one of the loop's counters with a limit. */
  private boundBy(test: Operation, loop: Operation): Bound | undefined {
    const { counts } = this;
    const [smaller, gap] = COMPARISONS.get(test.definition) ?? [];
    if (smaller === undefined || gap === undefined) return undefined;
    for (const side of [0, 1]) {
      const { base, offset } = this.offsetOf(test.operands[side]);
      const step = base.argumentOf === loop.body ? this.stepOf(loop, base.index) : undefined;
      const rises = side === smaller;
      if (!step || step > 0 !== rises) continue;
      const [start, limit] = [loop.operands[base.index], test.operands[1 - side]];
      const [low, high] = [this.invariant(rises ? start : limit), this.highest(rises ? limit : start)];
      if (low === undefined || !high) continue;
      // trips = floor((high - low - gap) / |step|) + 1, or none
      const span = counts.add(counts.subtract(high.count, low), (rises ? -offset : offset) - gap + Math.abs(step));
      const isExact = this.invariant(rises ? limit : start) !== undefined;
      return { count: counts.divide(counts.max(span, 0), Math.abs(step)), isExact };
    }
    return undefined;
  }

  /** What each trip adds to one of the loop's values. */
  private stepOf(loop: Operation, index: number): number | undefined {
    const body = loop.regions[1].entry;
    const { base, offset } = this.offsetOf(body.terminator.operands[index]);
    return base === body.arguments[index] ? offset : undefined;
  }

  /** `value` as another value plus a constant. Narrow integers wrap around, so they are left as they are. */
  private offsetOf(value: Value): { base: Value; offset: number } {
    const { element } = value;
    let [base, offset] = [value, 0];
    if (element.kind !== "integer" || element.width < 32 || element.signedness === "unsigned") return { base, offset };
    for (let step = this.stepBack(base); step; step = this.stepBack(base)) [base, offset] = [step[0], offset + step[1]];
    return { base, offset };
  }

  private stepBack({ op, index }: Value): [Value, number] | undefined {
    if (!op || op === this.anchor || !this.anchor.contains(op)) return undefined;
    const [left, right] = op.operands;
    if (op.has(Trait.Identity)) return [op.operands[index], 0];
    if (tf.Cast.is(op) && left.element === op.result.element) return [left, 0];
    if (isRegionLoop(op)) {
      const step = this.stepOf(op, index);
      const trips = step ? this.of(op) : { count: 0, isExact: true };
      const isKnown = step !== undefined && trips?.isExact && typeof trips.count === "number";
      return isKnown ? [op.operands[index], step * Number(trips.count)] : undefined;
    }
    const sign = tf.AddV2.is(op) || tf.Add.is(op) ? 1 : tf.Sub.is(op) ? -1 : 0;
    const [a, b] = sign ? [this.counts.number(left), this.counts.number(right)] : [];
    if (b !== undefined) return [left, sign * b];
    return a !== undefined && sign > 0 ? [right, a] : undefined;
  }

  /** An integer that is the same on every trip, and that is settled once all shapes are. */
  private invariant(value: Value): Count | undefined {
    const { anchor, counts } = this;
    const constant = counts.number(value);
    if (constant !== undefined) return constant;
    let source: Value | undefined = originalOf(value);
    while (source && !isDefinedOutside(source, anchor)) {
      const outer: Value | undefined = invariantSource(source);
      source = outer && originalOf(outer);
    }
    if (source?.shape?.length !== 0) return undefined;
    return counts.followsFromShapes(source) ? counts.of(source) : this.finalCount(source);
  }

  /** Where an earlier loop left a counter. The loop of a gradient runs as often as the one that it follows. */
  private finalCount({ op, index }: Value): Count | undefined {
    const { counts, depth } = this;
    if (!op || !isRegionLoop(op) || depth === MAX_TERM_DEPTH) return undefined;
    const earlier = new TripCounts(op, counts, depth + 1);
    const [step, trips] = [earlier.stepOf(op, index), earlier.of(op)];
    const start = earlier.invariant(op.operands[index]);
    if (step === undefined || start === undefined || !trips?.isExact) return undefined;
    return counts.add(start, counts.multiply(trips.count, step));
  }
}
