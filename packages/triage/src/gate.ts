/** Holds a run against the outcomes that are expected of it. */

import {
  type Gate,
  hasVerdict,
  type ModelResult,
  SURPRISE_KINDS,
  type Surprise,
  type SurpriseKind,
} from "./answers.ts";
import { alphabetical } from "./words.ts";

/** By `expectedName`, each model's sorted blockers. A model that compiles has none. */
export type Expectations = ReadonlyMap<string, readonly string[]>;

/** macOS and Linux may spell the accents of one file's name differently. */
export const expectedName = (name: string): string => name.normalize("NFC");

function surpriseKind(expected: readonly string[] | undefined, actual: readonly string[]): SurpriseKind | undefined {
  if (!expected) return actual.length ? "new-failure" : "new";
  if (expected.join("\n") === actual.join("\n")) return undefined;
  if (!expected.length) return "broke";
  return actual.length ? "blockers" : "fixed";
}

/** With `isSubset`, the run is of only some of the models, so none is missing. */
export function gateOf(models: readonly ModelResult[], expectations: Expectations, isSubset = false): Gate {
  const surprises: Surprise[] = [];
  const unseen = new Map(expectations);
  let knownFailures = 0;
  for (const model of models) {
    const expected = expectations.get(expectedName(model.name));
    unseen.delete(expectedName(model.name));
    const actual = hasVerdict(model) ? model.blockers : undefined;
    const kind = actual ? surpriseKind(expected, actual) : "undecided";
    if (kind) surprises.push({ name: model.name, kind, expected, actual });
    else if (model.outcome === "failed") knownFailures++;
  }
  if (!isSubset) for (const [name, expected] of unseen) surprises.push({ name, kind: "missing", expected });
  surprises.sort(
    (a, b) => SURPRISE_KINDS.indexOf(a.kind) - SURPRISE_KINDS.indexOf(b.kind) || alphabetical(a.name, b.name),
  );
  return { passed: surprises.every(({ kind }) => kind === "new"), knownFailures, surprises };
}
