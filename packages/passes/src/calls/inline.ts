/**
 * The inliner. The owner of each function that survives expands it from the top down, out of the callees' bodies as
 * they were before the pass. So each op is placed once however deep the chain, and no thread waits for another's
 * result.
 */

import {
  type Block,
  Cloner,
  isPublic,
  type Operation,
  Rewriter,
  referencesIn,
  stringAttr,
  symbolName,
} from "@passmill/ir";
import { ignoredOptions, modulePass, option, type PassOption } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import { canonicalize } from "../simplify/canonicalize.ts";
import { callsIn, outlineOf } from "./call-sites.ts";
import { mergeDevices } from "./devices.ts";
import { addCount, type InlinePlan, planInlining } from "./inline-plan.ts";

const cleanUp: PassOption<string | undefined> = {
  help: "What runs on each function afterwards: `canonicalize`, or nothing. Unless `selective`, it is `canonicalize`.",
  fallback: undefined,
  parse: (text) => (text === "" || text === "canonicalize" ? text : undefined),
};

export const inline = modulePass({
  name: "inline",
  summary: "Replaces calls with the bodies of their callees, and removes the private functions that are left unused.",
  options: {
    "default-pipeline": cleanUp,
    ...ignoredOptions("max-iterations"),
    selective: option.flag("Take only control-flow bodies, wrappers and small callees."),
    dynamic: option.flag("With `selective`, also take callees with dynamic types, lists or shapes in their signature."),
    "small-size": option.integer("The most ops in a small callee, constants and identities aside.", 32),
    "max-growth": option.integer("The most ops that copies of larger callees may add.", 400_000),
  },
  splits: () => true,
  run(program, options) {
    const { selective, dynamic } = options;
    if (!program.symbols.functions().every((fn, i) => i === 0 && isPublic(fn))) {
      const policy = { selective, dynamic, smallWeight: options["small-size"], maxGrowth: options["max-growth"] };
      const outlines = program.summarize(outlineOf);
      const graph = program.callGraph((symbol) => outlines.get(symbolName(symbol))?.references ?? referencesIn(symbol));
      const plan = planInlining(graph, outlines, program.symbols, policy);
      warnOfCost(program, plan, policy.maxGrowth);
      carryOut(program, plan);
    }
    if (options["default-pipeline"] ?? !selective) {
      program.synchronize();
      canonicalize.run(program, {
        "remove-identities": false,
        "keep-rounding": false,
        "max-range": canonicalize.options["max-range"].fallback,
      });
    }
  },
});

function warnOfCost(program: Program, { tooCostly }: InlinePlan, maxGrowth: number): void {
  const fn = program.symbols.function(tooCostly[0]);
  if (!fn || program.team.member > 0) return;
  const message = `@${symbolName(fn)} stays a function: inlining it would add more than ${maxGrowth} ops to the module`;
  const remedy = "Raise the max-growth option of the inline pass if it must be inlined.";
  program.report({ severity: "warning", code: "inlining-limit", message, remedy, location: fn.location });
}

function carryOut(program: Program, { order, inlined, survivors }: InlinePlan): void {
  const { symbols } = program;
  const owned = program.ownFunctions();
  const roots = order.filter((name) => survivors.has(name) && !program.isElsewhere(name));
  /** How many times each body is still needed on this thread, as a function of its own or in a caller. */
  const needs = new Map(roots.map((name) => [name, 1]));
  for (const name of order) {
    const count = needs.get(name);
    if (count) for (const callee of inlined.get(name) ?? []) if (callee !== undefined) addCount(needs, callee, count);
  }
  const fetched = program.fetch(needs.keys());
  const bodyOf = (name: string): Block => {
    const fn = fetched.get(name) ?? symbols.function(name);
    if (!fn) throw new Error(`@${name} was to be inlined, but is gone`);
    addCount(needs, name, -1);
    return needs.get(name) ? new Cloner().region(fn.regions[0]).entry : fn.body;
  };

  const pending: [call: Operation, callee: string][] = [];
  const addCalls = (name: string, blocks: readonly Block[]): void => {
    const callees = inlined.get(name) ?? [];
    if (callees.every((callee) => callee === undefined)) return;
    blocks.flatMap(callsIn).forEach((call, index) => {
      const callee = callees[index];
      if (callee !== undefined) pending.push([call, callee]);
    });
  };
  // Callers go first, so a function is still as it was whenever it is copied.
  for (const name of roots) {
    const fn = symbols.function(name);
    if (!fn) continue;
    program.work(fn, () => {
      addCalls(name, fn.regions[0].blocks);
      for (let next = pending.pop(); next; next = pending.pop()) {
        const [call, callee] = next;
        const body = bodyOf(callee);
        addCalls(callee, [body]);
        inlineCall(call, body);
        program.count("inlined");
      }
    });
  }
  for (const fn of owned) if (!survivors.has(symbolName(fn))) symbols.erase(fn);
}

/** Moves the ops of `body`, the one block of a callee or a copy of it, in place of `call`. */
function inlineCall(call: Operation, body: Block): void {
  const { dialect } = call.definition;
  const device = call.attributes.string("device");
  if (device) {
    body.walk((op) => {
      if (op.definition.dialect !== dialect || !op.next) return;
      op.setAttribute("device", stringAttr(mergeDevices(op.attributes.string("device") ?? "", device)));
    });
  }
  const rewriter = new Rewriter().before(call);
  const args = call.operands.map((value, i) => rewriter.cast(dialect, value, body.arguments[i].type));
  const results = rewriter.splice(body, args).map((value, i) => rewriter.cast(dialect, value, call.results[i].type));
  rewriter.replace(call, results);
}
