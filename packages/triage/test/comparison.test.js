import { compareReports, parseSelector, selectRun } from "@passmill/triage";
import { applyPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { withFunctionNamesOf } from "../src/function-names.ts";
import { compareIr, diffIr } from "../src/ir-diff.ts";
import { unitsOf } from "../src/units.ts";
import { job, refusal, report } from "./jobs.js";

/** Takes each model's two jobs, by name. */
function kinds(models) {
  const side = (i) => report(Object.entries(models).map(([name, pair]) => job({ name, ...pair[i] })));
  return Object.fromEntries(compareReports(side(0), side(1)).changes.map(({ name, kind }) => [name, kind]));
}

test("what has no verdict or no checksum is never called unchanged, broken or fixed", () => {
  const unhashed = { input: {}, outputs: [{ extension: ".mlir", size: 10 }] };
  const fault = { errors: [refusal("infrastructure")] };
  expect(kinds({ a: [{}, fault], b: [fault, {}], c: [{}, { status: "cancelled" }], d: [unhashed, unhashed] })).toEqual({
    a: "undecided",
    b: "undecided",
    c: "undecided",
    d: "undecided",
  });
});

test("time is a change only beyond what noise, a team or a slower machine explains", () => {
  const timed = (before, after, more) => [{ milliseconds: before }, { milliseconds: after, digest: "b", ...more }];
  expect(
    kinds({ slower: timed(1000, 5000), faster: timed(5000, 1000), cold: timed(20, 900), near: timed(9000, 16_000) }),
  ).toEqual({ slower: "slower", faster: "faster" });
  expect(kinds({ repeat: timed(1000, 9000, { digest: "a" }), team: timed(8000, 2100, { threads: 4 }) })).toEqual({});
  const busy = Object.fromEntries([..."abcdef"].map((name) => [name, timed(2000, 6000)]));
  expect(kinds({ ...busy, worse: timed(2000, 20_000) })).toEqual({ worse: "slower" });
});

const moduleOf = (...functions) =>
  unitsOf(
    `module {\n${functions.map(([name, lines]) => `  func.func @${name}(%arg0: i32) {\n${lines.map((line) => `    ${line}\n`).join("")}  }\n`).join("")}}\n`,
  );
const chainOf = (ops, first) =>
  moduleOf(["main", ops.map((op, i) => `%${first + i} = "${op}"(%${i ? first + i - 1 : "arg0"})`)]);
const edits = (diff) => diff.split("\n").filter((line) => /^[-+] /.test(line));

test("one more op shows as that op and its user, however the values after it are renumbered", async () => {
  const ops = Array.from({ length: 30 }, (_, i) => `op${i}`);
  expect(edits(await diffIr(chainOf(ops, 0), chainOf(ops.toSpliced(2, 0, "extra"), 0)))).toEqual([
    '-  %2 = "op2"(%1)',
    '+  %new2 = "extra"(%1)',
    '+  %2 = "op2"(%new2)',
  ]);
});

test("swapped operands and strings that look like values are differences", () => {
  const lines = (last) => moduleOf(["main", ['%1 = "a"()', last]]);
  expect(compareIr(lines('"sub"(%1, %arg0)'), lines('"sub"(%arg0, %1)'))).toBe("ir");
  expect(compareIr(lines('"print"() {f = "%d"}'), lines('"print"() {f = "%s"}'))).toBe("ir");
});

test("a diff turns the first IR into the second, but for the names of values", async () => {
  const ops = fc.array(fc.constantFrom("a", "b", "c"), { minLength: 1, maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(ops, ops, fc.nat(9), async (first, second, offset) => {
      const [a, b] = [chainOf(first, 0), chainOf(second, offset)];
      const diff = await diffIr(a, b);
      expect(diff === "").toBe(first.join() === second.join());
      expect(compareIr(new Map(a).set("@main", applyPatch(a.get("@main"), diff)), b)).toBe("same");
    }),
    { seed: 6 },
  );
});

test("functions that an export has numbered differently are matched by where they are called", () => {
  const exported = (first, second, op) =>
    moduleOf(
      ...[
        [first, ['"a"()']],
        [second, [`"${op}"()`]],
        ["main", [`call @${first}()`, `call @${second}()`]],
      ].sort(),
    );
  const old = exported("body_98", "body_99", "b");
  expect(compareIr(old, withFunctionNamesOf(old, exported("body_999", "body_1000", "b")))).toBe("same");
  expect(compareIr(old, withFunctionNamesOf(old, exported("body_999", "body_1000", "c")))).toBe("ir");
});

test("labels select the newest whole run, and `latest` the newest of any kind", async () => {
  const main = { branch: "main", note: "a,b" };
  const runs = [
    { id: "running", status: "running", labels: main },
    { id: "retry", status: "failed", labels: main, retryOf: "whole" },
    { id: "cancelled", status: "cancelled", labels: main },
    { id: "whole", status: "failed", labels: main },
    { id: "older", status: "succeeded", labels: { branch: "main", os: "mac" } },
  ];
  const select = (text, except) => selectRun(runs, parseSelector(text), except);
  const texts = ["latest", "latest~1", "branch=main", "branch=main~1", "branch=main,os=mac", "note=a,b", "branch=mai"];
  expect(await Promise.all(texts.map((text) => select(text)))).toEqual([
    "running",
    "retry",
    "whole",
    "older",
    "older",
    "whole",
    undefined,
  ]);
  expect(await select("branch=main", "whole")).toBe("older");
  expect(parseSelector("main")).toBeUndefined();
});
