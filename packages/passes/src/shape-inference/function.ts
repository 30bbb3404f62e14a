/** Infers one function for one key: sweeps until no hint changes, then commits and sums up. */

import { tf } from "@passmill/dialects";
import {
  Cloner,
  type Diagnostic,
  locationText,
  type Operation,
  signatureOf,
  symbolName,
  typeFromText,
} from "@passmill/ir";
import { invariantSource } from "../analysis/forwarding.ts";
import type { Program } from "../manager/program.ts";
import type { Callees } from "./callees.ts";
import { commit, returnsOf } from "./commit.ts";
import { ElementSearch, fateOf } from "./containers.ts";
import { hintFromUsers, takesHint } from "./hints.ts";
import { describe, type Inferring, type Key, readFact, type Summary, spellFact } from "./protocol.ts";
import { crossesCalls, isSettled } from "./refinements.ts";
import { keepStatedShape } from "./stated-values.ts";
import { Sweep } from "./sweep.ts";

const MAX_ERRORS = 20;
/**
 * A list may learn its shape only from the one before it, which takes a sweep each. Once there have been this many
 * sweeps, and they have visited this many ops, no list starts to learn.
 */
const PATIENCE = { sweeps: 16, ops: 2_000_000 };

export function* inferFunction(
  fn: Operation,
  key: Key | undefined,
  callees: Callees,
  program: Program,
): Inferring<Summary> {
  const { blocks } = fn.regions[0];
  const isFinished = !key && callees.isFinished(symbolName(fn));
  const { makers, hinted, size } = isFinished ? { makers: [], hinted: [], size: 0 } : prepare(fn, callees);
  const widened = key?.widened ?? 0;
  const sweep = new Sweep(callees, widened);
  const { values } = sweep;
  if (key) assumeArguments(fn, key, sweep);
  const searches = makers.map((maker) => new ElementSearch(maker, sweep, callees.specializes && blocks.length === 1));
  const tentative = makers.length + hinted.length > 0;
  for (let sweeps = 0, revised = !isFinished; revised; sweeps++) {
    const again = sweeps > 0;
    const onlyWidens = sweeps >= PATIENCE.sweeps && sweeps * size >= PATIENCE.ops;
    sweep.loopTypes.clear();
    for (const block of blocks) yield* sweep.block(block, { again, tentative, widened });
    const changes = [
      ...searches.map((search) => search.revise(onlyWidens)),
      ...hinted.map((op) => hintFromUsers(op, values)),
    ];
    revised = changes.includes(true);
  }
  const returns = returnsOf(fn);
  const refinesResults = returns.length === 1 && !callees.isRecursive(symbolName(fn));
  const facts = refinesResults ? describe(returns[0].operands, values.known).facts.map(spellFact) : [];
  const fates = fn.body.arguments.map((argument) => fateOf(argument, sweep));
  const found = [...values.errors].flatMap(([op, errors]) => (sweep.isDead(op) ? [] : errors));
  const errors = callees.specializes ? distinct(found) : [];
  if (!callees.specializes) for (const search of searches) if (search.isRefined) keepStatedShape(search.maker, sweep);
  commit(fn, sweep, refinesResults, program);
  if (!key) for (const error of errors) program.report(error);
  const signature = signatureOf(fn);
  const [inputs, results] = [signature.inputs, signature.results].map((types) => types.map(({ text }) => text));
  return { inputs, results, facts, fates, errors: key ? errors : [] };
}

/** Finds the ops whose results may learn from their users. When specialising, it also clears the way for inference. */
function prepare(fn: Operation, callees: Callees): { makers: Operation[]; hinted: Operation[]; size: number } {
  const makers: Operation[] = [];
  const hinted: Operation[] = [];
  let size = 0;
  fn.walk((op) => {
    size++;
    if (callees.specializes && op.regions.length === 2) exposeInvariants(op, callees);
    if (!op.results.length || isSettled(op.result.type)) return;
    if (takesHint(op, callees.specializes)) hinted.push(op);
    if (tf.containerUses.get(op.definition)?.role !== "makes") return;
    // TensorFlow leaves arrays and stacks to their decompositions.
    const isList = tf.isVariant(op.result.type);
    if (isList || callees.specializes) makers.push(op);
    if (isList && callees.specializes) for (const copy of copyForEachUse(op)) makers.push(copy);
  });
  return { makers, hinted, size };
}

/** Has a loop yield its own argument where a call gives that back, so that a constant is seen to flow in. */
function exposeInvariants(op: Operation, callees: Callees): void {
  if (op.definition.flow?.kind !== "loop") return;
  const { arguments: args, terminator } = op.regions[1].entry;
  for (const argument of args) {
    if (!crossesCalls(argument.type) || invariantSource(argument)) continue;
    if (invariantSource(argument, callees.passedThrough)) terminator.setOperand(argument.index, argument);
  }
}

/** One empty list of unknown elements may start several lists, each with a shape of its own. */
function copyForEachUse(maker: Operation): Operation[] {
  const { result } = maker;
  if (result.useCount < 2 || tf.containerUses.get(maker.definition)?.stores) return [];
  const uses = result.users.flatMap((user) =>
    user.operands.flatMap((it, index) => (it === result ? [{ user, index }] : [])),
  );
  // A use that only reads would get a list that nothing is written to.
  const writing = uses.filter(({ user }) => tf.containerUses.get(user.definition)?.role !== "uses");
  return writing.slice(1).map(({ user, index }) => {
    const copy = new Cloner().op(maker);
    maker.block?.insert(copy, maker);
    user.setOperand(index, copy.result);
    return copy;
  });
}

function assumeArguments(fn: Operation, { types, facts }: Key, { values }: Sweep): void {
  for (const argument of fn.body.arguments) {
    values.tryRefine(argument, typeFromText(types[argument.index]));
    const fact = facts[argument.index] ?? null;
    if (fact === null) continue;
    values.markChanged(argument);
    values.known.assume(argument, readFact(fact));
  }
}

/** Many calls may lead to one error. */
function distinct(errors: readonly Diagnostic[]): Diagnostic[] {
  const byText = new Map(errors.map((error) => [`${locationText(error.location)} ${error.message}`, error]));
  return [...byText.values()].slice(0, MAX_ERRORS);
}
