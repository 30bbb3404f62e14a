/** Whether the standard pipeline handles an op, and how. It is read off the definitions and the passes' own tables. */

import { func, tf } from "@passmill/dialects";
import { type OpDefinition, Trait } from "@passmill/ir";
import { tensorListOpsDecomposition } from "../carry/lists/decomposition.ts";
import { LIST_RULES } from "../carry/lists/list-ops.ts";
import { ARRAY_LIST_RULES } from "../carry/stores/array-lists.ts";
import { tensorArrayOpsDecomposition } from "../carry/stores/arrays.ts";
import { STACK_LIST_RULES, stackOpsDecomposition } from "../carry/stores/stacks.ts";
import { resourceOpLifting } from "../carry/variables/lifting.ts";
import { VARIABLE_RULES } from "../carry/variables/variable-ops.ts";
import "../lower/all-lowerings.ts";
import { loweringOf } from "../lower/lowering.ts";
import type { Pass } from "../manager/pass.ts";
import { canonicalize } from "../simplify/canonicalize.ts";
import { DROPPED } from "../simplify/drop-checks.ts";
import { DECOMPOSITIONS, decomposeResourceOps } from "../variable-updates/decompose.ts";

export type Support =
  /** folded: it has no lowering, and is computed at compile time. kept: it is HLO already. */
  | { readonly how: "lowered" | "folded" | "control flow" | "dropped" | "kept" }
  | { readonly how: "decomposed"; readonly pass: string };

/** In the order of the pipeline. */
const DECOMPOSERS: readonly [Pick<Pass, "name">, { has(definition: OpDefinition): boolean }][] = [
  [decomposeResourceOps, DECOMPOSITIONS],
  [resourceOpLifting, VARIABLE_RULES],
  [tensorListOpsDecomposition, LIST_RULES],
  [tensorArrayOpsDecomposition, ARRAY_LIST_RULES],
  [stackOpsDecomposition, STACK_LIST_RULES],
];

/** Undefined for an op that is always refused, unless nothing needs it. A supported one may be refused for its operands. */
export function supportOf(definition: OpDefinition): Support | undefined {
  const { dialect, flow, traits, rules } = definition;
  if (!definition.isRegistered) return undefined;
  if (dialect === "mhlo" || dialect === "stablehlo") return { how: "kept" };
  if (DROPPED.has(definition) || definition === tf.NoOp) return { how: "dropped" };
  const steers = dialect === "tf" && (flow !== undefined || (traits & Trait.Terminator) > 0);
  if (steers || flow?.kind === "call" || dialect === "tf_executor" || definition === func.Return)
    return { how: "control flow" };
  if (loweringOf(definition) || traits & (Trait.Constant | Trait.Identity)) return { how: "lowered" };
  const decomposer = DECOMPOSERS.find(([, table]) => table.has(definition));
  if (decomposer) return { how: "decomposed", pass: decomposer[0].name };
  // An op whose values nothing here can compute is at most respelled as another such op.
  if (dialect === "tf" && rules.canonicalize && rules.fold) return { how: "decomposed", pass: canonicalize.name };
  return rules.fold && { how: "folded" };
}
