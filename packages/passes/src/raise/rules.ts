/** The table of rules that turn HLO ops into TensorFlow ops. */

import { type OpDefinition, type Operation, type Shape, unsupported, type Value } from "@passmill/ir";
import type { Tf } from "./builder.ts";

/**
 * Builds the op's results, or calls `leave`. Users are raised before what they use, so a rule sees the HLO ops that
 * give its operands. Operands and results are ranked tensors of types that TensorFlow has.
 */
export type Rule<View> = (view: View, b: Tf, op: Operation) => Value | readonly Value[];

export class Rules {
  private readonly rules = new Map<OpDefinition, (op: Operation, b: Tf) => Value | readonly Value[]>();

  add<View>(definition: OpDefinition<View, never>, rule: Rule<NoInfer<View>>): void {
    if (this.rules.has(definition)) throw new Error(`${definition.name} has two rules`);
    this.rules.set(definition, (op, b) => rule(definition.view(op), b, op));
  }

  apply(op: Operation, b: Tf): readonly Value[] {
    const rule = this.rules.get(op.definition) ?? leave("has no counterpart in TensorFlow");
    return [rule(op, b)].flat();
  }
}

/** TensorFlow's ops cannot say exactly what this op does. `cause` continues "'mhlo.op' op ...". */
export function leave(cause: string): never {
  return unsupported("not-raised", cause, "Write it with other HLO ops, or leave out the option `complete`.");
}

export function rankedShape({ shape, type }: Value): Shape {
  return shape ?? leave(`works on ${type.text}, which is no tensor of known rank`);
}

export function axesOf(value: Value): number[] {
  return rankedShape(value).map((_, axis) => axis);
}

export function allOnes(list: readonly number[] | undefined): boolean {
  return !list || list.every((it) => it === 1);
}
