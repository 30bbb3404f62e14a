import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  attributeFromText,
  decodeFloat,
  denseFromBytes,
  encodeFloat,
  FLOAT_TYPES,
  floatLiteral,
  floatType,
  tensorType,
} from "../src/index.ts";
import { errorOf, SEEDED } from "./arbitraries.js";

const narrow = [...FLOAT_TYPES].filter(([, { width, format }]) => format && width <= 16);

function throughText(name, bytes) {
  const { text } = denseFromBytes(tensorType([], floatType(name)), bytes);
  return Buffer.from(attributeFromText(text).bytes()).equals(bytes);
}

describe.each(narrow)("%s", (name, { width, format }) => {
  const patterns = Array.from({ length: 2 ** width }, (_, bits) => bits);

  test("every bit pattern survives printing and parsing", () => {
    const bytesOf = (bits) => (width > 8 ? Uint8Array.of(bits & 255, bits >> 8) : Uint8Array.of(bits));
    expect(patterns.filter((bits) => !throughText(name, bytesOf(bits)))).toEqual([]);
  });

  test("a number rounds to the nearest value, and a tie to the even one", () => {
    const wrong = patterns.slice(0, 2 ** (width - 1) - 1).filter((bits) => {
      const [low, high] = [decodeFloat(bits, format), decodeFloat(bits + 1, format)];
      if (!Number.isFinite(high)) return false;
      const rounded = [0, 0.49, 0.5, 0.51].map((share) => encodeFloat(low + share * (high - low), format) - bits);
      return !(low < high) || rounded.join() !== [0, 0, bits & 1, 1].join();
    });
    expect(wrong).toEqual([]);
  });
});

test.each([
  ["f16", 0x7bff, 65504],
  ["f16", 0x0001, 2 ** -24],
  ["f16", 0xfc00, -Infinity],
  ["bf16", 0x4049, 3.140625],
  ["f8E4M3FN", 0x7e, 448],
  ["f8E4M3FN", 0x7f, Number.NaN],
  ["f8E4M3FNUZ", 0x7f, 240],
  ["f8E4M3FNUZ", 0x80, Number.NaN],
  ["f8E4M3B11FNUZ", 0x7f, 30],
  ["f8E5M2", 0x7b, 57344],
  ["f8E5M2FNUZ", 0x7f, 57344],
  ["f8E3M4", 0x6f, 15.5],
  ["f6E3M2FN", 0x1f, 28],
  ["f4E2M1FN", 0xf, -6],
])("%s reads the bits %i as %d", (name, bits, value) => {
  expect(decodeFloat(bits, floatType(name).format)).toBe(value);
});

test("a half overflows from the midpoint above its largest value", () => {
  const { format } = floatType("f16");
  expect([65519.9, 65520, 1e300].map((value) => encodeFloat(value, format))).toEqual([0x7bff, 0x7c00, 0x7c00]);
});

test.each([
  ["f32", 4],
  ["f64", 8],
])("any %s survives printing and parsing, a NaN's payload too", (name, size) => {
  const bytes = fc.uint8Array({ minLength: size, maxLength: size });
  fc.assert(
    fc.property(bytes, (it) => throughText(name, it)),
    { ...SEEDED, numRuns: 5000 },
  );
});

test.each([
  ["0.1 : f32", "1.000000e-01 : f32"],
  ["16777217.0 : f32", "1.67772160e+07 : f32"],
  ["-0.0", "-0.000000e+00 : f64"],
  ["5.e-324", "4.940656e-324 : f64"],
  ["1.0e999 : f32", "0x7F800000 : f32"],
  ["0x3C00 : f16", "1.000000e+00 : f16"],
])("%s prints as %s", (text, printed) => {
  expect(attributeFromText(text).text).toBe(printed);
});

test.each(["1 : f32", "0x10000 : f16", "-0x3C00 : f16", "1.5 : i32"])("%s is refused", (text) => {
  expect(errorOf(() => attributeFromText(text))).toMatch(/^1:1: expected/);
});

test("a float prints with the digits that JavaScript rounds it to", () => {
  const { format } = floatType("f32");
  const usual = fc.tuple(fc.integer({ min: -1e9, max: 1e9 }), fc.nat(8), fc.nat(26));
  const values = fc.sample(fc.noBias(usual), { ...SEEDED, numRuns: 30_000 }).map(([digits, dropped, power]) => {
    return Math.fround(Number(`${Math.round(digits / 10 ** dropped) || 1}e${2 - power}`));
  });
  const ties = Array.from({ length: 4000 }, (_, i) => (2 * i + 1) / 2 ** (i % 24));
  const expected = (value) => {
    const short = value.toExponential(6);
    return (Math.fround(Number(short)) === value ? short : value.toExponential(8)).replace(/e(.)(\d)$/, "e$10$2");
  };
  expect([...values, ...ties].filter((value) => floatLiteral(value, format) !== expected(value))).toEqual([]);
});

test("an element reads as the double that JavaScript reads", () => {
  const literal = fc.stringMatching(/^-?\d{1,9}\.\d{0,12}([eE][-+]?[0-3]?\d)?$/);
  const literals = fc.sample(literal, { ...SEEDED, numRuns: 5000 });
  expect(attributeFromText(`dense<[${literals}]> : tensor<5000xf64>`).numbers()).toEqual(literals.map(Number));
});
