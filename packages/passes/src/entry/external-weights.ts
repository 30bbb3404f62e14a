/** Large constants become arguments of @main, and are passed down to the functions that held them. */

import { func } from "@passmill/dialects";
import {
  calleesOf,
  constantOf,
  type DenseAttr,
  type DictionaryAttr,
  NO_ATTRIBUTES,
  nodeName,
  type Operation,
  referencedSymbols,
  setSignatureAttributes,
  signatureAttributes,
  stringAttr,
  symbolName,
  Trait,
  typeFromText,
  updateSignature,
  type Value,
} from "@passmill/ir";
import { withCallers } from "../calls/call-sites.ts";
import { reorderArguments } from "../calls/signatures.ts";
import { modulePass } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import { ALIASING_OUTPUT, ENTRY, INITIAL_VALUE, RESOURCE_NAME, SAFETENSORS_TYPES } from "./convention.ts";

/** From each weight's text, which names its bytes without holding them, to its type's. */
type Weights = ReadonlyMap<string, string>;

interface Summary {
  readonly weights: Weights;
  /** The functions that it names other than by calling them, whose signatures must stay. */
  readonly pinned: readonly string[];
}

export const externalizeWeights = modulePass({
  name: "passmill-externalize-weights",
  summary: "Makes each large HLO constant a trailing argument of @main, which carries its key and its value.",
  options: {},
  splits: () => true,
  run(program) {
    const summaries = program.summarize(summaryOf);
    const graph = program.callGraph();
    const pinned = graph.reachableFrom([...summaries.values()].flatMap((summary) => summary.pinned));
    const holders = [...graph.reachableFrom([ENTRY])].filter(
      (name) => !pinned.has(name) && summaries.get(name)?.weights.size,
    );
    const needs = new Map<string, Map<string, string>>();
    for (const holder of holders) {
      for (const name of withCallers(graph, [holder])) {
        const weights = needs.get(name) ?? new Map<string, string>();
        for (const [key, weight] of summaries.get(holder)?.weights ?? []) weights.set(key, weight);
        needs.set(name, weights);
      }
    }
    const needsOf = (name: string): Weights => needs.get(name) ?? new Map();
    const fetched = program.fetch(program.team.member === 0 ? holders : []);
    const entry = program.team.member === 0 ? program.symbols.function(ENTRY) : undefined;
    const bodies = holders.flatMap((name) => fetched.get(name) ?? program.symbols.function(name) ?? []);
    const added = entry ? argumentAttributes(entry, bodies) : [];
    for (const fn of program.ownFunctions()) {
      if (needsOf(symbolName(fn)).size)
        program.work(fn, () => takeAsArguments(fn, needsOf, fn === entry ? added : [], program));
    }
    if (entry) program.work(entry, () => putWrittenFirst(entry));
  },
});

/** A reducer's region may use no value from outside, so its constants stay. */
function weightOf(op: Operation): DenseAttr | undefined {
  if (!op.has(Trait.Constant) || !(op.parent?.has(Trait.Function) || op.parent?.definition.flow)) return undefined;
  const value = constantOf(op.result);
  return value?.handle && SAFETENSORS_TYPES[value.element.text] ? value : undefined;
}

function summaryOf(fn: Operation): Summary {
  const weights = new Map<string, string>();
  const pinned: string[] = [];
  fn.body.walk((op) => {
    const weight = weightOf(op);
    if (weight) weights.set(weight.text, weight.type.text);
    else if (!func.call.is(op)) pinned.push(...referencedSymbols(op));
  });
  return { weights, pinned };
}

/** For each weight in `holders`, in order. Its key is its node's name, with a number if that is taken or missing. */
function argumentAttributes(entry: Operation, holders: readonly Operation[]): DictionaryAttr[] {
  const taken = new Set(signatureAttributes(entry, "arg_attrs").map((list) => list.string(RESOURCE_NAME)));
  taken.add("__metadata__");
  const suffixes = new Map<string, number>();
  const found = new Map<string, DictionaryAttr>();
  for (const fn of holders) {
    fn.body.walk((op) => {
      const weight = weightOf(op);
      if (!weight || found.has(weight.text)) return;
      const stem = nodeName(op.location) ?? "constant";
      let key = stem;
      for (let suffix = suffixes.get(stem) ?? 0; taken.has(key); suffixes.set(stem, suffix))
        key = `${stem}_${++suffix}`;
      taken.add(key);
      found.set(weight.text, NO_ATTRIBUTES.with(RESOURCE_NAME, stringAttr(key)).with(INITIAL_VALUE, weight));
    });
  }
  return [...found.values()];
}

function takeAsArguments(
  fn: Operation,
  needsOf: (name: string) => Weights,
  added: readonly DictionaryAttr[],
  program: Program,
): void {
  const attributes = signatureAttributes(fn, "arg_attrs");
  const needed = [...needsOf(symbolName(fn))];
  const values = new Map(needed.map(([text, type]) => [text, fn.body.addArgument(typeFromText(type))]));
  const given = (weights: Weights): Value[] => [...weights.keys()].flatMap((text) => values.get(text) ?? []);
  fn.body.walk((op) => {
    if (func.call.is(op)) return op.setOperands([...op.operands, ...given(needsOf(calleesOf(op)[0]))]);
    const argument = values.get(weightOf(op)?.text ?? "");
    if (!argument) return;
    op.result.replaceUsesWith(argument);
    op.erase();
    program.count("externalized");
  });
  updateSignature(fn);
  setSignatureAttributes(fn, "arg_attrs", [...attributes, ...needed.map((_, i) => added[i] ?? NO_ATTRIBUTES)]);
}

/** A caller feeds the trailing results back as the first trailing arguments. */
function putWrittenFirst(entry: Operation): void {
  const attributes = signatureAttributes(entry, "arg_attrs");
  const isOnlyRead = (i: number): number => +(attributes[i].has(RESOURCE_NAME) && !attributes[i].has(ALIASING_OUTPUT));
  reorderArguments(
    entry,
    attributes.map((_, i) => i).sort((a, b) => isOnlyRead(a) - isOnlyRead(b)),
  );
}
