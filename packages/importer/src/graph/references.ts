/** TensorFlow 1's reference variables become resource variables, so that passes know only one kind. */

import { tf } from "@passmill/dialects";
import { type OpDefinition, opNamed, type Rewriter, type Type, tensorType, type Value } from "@passmill/ir";
import { refuse } from "../errors.ts";
import type { Node } from "./graph-def.ts";
import type { Template } from "./templates.ts";

const RENAMED: Readonly<Record<string, string>> = {
  Assign: "AssignVariableOp",
  AssignAdd: "AssignAddVariableOp",
  AssignSub: "AssignSubVariableOp",
  IsVariableInitialized: "VarIsInitializedOp",
  RefIdentity: "Identity",
};

export function isVariable({ op }: Pick<Node, "op">): boolean {
  return op === "VarHandleOp" || isReferenceVariable(op);
}

export function isReferenceVariable(op: string): boolean {
  return op === "Variable" || op === "VariableV2";
}

export function readReference(rewriter: Rewriter, resource: Value, element: Type): Value {
  return rewriter.value(tf.ReadVariableOp, { resource }, tensorType(undefined, element));
}

/** The op that does to a resource what `op` does to a reference. It is unregistered if there is none. */
export function resourceTwin(op: string): OpDefinition {
  return opNamed(`tf.${RENAMED[op] ?? `Resource${op}`}`);
}

/** Builds the resource twin of an op that takes references. An op that updates one gives that reference back. */
export function useReferences(
  rewriter: Rewriter,
  node: Node,
  { attributes, types }: Template,
  operands: Value[],
): Value[] {
  const [resource] = operands;
  const twin = resourceTwin(node.op);
  if (twin === tf.Identity) return [resource];
  if (twin === tf.VarIsInitializedOp) return [rewriter.value(tf.VarIsInitializedOp, { resource })];
  if (!twin.isRegistered) {
    refuse(
      "no-lowering",
      "unsupported",
      `'tf.${node.op}' op works on a reference variable, and has no lowering`,
      "Export the model with resource variables.",
      node.name,
    );
  }
  rewriter.createRaw(
    twin,
    operands,
    [],
    attributes.filter((name) => twin.isProperty(name)),
  );
  return types.map(() => resource);
}
