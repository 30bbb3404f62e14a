// Folding an elementwise op gives what running its lowering does.

import { constantOf } from "@passmill/ir";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { lowered, scalarOf, transformed } from "./scalar-hlo.js";

function integers(width, signed) {
  const [min, max] = signed ? [-(2n ** (width - 1n)), 2n ** (width - 1n) - 1n] : [0n, 2n ** width - 1n];
  return fc.oneof(fc.bigInt({ min, max }), fc.bigInt({ min: signed ? -9n : 0n, max: 70n }), fc.constantFrom(min, max));
}

const floats = fc.oneof(
  fc.float(),
  fc.integer({ min: -12, max: 12 }).map((n) => n / 2),
  fc.constantFrom(-0, Number.NaN, Infinity, -Infinity),
);
const VALUES = { i8: integers(8n, true), i64: integers(64n, true), ui32: integers(32n, false), f32: floats };

function literal(value) {
  if (typeof value === "bigint") return `${value}`;
  return `0x${new Uint32Array(Float32Array.of(value).buffer)[0].toString(16).padStart(8, "0")}`;
}

/** Folds the op on random constants. Where it does fold, the lowering must agree. */
function agree(name, arity, type, result = type, run = lowered(name, arity, type, result)) {
  let folds = 0;
  const property = fc.property(fc.array(VALUES[type], { minLength: arity, maxLength: arity }), (args) => {
    const { body } = transformed("canonicalize", name, type, result, args.map(literal));
    const folded = constantOf(body.terminator.operands[0]);
    if (!folded) return;
    folds++;
    expect(scalarOf(folded)).toBe(run(...args));
  });
  fc.assert(property, { seed: 7, numRuns: 40 });
  expect(folds).toBeGreaterThan(0);
}

const words = (text) => text.split(" ");

describe.each(Object.keys(VALUES))("%s", (type) => {
  const isFloat = type === "f32";
  const unary = `Neg Abs Sign Square Relu Round ${isFloat ? "Floor Ceil Sqrt Reciprocal Relu6 LeakyRelu" : "Invert"}`;
  const integral = "FloorDiv TruncateDiv SquaredDifference Pow LeftShift RightShift BitwiseAnd BitwiseOr BitwiseXor";
  const binary = `Mul Sub Div Mod FloorMod Maximum Minimum ${isFloat ? "DivNoNan MulNoNan Xdivy" : `AddV2 ${integral}`}`;

  test.each(words(unary))("%s", (name) => agree(name, 1, type));
  test.each(words(binary))("%s", (name) => agree(name, 2, type));
  test.each(words("Less LessEqual Greater Equal NotEqual"))("%s", (name) => agree(name, 2, type, "i1"));
  test.each(words("i1 i8 ui32 f32 bf16").filter((to) => to !== type))("Cast to %s", (to) => agree("Cast", 1, type, to));
  test("ClipByValue takes the minimum first", () => {
    const [min, max] = ["Minimum", "Maximum"].map((name) => lowered(name, 2, type, type));
    agree("ClipByValue", 3, type, type, (x, low, high) => max(min(x, high), low));
  });
});

test.each([
  ["FloorDiv", -7n, 2n, -4n],
  ["FloorDiv", 7n, -2n, -4n],
  ["FloorDiv", -(2n ** 31n), 2n ** 31n - 1n, -2n],
  ["FloorMod", -7n, 2n, 1n],
  ["FloorMod", 7n, -2n, -1n],
  ["Pow", 0n, 64n, 0n],
  ["Pow", 3n, 1001n, BigInt.asIntN(32, 3n ** 1001n)],
  ["LeftShift", 1n, 40n, -(2n ** 31n)],
  ["RightShift", 8n, -1n, 8n],
])("%s(%d, %d) of i32 is %d", (name, x, y, expected) => {
  expect(lowered(name, 2, "i32")(x, y)).toBe(expected);
});
