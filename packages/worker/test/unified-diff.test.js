import { applyPatch, diffLines } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { unifiedDiff } from "../src/record/unified-diff.ts";

const textOf = (lines) => lines.map((line) => `line ${line}\n`).join("");
const diffOf = (old, now, limit) =>
  unifiedDiff({ file: "a", text: textOf(old) }, { file: "b", text: textOf(now) }, limit);
const editsIn = (patch) => patch.match(/^[+-]line/gm)?.length ?? 0;
const RUNS = { seed: 8, numRuns: 300 };

test("the diff turns the one text into the other, whatever the limit", () => {
  const lines = fc.array(fc.nat(15), { minLength: 1, maxLength: 40, size: "max" });
  fc.assert(
    fc.property(lines, lines, fc.nat(20), (old, now, limit) => {
      expect(applyPatch(textOf(old), diffOf(old, now, limit))).toBe(textOf(now));
    }),
    RUNS,
  );
});

test("it is the shortest where no line repeats, with no search at all", () => {
  const lines = fc.uniqueArray(fc.nat(40), { maxLength: 30, size: "max" });
  fc.assert(
    fc.property(lines, lines, (old, now) => {
      const changes = diffLines(textOf(old), textOf(now)).filter(({ added, removed }) => added || removed);
      expect(editsIn(diffOf(old, now, 0))).toBe(changes.reduce((sum, { count }) => sum + count, 0));
    }),
    RUNS,
  );
});

test("a pass that hoists a quarter of 40,000 lines leaves the rest as context", () => {
  const old = Array.from({ length: 40_000 }, (_, i) => (i % 4 === 3 ? "}" : i));
  const now = [...old.filter((_, i) => i % 4 === 0), ...old.filter((_, i) => i % 4)];
  expect(editsIn(diffOf(old, now))).toBeLessThanOrEqual(20_000);
});
