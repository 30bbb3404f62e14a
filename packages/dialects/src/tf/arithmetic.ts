/** Elementwise arithmetic, bitwise ops and complex numbers. */

import {
  attr,
  CONSTANTS,
  complexType,
  constantOf,
  DYNAMIC,
  defineOp,
  denseOf,
  type IntegerType,
  i32,
  invalid,
  type Operation,
  type Rewriter,
  roundHalfToEven,
  scalarCodec,
  shapeText,
  Trait,
  tensorType,
  ui8,
  type Value,
} from "@passmill/ir";
import { constant } from "./core.ts";
import { compact, foldElements, isSplatOf, isSubnormal, type Kernel } from "./element-folding.ts";
import { commonElement, elementAmong, INEXACT, Kind, NUMBER, partOf, REAL } from "./element-kinds.ts";
import { binary, type Elementwise, elementwise, unary } from "./elementwise-rules.ts";
import { commonShape } from "./operands.ts";
import { placementOf, respell } from "./respell.ts";

const { Float, Integer, Quantized, Other } = Kind;
const same = <T>(x: T): T => x;

// x + -y = x - y
function simplifySum(op: Operation, rewriter: Rewriter): boolean {
  const [x, y] = op.operands;
  const [left, right] = [Neg.match(x.op), Neg.match(y.op)];
  if (right) return respell(op, rewriter, Sub, { x, y: right.x });
  return left !== undefined && respell(op, rewriter, Sub, { x: y, y: left.x });
}

function toAddV2(op: Operation, rewriter: Rewriter): boolean {
  const [x, y] = op.operands;
  return scalarCodec(op.result.element) !== undefined && respell(op, rewriter, AddV2, { x, y });
}

// x - -y = x + y
function simplifyDifference(op: Operation, rewriter: Rewriter): boolean {
  const negated = Neg.match(op.operands[1].op);
  return negated !== undefined && respell(op, rewriter, AddV2, { x: op.operands[0], y: negated.x });
}

// -x c = x (-c)
function simplifyProduct(op: Operation, rewriter: Rewriter): boolean {
  const [x, y] = op.operands;
  const [negated, factor] = Neg.is(x.op) ? [x, y] : [y, x];
  const inner = negated.useCount === 1 ? Neg.match(negated.op) : undefined;
  const opposite = inner && foldElements(NEGATE, [factor], factor.element, CONSTANTS);
  return opposite ? respell(op, rewriter, Mul, { x: inner.x, y: constant(rewriter, opposite) }) : false;
}

/** A complex squared difference conjugates, and a shared difference would be computed twice. */
function simplifySquare(op: Operation, rewriter: Rewriter): boolean {
  const [x] = op.operands;
  const difference = x.useCount === 1 && x.element.kind !== "complex" ? Sub.match(x.op) : undefined;
  return difference !== undefined && respell(op, rewriter, SquaredDifference, difference);
}

/** 1 / divisor, if it is a root that nothing else needs. */
function inverseRoot(op: Operation, rewriter: Rewriter): Value | undefined {
  const divisor = op.operands[1];
  const root = divisor.useCount === 1 && divisor.element.kind === "float" ? Sqrt.match(divisor.op) : undefined;
  return root && rewriter.createRaw(Rsqrt, [root.x], [divisor.type], placementOf(op)).result;
}

/** 1 / divisor, if it is a constant of powers of two: multiplying by any other reciprocal rounds differently. */
function exactReciprocal(divisor: Value, rewriter: Rewriter): Value | undefined {
  const { element } = divisor;
  const format = element.kind === "float" ? element.format : undefined;
  const isExact = (x: number): boolean => {
    const exponent = Math.round(Math.log2(Math.abs(x)));
    return format !== undefined && 2 ** exponent === Math.abs(x) && Math.abs(exponent) < format.bias;
  };
  const reciprocal = foldElements({ float: (x) => (isExact(x) ? 1 / x : undefined) }, [divisor], element, CONSTANTS);
  return reciprocal && constant(rewriter, reciprocal);
}

function simplifyQuotient(op: Operation, rewriter: Rewriter): boolean {
  const [x, divisor] = op.operands;
  const y = RealDiv.is(op) ? exactReciprocal(divisor, rewriter) : undefined;
  return y !== undefined && respell(op, rewriter, Mul, { x, y });
}

/** Among integers 1 / (1 / x) is x, or else divides by zero. Among floats it rounds twice, and may overflow. */
function simplifyReciprocal(op: Operation, rewriter: Rewriter): boolean {
  const inner = op.operands[0].op;
  if (inner?.definition !== op.definition || op.result.element.kind !== "integer") return false;
  rewriter.replace(op, inner.operands);
  return true;
}

function timesInverseRoot(op: Operation, rewriter: Rewriter): boolean {
  const y = inverseRoot(op, rewriter);
  return y !== undefined && respell(op, rewriter, Mul, { x: op.operands[0], y });
}

function simplifyXdivy(op: Operation, rewriter: Rewriter): boolean {
  const x = inverseRoot(op, rewriter);
  return x !== undefined && respell(op, rewriter, MulNoNan, { x, y: op.operands[0] });
}

