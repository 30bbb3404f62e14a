// The ranking and the order of fixes, against counts by brute force.

import fc from "fast-check";
import { expect, test } from "vitest";
import { job, refusal, report } from "./jobs.js";

const OPS = ["tf.A", "tf.B", "tf.C", "tf.D", "tf.E"];
const zoos = fc.array(fc.record({ ops: fc.subarray(OPS), early: fc.boolean() }), { maxLength: 30, size: "max" });
const needing = (ops, settings) => job({ errors: ops.map((op) => refusal("no-lowering", op)), ...settings });
const orders = (items) =>
  items.length ? items.flatMap((it) => orders(items.filter((x) => x !== it)).map((rest) => [it, ...rest])) : [[]];

test("a blocker unblocks the models that have no other, and no order of fixes is better than the plan", () => {
  fc.assert(
    fc.property(zoos, (zoo) => {
      const { blockers, plan } = report(zoo.map(({ ops, early }) => needing(ops, { early })));
      const freed = (fixed, early) =>
        zoo.filter((it) => it.early === early && it.ops.length && it.ops.every((op) => fixed.includes(op))).length;
      expect(blockers.map(({ ops }) => ops[0]).sort()).toEqual(
        OPS.filter((op) => zoo.some((it) => it.ops.includes(op))),
      );
      for (const { ops, unblocks, mayUnblock } of blockers)
        expect([unblocks, mayUnblock]).toEqual([freed(ops, false), freed(ops, true)]);
      const counts = blockers.map(({ unblocks }) => unblocks);
      expect(counts).toEqual(counts.toSorted((a, b) => b - a));

      const order = plan.map(({ blocker }) => blocker.split(" ")[1]);
      const steps = (ops) => ops.map((_, i) => freed(ops.slice(0, i + 1), false));
      const worth = (ops) => steps(ops).reduce((sum, count) => sum + count, 0);
      expect(plan.map(({ unblocked }) => unblocked)).toEqual(steps(order));
      expect(freed(order, false)).toBe(freed(OPS, false));
      expect(worth(order)).toBe(Math.max(...orders(order).map(worth)));
    }),
    { seed: 6, numRuns: 60 },
  );
});

test("of many blockers, the plan begins with a pair that holds more models than any single one", () => {
  const singles = Array.from({ length: 40 }, (_, i) => needing([`tf.Single${i}`]));
  const { plan } = report([...singles, ...Array.from({ length: 9 }, () => needing(["tf.Y", "tf.Z"]))]);
  expect(plan.map(({ unblocked }) => unblocked)).toEqual([0, ...Array.from({ length: 15 }, (_, i) => 9 + i)]);
});

test("a family of ops is one blocker, and a crash in legalization may hide others", () => {
  const table = job({
    errors: [refusal("hash-table", "tf.HashTableV2"), refusal("hash-table", "tf.LookupTableFindV2")],
  });
  const crash = job({ errors: [{ ...refusal("internal", "tf.Conv2D"), fault: "internal" }] });
  expect(report([crash, table]).blockers).toMatchObject([
    { key: "hash-table", ops: ["tf.HashTableV2", "tf.LookupTableFindV2"], unblocks: 1, models: 1 },
    { key: "internal tf.Conv2D", unblocks: 0, mayUnblock: 1 },
  ]);
});

test("a fault of the machine is no blocker, and a cached model is not among the slowest", () => {
  const answer = report([
    job({ errors: [refusal("infrastructure")] }),
    job({ name: "cached", milliseconds: 900, cachedFrom: "j-other" }),
    job({ name: "fresh", milliseconds: 5 }),
  ]);
  expect(answer).toMatchObject({ counts: { fault: 1, failed: 0 }, blockers: [], cache: { hits: 1, lookups: 2 } });
  expect(answer.slowestModels.map(({ name }) => name)).not.toContain("cached");
});
