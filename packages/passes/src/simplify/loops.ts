/** Simplifies any op whose `flow` is a loop in region form. */

import { type Block, constantOf, type Operation, Trait, type Value } from "@passmill/ir";
import type { Effects } from "../analysis/effects.ts";
import { forwards, originalOf } from "../analysis/forwarding.ts";
import { dropOperands } from "./branches.ts";
import { canStandFor, hasLooseTypes, refines, type TypedRewriter } from "./typed-rewriter.ts";

/** Takes one step, and says whether there was one. */
export function simplifyLoop(op: Operation, rewriter: TypedRewriter, effects: Effects): boolean {
  if (op.regions.length !== 2 || op.regions.some(({ blocks }) => blocks.length !== 1)) return false;
  const [condition, body] = op.regions.map(({ entry }) => entry);
  const initials = [...op.operands];
  const fits = (value: Value): boolean => canStandFor(op, initials[value.index].type, value);
  if (
    constantOf(condition.terminator.operands[0])?.splatNumber() === 0 &&
    [...condition.arguments, ...op.results].every(fits)
  ) {
    rewriter.before(op).splice(condition, initials);
    rewriter.replace(op, initials);
    return true;
  }
  for (const index of op.has(Trait.Isolated) ? [] : invariantIndices(op)) {
    const copies = [condition.arguments[index], body.arguments[index], op.results[index]];
    if (copies.every(fits)) for (const copy of copies) rewriter.replaceUses(copy, initials[index]);
  }
  return dropDeadValues(op, [condition, body], rewriter, effects) || castInitials(op, condition, rewriter);
}

/** Makes it explicit where the condition assumes more of a tensor's shape than its first value says. */
function castInitials(op: Operation, condition: Block, rewriter: TypedRewriter): boolean {
  const vague = condition.arguments.filter(({ type, index, element }) => {
    const initial = op.operands[index].type;
    return type !== initial && element.kind !== "dialect" && refines(type, initial) && hasLooseTypes(op);
  });
  for (const { type, index } of vague) {
    op.setOperand(index, rewriter.before(op).cast(op.definition.dialect, op.operands[index], type));
  }
  return vague.length > 0;
}

/** The places of the loop's values that are the same on every trip. */
function invariantIndices(loop: Operation): number[] {
  const body = loop.regions[1].entry;
  return body.terminator.operands.flatMap((yielded, index) => {
    const source = originalOf(yielded, acrossCast);
    return source === body.arguments[index] || source === originalOf(loop.operands[index], acrossCast) ? [index] : [];
  });
}

function acrossCast({ op, index }: Value): Value | undefined {
  return op && forwards(op) ? op.operands[index] : undefined;
}

/** Drops the values that nothing observable depends on, though they may feed each other from trip to trip. */
function dropDeadValues(op: Operation, blocks: readonly Block[], rewriter: TypedRewriter, effects: Effects): boolean {
  if (op.results.every(({ useCount }) => useCount > 0)) return false;
  const [condition, body] = blocks;
  const isLive = op.results.map(() => false);
  const liveOps = new Set<Operation>();
  const pending: Value[] = [condition.terminator.operands[0]];
  const keepValue = (index: number): void => {
    if (!isLive[index]) pending.push(body.terminator.operands[index]);
    isLive[index] = true;
  };
  const needOperands = ({ operands }: Operation): void => {
    for (const operand of operands) pending.push(operand);
  };
  const keepOp = (inner: Operation): void => {
    if (liveOps.has(inner)) return;
    liveOps.add(inner);
    needOperands(inner);
    inner.walk(needOperands);
  };
  for (const { useCount, index } of op.results) if (useCount) keepValue(index);
  const inners = blocks.flatMap((block) => block.ops().slice(0, -1));
  for (const inner of inners) if (!effects.isRemovable(inner)) keepOp(inner);
  for (let value = pending.pop(); value; value = pending.pop()) {
    if (value.block !== condition && value.block !== body) continue;
    if (value.op) keepOp(value.op);
    else keepValue(value.index);
  }
  if (!isLive.includes(false)) return false;

  const isDead = (index: number): boolean => !isLive[index];
  // After its predicate, a condition may pass its arguments on.
  dropOperands(condition.terminator, (index) => index > 0 && isDead(index - 1), rewriter);
  dropOperands(body.terminator, isDead, rewriter);
  dropOperands(op, isDead, rewriter);
  for (const inner of inners.reverse()) if (!liveOps.has(inner) && inner.isUnused) rewriter.erase(inner);
  for (const block of blocks) block.eraseArguments(({ index }) => isDead(index));
  op.eraseResults(({ index }) => isDead(index));
  return true;
}
