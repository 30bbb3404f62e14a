/** Replacing one op by what its folder gives. */

import {
  CONSTANTS,
  constantOf,
  dialectNamed,
  type Folded,
  foldOp,
  type Knowledge,
  type Operation,
  Refusal,
  Trait,
  Value,
} from "@passmill/ir";
import { factOfInts } from "../analysis/constants.ts";
import { canStandFor, hasLooseTypes, type TypedRewriter } from "./typed-rewriter.ts";

/**
 * Gives the uses of the op's results to what it folds to, and says whether it did. The op stays, unused. One that
 * its folder refuses is left alone: it may never run.
 */
export function foldUses(op: Operation, rewriter: TypedRewriter, known: Knowledge = CONSTANTS): boolean {
  const folded = foldedResults(op, known);
  if (!folded) return false;
  const materialize = dialectNamed(op.definition.dialect)?.materialize;
  const fits = (result: Value): boolean => {
    const it = folded[result.index];
    if (it === result || !(it instanceof Value || materialize)) return false;
    return it.type === result.type || (hasLooseTypes(op) && canStandFor(op, it.type, result));
  };
  if (folded.length !== op.results.length || !op.results.every(fits)) return false;
  rewriter.before(op);
  for (const result of op.results) {
    const it = folded[result.index];
    if (it instanceof Value) rewriter.replaceUses(result, it);
    else if (materialize && result.useCount) {
      // A cast of the constant would fold again, so users that need the declared type get a constant of that type.
      if (it.type !== result.type) rewriter.refineUses(result, materialize(rewriter, it, it.type));
      if (result.useCount) rewriter.replaceUses(result, materialize(rewriter, it, result.type));
    }
  }
  return true;
}

function foldedResults(op: Operation, known: Knowledge): readonly Folded[] | undefined {
  if (op.has(Trait.Constant)) return undefined;
  if (op.has(Trait.Identity) && op.operands.every(constantOf)) return op.operands.flatMap((it) => constantOf(it) ?? []);
  const { definition, results } = op;
  const { fold, foldInts } = definition.rules;
  if (!fold && !foldInts) return undefined;
  try {
    if (fold || results.length !== 1) return foldOp(op, known);
    const { constant } = factOfInts(op.result, foldInts?.(definition.view(op), op, known, 0));
    return constant && [constant];
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
