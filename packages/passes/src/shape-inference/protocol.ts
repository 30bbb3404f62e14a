/** What a function and its callees tell each other. It is plain data, since they may be on different threads. */

import { attributeFromText, type Diagnostic, type Type, typeFromText, type Value } from "@passmill/ir";
import { type Fact, type KnownValues, NO_FACT } from "../analysis/constants.ts";
import type { Specializing } from "../manager/specialize.ts";
import { crossesCalls } from "./refinements.ts";

/** A constant's text, or a vector with null for its unknown elements, or null. */
export type SpelledFact = string | readonly (number | null)[] | null;

export interface Key {
  readonly types: readonly string[];
  readonly facts: readonly SpelledFact[];
  /** See `Context.widened`. */
  readonly widened: number;
}

/** What becomes of a list, array or stack that a function is given. */
export interface Fate {
  /** The types of the elements that are written to it. */
  readonly writes: readonly string[];
  /** The function's results that it flows to. */
  readonly results: readonly number[];
}

export interface Summary {
  readonly inputs: readonly string[];
  readonly results: readonly string[];
  readonly facts: readonly SpelledFact[];
  /** For each argument; undefined for one that is no container, or that goes where it cannot be followed. */
  readonly fates: readonly (Fate | undefined)[];
  /** They count only if a caller keeps this specialisation, so it is the caller that reports them. */
  readonly errors: readonly Diagnostic[];
}

export type Inferring<Result = void> = Specializing<Key, Summary, Result>;

/** The types of some values, and what else is known of them. */
export interface Described {
  readonly types: readonly Type[];
  readonly facts: readonly Fact[];
}

export function describe(values: readonly Value[], known: KnownValues): Described {
  return {
    types: values.map(({ type }) => type),
    facts: values.map((value) => (crossesCalls(value.type) ? known.fact(value) : NO_FACT)),
  };
}

export function spellFact({ constant, ints }: Fact): SpelledFact {
  if (constant) return crossesCalls(constant.type) ? constant.text : null;
  return ints?.map((int) => int ?? null) ?? null;
}

export function readFact(spelled: SpelledFact): Fact {
  if (spelled === null) return NO_FACT;
  if (typeof spelled !== "string") return { ints: spelled.map((int) => int ?? undefined) };
  const constant = attributeFromText(spelled);
  return constant.kind === "dense" ? { constant } : NO_FACT;
}

export function resultsOf({ results, facts }: Summary): Described {
  return { types: results.map(typeFromText), facts: facts.map(readFact) };
}
