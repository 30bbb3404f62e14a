/** The ops that a graph may name, and what each is in the IR. */

import { tf, tf_executor } from "@passmill/dialects";
import type { OpDefinition } from "@passmill/ir";
import { isPlaceholder } from "./boundary.ts";
import { SIGNATURES } from "./generated/signatures.ts";
import { isControlFlow } from "./graph/executor.ts";
import { isVariable, resourceTwin } from "./graph/references.ts";
import { builtinSignature } from "./graph/signatures.ts";
import { definitionFor } from "./graph/templates.ts";

/** False for a custom op. */
export function isTensorFlowOp(name: string): boolean {
  return builtinSignature(name) !== undefined;
}

export function tensorFlowOps(): string[] {
  return SIGNATURES.match(/^\w+/gm) ?? [];
}

/** The op that a node of this kind becomes, or one that fares the same. Undefined if it becomes an argument. */
export function importedAs(op: string): OpDefinition | undefined {
  if (isPlaceholder({ op })) return undefined;
  if (isVariable({ op })) return tf.VarHandleOp;
  if (isControlFlow({ op })) return tf_executor.graph;
  if (builtinSignature(op)?.inputs[0]?.isReference) return resourceTwin(op);
  return definitionFor(op);
}
