import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  attributeFromText,
  locationAttr,
  printToString,
  quote,
  stringFromBytes,
  stringToBytes,
  typeFromText,
} from "../src/index.ts";
import { attributeIn, errorOf, location, parse, SEEDED, typeText } from "./arbitraries.js";

describe("strings", () => {
  test("any bytes survive, whether or not they are UTF-8", () => {
    const property = fc.property(fc.uint8Array(), (bytes) => {
      const literal = quote(stringFromBytes(bytes));
      expect(literal).toMatch(/^[ -~]*$/);
      expect(stringToBytes(attributeIn(literal).value).equals(bytes)).toBe(true);
    });
    fc.assert(property, SEEDED);
  });

  test("raw and escaped UTF-8 are the same text", () => {
    expect(attributeIn(String.raw`"é\C3\A9\n\t\"\\"`).value).toBe('éé\n\t"\\');
  });

  test("a long string that looks like weights stays a string", () => {
    const value = `0x${"aB".repeat(3000)}c and more`;
    expect(attributeIn(`"${value}"`).value).toBe(value);
    expect(attributeIn(`["\\"${value}", "${value}"]`).elements.map((it) => it.value)).toEqual([`"${value}`, value]);
    expect(attributeIn(`#x.y<"${value}">`).body).toBe(`"${value}"`);
    expect(attributeIn(`dense<"${value}"> : tensor<!x.string>`).values).toEqual([value]);
  });
});

describe("spelling", () => {
  test.each([
    ["255 : i8", "-1 : i8"],
    ["255 : ui8", "255 : ui8"],
    ["-0x10", "-16 : i64"],
    ["- 1.5", "-1.500000e+00 : f64"],
    ["1 : i1", "true"],
    ["18446744073709551615 : ui64", "18446744073709551615 : ui64"],
    ["[1, 2 : i32, unit]", "[1, 2 : i32, unit]"],
    ['{b, "a b" = 1, a = {}}', '{a = {}, "a b" = 1 : i64, b}'],
    ['@"f"::@"a b"', '@f::@"a b"'],
    ["array<i64: 9007199254740993>", "array<i64: 9007199254740993>"],
    ["array < i1 : true , 0 >", "array<i1: true, false>"],
    ["tensor < 2 x ? x f32 >", "tensor<2x?xf32>"],
    ["tensor<0xf32>", "tensor<0xf32>"],
    ["tensor<4xi8, #x.layout<1>>", "tensor<4xi8, #x.layout<1>>"],
    ["vector<[4]xf32>", "vector<[4]xf32>"],
    ["(i1) -> (i1)", "(i1) -> i1"],
    ["() -> (() -> ())", "() -> (() -> ())"],
    ["affine_set<(d0) : (d0 >= 0)>", "affine_set<(d0) : (d0 >= 0)>"],
    ["affine_map<(d0) -> (d0)>", "affine_map<(d0) -> (d0)>"],
    ['#x.y<a, // why\n ">">', '#x.y<a,  ">">'],
    ['loc("a":1:2 to 3:4)', 'loc("a":1:2)'],
  ])("%j prints as %s", (text, printed) => {
    expect(attributeIn(text).text).toBe(printed);
    expect(attributeFromText(printed).text).toBe(printed);
  });

  test.each([
    ["256 : i8", "1:1: 256 is out of range for i8"],
    ["128 : si8", "1:1: 128 is out of range for si8"],
    ["-1 : ui8", "1:1: -1 is out of range for ui8"],
    ["9223372036854775808 : index", "1:1: 9223372036854775808 is out of range for index"],
    ["array<index: 1>", "1:7: an array cannot hold index"],
    ["vector<2xtensor<f32>>", "1:10: tensor<f32> cannot be a vector's element"],
    ["{a, a}", "1:1: the attribute 'a' is given twice"],
    ['"\\q"', "1:2: unknown escape in a string"],
    ['"open', "1:1: the string has no closing quote"],
    ["#x.y<(>", "1:7: unbalanced '>'"],
    ["tensor<2xtensor<f32>>", "1:10: tensor<f32> cannot be a tensor's element"],
    ["tensor<9007199254740993xf32>", "1:8: a dimension must be below 2^53"],
    ["vector<0xf32>", "1:7: a vector's dimensions must be positive"],
    ["complex<index>", "1:1: index cannot be part of a complex"],
  ])("%s is refused", (text, error) => {
    expect(errorOf(() => attributeFromText(text))).toBe(error);
  });

  test("a type's text reads back as the same object", () => {
    fc.assert(
      fc.property(typeText, (text) => attributeIn(typeFromText(text).text).value === typeFromText(text)),
      SEEDED,
    );
  });

  test("a location's text reads back as the same location", () => {
    fc.assert(
      fc.property(location, (it) => expect(attributeIn(locationAttr(it).text).value).toEqual(it) && true),
      SEEDED,
    );
  });
});

describe("aliases", () => {
  const chain = (length, first, next) =>
    [`#a0 = ${first}`, ...Array.from({ length }, (_, i) => `#a${i + 1} = ${next(`#a${i}`)}`)].join("\n");

  test("are written out, also inside a dialect's attribute", () => {
    const attribute = attributeIn("[#n, tensor<2x!t>, #x.y<#n, !t>]", "!t = f16\n#n = 3 : i8");
    expect(attribute.text).toBe("[3 : i8, tensor<2xf16>, #x.y<3 : i8, f16>]");
  });

  test("of locations may follow their use", () => {
    const module = parse('#a = loc("f.py":3:4)\n"x.op"() : () -> () loc(#b)\n#b = loc("node"(#a))');
    expect(printToString(module.body.first, { locations: true })).toBe('"x.op"() : () -> () loc("node"("f.py":3:4))\n');
  });

  test.each([
    ["#a = 1\n#a = 2", "2:1: #a is defined twice"],
    ["#a = #a", "1:6: the alias #a is not defined"],
    ['#a = 1\n"x.op"() : () -> () loc(#a)', "2:25: #a is not a location"],
  ])("%j is refused", (text, error) => {
    expect(errorOf(() => parse(text))).toBe(error);
  });

  test("that double at each step are refused before they fill the memory", () => {
    expect(errorOf(() => parse(chain(60, "1", (it) => `[${it}, ${it}]`)))).toMatch(/expand to more than/);
    expect(errorOf(() => parse(chain(60, "loc(unknown)", (it) => `loc(fused[${it}, ${it}])`)))).toMatch(
      /expand to more than/,
    );
  });

  test.each([
    ["1", (it) => `[${it}]`],
    ["loc(unknown)", (it) => `loc("n"(${it}))`],
  ])("count towards the nesting limit, from %s", (first, next) => {
    expect(errorOf(() => parse(chain(500, first, next)))).toBe("no error");
    expect(errorOf(() => parse(chain(520, first, next)))).toMatch(/nesting is deeper/);
  });
});
