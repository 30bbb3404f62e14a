/**
 * Proves run-time sizes equal. A size becomes a polynomial in the inputs' unknown sizes, and in the quotients, extremes
 * and choices that cannot be resolved. A proof takes three things for granted: that the function's ops fit together,
 * that no unknown size is 0, and that none is a 1 that broadcasting stretches.
 */

import { mhlo } from "@passmill/dialects";
import { constantOf, elementCount, type Operation, Trait, type Value } from "@passmill/ir";
import { ownerOf } from "../analysis/nesting.ts";
import type { Hlo } from "./builder.ts";
import { asNumber, keyOf, minus, type Polynomial, plus, quotient, term, times, variablesIn } from "./polynomials.ts";
import { packedElement } from "./size-sources.ts";
import type { Size } from "./sizes.ts";

const [ZERO, ONE] = [term(0), term(1)];
/** A longer polynomial, or one with larger coefficients, is treated as a variable of its own. */
const MAX_TERMS = 64;
const MAX_COEFFICIENT = 2 ** 40;

export class SizeProver {
  private readonly known = new Map<Value, Map<number, Polynomial>>();
  private readonly variables = new Map<string, string>();
  private readonly serials = new Map<Value, number>();
  /** The variables that may be negative. */
  private readonly signed = new Set<string>();
  private readonly solved = new Map<string, Polynomial>();

  constructor(private readonly hlo: Hlo) {}

  areEqual(a: Size, b: Size): boolean {
    return minus(this.size(a), this.size(b)).size === 0;
  }

  /** Whether one is always larger. */
  differ(a: Size, b: Size): boolean {
    const [x, y] = [this.size(a), this.size(b)];
    return this.exceeds(x, y) || this.exceeds(y, x);
  }

  /** Learns which sizes the ops of `fn` need to be equal. */
  assumeFit(fn: Operation): void {
    const { size } = this.hlo;
    for (const [a, b] of size.broadcastPairs) this.equate(a, b);
    fn.walk((op) => {
      for (const [x, i, y, j] of matchedAxes(op)) this.equate(size.of(x, i), size.of(y, j));
    });
  }

  /** Solves a = b for a variable that stands alone in it, if there is one. */
  private equate(a: Size, b: Size): void {
    const difference = a === b ? ZERO : minus(this.size(a), this.size(b));
    const variables = [...difference.keys()].flatMap(variablesIn);
    const solutions = [...difference]
      .filter(([name, factor]) => Math.abs(factor) === 1 && variables.filter((it) => it === name).length === 1)
      .map(([name, factor]) => ({ name, value: plus(term(1, name), difference, -factor) }))
      .filter(({ value }) => (asNumber(value) ?? 0) >= 0);
    const solution = solutions.find(({ value }) => this.isNonNegative(value)) ?? solutions.at(0);
    if (!solution) return;
    this.solved.set(solution.name, solution.value);
    this.known.clear();
  }

  private size(size: Size): Polynomial {
    return typeof size === "number" ? term(size) : this.element(size, 0);
  }

  private element(tensor: Value, index: number): Polynomial {
    const [value, at] = packedElement(tensor, elementCount(tensor.shape) === 1 ? 0 : index);
    const known = this.known.get(value)?.get(at);
    if (known) return known;
    const found = this.evaluate(value, at);
    const isTame =
      found && found.size <= MAX_TERMS && [...found.values()].every((it) => Math.abs(it) < MAX_COEFFICIENT);
    const result = isTame ? found : this.variable(`${this.serial(value)}[${at}]`, false);
    this.known.set(value, (this.known.get(value) ?? new Map()).set(at, result));
    return result;
  }

