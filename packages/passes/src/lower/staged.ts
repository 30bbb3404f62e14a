/**
 * Float arithmetic on small tensors that is done now if its operands are known, and at run time if not. One formula
 * then gives a table of constants for a static model, and ops for a dynamic one, with the same rounding.
 */

import { type Comparison, mhlo } from "@passmill/dialects";
import { constantOf, denseOf, f32, f64, type Type, tensorType, Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import type { BinaryOp, UnaryOp } from "./builder-elementwise.ts";
import { range } from "./builder-movement.ts";
import { type Size, TESTS } from "./sizes.ts";

/** A known scalar, a known vector, or a tensor. */
export type Staged = number | readonly number[] | Value;

/** Longer vectors are left to run time. */
const MAX_KNOWN = 1 << 14;

export class Stage {
  private readonly rounded: (exact: number) => number;

  constructor(
    private readonly hlo: Hlo,
    readonly element: Type = f32,
  ) {
    this.rounded =
      element === f32
        ? Math.fround
        : element === f64
          ? (exact) => exact
          : (exact) => denseOf(tensorType([], element), [exact]).numbers()[0];
  }

  /** An operand of rank 0 or 1. */
  of(value: Value): Staged {
    const constant = constantOf(value);
    if (!constant || constant.handle || constant.count > MAX_KNOWN || constant.shape.length > 1) return value;
    return constant.shape.length ? constant.numbers() : constant.numbers()[0];
  }

  size(size: Size): Staged {
    return typeof size === "number" ? this.rounded(size) : this.hlo.size.value(size, this.element);
  }

  /** 0, 1, ..., count - 1. */
  indices(count: Size): Staged {
    return typeof count === "number" && count <= MAX_KNOWN ? range(count) : this.hlo.iota([count], 0, this.element);
  }

  value(x: Staged, element: Type = this.element): Value {
    if (x instanceof Value) return this.hlo.convert(x, element);
    return typeof x === "number" ? this.hlo.scalar(x, element) : this.hlo.vector(x, element);
  }

  /** A scalar or a vector, repeated to the shape of `like` with the vector along `axis`. */
  spread(x: Staged, like: Value, axis: number): Value {
    const value = this.value(x, like.element);
    return this.hlo.broadcastInDim(value, this.hlo.sizes(like), this.hlo.rank(value) ? [axis] : []);
  }

  add(a: Staged, b: Staged): Staged {
    return this.binary(mhlo.add, a, b, (x, y) => x + y);
  }
  sub(a: Staged, b: Staged): Staged {
    return this.binary(mhlo.subtract, a, b, (x, y) => x - y);
  }
  mul(a: Staged, b: Staged): Staged {
    return this.binary(mhlo.multiply, a, b, (x, y) => x * y);
  }
  div(a: Staged, b: Staged): Staged {
    return this.binary(mhlo.divide, a, b, (x, y) => x / y);
  }
  pow(a: Staged, b: Staged): Staged {
    return this.binary(mhlo.power, a, b, Math.pow);
  }
  min(a: Staged, b: Staged): Staged {
    return this.binary(mhlo.minimum, a, b, Math.min);
  }
  max(a: Staged, b: Staged): Staged {
    return this.binary(mhlo.maximum, a, b, Math.max);
  }
  clamp(low: Staged, x: Staged, high: Staged): Staged {
    return this.min(this.max(x, low), high);
  }
  floor(x: Staged): Staged {
    return this.unary(mhlo.floor, x, Math.floor);
  }
  ceil(x: Staged): Staged {
    return this.unary(mhlo.ceil, x, Math.ceil);
  }
  /** Ties go away from zero. */
  round(x: Staged): Staged {
    return this.unary(mhlo.round_nearest_afz, x, (it) => Math.sign(it) * Math.round(Math.abs(it)));
  }
  roundToEven(x: Staged): Staged {
    return this.unary(mhlo.round_nearest_even, x, (it) =>
      Math.abs(it % 1) === 0.5 ? 2 * Math.round(it / 2) : Math.round(it),
    );
  }

  /** `a test b ? ifTrue : ifFalse`. */
  choose(a: Staged, test: Comparison, b: Staged, ifTrue: Staged, ifFalse: Staged): Staged {
    const holds = TESTS[test];
    if (typeof a === "number" && typeof b === "number") return holds(a, b) ? ifTrue : ifFalse;
    return this.apply(
      [a, b, ifTrue, ifFalse],
      (x, y, yes, no) => (holds(x, y) ? yes : no),
      (x, y, yes, no) => this.hlo.select(this.hlo.compare(x, test, y), yes, no),
    );
  }

  private unary(definition: UnaryOp, x: Staged, now: (x: number) => number): Staged {
    return this.apply([x], now, (value) => this.hlo.unary(definition, value));
  }

  private binary(definition: BinaryOp, a: Staged, b: Staged, now: (a: number, b: number) => number): Staged {
    return this.apply([a, b], now, (x, y) => this.hlo.binary(definition, x, y));
  }

  private apply(
    operands: readonly Staged[],
    now: (...numbers: number[]) => number,
    later: (...values: Value[]) => Value,
  ): Staged {
    const known = operands.flatMap((operand) => (operand instanceof Value ? [] : [operand]));
    if (known.length < operands.length) return later(...operands.map((operand) => this.value(operand)));
    const at = (i: number): number => this.rounded(now(...known.map((it) => (typeof it === "number" ? it : it[i]))));
    const vector = known.find((it) => typeof it !== "number");
    return vector ? vector.map((_, i) => at(i)) : at(0);
  }
}
