/**
 * Whether a loop keeps the run-time sizes of its values. HLO could spell one that does not, but consumers give a
 * loop's values the shapes that they start with, and would fail on it or, worse, answer with the first shape.
 */

import { mhlo, windowCount } from "@passmill/dialects";
import { constantOf, type OpDefinition, type Operation, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { type Size, TESTS } from "./sizes.ts";

/** Stands in for every unknown size of the function's inputs. Most strides and block sizes divide it. */
const SAMPLE = 5040;

const ARITHMETIC = new Map<OpDefinition, (a: number, b: number) => number>([
  [mhlo.add, (a, b) => a + b],
  [mhlo.subtract, (a, b) => a - b],
  [mhlo.multiply, (a, b) => a * b],
  [mhlo.divide, (a, b) => Math.trunc(a / b)],
  [mhlo.remainder, (a, b) => a % b],
  [mhlo.maximum, Math.max],
  [mhlo.minimum, Math.min],
]);

/** The axes whose size after a trip is not provably the one before it. */
export function unprovenAxes(before: Value, after: Value, hlo: Hlo): number[] {
  const [old, now] = [hlo.sizes(before), hlo.sizes(after)];
  return old.flatMap((size, axis) => (size === now[axis] ? [] : [axis]));
}

/**
 * Whether a trip changes the size even when all inputs agree in their unknown sizes. Two inputs' sizes can seldom be
 * proved equal, so asking for a proof would refuse most recurrent layers.
 */
export function changesSize(before: Value, after: Value, axis: number, hlo: Hlo): boolean {
  const sizes = [before, after].map((value) => hlo.size.of(value, axis));
  // A trip that ends on a fixed size only asks that the unknown one be that size.
  if (typeof sizes[1] === "number" && typeof sizes[0] !== "number") return false;
  const sampler = new Sampler(hlo);
  const [old, now] = sizes.map((size) => sampler.size(size));
  return Number.isFinite(old) && Number.isFinite(now) && old !== now;
}

/** Evaluates sizes. NaN stands for one that it cannot follow. */
class Sampler {
  private readonly known = new Map<Value, number>();

  constructor(private readonly hlo: Hlo) {}

  size(size: Size): number {
    if (typeof size === "number") return size;
    const value =
      this.known.get(size) ?? constantOf(size)?.splatNumber() ?? (size.op ? this.result(size.op) : Number.NaN);
    this.known.set(size, value);
    return value;
  }

  private result(op: Operation): number {
    const measured = mhlo.get_dimension_size.match(op);
    if (measured) return this.axis(measured.operand, measured.dimension);
    const [a, b, c] = op.operands.map((operand) => (operand.shape?.length === 0 ? this.size(operand) : Number.NaN));
    if (Number.isNaN(a) || Number.isNaN(b)) return Number.NaN;
    const comparison = mhlo.compare.match(op);
    if (comparison) return Number(TESTS[comparison.comparison_direction](a, b));
    if (mhlo.select.is(op)) return a ? b : c;
    return mhlo.convert.is(op) ? a : (ARITHMETIC.get(op.definition)?.(a, b) ?? Number.NaN);
  }

  /** An axis that `Sizes` could trace no further. */
  private axis({ op, argumentOf, index }: Value, axis: number): number {
    const of = (value: Value, at = axis): number => this.size(this.hlo.size.of(value, at));
    const owner = op ?? argumentOf?.parent;
    const flow = owner?.definition.flow?.kind;
    if (owner && flow === "loop") return of(owner.operands[index]);
    if (!op) return SAMPLE;
    if (flow === "branch" && op.regions.length) return of(op.body.terminator.operands[index]);
    if (mhlo.concatenate.is(op)) return op.operands.reduce((sum, operand) => sum + of(operand), 0);
    const pool = mhlo.reduce_window.match(op);
    if (pool) {
      const {
        window_strides: strides,
        padding,
        base_dilations: baseDilations,
        window_dilations: windowDilations,
      } = pool;
      return windowCount(of(pool.inputs[0]), pool.window_dimensions[axis], axis, {
        strides,
        padding,
        baseDilations,
        windowDilations,
      });
    }
    const convolution = mhlo.convolution.match(op);
    const spatial = convolution?.dimension_numbers.output.spatial.indexOf(axis) ?? -1;
    if (!convolution || spatial < 0) return Number.NaN;
    const {
      lhs,
      rhs,
      dimension_numbers: { input, kernel },
      padding,
    } = convolution;
    const { window_strides: strides, lhs_dilation: baseDilations, rhs_dilation: windowDilations } = convolution;
    const window = { strides, padding, baseDilations, windowDilations };
    return windowCount(of(lhs, input.spatial[spatial]), of(rhs, kernel.spatial[spatial]), spatial, window);
  }
}