/** A constant second operand with no zero needs no guard. */
function dropGuard(op: Operation, rewriter: Rewriter): boolean {
  const [x, y] = op.operands;
  const guard = constantOf(y);
  if (!guard || guard.handle) return false;
  const parts = compact(guard).numbers();
  const stride = y.element.kind === "complex" ? 2 : 1;
  const isZero = (part: number): boolean => part === 0 || isSubnormal(part, partOf(y.element));
  if (parts.some((part, i) => i % stride === 0 && isZero(part) && isZero(parts[i + stride - 1]))) return false;
  return respell(op, rewriter, DivNoNan.is(op) ? Div : Mul, { x, y });
}

const NEGATE: Kernel = { int: (x) => -x, float: (x) => -x };

export const Neg = unary("Neg", NUMBER, { ...NEGATE, twice: "cancels" });
export const Abs = unary("Abs", REAL, { int: (x) => (x < 0n ? -x : x), float: Math.abs, twice: "repeats" });
export const Sign = unary("Sign", NUMBER, {
  int: (x) => (x < 0n ? -1n : x > 0n),
  float: (x) => (x === 0 ? undefined : Math.sign(x)),
  twice: "repeats",
});
export const Square = unary("Square", NUMBER, { int: (x) => x * x, float: (x) => x * x, simplify: simplifySquare });
export const Reciprocal = unary("Reciprocal", NUMBER, { float: (x) => 1 / x, simplify: simplifyReciprocal });
export const Inv = unary("Inv", NUMBER, { float: (x) => 1 / x });
export const Sqrt = unary("Sqrt", INEXACT, { float: Math.sqrt });
/** Back ends differ in its last bit, and folding gives the nearest. That folds a frozen batch normalization. */
export const Rsqrt = unary("Rsqrt", INEXACT, { float: (x) => 1 / Math.sqrt(x) });
export const Floor = unary("Floor", Float, { float: Math.floor, twice: "repeats" });
export const Ceil = unary("Ceil", Float, { float: Math.ceil, twice: "repeats" });
const toNearestEven = (x: number): number => (x < 0 ? -roundHalfToEven(-x) : roundHalfToEven(x));
export const Round = unary("Round", NUMBER, { int: same, float: toNearestEven, twice: "repeats" });
export const Rint = unary("Rint", Float, { float: toNearestEven, twice: "repeats" });

const ADD: Elementwise = { int: (x, y) => x + y, float: (x, y) => x + y, neutral: 0, commutative: true };
export const AddV2 = binary("AddV2", NUMBER | Quantized, { ...ADD, simplify: simplifySum });
/** It also joins strings, so it does not commute. */
export const Add = binary("Add", NUMBER | Other, { ...ADD, commutative: false, simplify: toAddV2 });
export const Sub = binary("Sub", NUMBER, {
  int: (x, y) => x - y,
  float: (x, y) => x - y,
  neutral: 0,
  simplify: simplifyDifference,
});
export const Mul = binary("Mul", NUMBER, {
  int: (x, y) => x * y,
  float: (x, y) => x * y,
  neutral: 1,
  commutative: true,
  simplify: simplifyProduct,
});
export const SquaredDifference = binary("SquaredDifference", NUMBER, {
  int: (x, y) => (x - y) ** 2n,
  commutative: true,
});
/** Division by zero is an error in TensorFlow, so it is not folded. */
function dividing(divide: (x: bigint, y: bigint) => bigint): Kernel["int"] {
  return (x, y) => (y === 0n ? undefined : divide(x, y));
}
const floorMod = (x: bigint, y: bigint): bigint => ((x % y) + y) % y;
const DIVIDE: Elementwise = {
  int: dividing((x, y) => x / y),
  float: (x, y) => x / y,
  neutral: 1,
  simplify: simplifyQuotient,
  reround: timesInverseRoot,
};
const GUARDED: Elementwise = { decisive: { operand: 0, result: 0 }, simplify: dropGuard };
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
export const DivNoNan = binary("DivNoNan", INEXACT, { float: (x, y) => (y === 0 ? 0 : x / y), ...GUARDED });
export const MulNoNan = binary("MulNoNan", INEXACT, { float: (x, y) => (y === 0 ? 0 : x * y), ...GUARDED });
export const Xdivy = binary("Xdivy", INEXACT, { float: (x, y) => (x === 0 ? 0 : x / y), reround: simplifyXdivy });
export const Xlogy = binary("Xlogy", INEXACT);
export const Xlog1py = binary("Xlog1py", INEXACT);
export const NextAfter = binary("NextAfter", Float);

export const Pow = binary("Pow", NUMBER, {
  int: (x, y) => (y >= 0n && y <= 64n ? x ** y : undefined),
  // Only whole powers that are exact: libraries round the others differently.
  float: (x, y) =>
    Number.isInteger(x) && Number.isInteger(y) && y >= 0 && Math.abs(x ** y) <= 2 ** 24 ? x ** y : undefined,
  neutral: 1,
  decisive: { operand: 0, result: 1 },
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

const TO_PART: Elementwise = { result: partOf };
export const Complex = defineOp("tf.Complex", {
  operands: ["x", "y"],
  ...elementwise(Float, { result: complexType }),
  fold(_, { operands, result }, known) {
    const picks: Kernel[] = [{ float: (x) => x }, { float: (_, y) => y }];
    const [real, imaginary] = picks.map((pick) => foldElements(pick, operands, operands[0].element, known));
    if (!real || !imaginary) return undefined;
    const [xs, ys] = [real, imaginary].map((part) =>
      (real.isSplat && imaginary.isSplat ? compact(part) : part).numbers(),
    );
    return denseOf(
      tensorType(real.shape, result.element),
      xs.flatMap((x, i) => [x, ys[i]]),
    );
  },
});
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
