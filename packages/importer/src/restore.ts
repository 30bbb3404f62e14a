/**
 * Which checkpoint entry each variable is restored from. TensorFlow 1 and 2 name entries differently, but both put the
 * answer in the graph: its restore op assigns each variable from a RestoreV2 of constant names.
 */

import { parseSlice, type Slice } from "./checkpoint/slices.ts";
import type { GraphDef, Node } from "./graph/graph-def.ts";
import { trace } from "./graph/trace.ts";

export interface SavedAs {
  readonly key: string;
  readonly slice: Slice | undefined;
}

export function restoredVariables(graph: GraphDef, restoreOp: string): Map<Node, SavedAs> {
  const found = new Map<Node, SavedAs>();
  const lists = new Map<Node, readonly string[]>();
  const stringAt = (node: Node | undefined, index: number): string | undefined => {
    if (node?.op !== "Const") return undefined;
    let list = lists.get(node);
    if (!list) {
      const value = graph.attribute(node, "value");
      list = value?.kind === "dense-strings" ? value.values : [];
      lists.set(node, list);
    }
    return list[list.length === 1 ? 0 : index];
  };
  trace(graph, [restoreOp], ({ op, inputs }, originOf) => {
    if ((op !== "AssignVariableOp" && op !== "Assign") || inputs.length !== 2) return;
    const [variable, value] = [originOf(inputs[0]), originOf(inputs[1])];
    if (!variable || value?.node.op !== "RestoreV2") return;
    const index = Number(/:(\d+)$/.exec(value.tensor)?.[1] ?? 0);
    const [key, slice] = [1, 2].map((i) => stringAt(value.originOf(value.node.inputs[i])?.node, index));
    if (key !== undefined) found.set(variable.node, { key, slice: slice ? parseSlice(slice) : undefined });
  });
  return found;
}
