/** What the IR itself says about values, and the calls by which drivers run an op's rules. */

import { type Folded, type Knowledge, type PartialInts, Trait } from "./definition.ts";
import type { DenseAttr } from "./dense.ts";
import type { Operation } from "./operation.ts";
import { elementCount, type Type } from "./types.ts";
import type { Value } from "./value.ts";

/** No shape or list of axes is longer than this. */
export const MAX_PARTIAL_INTS = 4096;

/** The value of a constant op's result. */
export function constantOf(value: Value): DenseAttr | undefined {
  const attribute = value.op?.has(Trait.Constant) ? value.op.attributes.get("value") : undefined;
  return attribute?.kind === "dense" ? attribute : undefined;
}

/** `Knowledge.ints` from a value's constant, if it has one, and else from its type alone. */
export function intsFrom(value: Value, constant: DenseAttr | undefined): PartialInts | undefined {
  const shape = constant?.shape ?? value.shape;
  const count = elementCount(shape);
  const { kind } = value.element;
  if (!shape || shape.length > 1 || count < 0 || count > MAX_PARTIAL_INTS) return undefined;
  if (kind !== "integer" && kind !== "index") return undefined;
  return constant ? constant.numbers() : new Array<undefined>(count).fill(undefined);
}

/** Knows constant ops and nothing more. */
export const CONSTANTS: Knowledge = { constant: constantOf, ints: (value) => intsFrom(value, constantOf(value)) };

/** Runs the op's shape rule. Undefined if it has none, or it says nothing. */
export function inferTypes(op: Operation, known: Knowledge = CONSTANTS): readonly (Type | undefined)[] | undefined {
  const { definition } = op;
  const types = definition.rules.infer?.(definition.view(op), op, known);
  return types && "kind" in types ? [types] : types;
}

/** Runs the op's folder. */
export function foldOp(op: Operation, known: Knowledge = CONSTANTS): readonly Folded[] | undefined {
  const { definition } = op;
  const folded = definition.rules.fold?.(definition.view(op), op, known);
  return folded && "type" in folded ? [folded] : folded;
}
