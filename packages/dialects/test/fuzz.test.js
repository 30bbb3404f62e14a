import {
  Cloner,
  foldOp,
  parseModule,
  printToString,
  referencesIn,
  refusalOf,
  registeredOps,
  updateSignature,
  verify,
} from "@passmill/ir";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mutated, mutations, outcomeOf } from "./mutations.js";
import { moduleWith } from "./random-ops.js";
import { SAMPLES } from "./samples.js";

/** Set FUZZ_RUNS for a longer search. */
const RUNS = Number(process.env.FUZZ_RUNS ?? 1000);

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
    fc.assert(property, { seed: 20270102, numRuns: RUNS });
    expect([...outcomes].sort()).toEqual(["accepted", "refused"]);
  },
);

test("every op's rules answer or refuse, whatever its operands and attributes", () => {
  const faults = [];
  let valid = 0;
  for (const definition of registeredOps()) {
    const seed = [...definition.name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) | 0, 0);
    for (const choices of fc.sample(fc.infiniteStream(fc.noBias(fc.nat()), { noHistory: true }), {
      seed,
      numRuns: RUNS / 50,
    })) {
      const module = moduleWith(definition, (count) => choices.next().value % count);
      try {
        if (verify(module).length) continue;
        valid++;
        printToString(module);
        refusalOf(() => foldOp(module.body.last));
      } catch (error) {
        faults.push(`${error.stack}\n${printToString(module, { generic: true })}`);
      }
    }
  }
  expect(faults).toEqual([]);
  expect(valid).toBeGreaterThan(RUNS);
});
