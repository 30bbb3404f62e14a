/** Removes unused results from the top of the call graph down, and then unused arguments from the bottom up. */

import {
  type CallGraph,
  calleesOf,
  isPublic,
  type Operation,
  setSignatureAttributes,
  signatureAttributes,
  symbolName,
  updateSignature,
} from "@passmill/ir";
import { Effects } from "../analysis/effects.ts";
import { summarizeInOrder } from "../analysis/summaries.ts";
import { modulePass } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import { removeDeadCode } from "../simplify/dead-code.ts";
import { callsIn } from "./call-sites.ts";

/** Whether each argument or result is kept, or used. */
type Mask = readonly boolean[];

interface ResultUse {
  /** Undefined if the function's signature must stay as it is. */
  readonly kept: Mask | undefined;
  readonly calls: ReadonlyMap<string, readonly Mask[]>;
}

/** What calls and functions say about their values by place. Types say the same, or it is only a hint. */
const BY_PLACE = ["Tin", "Tout", "_read_only_resource_inputs", "_output_shapes", "tf._input_shapes"];

export const pruneSignatures = modulePass({
  name: "prune-signatures",
  summary: "Removes the unused arguments and results of private functions that are only called.",
  options: {},
  splits: () => true,
  run(program) {
    if (program.symbols.functions().length < 2) return;
    const graph = program.callGraph();
    const callsOf = (fn: Operation): Operation[] =>
      graph.callees(symbolName(fn)).length ? fn.regions[0].blocks.flatMap(callsIn) : [];
    const uses = summarizeInOrder<ResultUse>(program, graph, "callers first", (fn, known) => {
      const kept = usedResults(fn, graph, known);
      if (kept?.includes(false)) dropResults(fn, kept, program);
      const calls = new Map<string, Mask[]>();
      for (const call of callsOf(fn)) {
        const [callee] = calleesOf(call);
        const masks = calls.get(callee) ?? [];
        masks.push(call.results.map(({ useCount }) => useCount > 0));
        calls.set(callee, masks);
      }
      return { kept, calls };
    });
    summarizeInOrder<Mask | undefined>(program, graph, "callees first", (fn, keptArguments) => {
      let changed = false;
      for (const call of callsOf(fn)) {
        const [callee] = calleesOf(call);
        changed = updateCall(call, keptArguments.get(callee), uses.get(callee)?.kept) || changed;
      }
      if (changed) removeDeadCode(fn, new Effects(fn));
      return uses.get(symbolName(fn))?.kept && dropArguments(fn, program);
    });
  },
});

/** Undefined unless every reference is a call that this pass will update. */
function usedResults(fn: Operation, graph: CallGraph, known: ReadonlyMap<string, ResultUse>): Mask | undefined {
  const name = symbolName(fn);
  const callers = graph.callers(name);
  const masks = [...new Set(callers)].flatMap((caller) => known.get(caller)?.calls.get(name) ?? []);
  if (isPublic(fn) || fn.regions[0].blocks.length > 1 || !masks.length) return undefined;
  return masks.length === callers.length ? masks[0].map((_, i) => masks.some((mask) => mask[i])) : undefined;
}

function keep<T>(list: readonly T[], mask: Mask): T[] {
  return list.filter((_, i) => mask[i]);
}

function dropResults(fn: Operation, kept: Mask, program: Program): void {
  const { terminator } = fn.body;
  program.count("results", kept.length - keep(kept, kept).length);
  setSignatureAttributes(fn, "res_attrs", keep(signatureAttributes(fn, "res_attrs"), kept));
  terminator.setOperands(keep(terminator.operands, kept));
  updateSignature(fn);
  removeDeadCode(fn, new Effects(fn));
}

function dropArguments(fn: Operation, program: Program): Mask {
  const kept = fn.body.arguments.map(({ useCount }) => useCount > 0);
  if (!kept.includes(false)) return kept;
  program.count("arguments", kept.length - keep(kept, kept).length);
  setSignatureAttributes(fn, "arg_attrs", keep(signatureAttributes(fn, "arg_attrs"), kept));
  fn.setAttributes(fn.attributes.without(BY_PLACE));
  fn.body.eraseArguments(({ index }) => !kept[index]);
  updateSignature(fn);
  return kept;
}

function updateCall(call: Operation, keptArguments: Mask | undefined, keptResults: Mask | undefined): boolean {
  if (!keptArguments || !keptResults || !(keptArguments.includes(false) || keptResults.includes(false))) return false;
  call.setOperands(keep(call.operands, keptArguments));
  call.eraseResults(({ index }) => !keptResults[index]);
  call.setAttributes(call.attributes.without(BY_PLACE));
  return true;
}