  private evaluate(value: Value, at: number): Polynomial | undefined {
    const { op } = value;
    const constant = constantOf(value);
    if (constant) return term(constant.splatNumber() ?? constant.numbers()[at]);
    const measured = mhlo.get_dimension_size.match(op);
    if (measured) return this.axis(measured.operand, measured.dimension);
    if (!op?.has(Trait.Elementwise)) return undefined;
    const [a, b, c] = op.operands.map((operand) => this.element(operand, at));
    if (mhlo.add.is(op)) return plus(a, b);
    if (mhlo.subtract.is(op)) return minus(a, b);
    if (mhlo.multiply.is(op)) return times(a, b);
    if (mhlo.divide.is(op)) return this.divided(a, b);
    if (mhlo.remainder.is(op)) return minus(a, times(b, this.divided(a, b)));
    if (mhlo.maximum.is(op)) return this.larger(a, b);
    if (mhlo.minimum.is(op)) return this.smaller(a, b);
    if (mhlo.clamp.is(op)) return this.smaller(this.larger(a, b), c);
    if (mhlo.select.is(op)) return plus(c, times(a, minus(b, c)));
    const comparison = mhlo.compare.match(op)?.comparison_direction;
    if (comparison) return this.holds(a, comparison, b);
    const isKept = mhlo.convert.is(op) && value.element.kind === "integer" && value.element.width >= 32;
    return isKept ? a : this.variable(`${op.name}${value.element.text}(${[a, b ?? ZERO].map(keyOf)})`, false);
  }

  /** An axis that `Sizes` could trace no further. Loops and branches have proofs of their own. */
  private axis(value: Value, axis: number): Polynomial {
    const { op, index } = value;
    const of = (x: Value, at = axis): Polynomial => this.size(this.hlo.size.of(x, at));
    const owner = ownerOf(value);
    const flow = owner?.definition.dialect === "mhlo" ? owner.definition.flow?.kind : undefined;
    if (owner && (flow === "loop" || mhlo.optimization_barrier.is(op))) return of(owner.operands[index]);
    if (op && flow === "branch") return of(op.body.terminator.operands[index]);
    if (op && mhlo.concatenate.is(op)) return op.operands.reduce((sum, operand) => plus(sum, of(operand)), ZERO);
    const pool = mhlo.reduce_window.match(op);
    if (pool) {
      const spread = this.spread(of(pool.inputs[0]), pool.base_dilations?.[axis]);
      const span = this.spread(term(pool.window_dimensions[axis]), pool.window_dilations?.[axis]);
      return this.windows(spread, span, pool.padding?.[axis], pool.window_strides?.[axis]);
    }
    const convolution = mhlo.convolution.match(op);
    const at = convolution?.dimension_numbers.output.spatial.indexOf(axis) ?? -1;
    if (!convolution || at < 0) return plus(this.variable(`${this.serial(value)}.${axis}`, true), op ? ZERO : ONE);
    const {
      lhs,
      rhs,
      dimension_numbers: { input, kernel },
      padding,
      window_strides,
    } = convolution;
    const spread = this.spread(of(lhs, input.spatial[at]), convolution.lhs_dilation?.[at]);
    const span = this.spread(of(rhs, kernel.spatial[at]), convolution.rhs_dilation?.[at]);
    return this.windows(spread, span, padding?.[at], window_strides?.[at]);
  }

  /** (count - 1) dilation + 1 */
  private spread(count: Polynomial, dilation = 1): Polynomial {
    return plus(term(1 - dilation), count, dilation);
  }

  /** (size + padding - span) / stride + 1. The window fits, so this is not negative. */
  private windows(size: Polynomial, span: Polynomial, padding: readonly number[] = [0, 0], stride = 1): Polynomial {
    return this.divided(plus(minus(size, span), term(padding[0] + padding[1] + stride)), term(stride));
  }

  /** Rounds toward zero. (c q + r) / c = q + r / c, where neither the whole nor r is negative. */
  private divided(a: Polynomial, b: Polynomial): Polynomial {
    const exact = quotient(a, b);
    if (exact) return exact;
    const divisor = asNumber(b) ?? 0;
    const areNonNegative = this.isNonNegative(a) && this.isNonNegative(b);
    if (divisor <= 0 || !areNonNegative) return this.variable(`(${keyOf(a)})/(${keyOf(b)})`, areNonNegative);
    const whole = [...a].reduce((sum, [product, it]) => plus(sum, term(Math.floor(it / divisor), product)), ZERO);
    const rest = plus(a, whole, -divisor);
    return asNumber(rest) === undefined ? plus(whole, this.variable(`(${keyOf(rest)})/${divisor}`, true)) : whole;
  }

