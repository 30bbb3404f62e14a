/** Constants and the ops that work on each element by itself, with or without CHLO's broadcasting. */

import { type Comparison, chlo, type HloOps, isIdentityOrder, tf } from "@passmill/dialects";
import { type Attribute, i8, i32, i64, integerType, type OpDefinition, type Type, type Value } from "@passmill/ir";
import type { Binary, Tf, Unary } from "./builder.ts";
import {
  bitsOf,
  classOf,
  type ElementClass,
  FLOATS,
  INEXACT,
  INTEGERS,
  NUMBERS,
  REALS,
  requireClass,
} from "./elements.ts";
import { leave, type Rules, rankedShape } from "./rules.ts";

type Formula = (b: Tf, x: Value, y: Value, type: Type) => Value;
type Broadcasting = { readonly lhs: Value; readonly rhs: Value; readonly broadcast_dimensions?: readonly number[] };

/** `onBools` is the op's meaning for `i1`, where TensorFlow has no arithmetic. */
function direct(definition: Binary, classes: readonly ElementClass[], onBools?: Binary): Formula {
  return (b, x, y, type) => {
    if (onBools && classOf(x) === "bool") return b.op(onBools, { x, y }, type);
    requireClass(x, classes);
    return b.op(definition, { x, y }, type);
  };
}

function remainder(b: Tf, x: Value, y: Value): Value {
  if (x.element !== i32 && x.element !== i64) requireClass(x, FLOATS);
  return b.binary(tf.Mod, x, y);
}

/** TensorFlow refuses a negative integer exponent. The power is then 0, unless the base is 1 or -1. */
function power(b: Tf, x: Value, y: Value): Value {
  requireClass(x, ["signed", ...INEXACT]);
  if (classOf(x) !== "signed") return b.binary(tf.Pow, x, y);
  const isNegative = b.binary(tf.Less, y, 0);
  const raised = b.binary(tf.Pow, x, b.select(isNegative, b.binary(tf.BitwiseAnd, y, 1), y));
  const isUnit = b.binary(tf.Equal, b.unary(tf.Abs, x), 1);
  return b.select(b.binary(tf.LogicalOr, isUnit, b.unary(tf.LogicalNot, isNegative)), raised, 0);
}

/** HLO shifts every bit out if the count is not below the width, where TensorFlow leaves the result open. */
function shift(kind: "left" | "arithmetic" | "logical"): Formula {
  return (b, x, y) => {
    requireClass(x, INTEGERS);
    const width = bitsOf(x);
    const fits = b.binary(tf.Equal, b.binary(tf.BitwiseAnd, y, BigInt.asIntN(width, -BigInt(width))), 0);
    if (kind === "left") return b.select(fits, b.binary(tf.LeftShift, x, y), 0);
    // The type says whether RightShift repeats the sign.
    const element = integerType(width, kind === "logical" ? "unsigned" : "signless");
    const count = b.cast(b.select(fits, y, width - 1), element);
    const shifted = b.cast(b.binary(tf.RightShift, b.cast(x, element), count), x.element);
    return kind === "logical" ? b.select(fits, shifted, 0) : shifted;
  };
}

function compare(b: Tf, x: Value, y: Value, direction: Comparison, order: string | undefined): Value {
  const kind = classOf(x);
  const natural = { bool: "UNSIGNED", signed: "SIGNED", unsigned: "UNSIGNED", float: "FLOAT", complex: "FLOAT" }[kind];
  if (order && order !== "NOTYPE" && order !== natural) leave(`compares ${x.element.text} as ${order}`);
  if (direction === "EQ" || direction === "NE") return b.binary(direction === "EQ" ? tf.Equal : tf.NotEqual, x, y);
  requireClass(x, ["bool", ...REALS]);
  const definition = { GT: tf.Greater, GE: tf.GreaterEqual, LT: tf.Less, LE: tf.LessEqual }[direction];
  return kind === "bool" ? b.binary(definition, b.cast(x, i8), b.cast(y, i8)) : b.binary(definition, x, y);
}

