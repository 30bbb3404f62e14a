/** What the lowerings of arithmetic share: working precision, tests for special values, and series. */

import { mhlo, tf } from "@passmill/dialects";
import { DYNAMIC, elementCount, i32, type OpDefinition, type Type, type Value } from "@passmill/ir";
import { accumulatorOf, type Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import type { Size } from "./sizes.ts";

export type Formula = (hlo: Hlo, ...operands: Value[]) => Value;

/** Lowers elementwise ops to a formula of their operands, which it gets in one shape. */
export function lowerFormula(definitions: OpDefinition | readonly OpDefinition[], formula: Formula): void {
  lower(definitions, (_, hlo, { operands }) => formula(hlo, ...hlo.broadcastAll(...operands)));
}

/** The formula, with narrow floats taken through f32 so that the result is rounded once. */
export function widened(formula: Formula): Formula {
  return (hlo, ...operands) => {
    const { element } = operands[0];
    return hlo.convert(formula(hlo, ...operands.map((x) => hlo.convert(x, accumulatorOf(element)))), element);
  };
}

/** Operands that the op requires to have one shape, so that none needs a run-time test for broadcasting. */
export function inOneShape(hlo: Hlo, values: readonly Value[]): Value[] {
  const shapes = values.map((value) => hlo.shape(value));
  const sizes = shapes[0].map((_, axis) => {
    const fixed = shapes.findIndex((shape) => shape[axis] !== DYNAMIC);
    return hlo.size.of(values[Math.max(fixed, 0)], axis);
  });
  return values.map((value) => hlo.broadcastTo(value, sizes));
}

/** Longer tensors are data, even if they were computed from shapes. */
const MAX_SHAPE_LENGTH = 16;

/** The elements of a few integers that depend only on shapes. What is built from those must stay refinable. */
export function asSizes(hlo: Hlo, x: Value): Size[] | undefined {
  const count = elementCount(x.shape);
  return x.element.kind === "integer" && count > 0 && count <= MAX_SHAPE_LENGTH ? hlo.size.tryFrom(x) : undefined;
}

export function isUnsigned({ element }: Value): boolean {
  return element.kind === "integer" && element.signedness === "unsigned";
}

export function isComplex({ element }: Value): boolean {
  return element.kind === "complex";
}

/** The gap between 1 and the next float. */
export function epsilonOf({ element }: Value): number {
  return 2 ** -(element.kind === "float" && element.format ? element.format.mantissaBits : 52);
}

export function isNotANumber(hlo: Hlo, x: Value): Value {
  return hlo.compare(x, "NE", x);
}

export function isInfinite(hlo: Hlo, x: Value): Value {
  return hlo.compare(hlo.abs(x), "EQ", Infinity);
}

export function isWhole(hlo: Hlo, x: Value): Value {
  return hlo.compare(hlo.floor(x), "EQ", x);
}

export function log1p(hlo: Hlo, x: Value): Value {
  return hlo.unary(mhlo.log_plus_one, x);
}

export function expm1(hlo: Hlo, x: Value): Value {
  return hlo.unary(mhlo.exponential_minus_one, x);
}

export function square(hlo: Hlo, x: Value): Value {
  return hlo.mul(x, x);
}

/** `magnitude`, negated where `x` is negative. */
export function withSignOf(hlo: Hlo, x: Value, magnitude: Value): Value {
  return hlo.mul(hlo.unary(mhlo.sign, x), magnitude);
}

/** sum coefficients[k] x^k, by Horner's rule. It takes at least two coefficients. */
export function polynomial(hlo: Hlo, x: Value, coefficients: readonly number[]): Value {
  const [highest, next, ...rest] = coefficients.toReversed();
  return rest.reduce((sum, c) => hlo.add(hlo.mul(sum, x), c), hlo.add(hlo.mul(x, highest), next));
}

/** sum series[k] T_k(u), by Clenshaw's recurrence, without the terms that are too small for the type of `u`. */
export function chebyshev(hlo: Hlo, u: Value, series: readonly number[]): Value {
  const last = series.findLastIndex((c) => Math.abs(c) > epsilonOf(u) / 8);
  const twice = hlo.add(u, u);
  let [next, after] = [hlo.add(hlo.mul(twice, series[last]), series[last - 1]), hlo.like(u, series[last])];
  for (let k = last - 2; k >= 0; k--) {
    [next, after] = [hlo.add(hlo.sub(hlo.mul(k ? twice : u, next), after), series[k]), next];
  }
  return next;
}

/** Whether any element of a boolean tensor holds. */
export function anywhere(hlo: Hlo, x: Value): Value {
  return hlo.reduce(x, range(hlo.rank(x)), "any");
}

/** The bits of an integer or a float, or of each part of a complex number. */
export function widthOf(element: Type): number {
  const part = tf.partOf(element);
  return part.kind === "integer" || part.kind === "float" ? part.width : 64;
}

/** The elements of a vector that is computed from shapes. Shape refinement folds their arithmetic, but no `reduce`. */
export function shapeElements(hlo: Hlo, x: Value): Value[] | undefined {
  const sizes = x.shape?.length === 1 ? asSizes(hlo, x) : undefined;
  return sizes?.map((size, i) => (x.element === i32 ? hlo.size.value(size) : hlo.elementAt(x, i)));
}
