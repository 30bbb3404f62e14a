import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  attributeFromText,
  denseFromBytes,
  elementSize,
  FileSource,
  printToString,
  Source,
  tensorType,
  typeFromText,
} from "../src/index.ts";
import { attributeIn, errorOf, parse, SEEDED } from "./arbitraries.js";

const counting = (length) => Buffer.from(Array.from({ length }, (_, i) => (i * 7) % 251));
const hex = (bytes) => `"0x${Buffer.from(bytes).toString("hex").toUpperCase()}"`;
const valuesIn = (module) => module.body.ops().map((op) => op.attributes.get("a"));

test.each([
  ["dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>", [1, 2, 3, 4]],
  ["dense<-1.5> : tensor<3xbf16>", [-1.5, -1.5, -1.5]],
  ["dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>", [1, 2, 3, 4]],
  ["dense<[1, // one > none\n 2]> : vector<2xindex>", [1, 2]],
  ["dense<> : tensor<2x0xf32>", []],
  ["dense<[[], []]> : tensor<2x0xf32>", []],
  ['dense<"0x0100FFFF"> : tensor<2xi16>', [1, -1]],
  ['dense<"0x0000803F"> : tensor<2xf32>', [1, 1]],
  ['dense<"0x0502"> : tensor<10xi1>', [1, 0, 1, 0, 0, 0, 0, 0, 0, 1]],
  ['dense<"0x010001"> : tensor<3xi1>', [1, 0, 1]],
  ['dense<"0xFF"> : tensor<10xi1>', new Array(10).fill(1)],
  ["dense<[7, -8]> : tensor<2xi4>", [7, -8]],
])("%j holds %j", (text, numbers) => {
  expect(attributeFromText(text).numbers()).toEqual(numbers);
});

test.each([
  ["dense<[1, 2]> : tensor<3xi8>", "1:7: the elements have shape [2], but the type is tensor<3xi8>"],
  ["dense<[[1], [2, 3]]> : tensor<2x1xi8>", "1:13: the lists of a dense literal differ in shape"],
  ["dense<> : tensor<i8>", "1:7: tensor<i8> needs elements, but there are none"],
  ["dense<1> : tensor<?xi8>", "1:12: dense elements need a tensor or vector type of static shape, not tensor<?xi8>"],
  ['dense<"0x010203"> : tensor<2xi16>', "1:7: the hex literal holds 3 bytes, but tensor<2xi16> needs 4"],
  ['dense<"0x01G2"> : tensor<2xi8>', '1:12: expected "0x" and pairs of hex digits'],
  [
    "dense<[1]> : tensor<9007199254740991xi64>",
    "1:7: the elements have shape [1], but the type is tensor<9007199254740991xi64>",
  ],
  ['dense_handle<"model.bin", 0, raw> : tensor<2xi8>', "1:13: expected an attribute"],
])("%s is refused", (text, error) => {
  expect(errorOf(() => attributeFromText(text))).toBe(error);
});

test("equal elements are one splat, which is never expanded", () => {
  expect(attributeFromText("dense<[2, 2]> : tensor<2xi8>").text).toBe("dense<2> : tensor<2xi8>");
  const huge = attributeFromText("dense<1.0> : tensor<1000000x1000000xf32>");
  expect([huge.splatNumber(), huge.storedBytes().length, huge.count]).toEqual([1, 4, 1e12]);
  for (const expand of [() => huge.bytes(), () => huge.numbers()]) expect(expand).toThrow("needs each element");
});

test("any constant survives printing and parsing, in decimal, in hex and as weights", () => {
  const element = fc.constantFrom("i8", "ui16", "i32", "i64", "f16", "f32", "f64", "complex<f32>").map(typeFromText);
  const constant = fc.tuple(element, fc.array(fc.nat(12), { maxLength: 3 })).chain(([type, shape]) => {
    const length = shape.reduce((a, b) => a * b, elementSize(type));
    return fc
      .uint8Array({ minLength: length, maxLength: length })
      .map((bytes) => denseFromBytes(tensorType(shape, type), bytes));
  });
  const property = fc.property(constant, (value) => {
    const module = parse('"x.op"() : () -> ()');
    module.body.first.setAttribute("a", value);
    const [read] = valuesIn(parse(printToString(module)));
    return read.type === value.type && Buffer.from(read.bytes()).equals(value.bytes());
  });
  fc.assert(property, { ...SEEDED, numRuns: 60 });
});

