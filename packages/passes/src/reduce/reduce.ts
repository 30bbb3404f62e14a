/** Shrinks a module that fails to a small one that fails the same way. It knows ops by their traits and flow alone. */

import { type Diagnostic, isStatic, type Operation, Trait, verify } from "@passmill/ir";
import { opsIn } from "../analysis/nesting.ts";
import type { Step } from "../manager/pipeline.ts";
import { blankData, blankScales, dataIn, FILLS, scaledTypes, zeroElements } from "./blanking.ts";
import { narrow, unwrap } from "./flow.ts";
import { advance, hideContradictions, rearranging, stateShapes } from "./head-start.ts";
import type { Move } from "./move.ts";
import {
  promoteCallee,
  removeAnnotations,
  removeAttributes,
  removeInputs,
  removeOperands,
  removeOps,
  removeOutputs,
  removeSymbols,
  renameSymbols,
} from "./removal.ts";
import { type Oracle, Search } from "./search.ts";
import { asConstant, asInput, asOperand, constantIn, isEntry } from "./stand-ins.ts";
import { tagOf } from "./symptom.ts";

export { copyOf, countOps, type Oracle } from "./search.ts";
export { causeOf, tagOps, untagged } from "./symptom.ts";

/** A way to compile: the oracle, and the steps of it that the reducer may take ahead. */
export interface Setting {
  readonly oracle: Oracle;
  readonly steps: readonly Step[];
}

export interface Reduction<S extends Setting> {
  readonly module: Operation;
  /** The one in which `module` fails. */
  readonly setting: S;
  /** The `causeOf` the error that it fails with. */
  readonly cause: string;
  /** Whether `module` keeps every op's rules, which it does if the model did. */
  readonly isValid: boolean;
  /** The values of the model that the failure needs, each as MLIR spells it. */
  readonly kept: readonly string[];
  readonly trials: number;
  /** False if `shouldStop` cut the search short. */
  readonly isMinimal: boolean;
}

const isComputed = (op: Operation): boolean => !op.has(Trait.Constant) && op.results.length > 0;

/** Those that take most away come first. */
const MOVES: readonly Move[] = [
  removeOps(asInput),
  promoteCallee,
  unwrap,
  removeOutputs,
  removeOps(asOperand, isComputed),
  narrow,
  ...[0, 1].map((fill) => removeOps(asConstant(fill), isComputed)),
  removeOperands,
  removeInputs,
  removeSymbols,
  removeAttributes,
];

/** An input that holds strings, or has no rank, is a blocker of its own. */
const inputsToConstants: Move = (module) =>
  opsIn(module, isEntry).flatMap((fn) =>
    fn.body.arguments
      .filter(({ useCount, shape, element }) => useCount && (!isStatic(shape) || element.kind === "dialect"))
      .map((input) => (surgery) => {
        const constant = constantIn(fn, input.type, 1, input.users[0]);
        if (!constant) return;
        input.replaceUsesWith(constant);
        surgery.dropInput(fn, input);
      }),
  );

/**
 * `module` went through `tagOps`, and fails with `target` in the setting `given`. The result fails in the first of
 * `simpler` that the failure allows, or else in `given`. Data is taken out even after `shouldStop` says to stop.
 */
export function reduce<S extends Setting>(
  module: Operation,
  target: Diagnostic,
  [given, ...simpler]: readonly S[],
  shouldStop: () => boolean = () => false,
): Reduction<S> {
  let search = new Search(module, given.oracle, target, shouldStop);
  if (!search.attempt(hideContradictions, "any")) {
    // No cast hides a wrong element type. The verifier refuses that op first, under its own code.
    const twin = verify(module).find(
      (it) => it.fault === target.fault && it.op === target.op && tagOf(it) === tagOf(target),
    );
    if (twin) search = new Search(module, given.oracle, twin, shouldStop);
  }
  const ahead = rearranging(given.steps);
  const takeAhead = ({ oracle }: S): boolean => {
    for (let count = ahead.length; count >= 0; count--)
      if (search.attempt((it) => advance(it, ahead.slice(0, count)), "any", oracle)) return true;
    return false;
  };
  const setting = simpler.find(takeAhead) ?? given;
  if (setting === given) takeAhead(given);
  search.attempt(removeAnnotations, "any");
  search.tryDroppingUnreached();
  if (ahead.length) [false, true].some((loosen) => search.attempt((it) => stateShapes(it, loosen), "any"));

  const shrink = (): void => {
    while (MOVES.filter((move) => search.sweep(move)).length);
  };
  shrink();
  // With its values blank, more of the model may turn out to be needless.
  if (!shouldStop() && blankAll(search)) shrink();
  const isMinimal = !shouldStop();
  search.sweep(removeOutputs, "fewer errors");
  search.sweep(inputsToConstants, "fewer errors");
  search.shouldStop = () => false;
  search.attempt(removeAnnotations, "any");
  search.sweep(removeAttributes);
  search.attempt(renameSymbols, "any");
  while (blankAll(search) || search.sweep(zeroElements, "any"));
  search.attempt(blankScales, "any");
  const { module: result, trials, cause } = search;
  const isValid = verify(result).length === 0;
  return { module: result, setting, cause, isValid, kept: keptIn(result), trials, isMinimal };
}

function blankAll(search: Search): boolean {
  return FILLS.filter((fill) => search.sweep(blankData(fill), "any")).length > 0;
}

const MAX_SHOWN = 120;

/** A word such as "SAME" is an op's setting. */
function keptIn(module: Operation): string[] {
  const values = dataIn(module).filter(
    ({ op, name, value }) =>
      !(value.kind === "string" && op.definition.isProperty(name) && /^\w{1,32}$/.test(value.value)),
  );
  const texts = values.map(({ op, name, value }) => {
    const text = value.kind === "dense" && value.handle ? value.type.text : value.text;
    return `${op.name}: ${name} = ${text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}...` : text}`;
  });
  return [...new Set([...texts, ...scaledTypes(module).map(({ text }) => text.slice(0, MAX_SHOWN))])];
}
