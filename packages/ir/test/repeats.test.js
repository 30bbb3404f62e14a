// The parser, the verifier and the printer reuse their work on text that repeats. These check that it only nearly repeating is noticed.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { attr, defineOp, invalid, printToString, Source, Trait } from "../src/index.ts";
import { Spellings } from "../src/parse/spellings.ts";
import { attributeText, errorOf, parse, problems, SEEDED, typeText } from "./arbitraries.js";

const linesOf = (text) => printToString(parse(text)).split("\n").slice(1, -2);

test("stretches of a text find each other exactly when they read alike", () => {
  const spans = fc.array(fc.tuple(fc.nat(200), fc.nat(14)), { minLength: 100, maxLength: 300 });
  const property = fc.property(fc.stringMatching(/^[a\xe1]{214}$/), spans, (text, keys) => {
    const bytes = Uint8Array.from(Buffer.from(`${text}xyz`, "latin1"));
    const [spellings, expected] = [new Spellings(new DataView(bytes.buffer)), new Map()];
    const wrong = keys.filter(([start, length], i) => {
      const key = text.slice(start, start + length);
      if (spellings.get(start, start + length) !== expected.get(key)) return true;
      if (!expected.has(key)) expected.set(key, spellings.add(start, start + length, i));
      return false;
    });
    expect(wrong).toEqual([]);
  });
  fc.assert(property, SEEDED);
});

test("an op reads and prints the same among others as alone", () => {
  const pools = fc.tuple(attributeText, attributeText, typeText, typeText);
  const picks = fc.array(fc.nat(15), { minLength: 20, maxLength: 30 });
  const property = fc.property(pools, picks, ([a, b, s, t], choices) => {
    const ops = choices.map((n) => {
      const entry = `v = ${n & 1 ? a : b}`;
      return `"x.${n & 2 ? "a" : "b"}"() ${n & 4 ? `<{${entry}}>` : `{w, ${entry}}`} : () -> (${n & 8 ? s : t})`;
    });
    const unnamed = (line) => line.replace(/%\d+/, "");
    expect(linesOf(ops.join("\n")).map(unnamed)).toEqual(ops.flatMap(linesOf).map(unnamed));
  });
  fc.assert(property, { ...SEEDED, numRuns: 50 });
});

describe("names", () => {
  test("that are the same number in other digits stay apart", () => {
    const names = ["7", "07", "007", "9999", "10000", "100000", "12345678901234567890", "12345678901234567891"];
    const defined = names.map((name, i) => `%${name} = "x.op"() : () -> i${i + 1}\n`).join("");
    const use = `"x.use"(${names.map((name) => `%${name}`)}) : (${names.map((_, i) => `i${i + 1}`)}) -> ()`;
    expect(linesOf(defined + use).at(-1)).toContain("(%0, %1, %2, %3, %4, %5, %6, %7)");
  });

  test("mean their outer value again after an isolated op has reused them, and end with their region", () => {
    defineOp("test.apart", { results: 0, regions: 1, traits: Trait.Isolated | Trait.NoTerminator });
    const inner = '"x.op"() ({ %0 = "x.op"() : () -> i8 }) : () -> ()\n%0 = "x.op"() : () -> i16';
    const text = `%0 = "x.op"() : () -> i1\n"test.apart"() ({ ${inner} }) : () -> ()\n"x.use"(%0) : (i1) -> ()`;
    expect(problems(text)).toEqual([]);
    const outside = '"x.op"() ({ %0 = "x.op"() : () -> i1 }) : () -> ()\n"x.use"(%0) : (i1) -> ()';
    expect(errorOf(() => parse(outside))).toBe("2:9: the value %0 is not defined");
  });
});

describe("an op like one that was verified is still refused", () => {
  defineOp("test.number", { attributes: { value: attr.any }, traits: Trait.Constant });
  defineOp("test.positive", {
    operands: ["x"],
    results: 0,
    infer({ x }, _, known) {
      const number = known.constant(x)?.splatNumber();
      if (number === undefined ? x.op.name === "x.negative" : number < 0) invalid("is negative");
    },
  });
  defineOp("test.first", { results: 0, verify: (_, op) => op.previous && invalid("is not first") });
  const constant = (value) => `"test.number"() <{value = dense<${value}> : tensor<i8>}>`;

  test.each([
    [constant(1), constant(-1)],
    [constant(1), '"x.negative"()'],
    ['"x.unknown"()', constant(-1)],
    ['"x.unknown"()', '"x.negative"()'],
  ])("when its operand is not %s but %s", (...sources) => {
    const use = (source, i) => `%${i} = ${source} : () -> tensor<i8>\n"test.positive"(%${i}) : (tensor<i8>) -> ()\n`;
    expect(problems(sources.map(use).join(""))).toEqual(["4: 'test.positive' op is negative"]);
  });

  test("when it stands in the wrong place", () => {
    expect(problems('"test.first"() : () -> ()\n'.repeat(2))).toEqual(["2: 'test.first' op is not first"]);
  });
});

describe("the parts of a file", () => {
  const partsOf = (text) =>
    Array.from(Source.parts(text, "f", { splits: true, overwrites: true }), (it) => [
      it.locate(0).line,
      it.text.trim(),
    ]);

  test("end before each marker that ends a line", () => {
    expect(partsOf("// -----\na\n// ------\n// ----- b\nc // ----- \t\r\nd\n// -----")).toEqual([
      [1, ""],
      [1, "// -----\na\n// ------\n// ----- b\nc"],
      [5, "// ----- \t\r\nd"],
      [7, "// -----"],
    ]);
  });

  test("count the lines of a part that was not read to its end", () => {
    expect(partsOf("a\nb\nc\n// -----\nd").map(([line]) => line)).toEqual([1, 4]);
  });

  test("are found wherever the edge of a block that is read falls", () => {
    for (const edge of [0, 2052].flatMap((at) => Array.from({ length: 14 }, (_, by) => at + by - 2))) {
      expect(partsOf(`${" ".repeat(2 ** 20 - edge)}// -----\na${" ".repeat(5000)}`)).toEqual([
        [1, ""],
        [1, "// -----\na"],
      ]);
    }
  });

  test("keep their own weights, and their columns after them", () => {
    const holding = (digits) => `"x.op"() {a = dense<"0x${digits.repeat(1000)}"> : tensor<2000xi8>} : () -> ()`;
    const seen = [];
    for (const source of Source.parts(`${holding("0102")}\n// -----\n${holding("0304")} "x.next"() : () -> ()`, "f")) {
      const { first, last } = parse(source).body;
      seen.push([first.attributes.get("a").bytes()[1], last.location.line, last.location.column]);
    }
    expect(seen).toEqual([
      [2, 1, 1],
      [4, 3, holding("0304").length + 2],
    ]);
  });
});
