import { corrupt } from "../errors.ts";
import { type Node, producerOf } from "./graph-def.ts";

export function isNextIteration({ op }: Node): boolean {
  return op === "NextIteration" || op === "RefNextIteration";
}

/**
 * The nodes that `roots` depend on, each after its inputs and otherwise in the file's order, which is the order of
 * the program that built the graph. An input that `isGiven` comes from outside, and is not followed. A TensorFlow 1
 * loop's back edge is followed, but not waited for.
 */
export function reachedInOrder(
  nodes: ReadonlyMap<string, Node>,
  roots: readonly string[],
  isGiven: (input: string) => boolean,
): Node[] {
  const find = (input: string, user?: Node): Node =>
    nodes.get(producerOf(input)) ?? corrupt(`the input '${input}' names no node`, user?.name);
  const dependencies = new Map<Node, Node[]>();
  const pending = roots.filter((root) => !isGiven(root)).map((root) => find(root));
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (dependencies.has(node)) continue;
    const found: Node[] = [];
    // Controls first: a read that waits for a write must be placed after it.
    for (const input of node.controls) if (!isGiven(input)) found.push(find(input, node));
    for (const input of node.inputs) if (!isGiven(input)) found.push(find(input, node));
    dependencies.set(node, found);
    for (const dependency of found) pending.push(dependency);
  }

  const order: Node[] = [];
  const isPlaced = new Map<Node, boolean>();
  for (const first of nodes.values()) {
    if (!dependencies.has(first) || isPlaced.has(first)) continue;
    const path = [{ node: first, next: 0 }];
    isPlaced.set(first, false);
    while (path.length) {
      const frame = path[path.length - 1];
      const dependency = dependencies.get(frame.node)?.[frame.next++];
      if (!dependency) {
        isPlaced.set(frame.node, true);
        order.push(frame.node);
        path.pop();
      } else if (!isNextIteration(dependency) && !isPlaced.get(dependency)) {
        if (isPlaced.has(dependency)) corrupt("the graph has a cycle that is not a loop", dependency.name);
        isPlaced.set(dependency, false);
        path.push({ node: dependency, next: 0 });
      }
    }
  }
  return order;
}
