/**
 * A trip of a loop cannot start before the control outputs of the last one are done. This pass replaces them by one
 * loop-carried value for each chain of effects, so that a trip's work on a resource waits only for earlier work on it:
 *
 *   start = Identity(%chain);  the chain's ops, after start;  end = Identity(%chain), after them;  fetch ..., end
 */

import { tf, tf_executor } from "@passmill/dialects";
import {
  Cloner,
  enclosing,
  hasBody,
  i32,
  type Operation,
  Rewriter,
  setCallees,
  setPublic,
  signatureAttributes,
  symbolName,
  Trait,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { Aliases } from "../analysis/aliases.ts";
import { Action, type EffectSummaries, Effects, summarizeEffects } from "../analysis/effects.ts";
import { innermostFirst } from "../analysis/nesting.ts";
import { spreadArguments, spreadResults, spreadSignature } from "../carry/rewiring.ts";
import { modulePass, option } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import { chainsOf } from "./chains.ts";
import { createIsland, tokenOf, wrapInIsland } from "./graphs.ts";

const CHAIN = tensorType([], i32);

export const controlToDataOutputs = modulePass({
  name: "tf-executor-convert-control-to-data-outputs",
  summary: "Replaces the control outputs of loop bodies by a carried value for each chain of effects.",
  options: {
    "composite-tpuexecute-side-effects": option.flag("give a composite variable a chain for each device"),
  },
  run(program, options) {
    const loopsByBody = loopsBy(
      "body",
      innermostFirst(program.module, (op) => tf.While.is(op)),
    );
    if (!loopsByBody.size) return;
    const calls = program.callGraph();
    const summaries = summarizeEffects(program);
    const composites = new Map<Operation, ReadonlySet<number>>();
    for (const name of calls.components().flat().reverse()) {
      const [body, loops] = [program.symbols.function(name), loopsByBody.get(name)];
      if (!body || !loops || calls.callers(name).length !== loops.length) continue;
      const composite = new Set<number>();
      if (options["composite-tpuexecute-side-effects"]) {
        for (const { index } of loops[0].results) {
          if (loops.every(({ operands }) => isComposite(operands[index], composites))) composite.add(index);
        }
      }
      composites.set(body, composite);
      const graph = graphOf(body);
      if (!graph?.body.terminator.operands.some(tf_executor.isControl)) continue;
      const effects = new Effects(body, summaries);
      if (!keepsHandles(body, effects.aliases) || !loops.every((loop) => mayOverlapTrips(loop, program, summaries)))
        continue;
      const chains = chainsOf(graph, effects, composite);
      if (!chains) continue;
      addChains(body, graph, chains);
      for (const [cond, users] of loopsBy("cond", loops)) {
        const extended = extendCondition(cond, calls.callers(cond).length > users.length, chains.length, program);
        for (const loop of users) setCallees(loop, [extended, name]);
      }
      for (const loop of loops) extendLoop(loop, chains.length);
      program.count("chains", chains.length);
    }
  },
});

function loopsBy(callee: "cond" | "body", loops: readonly Operation[]): Map<string, Operation[]> {
  const groups = new Map<string, Operation[]>();
  for (const loop of loops) {
    const name = tf.While.view(loop)[callee];
    const group = groups.get(name) ?? [];
    group.push(loop);
    groups.set(name, group);
  }
  return groups;
}

function isComposite({ argumentOf, index }: Value, known: ReadonlyMap<Operation, ReadonlySet<number>>): boolean {
  const fn = argumentOf?.parent;
  if (!fn?.has(Trait.Function) || argumentOf !== fn.body) return false;
  return known.get(fn)?.has(index) || signatureAttributes(fn, "arg_attrs")[index].has("tf._composite_device");
}

/** The graph of a function that only returns the results of a graph of islands. */
function graphOf(fn: Operation): Operation | undefined {
  const { blocks } = fn.regions[0];
  const graph = blocks.length === 1 ? blocks[0].first : undefined;
  if (!graph || !tf_executor.graph.is(graph) || graph.next !== blocks[0].last) return undefined;
  const nodes = graph.body.ops().slice(0, -1);
  return nodes.every((node) => tf_executor.island.is(node)) ? graph : undefined;
}

/** A chain stands for one resource only if each handle is the same on every trip. */
function keepsHandles({ body }: Operation, aliases: Aliases): boolean {
  return body.arguments.every(
    (argument) =>
      !tf.isResource(argument.type) || aliases.mustAlias(argument, body.terminator.operands[argument.index]),
  );
}

/** The condition waits for no chain, so it must leave resources alone. Two chains must not be one resource. */
function mayOverlapTrips(loop: Operation, { symbols }: Program, summaries: EffectSummaries): boolean {
  const { cond, body } = tf.While.view(loop);
  const [condition, caller] = [symbols.function(cond), enclosing(loop, Trait.Function)];
  if (!caller || !condition || !hasBody(condition) || condition.regions[0].blocks.length > 1) return false;
  if (cond === body || summaries.get(cond)?.actions.some(([, bits]) => bits !== Action.allocate)) return false;
  if (condition.body.arguments.some(({ type, useCount }) => useCount && tf.isResource(type))) return false;
  const aliases = new Aliases(caller, summaries);
  const origins = loop.operands.flatMap((operand) => (tf.isResource(operand.type) ? aliases.originsOf(operand) : []));
  return new Set(origins).size === origins.length;
}

/** For the functions of `rewiring.ts`: `count` more positions after the first `kept`. */
function appended(kept: number, count: number): (Type[] | undefined)[] {
  return Array.from({ length: kept + count }, (_, i) => (i < kept ? undefined : [CHAIN]));
}

function addChains(fn: Operation, graph: Operation, chains: readonly ReadonlySet<Operation>[]): void {
  const { terminator: fetch, first = fetch } = graph.body;
  const positions = appended(fn.body.arguments.length, chains.length);
  const rewriter = new Rewriter();
  const pass = (input: Value, after: readonly Value[], anchor: Operation): Operation =>
    wrapInIsland(rewriter.before(anchor).create(tf.Identity, { input }, [CHAIN]), after, anchor);
  const chained = new Set(chains.flatMap((chain) => [...chain]));
  const ends = chains.map((chain) => {
    const carried = fn.body.addArgument(CHAIN);
    const last = lastOf(chain, chained).map(tokenOf);
    const start = tokenOf(pass(carried, [], first));
    for (const island of chain) island.setOperands([...island.operands, start]);
    return pass(carried, last, fetch).result;
  });
  const barriers = fetch.operands.filter(tf_executor.isControl);
  fetch.setOperands([...fetch.operands.filter((value) => !tf_executor.isControl(value)), ...ends]);
  for (const { op } of barriers) {
    if (!op?.block || !op.isUnused || !tf.NoOp.is(tf_executor.wrappedOp(op))) continue;
    for (const token of op.operands) barriers.push(token);
    op.erase();
  }
  const { terminator } = fn.body;
  terminator.setOperands([...terminator.operands, ...ends.map(() => graph.addResult(CHAIN))]);
  spreadSignature(fn, positions, positions);
}

/** The islands of a chain that no other is known to wait for. */
function lastOf(chain: ReadonlySet<Operation>, chained: ReadonlySet<Operation>): Operation[] {
  const awaited = new Set<Operation>();
  const addAwaitedBy = ({ operands }: Operation): void => {
    for (const { op } of operands) if (op) awaited.add(op);
  };
  chain.forEach(addAwaitedBy);
  for (const island of awaited) if (!chained.has(island)) addAwaitedBy(island);
  return [...chain].filter((island) => !awaited.has(island));
}

/** Returns the name of a condition that takes `count` more arguments. */
function extendCondition(name: string, isShared: boolean, count: number, { symbols }: Program): string {
  const original = symbols.function(name);
  if (!original || !count) return name;
  const fn = isShared ? new Cloner().op(original) : original;
  if (isShared) {
    setPublic(fn, false);
    symbols.insert(fn, original);
  }
  const positions = appended(fn.body.arguments.length, count);
  spreadArguments(fn.body, positions);
  spreadSignature(fn, positions, []);
  return symbolName(fn);
}

function extendLoop(loop: Operation, count: number): void {
  const { parent } = loop;
  const island = parent && tf_executor.island.is(parent) && tf_executor.wrappedOp(parent) ? parent : undefined;
  const rewriter = new Rewriter().before(loop);
  const one = tf.scalarConstant(rewriter, 1);
  const seed = island && one.op ? wrapInIsland(one.op, [], island).result : one;
  const kept = loop.results.length;
  loop.setOperands([...loop.operands, ...Array.from({ length: count }, () => seed)]);
  spreadResults(loop, appended(kept, count));
  if (!island) return;
  const { body } = island;
  body.terminator.setOperands(loop.results);
  island.regions[0].take();
  const longer = createIsland(rewriter.before(island), island.operands, body);
  rewriter.replace(island, [...longer.results.slice(0, kept), tokenOf(longer)]);
}
