import { unifiedDiff } from "@passmill/worker/diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { align } from "../src/diff/align.ts";
import { piecesOf, searchPattern } from "../src/diff/highlight.ts";
import { diffRows, inOneColumn, isLines, sidesOf, withGapsFilled } from "../src/diff/rows.ts";
import { breaksOf, hangOf } from "../src/diff/wrap.ts";

const SEEDED = { seed: 7, numRuns: 300 };
const numbered = (texts) => texts.map((text, i) => ({ number: i + 1, text }));

const op = fc
  .tuple(fc.nat(30), fc.constantFrom("tf.Const", "tf.Add", "mhlo.add", "mhlo.constant"), fc.nat(2))
  .map(([id, name, size]) => `  %${id} = ${name} : tensor<${size}xf32>`);
/** Two functions that share runs of lines. */
const versions = fc
  .array(fc.tuple(fc.array(op, { maxLength: 9 }), fc.constantFrom([0], [1], [0, 1], [0, 1])), { maxLength: 9 })
  .map((runs) =>
    [0, 1].map((side) => [
      "func.func @f() {",
      ...runs.flatMap(([ops, sides]) => (sides.includes(side) ? ops : [])),
      "}",
    ]),
  )
  .filter(([before, after]) => `${before}` !== `${after}`);

test("with its gaps filled, a diff has every line of both sides, under its number, in either layout", () => {
  const property = fc.property(versions, (sides) => {
    const [before, after] = sides.map((lines) => `${lines.join("\n")}\n`);
    const diff = unifiedDiff({ file: "a/@f", text: before }, { file: "b/@f", text: after });
    const rows = withGapsFilled(diffRows(diff), new Map([["@f", after]]), () => true);
    for (const layout of [rows, inOneColumn(rows)]) {
      const shown = (side) =>
        layout.filter((row) => isLines(row) && row[side] && (row.kind === "same" || sidesOf(row).includes(side)));
      expect(["before", "after"].map((side) => shown(side).map((row) => row[side]))).toEqual(sides.map(numbered));
    }
    for (const row of rows.filter(isLines)) expect(row.before?.text === row.after?.text).toBe(row.kind === "same");
    expect(rows[0].added - rows[0].removed).toBe(sides[1].length - sides[0].length);
  });
  fc.assert(property, SEEDED);
});

test("a function's heading says if it is new, removed or renamed, whatever its name", () => {
  const side = (file, text = `${file} {\n}\n`) => ({ file, text });
  const none = side("/dev/null", "");
  const diff = [
    [none, side('b/@"a \\22b"')],
    [side("a/@old"), none],
    [side("a/@f"), side("b/@main")],
  ].map((pair) => unifiedDiff(...pair));
  expect(diffRows(diff.join("")).filter(({ kind }) => kind === "unit")).toMatchObject([
    { unit: '@"a \\22b"', note: "new", added: 2, removed: 0 },
    { unit: "@old", note: "removed", added: 0, removed: 2 },
    { unit: "@main", note: "was @f", added: 1, removed: 1 },
  ]);
});

test("an op stands beside what it was lowered to", () => {
  const line = (id, name, type = "8") => `  %${id} = "${name}"() : () -> tensor<${type}xf32>`;
  const before = [
    line(1, "tf.Const", 3),
    line(2, "tf.Conv2D"),
    line(3, "tf.BiasAdd"),
    line(4, "tf.Relu"),
    line(5, "tf.Sum", 1),
  ];
  const after = ["constant", "constant", "convolution", "broadcast_in_dim", "add", "maximum"].map((name, i) =>
    line(10 + i, `mhlo.${name}`),
  );
  const pairs = align(
    numbered(before),
    numbered([...after, line(20, "mhlo.constant", 1), line(5, "mhlo.reduce", "?")]),
  );
  expect(pairs.flatMap(({ before, after }) => (before ? [[before.number, after.number]] : []))).toEqual([
    [1, 1],
    [2, 3],
    [3, 5],
    [4, 6],
    [5, 8],
  ]);
});

test("a line's pieces are its text, and its wrapped parts fit", () => {
  const text = fc.string({
    unit: fc.constantFrom(...' %"\\<>(.=', "tensor<", "tf.Add", "%12", "0", "é"),
    size: "medium",
  });
  const property = fc.property(
    text,
    text,
    text,
    fc.integer({ min: 12, max: 60 }),
    (line, counterpart, query, columns) => {
      const breaks = breaksOf(line, columns);
      const pieces = piecesOf(line, {
        counterpart,
        isOld: true,
        search: query ? searchPattern(query) : undefined,
        breaks,
      });
      expect(pieces.map((piece) => piece.text).join("")).toBe(line);
      expect(pieces.map(({ start }) => start)).toEqual(expect.arrayContaining(breaks));
      for (const [i, end] of [...breaks, line.length].entries()) {
        expect(i ? hangOf(line, columns) + end - breaks[i - 1] : end).toBeLessThanOrEqual(columns);
      }
    },
  );
  fc.assert(property, SEEDED);
});

test("syntax, edits and matches are marked together", () => {
  const line = '%1 = "tf.Mul"(%12, %1) {name = "x"} : tensor<2xcomplex<f32>>';
  const pieces = piecesOf(line, {
    counterpart: line.replace("%12", "%7"),
    isOld: false,
    search: searchPattern("%1"),
    breaks: [],
  });
  expect(pieces.filter(({ classes }) => classes).map(({ text, classes }) => `${text} ${classes}`)).toEqual([
    "%1 value match",
    '"tf.Mul" op',
    "%12 value edit",
    "%1 value match",
    "name attribute",
    '"x" string',
    "tensor<2xcomplex<f32>> type",
  ]);
});
