/**
 * Which checkpoint entry each variable is restored from. TensorFlow 1 and 2 name entries differently, but both put the
 * answer in the graph: its restore op assigns each variable from a RestoreV2 of constant names.
 */

import { parseSlice, type Slice } from "./checkpoint/slices.ts";
import { type GraphDef, type Node, producerOf } from "./graph/graph-def.ts";
import { reachedInOrder } from "./graph/order.ts";

export interface SavedAs {
  readonly key: string;
  readonly slice: Slice | undefined;
}

const MAX_CALL_DEPTH = 16;

/** By the name of the variable's node. */
export function restoredVariables(graph: GraphDef, restoreOp: string): Map<string, SavedAs> {
  const found = new Map<string, SavedAs>();
  const lists = new Map<Node, readonly string[]>();

  /** `outer` gives the top-level node that an argument of this function is. */
  const visit = (
    nodes: ReadonlyMap<string, Node>,
    run: Iterable<Node>,
    outer: (name: string) => string,
    depth: number,
  ): void => {
    const source = (input: string): string => {
      let current = input;
      for (let hops = 0, node = nodes.get(producerOf(current)); node?.op === "Identity" && hops < nodes.size; hops++) {
        current = node.inputs[0] ?? "";
        node = nodes.get(producerOf(current));
      }
      return current;
    };
    const stringAt = (input: string | undefined, index: number): string | undefined => {
      const node = nodes.get(producerOf(source(input ?? "")));
      if (node?.op !== "Const") return undefined;
      if (!lists.has(node)) {
        const value = graph.attribute(node, "value");
        lists.set(node, value?.kind === "dense-strings" ? value.values : []);
      }
      const list = lists.get(node) ?? [];
      return list[list.length === 1 ? 0 : index];
    };
    for (const node of run) {
      if ((node.op === "AssignVariableOp" || node.op === "Assign") && node.inputs.length === 2) {
        const value = source(node.inputs[1]);
        const restore = nodes.get(producerOf(value));
        const index = Number(/:(\d+)$/.exec(value)?.[1] ?? 0);
        const [key, slice] = restore?.op === "RestoreV2" ? [1, 2].map((i) => stringAt(restore.inputs[i], index)) : [];
        if (key !== undefined)
          found.set(outer(producerOf(source(node.inputs[0]))), { key, slice: slice ? parseSlice(slice) : undefined });
      } else if (node.op.endsWith("PartitionedCall") && depth < MAX_CALL_DEPTH) {
        for (const callee of graph.referencesOf(node).map((name) => graph.function(name))) {
          const passed = new Map(callee.signature.inputs.map(({ name }, i) => [name, node.inputs[i] ?? ""]));
          const body = graph.body(callee).nodes;
          visit(body, body.values(), (name) => outer(producerOf(source(passed.get(name) ?? ""))), depth + 1);
        }
      }
    }
  };
  visit(
    graph.nodes,
    reachedInOrder(graph.nodes, [restoreOp], () => false),
    (name) => name,
    0,
  );
  return found;
}
