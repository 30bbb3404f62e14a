/** Makes a function valid again once its types are final, and writes down what later passes could not see. */

import { func, tf } from "@passmill/dialects";
import {
  calleesOf,
  functionType,
  i1,
  type Operation,
  Rewriter,
  renameReferences,
  setSignature,
  signatureOf,
  Trait,
  typeFromText,
  typesOf,
  type Value,
} from "@passmill/ir";
import { ownerOf } from "../analysis/nesting.ts";
import type { Program } from "../manager/program.ts";
import { simplifyBranch } from "../simplify/branches.ts";
import { hasLooseTypes, TypedRewriter } from "../simplify/typed-rewriter.ts";
import { crossesCalls } from "./refinements.ts";
import { isRefinable, type Sweep } from "./sweep.ts";

/** `refinesResults` is false for a function whose callers cannot be told of new result types. */
export function commit(fn: Operation, sweep: Sweep, refinesResults: boolean, program: Program): void {
  const { values, callees } = sweep;
  const isStrict = (user: Operation): boolean => needsDeclaredTypes(user, sweep, refinesResults);
  let refined = 0;
  values.declared.forEach((declared, value) => {
    if (value.type === declared) return;
    refined++;
    if (value.users.some(isStrict))
      value.replaceUsesWith(rewriterAfter(value, fn).cast("tf", value, declared), isStrict);
  });
  if (refined) program.count("refined", refined);
  for (const [op, answers] of sweep.answers) {
    if (func.call.is(op)) matchCallee(op, sweep);
    renameReferences(op, (name) => answers.get(name)?.name);
  }
  if (callees.specializes) {
    const results = [...sweep.answers.keys()].flatMap((op) => (op.regions.length ? [] : op.results));
    // A size that is picked out of a partly known shape is a constant that no folder alone can see.
    for (const op of sweep.arithmetic) if (!sweep.isDead(op)) for (const result of op.results) results.push(result);
    for (const value of [...fn.body.arguments, ...results]) materialize(value, fn, sweep, program);
    for (const [op, taken] of sweep.taken) if (op.block) takeBranch(op, taken, program);
    values.declared.forEach((_, value) => {
      dropIdleCast(value.op);
      if (value.users.some(isCast)) [...value.users].forEach(dropIdleCast);
    });
  } else if (refinesResults) separateReturnedCasts(returnsOf(fn)[0], sweep);
  const returned = refinesResults ? returnsOf(fn)[0].operands : undefined;
  setSignature(fn, functionType(typesOf(fn.body.arguments), returned ? typesOf(returned) : signatureOf(fn).results));
}

/** As in TensorFlow, a refined cast is not shared between the function's result and ops of other dialects. */
function separateReturnedCasts(end: Operation, { values }: Sweep): void {
  for (const value of new Set(end.operands)) {
    const { op, type } = value;
    if (!op || !tf.Cast.is(op) || (values.declared.get(value) ?? type) === type) continue;
    if (value.users.every((user) => user === end || hasLooseTypes(user))) continue;
    value.replaceUsesWith(new Rewriter().before(end).clone(op).result, (user) => user === end);
  }
}

export function returnsOf(fn: Operation): Operation[] {
  return fn.regions[0].blocks.flatMap(({ last }) => (last && func.Return.is(last) ? [last] : []));
}

function needsDeclaredTypes(user: Operation, sweep: Sweep, refinesResults: boolean): boolean {
  if (func.Return.is(user)) return !refinesResults;
  if (func.call.is(user)) return !sweep.answers.get(user)?.size;
  if (!isRefinable(user)) return true;
  return user.has(Trait.Terminator) && user.definition.dialect !== "tf" && !user.parent?.definition.flow;
}

function rewriterAfter(value: Value, fn: Operation): Rewriter {
  const rewriter = new Rewriter().at(value.block, value.op ? value.op.next : value.argumentOf?.first);
  rewriter.location = (ownerOf(value) ?? fn).location;
  return rewriter;
}

/** Unlike TensorFlow's calls, `func.call` must have exactly its callee's types. */
function matchCallee(call: Operation, sweep: Sweep): void {
  const summary = sweep.answers.get(call)?.get(calleesOf(call)[0])?.summary;
  const rewriter = new Rewriter().before(call);
  summary?.inputs.forEach((text, i) => {
    if (call.operands[i].type.text !== text)
      call.setOperand(i, rewriter.cast("tf", call.operands[i], typeFromText(text)));
  });
}

function materialize(value: Value, fn: Operation, { values }: Sweep, program: Program): void {
  const constant = value.useCount && crossesCalls(value.type) ? values.known.constant(value) : undefined;
  if (!constant) return;
  const rewriter = rewriterAfter(value, fn);
  value.replaceUsesWith(rewriter.cast("tf", tf.constant(rewriter, constant), value.type));
  program.count("constants");
}

/** The other bodies were not inferred, and might not be valid with the types that are now known. */
function takeBranch(op: Operation, taken: number, program: Program): void {
  const rewriter = new TypedRewriter().before(op);
  const isIndex = op.definition.flow?.selector === "index";
  op.setOperand(0, isIndex ? tf.scalarConstant(rewriter, taken) : tf.scalarConstant(rewriter, 1 - taken, i1));
  simplifyBranch(op, rewriter);
  program.count("branches-taken");
}

function isCast(op: Operation): boolean {
  return tf.Cast.is(op);
}

function dropIdleCast(op: Operation | undefined): void {
  if (!op?.block || !isCast(op) || op.operands[0].type !== op.result.type) return;
  op.result.replaceUsesWith(op.operands[0]);
  op.erase();
}