  /** max(a, b) = b + max(a - b, 0) */
  private larger(a: Polynomial, b: Polynomial): Polynomial {
    if (this.isNonNegative(minus(a, b))) return a;
    if (this.isNonNegative(minus(b, a))) return b;
    const [x, y] = [a, b].sort(
      (p, q) => +this.isNonNegative(p) - +this.isNonNegative(q) || (keyOf(p) < keyOf(q) ? -1 : 1),
    );
    return plus(y, this.variable(`max(${keyOf(minus(x, y))})`, true));
  }

  private smaller(a: Polynomial, b: Polynomial): Polynomial {
    return minus(plus(a, b), this.larger(a, b));
  }

  /** 1 or 0. */
  private holds(a: Polynomial, test: string, b: Polynomial): Polynomial {
    const above = (x: Polynomial, y: Polynomial): Polynomial =>
      this.exceeds(x, y)
        ? ONE
        : this.isNonNegative(minus(y, x))
          ? ZERO
          : this.variable(`${keyOf(minus(x, y))}>0`, true);
    if (test === "GT" || test === "LT") return test === "GT" ? above(a, b) : above(b, a);
    if (test === "LE" || test === "GE") return minus(ONE, test === "LE" ? above(a, b) : above(b, a));
    const differs = plus(above(a, b), above(b, a));
    return test === "NE" ? differs : minus(ONE, differs);
  }

  private exceeds(a: Polynomial, b: Polynomial): boolean {
    return this.isNonNegative(minus(a, plus(b, ONE)));
  }

  private isNonNegative(a: Polynomial): boolean {
    return [...a].every(([product, factor]) => factor > 0 && !variablesIn(product).some((it) => this.signed.has(it)));
  }

  /** The variable for an expression, or what it has been solved to be. */
  private variable(expression: string, isNonNegative: boolean): Polynomial {
    const name = this.variables.get(expression) ?? `v${this.variables.size}`.padEnd(9, "_");
    this.variables.set(expression, name);
    if (!isNonNegative) this.signed.add(name);
    return this.resolved(name);
  }

  private resolved(name: string): Polynomial {
    const solution = this.solved.get(name);
    if (!solution) return term(1, name);
    const expanded = (product: string): Polynomial =>
      variablesIn(product).reduce((total, it) => times(total, this.resolved(it)), ONE);
    return [...solution].reduce((sum, [product, factor]) => plus(sum, expanded(product), factor), ZERO);
  }

  private serial(value: Value): number {
    const serial = this.serials.get(value) ?? this.serials.size;
    this.serials.set(value, serial);
    return serial;
  }
}

type MatchedAxes = readonly [Value, number, Value, number];

/** The axes that an op needs to have one size. */
function matchedAxes(op: Operation): MatchedAxes[] {
  if (op.definition.dialect !== "mhlo") return [];
  const { operands, result } = op;
  const dot = mhlo.dot_general.match(op);
  if (dot) {
    const { lhs, rhs, dot_dimension_numbers: numbers } = dot;
    const right = [...numbers.rhs_batching_dimensions, ...numbers.rhs_contracting_dimensions];
    return [...numbers.lhs_batching_dimensions, ...numbers.lhs_contracting_dimensions].map((i, at) => [
      lhs,
      i,
      rhs,
      right[at],
    ]);
  }
  const convolution = mhlo.convolution.match(op);
  if (convolution?.feature_group_count === 1) {
    const {
      lhs,
      rhs,
      dimension_numbers: { input, kernel },
    } = convolution;
    return [[lhs, input.feature, rhs, kernel.input]];
  }
  const broadcast = mhlo.dynamic_broadcast_in_dim.match(op);
  if (broadcast) {
    const { operand, broadcast_dimensions: axes } = broadcast;
    return axes.flatMap((axis, i): MatchedAxes[] => (operand.shape?.[i] === 1 ? [] : [[operand, i, result, axis]]));
  }
  const joined = mhlo.concatenate.match(op)?.dimension;
  if (joined === undefined && !op.has(Trait.Elementwise)) return [];
  const [first, ...others] = operands.filter(({ shape }) => shape?.length === result.shape?.length);
  const axes = [...(result.shape ?? []).keys()].filter((axis) => axis !== joined);
  return others.flatMap((other) => axes.map((axis): MatchedAxes => [first, axis, other, axis]));
}
