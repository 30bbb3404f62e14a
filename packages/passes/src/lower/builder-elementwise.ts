/** The builder's elementwise ops. Operands broadcast as in NumPy, and a plain number takes its partner's type. */

import { type Comparison, mhlo } from "@passmill/dialects";
import { isStatic, type OpDefinition, type Scalar, type Type, tensorType, type Value } from "@passmill/ir";
import { MovementBuilder } from "./builder-movement.ts";

export type Operand = Value | Scalar;
export type UnaryOp = OpDefinition<unknown, { operand: Value }>;
export type BinaryOp = OpDefinition<unknown, { lhs: Value; rhs: Value }>;

const isValue = (operand: Operand): operand is Value => typeof operand === "object";

export class ElementwiseBuilder extends MovementBuilder {
  unary(definition: UnaryOp, x: Value): Value {
    this.shape(x);
    return this.rewriter.createRaw(definition, [x], undefined).result;
  }

  binary(definition: BinaryOp, a: Operand, b: Operand): Value {
    const isAligned = isValue(a) && isValue(b) && a.type === b.type && isStatic(a.shape);
    return this.rewriter.createRaw(definition, isAligned ? [a, b] : this.align(a, b), undefined).result;
  }

  /** Floats compare as IEEE says, unless `totalOrder` puts -NaN < -inf < -0 < +0 < +inf < +NaN. */
  compare(a: Operand, comparison_direction: Comparison, b: Operand, totalOrder = false): Value {
    const [lhs, rhs] = this.align(a, b);
    const compare_type = totalOrder && lhs.element.kind === "float" ? "TOTALORDER" : undefined;
    return this.rewriter.value(mhlo.compare, { lhs, rhs, comparison_direction, compare_type });
  }

  /** At least one of `a` and `b` is a value. */
  select(condition: Value, a: Operand, b: Operand): Value {
    const isScalar = this.rank(condition) === 0;
    const [on_true, on_false, pred] = isScalar ? [...this.align(a, b), condition] : this.align(a, b, condition);
    return this.rewriter.value(mhlo.select, { pred, on_true, on_false });
  }

  /** min(max(x, low), high). */
  clamp(low: Operand, x: Value, high: Operand): Value {
    const bounds = [low, high].map((bound) => (isValue(bound) ? bound : this.scalar(bound, x.element)));
    const [operand, min, max] = bounds.every((bound) => this.rank(bound) === 0)
      ? [x, ...bounds]
      : this.align(x, low, high);
    return this.rewriter.value(mhlo.clamp, { min, operand, max });
  }

  /** HLO's conversion, which is not `tf.Cast` in every case. */
  convert(x: Value, element: Type): Value {
    if (x.element === element) return x;
    return this.rewriter.value(mhlo.convert, { operand: x }, tensorType(this.shape(x), element));
  }

  /** The same bits as another element type of the same width. */
  bitcast(x: Value, element: Type): Value {
    if (x.element === element) return x;
    const result = this.rewriter.value(mhlo.bitcast_convert, { operand: x }, tensorType(this.shape(x), element));
    return isStatic(x.shape) ? result : this.size.note(result, this.sizes(x));
  }

  add(a: Operand, b: Operand): Value {
    return this.binary(mhlo.add, a, b);
  }
  sub(a: Operand, b: Operand): Value {
    return this.binary(mhlo.subtract, a, b);
  }
  mul(a: Operand, b: Operand): Value {
    return this.binary(mhlo.multiply, a, b);
  }
  /** Integers round toward zero. */
  div(a: Operand, b: Operand): Value {
    return this.binary(mhlo.divide, a, b);
  }
  /** Has the dividend's sign. */
  rem(a: Operand, b: Operand): Value {
    return this.binary(mhlo.remainder, a, b);
  }
  pow(a: Operand, b: Operand): Value {
    return this.binary(mhlo.power, a, b);
  }
  max(a: Operand, b: Operand): Value {
    return this.binary(mhlo.maximum, a, b);
  }
  min(a: Operand, b: Operand): Value {
    return this.binary(mhlo.minimum, a, b);
  }
  and(a: Operand, b: Operand): Value {
    return this.binary(mhlo.and, a, b);
  }
  or(a: Operand, b: Operand): Value {
    return this.binary(mhlo.or, a, b);
  }
  xor(a: Operand, b: Operand): Value {
    return this.binary(mhlo.xor, a, b);
  }
  complex(real: Operand, imaginary: Operand): Value {
    return this.binary(mhlo.complex, real, imaginary);
  }
  not(x: Value): Value {
    return this.unary(mhlo.not, x);
  }
  neg(x: Value): Value {
    return this.unary(mhlo.negate, x);
  }
  abs(x: Value): Value {
    return this.unary(mhlo.abs, x);
  }
  exp(x: Value): Value {
    return this.unary(mhlo.exponential, x);
  }
  log(x: Value): Value {
    return this.unary(mhlo.log, x);
  }
  sqrt(x: Value): Value {
    return this.unary(mhlo.sqrt, x);
  }
  rsqrt(x: Value): Value {
    return this.unary(mhlo.rsqrt, x);
  }
  floor(x: Value): Value {
    return this.unary(mhlo.floor, x);
  }
  real(x: Value): Value {
    return x.element.kind === "complex" ? this.unary(mhlo.real, x) : x;
  }
  imag(x: Value): Value {
    return x.element.kind === "complex" ? this.unary(mhlo.imag, x) : this.like(x, 0);
  }
  conj(x: Value): Value {
    return x.element.kind === "complex" ? this.complex(this.real(x), this.neg(this.imag(x))) : x;
  }

  /** The operands in one shape. Numbers take the element type of the first value. */
  private align(...operands: Operand[]): Value[] {
    const values = this.broadcastAll(...operands.filter(isValue));
    let next = 0;
    return operands.map((operand) => (isValue(operand) ? values[next++] : this.like(values[0], operand)));
  }
}
