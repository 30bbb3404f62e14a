import fc from "fast-check";
import { expect, test } from "vitest";
import { BlockDominance } from "../src/dominance.ts";
import { SEEDED } from "./arbitraries.js";

const COUNT = 8;
const edges = fc.array(fc.array(fc.nat(COUNT - 1), { maxLength: 2 }), { minLength: COUNT, maxLength: COUNT });

test("a block dominates those that cannot be reached without it", () => {
  const property = fc.property(edges, (targets) => {
    const blocks = targets.map(() => ({ last: {} }));
    for (const [i, { last }] of blocks.entries()) last.successors = targets[i].map((target) => blocks[target]);
    const dominance = new BlockDominance({ entry: blocks[0] });
    for (const without of blocks) {
      const reached = new Set(without === blocks[0] ? [] : [blocks[0]]);
      for (const { last } of reached) for (const next of last.successors) if (next !== without) reached.add(next);
      expect(blocks.map((block) => dominance.dominates(without, block))).toEqual(blocks.map((it) => !reached.has(it)));
    }
  });
  fc.assert(property, SEEDED);
});