describe("weights", () => {
  const holding = (bytes) => `"x.op"() {a = dense<${hex(bytes)}> : tensor<${bytes.length}xi8>} : () -> ()\n`;

  test("stay out of the text, wherever the edge of a block that is read falls", () => {
    const bytes = counting(3000);
    const line = holding(bytes);
    const [opening, closing] = [line.indexOf('"0x'), line.indexOf('">')];
    const edges = [opening, opening + 2051, closing].flatMap((at) =>
      [-7, -3, -2, -1, 0, 1, 2, 3, 4].map((by) => at + by),
    );
    for (const edge of edges) {
      const source = Source.fromText(" ".repeat(2 ** 20 - edge) + line + line);
      expect(source.text.length).toBeLessThan(2 ** 20 + 200);
      expect(valuesIn(parse(source)).map((it) => bytes.equals(it.bytes()))).toEqual([true, true]);
    }
  });

  test("of one type on lines that read alike stay apart", () => {
    const [a, b] = [counting(2000), counting(2001).subarray(1)];
    expect(valuesIn(parse(holding(a) + holding(b))).map((it) => Buffer.from(it.bytes()))).toEqual([a, b]);
  });

  test("are read from their file only when they are needed", () => {
    const folder = mkdtempSync(join(tmpdir(), "passmill-"));
    const file = new FileSource(join(folder, "model.mlir"));
    onTestFinished(() => {
      file.close();
      rmSync(folder, { recursive: true });
    });
    const line = holding(Buffer.alloc(1_200_001, counting(251)));
    writeFileSync(file.path, line);
    const module = parse(Source.fromFile(file));
    expect(valuesIn(module)[0].handle).toMatchObject({ source: file, byteLength: 1_200_001, encoding: "hex" });
    expect(printToString(module.body.first) === line).toBe(true);
    expect(printToString(module, { elideAbove: 10 })).toContain("dense_resource<__elided__> : tensor<1200001xi8>");
  });

  test("do not shift the column of an error after them", () => {
    const line = holding(counting(2000)).replace("-> ()", "-> ?");
    expect(errorOf(() => parse(line))).toBe(`1:${line.indexOf("?") + 1}: expected a type`);
  });
});

describe("dense_resource", () => {
  const blobs = (entries, more = "") =>
    `{-#\n  dialect_resources: {\n    builtin: {\n ${entries}\n    }\n  }${more}\n#-}`;
  const blob = (bytes) => hex([4, 0, 0, 0, ...bytes]);

  test("becomes the constant that its blob holds", () => {
    const metadata = `// {-# in a comment\n"x.op"() {a = "{-#"} : () -> ()\n${blobs(`u: ${blob([9])}, "w 1": ${blob([1, 0, 2, 0])}`)}`;
    expect(attributeIn('dense_resource<"w 1"> : tensor<2xi16>', "", metadata).text).toBe(
      "dense<[1, 2]> : tensor<2xi16>",
    );
  });

  test("leaves a large blob where it is", () => {
    const bytes = counting(4000);
    const value = attributeIn("dense_resource<w> : tensor<1000xf32>", "", blobs(`w: ${blob(bytes)}`));
    expect(value.handle.encoding).toBe("hex");
    expect(bytes.equals(value.bytes())).toBe(true);
  });

  test("stays as it is without a blob, and is refused with one of another size", () => {
    expect(attributeIn("dense_resource<__elided__> : tensor<2xi8>").kind).toBe("opaque");
    const read = () => attributeIn("dense_resource<w> : tensor<2xi8>", "", blobs(`w: ${blob([1])}`));
    expect(errorOf(read)).toBe("2:29: the blob holds 1 bytes, but tensor<2xi8> needs 2");
  });

  test("other metadata is printed back", () => {
    const module = parse(blobs(`w: ${blob([1])}`, ',\n external_resources: { tool: { flag: true, text: "a  b" } }'));
    expect(printToString(module)).toBe('module {\n}\n{-# external_resources: {tool: {flag: true, text: "a  b"}} #-}\n');
  });
});
