import { Cloner, parseModule, printToString, referencesIn, updateSignature } from "@passmill/ir";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mutated, mutations, outcomeOf } from "./mutations.js";
import { SAMPLES } from "./samples.js";

/** The sample in both forms. One whose ops use only arguments is cut into a module for each op, so that mutations meet. */
function seedsOf(name) {
  const module = parseModule(SAMPLES[name]);
  const count = name.endsWith("hlo") ? module.body.last.body.ops().length - 1 : 0;
  const modules = Array.from({ length: count }, (_, kept) => {
    const copy = new Cloner().op(module);
    const { body } = copy.body.last;
    for (const op of body.ops().toSpliced(kept, 1).slice(0, -1)) op.erase();
    body.eraseArguments(({ useCount }) => !useCount);
    updateSignature(copy.body.last);
    if (!referencesIn(copy.body.last).length) copy.body.first.erase();
    return copy;
  });
  return (count ? modules : [module]).flatMap((it) => [printToString(it), printToString(it, { generic: true })]);
}

test.each(Object.keys(SAMPLES).filter((name) => !name.endsWith(".generic")))(
  "broken %s draws diagnostics and nothing else",
  (name) => {
    const outcomes = new Set();
    const property = fc.property(fc.noBias(fc.constantFrom(...seedsOf(name))), mutations, (seed, changes) => {
      outcomes.add(outcomeOf(mutated(seed, changes)));
    });
    fc.assert(property, { seed: 20270102, numRuns: Number(process.env.FUZZ_RUNS ?? 1000) });
    expect([...outcomes].sort()).toEqual(["accepted", "refused"]);
  },
);