/** The two operands, with the one of lower rank laid out as `broadcast_dimensions` says. */
function aligned(b: Tf, { lhs, rhs, broadcast_dimensions: axes }: Broadcasting): [Value, Value] {
  const [left, right] = [rankedShape(lhs).length, rankedShape(rhs).length];
  const rank = Math.max(left, right);
  if (!axes || (left === right && isIdentityOrder(axes))) return [lhs, rhs];
  const fits = axes.every((axis, i) => axis >= 0 && axis < rank && axes.indexOf(axis) === i);
  if (left === right || !fits || axes.length !== Math.min(left, right)) leave(`broadcasts along [${axes.join(", ")}]`);
  return left < right ? [b.align(lhs, axes, rank), rhs] : [lhs, b.align(rhs, axes, rank)];
}

function binaryFormulas() {
  return {
    add: direct(tf.AddV2, NUMBERS, tf.LogicalOr),
    subtract: direct(tf.Sub, NUMBERS),
    multiply: direct(tf.Mul, NUMBERS, tf.LogicalAnd),
    divide: direct(tf.Div, NUMBERS),
    maximum: direct(tf.Maximum, REALS, tf.LogicalOr),
    minimum: direct(tf.Minimum, REALS, tf.LogicalAnd),
    and: direct(tf.BitwiseAnd, INTEGERS, tf.LogicalAnd),
    or: direct(tf.BitwiseOr, INTEGERS, tf.LogicalOr),
    xor: direct(tf.BitwiseXor, INTEGERS, tf.NotEqual),
    atan2: direct(tf.Atan2, FLOATS),
    complex: direct(tf.Complex, FLOATS),
    remainder,
    power,
    shift_left: shift("left"),
    shift_right_arithmetic: shift("arithmetic"),
    shift_right_logical: shift("logical"),
  };
}

function addUnary(
  rules: Rules,
  classes: readonly ElementClass[],
  pairs: readonly (readonly [OpDefinition<{ readonly operand: Value }, never>, Unary])[],
): void {
  for (const [from, to] of pairs) {
    rules.add(from, ({ operand: x }, b, { result }) => {
      requireClass(x, classes);
      return b.op(to, { x }, result.type);
    });
  }
}

function constant({ value }: { readonly value: Attribute }, b: Tf): Value {
  return value.kind === "dense" ? tf.constant(b.rewriter, value) : leave("has no elements that can be read");
}

function namesOf<Name extends string>(table: Readonly<Record<Name, unknown>>): Name[] {
  return Object.keys(table).filter((name): name is Name => name in table);
}

/** `divide` is given a rule of its own, which falls back on this. */
export function quotient(b: Tf, x: Value, y: Value): Value {
  requireClass(x, NUMBERS);
  return b.binary(tf.Div, x, y);
}

