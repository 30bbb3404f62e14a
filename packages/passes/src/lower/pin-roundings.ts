/**
 * XLA rounds differently from one op at a time. It multiplies by the reciprocal of a constant or broadcast divisor,
 * regroups chains such as (x * a) * b, (x + a) + b and (x / y) / z, turns x / sqrt(y) into x * rsqrt(y), and fuses a
 * product into a sum. That costs a last bit, and before a floor or a comparison a whole step: 41 / 41 falls short of 1.
 */

import { mhlo } from "@passmill/dialects";
import { constantOf, type OpDefinition, type Operation, Rewriter, Trait, type Value } from "@passmill/ir";
import { CONTRACTIONS, decisiveValues, FLOAT_STEPS, Reach } from "../analysis/decisive.ts";
import { functionPass } from "../manager/pass.ts";
import { Hlo } from "./builder.ts";

export const pinRoundings = functionPass({
  name: "passmill-pin-roundings",
  summary: "Keeps XLA from changing the rounding of arithmetic that reaches a floor, a cast or a comparison.",
  options: {},
  prepare: decisiveValues,
  run(fn, program, _, decisive) {
    const pinned = decisive.size && new Pinner(fn, decisive).run();
    if (pinned) program.count("pinned", pinned);
  },
});

/** Back ends differ in the last bits of these, so what is computed from them has no one rounding to keep. */
const TRANSCENDENTAL = new Set<OpDefinition>([
  ...[mhlo.exponential, mhlo.exponential_minus_one, mhlo.log, mhlo.log_plus_one, mhlo.logistic, mhlo.rsqrt],
  ...[mhlo.sine, mhlo.cosine, mhlo.tan, mhlo.tanh, mhlo.atan2],
]);
const REGROUPED = new Set<OpDefinition>([mhlo.add, mhlo.subtract, mhlo.divide, mhlo.sqrt]);

class Pinner {
  private readonly rewriter = new Rewriter();
  private readonly hlo: Hlo;
  private readonly approximate = new Set<Value>();
  /** Those of them that come from a function other than a sum of products. */
  private readonly transcendental = new Set<Value>();
  private readonly hidden = new Map<Value, Value>();
  private pinned = 0;

  constructor(
    private readonly fn: Operation,
    private readonly decisive: ReadonlyMap<Value, number>,
  ) {
    this.hlo = new Hlo(this.rewriter, fn.body);
  }

  run(): number {
    const { approximate, transcendental, decisive } = this;
    const ops: Operation[] = [];
    this.fn.walk((op) => {
      if (!decisive.has(op.result) || FLOAT_STEPS.has(op.definition) || op.definition.flow) return;
      const follows = (values: ReadonlySet<Value>): boolean => op.operands.some((it) => values.has(it));
      if (TRANSCENDENTAL.has(op.definition) || follows(transcendental)) transcendental.add(op.result);
      if (CONTRACTIONS.has(op.definition) || transcendental.has(op.result) || follows(approximate))
        approximate.add(op.result);
      if (op.has(Trait.Elementwise)) ops.push(op);
    });
    const divisions = ops.filter((op) => mhlo.divide.is(op) && this.mustDivide(op));
    for (const op of divisions) op.setOperand(1, this.hide(op.operands[1]));
    for (const { definition, operands, result } of ops) {
      if (!this.reaches(result, Reach.Arithmetic) || approximate.has(result)) continue;
      if (REGROUPED.has(definition)) this.replace(result, () => this.hide(result));
      else if (definition === mhlo.multiply && !operands.some(isPowerOfTwo))
        this.replace(result, () => this.rounded(result));
    }
    return this.pinned;
  }

  private reaches(value: Value, how: number): boolean {
    return ((this.decisive.get(value) ?? 0) & how) !== 0;
  }

  /** An approximate dividend is often exact where it counts: a product of whole numbers, or log(8) over log(2). */
  private mustDivide({ operands: [dividend, divisor], result }: Operation): boolean {
    if (this.approximate.has(divisor) || isPowerOfTwo(divisor)) return false;
    return !this.transcendental.has(dividend) || this.reaches(result, Reach.Whole);
  }

  private replace(value: Value, build: () => Value): void {
    const users = new Set(value.users.filter((user) => !mhlo.optimization_barrier.is(user)));
    if (users.size) value.replaceUsesWith(build(), (user) => users.has(user) && !mhlo.get_dimension_size.is(user));
  }

  /** The same value, of which XLA's simplifier knows nothing. */
  private hide(value: Value): Value {
    const known = this.hidden.get(value);
    if (known) return known;
    const { result } = this.after(value).create(mhlo.optimization_barrier, { operand: [value] });
    this.hidden.set(value, result);
    return result;
  }

  /**
   * p == 0 ? p + p : p. Barriers are gone by the time that machine code is made, and so is a test for NaN where p comes
   * from an integer. This stays.
   */
  private rounded(product: Value): Value {
    this.after(product);
    const { hlo } = this;
    return hlo.select(hlo.compare(product, "EQ", 0), hlo.add(product, product), product);
  }

  private after({ op, block }: Value): Rewriter {
    this.pinned++;
    return op ? this.rewriter.after(op) : this.rewriter.at(block, block?.first);
  }
}

/** Multiplying or dividing by one rounds nothing. */
function isPowerOfTwo(value: Value): boolean {
  const { op, element } = value;
  const source = op && (mhlo.broadcast_in_dim.is(op) || mhlo.dynamic_broadcast_in_dim.is(op)) ? op.operands[0] : value;
  const size = Math.abs(constantOf(source)?.splatNumber() ?? 0);
  const exponent = Math.round(Math.log2(size));
  return size === 2 ** exponent && Math.abs(exponent) < (element.kind === "float" ? (element.format?.bias ?? 0) : 0);
}
