/** Numbers of elements, known now or computed from shapes, with only the integer arithmetic that XLA folds. */

import { tf } from "@passmill/dialects";
import {
  DYNAMIC,
  i32,
  invalid,
  type Knowledge,
  type OpDefinition,
  type Rewriter,
  tensorType,
  type Value,
} from "@passmill/ir";
import { MEASURES } from "../analysis/constants.ts";
import { invariantSource } from "../analysis/forwarding.ts";

/** A value is a scalar i32. */
export type Count = number | Value;

export const SCALAR = tensorType([], i32);

/** The size of a dimension that has this many elements. */
export function dimension(count: Count): number {
  return typeof count === "number" ? count : DYNAMIC;
}

export class Counts {
  constructor(
    private readonly rewriter: Rewriter,
    readonly known: Knowledge,
  ) {}

  /** The one integer in `value`, if it is a constant. */
  number(value: Value): number | undefined {
    const ints = this.known.ints(value);
    return ints?.length === 1 ? ints[0] : undefined;
  }

  of(value: Value): Count {
    requireCount(value);
    return this.number(value) ?? this.rewriter.cast("tf", value, SCALAR);
  }

  value(count: Count): Value {
    return typeof count === "number" ? tf.scalarConstant(this.rewriter, count) : count;
  }

  /** Whether the integers in `value` are settled once all shapes are, so that they may size a buffer. */
  followsFromShapes(value: Value): boolean {
    const reached = new Set([value]);
    for (const next of reached) {
      const { op } = next;
      if (this.known.constant(next) || (op && MEASURES.has(op.definition))) continue;
      const source = invariantSource(next);
      const isArithmetic = op && !op.definition.flow && !op.definition.rules.effects && op.operands.length > 0;
      if (next.element.kind !== "integer" || !(source || isArithmetic)) return false;
      for (const operand of source ? [source] : (op?.operands ?? [])) reached.add(operand);
    }
    return true;
  }

  add(a: Count, b: Count): Count {
    return a === 0 ? b : b === 0 ? a : this.combine(tf.AddV2, a, b, (x, y) => x + y);
  }

  subtract(a: Count, b: Count): Count {
    return a === b ? 0 : b === 0 ? a : this.combine(tf.Sub, a, b, (x, y) => x - y);
  }

  multiply(a: Count, b: Count): Count {
    return a === 1 || b === 0 ? b : b === 1 || a === 0 ? a : this.combine(tf.Mul, a, b, (x, y) => x * y);
  }

  /** Rounds towards zero. */
  divide(a: Count, b: Count): Count {
    return b === 1 ? a : this.combine(tf.Div, a, b, (x, y) => Math.trunc(x / y));
  }

  max(a: Count, b: Count): Count {
    return a === b ? a : this.combine(tf.Maximum, a, b, Math.max);
  }

  min(a: Count, b: Count): Count {
    return a === b ? a : this.combine(tf.Minimum, a, b, Math.min);
  }

  private combine(definition: OpDefinition, a: Count, b: Count, fold: (a: number, b: number) => number): Count {
    if (typeof a === "number" && typeof b === "number") return fold(a, b);
    return this.rewriter.createRaw(definition, [this.value(a), this.value(b)], [SCALAR]).result;
  }
}

/** Refuses an operand that cannot be an index or a length. */
export function requireCount({ element, shape, type }: Value): void {
  if (element.kind !== "integer" || shape?.some((size) => size !== 1 && size !== DYNAMIC))
    invalid(`needs one integer as an index or a size, not ${type.text}`);
}
