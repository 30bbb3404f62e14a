/** Elementwise arithmetic, bitwise ops, elementary and special functions, and complex numbers. */

import {
  attr,
  complexType,
  DYNAMIC,
  defineOp,
  type IntegerType,
  i32,
  invalid,
  roundHalfToEven,
  shapeText,
  Trait,
  type Type,
  tensorType,
  ui8,
} from "@passmill/ir";
import { foldElements, isSplatOf, type Kernel, larger, smaller } from "./element-folding.ts";
import { commonElement, elementAmong, INEXACT, Kind, NUMBER, REAL } from "./element-kinds.ts";
import { binary, commonShape, type Elementwise, elementwise, unary } from "./elementwise-rules.ts";

const { Float, Integer, Quantized, Other } = Kind;
const same = <T>(x: T): T => x;

export const Neg = unary("Neg", NUMBER, { int: (x) => -x, float: (x) => -x, twice: "cancels" });
export const Abs = unary("Abs", REAL, { int: (x) => (x < 0n ? -x : x), float: Math.abs, twice: "repeats" });
export const Sign = unary("Sign", NUMBER, {
  int: (x) => (x < 0n ? -1n : x > 0n),
  float: (x) => (x === 0 ? undefined : Math.sign(x)),
  twice: "repeats",
});
export const Square = unary("Square", NUMBER, { int: (x) => x * x, float: (x) => x * x });
export const Reciprocal = unary("Reciprocal", NUMBER, { float: (x) => 1 / x });
export const Inv = unary("Inv", NUMBER, { float: (x) => 1 / x });
export const Sqrt = unary("Sqrt", INEXACT, { float: Math.sqrt });
export const Rsqrt = unary("Rsqrt", INEXACT);
export const Floor = unary("Floor", Float, { float: Math.floor, twice: "repeats" });
export const Ceil = unary("Ceil", Float, { float: Math.ceil, twice: "repeats" });
const toNearestEven = (x: number): number => (x < 0 ? -roundHalfToEven(-x) : roundHalfToEven(x));
export const Round = unary("Round", NUMBER, { int: same, float: toNearestEven, twice: "repeats" });
export const Rint = unary("Rint", Float, { float: toNearestEven, twice: "repeats" });

export const Exp = unary("Exp", INEXACT);
export const Expm1 = unary("Expm1", INEXACT);
export const Log = unary("Log", INEXACT);
export const Log1p = unary("Log1p", INEXACT);
export const Sin = unary("Sin", INEXACT);
export const Cos = unary("Cos", INEXACT);
export const Tan = unary("Tan", INEXACT);
export const Asin = unary("Asin", INEXACT);
export const Acos = unary("Acos", INEXACT);
export const Atan = unary("Atan", INEXACT);
export const Sinh = unary("Sinh", INEXACT);
export const Cosh = unary("Cosh", INEXACT);
export const Tanh = unary("Tanh", INEXACT);
export const Asinh = unary("Asinh", INEXACT);
export const Acosh = unary("Acosh", INEXACT);
export const Atanh = unary("Atanh", INEXACT);
export const Atan2 = binary("Atan2", Float);

export const Erf = unary("Erf", Float);
export const Erfc = unary("Erfc", Float);
export const Erfinv = unary("Erfinv", Float);
export const Ndtri = unary("Ndtri", Float);
export const Lgamma = unary("Lgamma", Float);
export const Digamma = unary("Digamma", Float);
export const BesselI0e = unary("BesselI0e", Float);
export const BesselI1e = unary("BesselI1e", Float);
export const BesselI0 = unary("BesselI0", Float);
export const BesselI1 = unary("BesselI1", Float);
export const Igamma = binary("Igamma", Float);
export const Igammac = binary("Igammac", Float);
export const Zeta = binary("Zeta", Float);
export const Polygamma = binary("Polygamma", Float);
export const Betainc = defineOp("tf.Betainc", { operands: ["a", "b", "x"], ...elementwise(Float) });

const ADD: Elementwise = { int: (x, y) => x + y, float: (x, y) => x + y, neutral: 0, commutative: true };
export const AddV2 = binary("AddV2", NUMBER | Quantized, ADD);
/** It also joins strings, so it does not commute. */
export const Add = binary("Add", NUMBER | Other, { ...ADD, commutative: false });
export const Sub = binary("Sub", NUMBER, { int: (x, y) => x - y, float: (x, y) => x - y, neutral: 0 });
export const Mul = binary("Mul", NUMBER, {
  int: (x, y) => x * y,
  float: (x, y) => x * y,
  neutral: 1,
  commutative: true,
});
export const SquaredDifference = binary("SquaredDifference", NUMBER, {
  int: (x, y) => (x - y) ** 2n,
  commutative: true,
});
export const Maximum = binary("Maximum", REAL, {
  int: larger,
  float: (x, y) => Math.max(x, y),
  commutative: true,
});
export const Minimum = binary("Minimum", REAL, {
  int: smaller,
  float: (x, y) => Math.min(x, y),
  commutative: true,
});

/** Division by zero is an error in TensorFlow, so it is not folded. */
function dividing(divide: (x: bigint, y: bigint) => bigint): Kernel["int"] {
  return (x, y) => (y === 0n ? undefined : divide(x, y));
}
const floorMod = (x: bigint, y: bigint): bigint => ((x % y) + y) % y;
const DIVIDE: Elementwise = { int: dividing((x, y) => x / y), float: (x, y) => x / y, neutral: 1 };
const REMAINDER: Elementwise = { int: dividing((x, y) => x % y), float: (x, y) => x % y };

