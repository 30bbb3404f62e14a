/** Branches and loops, whose regions are already raised. In both dialects a bad index takes the last branch. */

import { type HloOps, tf } from "@passmill/dialects";
import { NO_ATTRIBUTES, type OpDefinition, type Operation, typesOf, type Value } from "@passmill/ir";
import type { Tf } from "./builder.ts";
import type { Rules } from "./rules.ts";

function withRegionsOf<Input>(
  b: Tf,
  op: Operation,
  definition: OpDefinition<unknown, Input>,
  input: NoInfer<Input>,
): readonly Value[] {
  for (const { entry } of op.regions) entry.terminator.become(tf.Yield, NO_ATTRIBUTES);
  const regions = op.regions.map((region) => region.take());
  return b.rewriter.create(definition, input, typesOf(op.results), regions).results;
}

export function addControlFlow(rules: Rules, hlo: HloOps): void {
  const is_stateless = false;
  rules.add(hlo.if, ({ pred }, b, op) => withRegionsOf(b, op, tf.IfRegion, { cond: pred, is_stateless }));
  rules.add(hlo.case, ({ index }, b, op) => withRegionsOf(b, op, tf.CaseRegion, { branch_index: index, is_stateless }));
  rules.add(hlo.while, ({ operand }, b, op) => withRegionsOf(b, op, tf.WhileRegion, { input: operand, is_stateless }));
}