export function addElementwise(rules: Rules, hlo: HloOps): void {
  const formulas = binaryFormulas();
  for (const name of namesOf(formulas)) {
    if (name !== "divide") rules.add(hlo[name], ({ lhs, rhs }, b, op) => formulas[name](b, lhs, rhs, op.result.type));
  }
  addUnary(rules, INEXACT, [
    [hlo.cosine, tf.Cos],
    [hlo.exponential, tf.Exp],
    [hlo.exponential_minus_one, tf.Expm1],
    [hlo.log, tf.Log],
    [hlo.log_plus_one, tf.Log1p],
    [hlo.logistic, tf.Sigmoid],
    [hlo.rsqrt, tf.Rsqrt],
    [hlo.sine, tf.Sin],
    [hlo.sqrt, tf.Sqrt],
    [hlo.tan, tf.Tan],
    [hlo.tanh, tf.Tanh],
  ]);
  addUnary(rules, FLOATS, [
    [hlo.ceil, tf.Ceil],
    [hlo.floor, tf.Floor],
    [hlo.is_finite, tf.IsFinite],
    [hlo.round_nearest_even, tf.Round],
  ]);
  addUnary(
    rules,
    ["signed", ...INEXACT],
    [
      [hlo.negate, tf.Neg],
      [hlo.sign, tf.Sign],
    ],
  );
  addUnary(
    rules,
    ["complex"],
    [
      [hlo.real, tf.Real],
      [hlo.imag, tf.Imag],
    ],
  );
  rules.add(hlo.constant, constant);
  rules.add(hlo.abs, ({ operand: x }, b, { result }) => {
    requireClass(x, ["signed", ...INEXACT]);
    return b.op(classOf(x) === "complex" ? tf.ComplexAbs : tf.Abs, { x }, result.type);
  });
  rules.add(hlo.not, ({ operand: x }, b) => b.unary(classOf(x) === "bool" ? tf.LogicalNot : tf.Invert, x));
  rules.add(hlo.popcnt, ({ operand: x }, b) => {
    requireClass(x, INTEGERS);
    return b.cast(b.unary(tf.PopulationCount, x), x.element);
  });
  // Only a tie differs from rounding to even, and x ± 0.5 is exact there.
  rules.add(hlo.round_nearest_afz, ({ operand: x }, b) => {
    const even = b.unary(tf.Round, x);
    const isTie = b.binary(tf.Equal, b.unary(tf.Abs, b.binary(tf.Sub, x, even)), 0.5);
    return b.select(isTie, b.binary(tf.AddV2, x, b.binary(tf.Mul, b.unary(tf.Sign, x), 0.5)), even);
  });
  rules.add(hlo.compare, ({ lhs, rhs, comparison_direction, compare_type }, b) =>
    compare(b, lhs, rhs, comparison_direction, compare_type),
  );
  rules.add(hlo.select, ({ pred, on_true, on_false }, b) => b.select(pred, on_true, on_false));
  rules.add(hlo.clamp, ({ min, operand, max }, b, { result: { type } }) =>
    formulas.minimum(b, formulas.maximum(b, operand, min, type), max, type),
  );
  rules.add(hlo.convert, ({ operand }, b, { result }) => {
    if (classOf(operand) === "complex") requireClass(result, NUMBERS);
    return b.cast(operand, result.element);
  });
  rules.add(hlo.bitcast_convert, ({ operand: x }, b, { result }) => {
    for (const value of [x, result]) requireClass(value, NUMBERS);
    return b.op(tf.Bitcast, { x }, result.type);
  });
}

export function addChlo(rules: Rules): void {
  const formulas = binaryFormulas();
  for (const name of namesOf(formulas)) {
    rules.add(chlo[`broadcast_${name}`], (view, b, op) => formulas[name](b, ...aligned(b, view), op.result.type));
  }
  addUnary(rules, FLOATS, [
    [chlo.acos, tf.Acos],
    [chlo.acosh, tf.Acosh],
    [chlo.asin, tf.Asin],
    [chlo.asinh, tf.Asinh],
    [chlo.atan, tf.Atan],
    [chlo.atanh, tf.Atanh],
    [chlo.cosh, tf.Cosh],
    [chlo.digamma, tf.Digamma],
    [chlo.erf, tf.Erf],
    [chlo.erf_inv, tf.Erfinv],
    [chlo.erfc, tf.Erfc],
    [chlo.is_inf, tf.IsInf],
    [chlo.lgamma, tf.Lgamma],
    [chlo.sinh, tf.Sinh],
    [chlo.square, tf.Square],
    [chlo.tan, tf.Tan],
  ]);
  addUnary(rules, ["complex"], [[chlo.conj, tf.Conj]]);
  rules.add(chlo.constant, constant);
  rules.add(chlo.broadcast_compare, (view, b) =>
    compare(b, ...aligned(b, view), view.comparison_direction, view.compare_type),
  );
  rules.add(chlo.broadcast_select, ({ pred, on_true, on_false }, b) => b.select(pred, on_true, on_false));
}
