/** What an op's `flow` says of its form and its operands. */

import type { Operation, Value } from "@passmill/ir";

/** The place of the first operand that goes to the op's bodies. A branch's selector stands before it. */
export function firstPassed({ definition }: Operation): number {
  return definition.flow?.kind === "branch" ? 1 : 0;
}

/** The operands that the op gives to its bodies. */
export function passedOperands(op: Operation): readonly Value[] {
  return firstPassed(op) ? op.operands.slice(1) : op.operands;
}

export function isRegionLoop(op: Operation | undefined): boolean {
  return op?.definition.flow?.kind === "loop" && op.regions.length === 2;
}

export function isCall(op: Operation): boolean {
  return op.definition.flow?.kind === "call";
}
