/** The dialect's tokens, and the rules on them that islands and control-flow nodes share. */

import {
  defineDialect,
  dialectType,
  elementOf,
  invalid,
  type Operation,
  shapeOf,
  type Type,
  type Value,
} from "@passmill/ir";
import { tryBroadcast } from "../tf/broadcast.ts";
import { withoutRef } from "../tf/types.ts";

export const controlType: Type = dialectType("tf_executor.control");
export const tokenType: Type = dialectType("tf_executor.token");

defineDialect({
  name: "tf_executor",
  checkType: (type) => (type === controlType || type === tokenType ? undefined : `there is no type ${type.text}`),
  acceptsResult: canForward,
});

export function isControl(value: Value): boolean {
  return value.type === controlType;
}

/** Whether a node may hand on a value of one type as the other. Graphs are loose about references and subtypes. */
export function canForward(from: Type, to: Type): boolean {
  if (from === to) return true;
  const [a, b] = [elementOf(withoutRef(from)), elementOf(withoutRef(to))];
  if (a !== b && !(a.kind === "dialect" && b.kind === "dialect" && a.name === b.name)) return false;
  return tryBroadcast(shapeOf(from) ?? [], shapeOf(to) ?? []) !== undefined;
}

export function checkControls(values: readonly Value[]): void {
  const data = values.find((value) => !isControl(value));
  if (data) invalid(`has a ${data.type.text} where only control tokens may stand`);
}

export function checkNode(op: Operation, controls: readonly Value[]): void {
  checkControls(controls);
  if (op.results.at(-1)?.type !== controlType) invalid("must have a control token as its last result");
}

/** The operands before the control tokens. */
export function dataOf({ operands }: Operation): readonly Value[] {
  const end = operands.findIndex(isControl);
  return end < 0 ? operands : operands.slice(0, end);
}

export const IN_GRAPH: readonly string[] = ["tf_executor.graph"];
