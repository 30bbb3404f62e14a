/** Arithmetic, bitwise ops and complex numbers. Integer ops keep to what shape refinement folds: see sizes.ts. */

import { mhlo, tf } from "@passmill/dialects";
import { constantOf, f32, f64, i32, integerType, invalid, type OpDefinition, ui8, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import type { BinaryOp, UnaryOp } from "./builder-elementwise.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { asSizes, inOneShape, isNotANumber, isUnsigned, log1p, lowerFormula, square, widthOf } from "./numerics.ts";
import { isNonNegative } from "./sizes.ts";

const UNARY: readonly (readonly [OpDefinition, UnaryOp])[] = [
  [tf.Sqrt, mhlo.sqrt],
  [tf.Rsqrt, mhlo.rsqrt],
  [tf.Floor, mhlo.floor],
  [tf.Ceil, mhlo.ceil],
  [tf.Exp, mhlo.exponential],
  [tf.Expm1, mhlo.exponential_minus_one],
  [tf.Log, mhlo.log],
  [tf.Log1p, mhlo.log_plus_one],
  [tf.Sin, mhlo.sine],
  [tf.Cos, mhlo.cosine],
  [tf.Tan, mhlo.tan],
  [tf.Tanh, mhlo.tanh],
  [tf.Sigmoid, mhlo.logistic],
  [tf.IsFinite, mhlo.is_finite],
  [tf.Invert, mhlo.not],
  [tf.Real, mhlo.real],
  [tf.Imag, mhlo.imag],
  [tf.ComplexAbs, mhlo.abs],
];
for (const [from, to] of UNARY) lower(from, (_, hlo, { operands }) => hlo.unary(to, operands[0]));

const BINARY: readonly (readonly [OpDefinition, BinaryOp])[] = [
  [tf.Add, mhlo.add],
  [tf.AddV2, mhlo.add],
  [tf.Sub, mhlo.subtract],
  [tf.Mul, mhlo.multiply],
  [tf.Div, mhlo.divide],
  [tf.RealDiv, mhlo.divide],
  [tf.Mod, mhlo.remainder],
  [tf.TruncateMod, mhlo.remainder],
  [tf.Maximum, mhlo.maximum],
  [tf.Minimum, mhlo.minimum],
  [tf.Atan2, mhlo.atan2],
  [tf.Complex, mhlo.complex],
  [tf.BitwiseAnd, mhlo.and],
  [tf.BitwiseOr, mhlo.or],
  [tf.BitwiseXor, mhlo.xor],
  [tf.LogicalAnd, mhlo.and],
  [tf.LogicalOr, mhlo.or],
];
for (const [from, to] of BINARY) lower(from, (_, hlo, { operands }) => hlo.binary(to, operands[0], operands[1]));

const isInteger = (x: Value): boolean => x.element.kind === "integer";

lowerFormula(tf.Neg, (hlo, x) => (isInteger(x) ? hlo.sub(0, x) : hlo.neg(x)));
lowerFormula(tf.Abs, (hlo, x) => (isUnsigned(x) ? x : asSizes(hlo, x) ? hlo.max(x, hlo.sub(0, x)) : hlo.abs(x)));
lowerFormula(tf.LogicalNot, (hlo, x) => (asSizes(hlo, x) ? hlo.compare(x, "EQ", false) : hlo.not(x)));
lowerFormula(tf.Sign, (hlo, x) => (isUnsigned(x) ? hlo.min(x, 1) : hlo.unary(mhlo.sign, x)));
lowerFormula(tf.Square, square);
lowerFormula([tf.Reciprocal, tf.Inv], (hlo, x) => hlo.div(1, x));
lowerFormula(tf.Conj, (hlo, x) => hlo.conj(x));
lowerFormula(tf.Angle, (hlo, x) => hlo.binary(mhlo.atan2, hlo.imag(x), hlo.real(x)));

lowerFormula([tf.Round, tf.Rint], (hlo, x) => {
  const round = (part: Value): Value => hlo.unary(mhlo.round_nearest_even, part);
  if (x.element.kind === "complex") return hlo.complex(round(hlo.real(x)), round(hlo.imag(x)));
  return isInteger(x) ? x : round(x);
});

lowerFormula(tf.SquaredDifference, (hlo, x, y) => {
  const difference = hlo.sub(x, y);
  return hlo.mul(hlo.conj(difference), difference);
});

lower([tf.AddN, tf.AccumulateNV2], ({ inputs }, hlo) => inOneShape(hlo, inputs).reduce((a, b) => hlo.add(a, b)));

lowerFormula(tf.DivNoNan, (hlo, x, y) => hlo.select(hlo.compare(y, "EQ", 0), 0, hlo.div(x, y)));
lowerFormula(tf.MulNoNan, (hlo, x, y) => hlo.select(hlo.compare(y, "EQ", 0), 0, hlo.mul(x, y)));
lowerFormula(tf.Xdivy, (hlo, x, y) => hlo.select(hlo.compare(x, "EQ", 0), 0, hlo.div(x, y)));
lowerFormula(tf.Xlogy, (hlo, x, y) => hlo.select(hlo.compare(x, "EQ", 0), 0, hlo.mul(x, hlo.log(y))));
lowerFormula(tf.Xlog1py, (hlo, x, y) => hlo.select(hlo.compare(x, "EQ", 0), 0, hlo.mul(x, log1p(hlo, y))));

/** Where a division that rounds toward zero, and left `remainder`, rounded up. `y` is the divisor before broadcasting. */
function roundedUp(hlo: Hlo, remainder: Value, y: Value): Value {
  const negative = hlo.compare(remainder, "LT", 0);
  if ((constantOf(y)?.splatNumber() ?? 0) > 0) return negative;
  return hlo.select(hlo.compare(y, "LT", 0), hlo.compare(remainder, "GT", 0), negative);
}

/** Whether rounding toward zero is rounding down, as it is for sizes. */
function areNonNegative(hlo: Hlo, x: Value, y: Value): boolean {
  return isUnsigned(x) || [x, y].every((it) => isInteger(it) && isNonNegative(it) && hlo.size.dependsOnlyOnShapes(it));
}

lower(tf.FloorDiv, ({ x, y }, hlo) => {
  if (x.element.kind === "complex") invalid("cannot round a complex quotient down");
  const quotient = hlo.div(x, y);
  if (!isInteger(x)) return hlo.floor(quotient);
  return areNonNegative(hlo, x, y)
    ? quotient
    : hlo.select(roundedUp(hlo, hlo.rem(x, y), y), hlo.sub(quotient, 1), quotient);
});

lower(tf.FloorMod, ({ x, y }, hlo) => {
  const remainder = hlo.rem(x, y);
  return areNonNegative(hlo, x, y)
    ? remainder
    : hlo.select(roundedUp(hlo, remainder, y), hlo.add(remainder, y), remainder);
});

lowerFormula(tf.TruncateDiv, (hlo, x, y) => {
  const quotient = hlo.div(x, y);
  if (x.element.kind !== "float") return quotient;
  return hlo.select(hlo.compare(quotient, "LT", 0), hlo.unary(mhlo.ceil, quotient), hlo.floor(quotient));
});

/** XLA reads only this many bits of an integer exponent, though a power that wraps depends on all of them. */
const EXPONENT_BITS = 6;

lower(tf.Pow, ({ x, y }, hlo) => {
  if (!isInteger(x)) return hlo.pow(x, y);
  const [base, exponent] = hlo.broadcastAll(x, y);
  const fixed = constantOf(y)?.splatNumber() ?? -1;
  if (fixed === 2 || fixed === 3) return range(fixed - 1).reduce((product) => hlo.mul(product, base), base);
  if (fixed >= 0 && fixed < 2 ** EXPONENT_BITS) return hlo.pow(base, exponent);
  // x^y = x^(y mod 32) (x^32)^(y div 32)
  const radix = 2 ** (EXPONENT_BITS - 1);
  const digits = Math.ceil(widthOf(x.element) / (EXPONENT_BITS - 1));
  return hlo.repeat(digits, [hlo.like(base, 1), base, exponent], (_, [product, factor, rest]) => [
    hlo.mul(product, hlo.pow(factor, hlo.rem(rest, radix))),
    hlo.pow(factor, radix),
    hlo.div(rest, radix),
  ])[0];
});

lower(tf.ClipByValue, ({ x, low, high }, hlo) => hlo.clamp(low, x, high));

// (a x b)[i] = a[i + 1] b[i + 2] - a[i + 2] b[i + 1], with indices modulo 3
lower(tf.Cross, (_, hlo, { operands }) => {
  const [a, b] = inOneShape(hlo, operands);
  const axis = hlo.rank(a) - 1;
  const turned = (x: Value, by: number): Value =>
    hlo.concat([hlo.sliceAxis(x, axis, by, 3), hlo.sliceAxis(x, axis, 0, by)], axis);
  return hlo.sub(hlo.mul(turned(a, 1), turned(b, 2)), hlo.mul(turned(a, 2), turned(b, 1)));
});

/** A count beyond the type's bits is up to the implementation. The CPU kernel clamps it; HLO shifts every bit out. */
function shift(hlo: Hlo, definition: BinaryOp, x: Value, by: Value): Value {
  if (hlo.asTensorFlow) return hlo.binary(definition, x, by);
  const most = widthOf(x.element) - 1;
  const fixed = constantOf(by)?.splatNumber() ?? -1;
  return hlo.binary(definition, x, fixed >= 0 && fixed <= most ? by : hlo.clamp(0, by, most));
}

lower(tf.LeftShift, ({ x, y }, hlo) => shift(hlo, mhlo.shift_left, x, y));
lower(tf.RightShift, ({ x, y }, hlo) =>
  shift(hlo, isUnsigned(x) ? mhlo.shift_right_logical : mhlo.shift_right_arithmetic, x, y),
);
lowerFormula(tf.PopulationCount, (hlo, x) => hlo.convert(hlo.unary(mhlo.popcnt, x), ui8));

// A float's neighbours are those of its bits, as an integer. Bits also tell zero from a subnormal, which may be flushed.
lowerFormula(tf.NextAfter, (hlo, x, toward) => {
  const width = widthOf(x.element);
  const signBit = 1n << BigInt(width - 1);
  const [from, to] = [x, toward].map((value) => hlo.bitcast(value, integerType(width)));
  const [fromSize, toSize] = [from, to].map((bits) => hlo.and(bits, signBit - 1n));
  const shrinks = hlo.or(hlo.compare(hlo.xor(from, to), "LT", 0), hlo.compare(toSize, "LT", fromSize));
  const stepped = hlo.select(shrinks, hlo.sub(from, 1), hlo.add(from, 1));
  const offZero = hlo.or(hlo.and(to, signBit), hlo.min(toSize, 1));
  const next = hlo.select(
    hlo.compare(fromSize, "EQ", 0),
    offZero,
    hlo.select(hlo.compare(from, "EQ", to), to, stepped),
  );
  return hlo.select(hlo.or(isNotANumber(hlo, x), isNotANumber(hlo, toward)), Number.NaN, hlo.bitcast(next, x.element));
});

// The bucket is the number of boundaries that are not above x. Integers are compared as f32, as in TensorFlow.
lower(tf.Bucketize, ({ x, boundaries }, hlo) => {
  const element = x.element === f64 ? f64 : f32;
  const rank = hlo.rank(x);
  const values = hlo.broadcastInDim(hlo.convert(x, element), [...hlo.sizes(x), boundaries.length], range(rank));
  const passed = hlo.not(hlo.compare(values, "LT", hlo.vector(boundaries, element)));
  return hlo.reduce(hlo.convert(passed, i32), [rank], "sum");
});