export const Div = binary("Div", NUMBER, DIVIDE);
export const RealDiv = binary("RealDiv", NUMBER, DIVIDE);
export const TruncateDiv = binary("TruncateDiv", NUMBER, { int: DIVIDE.int });
export const FloorDiv = binary("FloorDiv", NUMBER, { int: dividing((x, y) => (x - floorMod(x, y)) / y) });
export const Mod = binary("Mod", REAL, REMAINDER);
export const TruncateMod = binary("TruncateMod", REAL, REMAINDER);
export const FloorMod = binary("FloorMod", REAL, {
  int: dividing(floorMod),
  float: (x, y) => (x % y !== 0 && x % y < 0 !== y < 0 ? (x % y) + y : x % y),
});
export const DivNoNan = binary("DivNoNan", INEXACT, { float: (x, y) => (y === 0 ? 0 : x / y) });
export const MulNoNan = binary("MulNoNan", INEXACT, { float: (x, y) => (y === 0 ? 0 : x * y) });
export const Xdivy = binary("Xdivy", INEXACT, { float: (x, y) => (x === 0 ? 0 : x / y) });
export const Xlogy = binary("Xlogy", INEXACT);
export const Xlog1py = binary("Xlog1py", INEXACT);
export const NextAfter = binary("NextAfter", Float);

export const Pow = binary("Pow", NUMBER, {
  int: (x, y) => (y >= 0n && y <= 64n ? x ** y : undefined),
  // Only whole powers that are exact: libraries round the others differently.
  float: (x, y) =>
    Number.isInteger(x) && Number.isInteger(y) && y >= 0 && Math.abs(x ** y) <= 2 ** 24 ? x ** y : undefined,
  neutral: 1,
});

export const AddN = defineOp("tf.AddN", {
  operands: ["...inputs"],
  traits: Trait.Elementwise,
  infer({ inputs }) {
    if (!inputs.length) invalid("needs at least one operand");
    const element = commonElement(inputs, NUMBER | Quantized | Other);
    return tensorType(commonShape(inputs), element);
  },
  fold({ inputs }, op, known) {
    const terms = inputs.filter((input) => !isSplatOf(input, 0, known));
    if (terms.length === 2) return foldElements(ADD, terms, op.result.element, known);
    return terms.length > 2 ? undefined : (terms.length ? terms : inputs).find(({ type }) => type === op.result.type);
  },
});

export const AccumulateNV2 = defineOp("tf.AccumulateNV2", { operands: ["...inputs"], infer: AddN.rules.infer });

export const ClipByValue = defineOp("tf.ClipByValue", {
  operands: ["x", "low", "high"],
  ...elementwise(NUMBER | Quantized, {
    int: (x, low, high) => larger(smaller(x, high), low),
    float: (x, low, high) => Math.max(Math.min(x, high), low),
  }),
});

export const Cross = defineOp("tf.Cross", {
  operands: ["a", "b"],
  infer(_, { operands }) {
    const shape = commonShape(operands);
    if (shape && shape.at(-1) !== 3 && shape.at(-1) !== DYNAMIC) {
      invalid(`needs vectors of 3 elements along the last axis, but got ${shapeText(shape)}`);
    }
    return tensorType(shape && [...shape.slice(0, -1), 3], commonElement(operands, REAL));
  },
});

/** TensorFlow clamps a shift to the bits that the type has. */
function shiftOf(by: bigint, { width }: IntegerType): bigint {
  return BigInt(Math.max(0, Math.min(Number(by), width - 1)));
}

export const Invert = unary("Invert", Integer, { int: (x) => ~x, twice: "cancels" });
export const BitwiseAnd = binary("BitwiseAnd", Integer, { int: (x, y) => x & y, commutative: true });
export const BitwiseOr = binary("BitwiseOr", Integer, { int: (x, y) => x | y, commutative: true });
export const BitwiseXor = binary("BitwiseXor", Integer, { int: (x, y) => x ^ y, commutative: true });
export const LeftShift = binary("LeftShift", Integer, { int: (x, y, _, type) => x << shiftOf(y, type) });
export const RightShift = binary("RightShift", Integer, { int: (x, y, _, type) => x >> shiftOf(y, type) });
export const PopulationCount = unary("PopulationCount", Integer, { result: () => ui8 });

const TO_PART: Elementwise = { result: (element: Type) => (element.kind === "complex" ? element.part : element) };
export const Complex = binary("Complex", Float, { result: complexType });
export const Real = unary("Real", Kind.Complex, TO_PART);
export const Imag = unary("Imag", Kind.Complex, TO_PART);
export const ComplexAbs = unary("ComplexAbs", Kind.Complex, TO_PART);
export const Angle = unary("Angle", Kind.Complex, TO_PART);
export const Conj = unary("Conj", Kind.Complex | Other, { twice: "cancels" });

export const Bucketize = defineOp("tf.Bucketize", {
  operands: ["x"],
  attributes: { boundaries: attr.floats },
  traits: Trait.Elementwise,
  infer({ x, boundaries }) {
    elementAmong(x, REAL);
    const descent = boundaries.findIndex((boundary, i) => boundary < boundaries[i - 1]);
    if (descent > 0) invalid(`needs sorted boundaries, but ${boundaries[descent]} follows ${boundaries[descent - 1]}`);
    return tensorType(x.shape, i32);
  },
});
