import { corrupt } from "../errors.ts";
import { type Node, producerOf } from "./graph-def.ts";

const State = { OnPath: 1, Placed: 2 } as const;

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
  isGiven: (input: string) => boolean = () => false,
): Node[] {
  const find = (input: string, user?: Node): Node =>
    nodes.get(producerOf(input)) ?? corrupt(`the input '${input}' names no node`, user?.name);
  // Both by a node's index.
  const dependencies = new Array<Node[] | undefined>(nodes.size).fill(undefined);
  const states = new Uint8Array(nodes.size);
  const pending = roots.filter((root) => !isGiven(root)).map((root) => find(root));
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (dependencies[node.index]) continue;
    const found: Node[] = [];
    // Controls first: a read that waits for a write must be placed after it.
    const inputs = node.controls.length ? [...node.controls, ...node.inputs] : node.inputs;
    for (let i = 0; i < inputs.length; i++) {
      if (isGiven(inputs[i])) continue;
      const dependency = find(inputs[i], node);
      pending.push(dependency);
      if (!isNextIteration(dependency)) found.push(dependency);
    }
    dependencies[node.index] = found.reverse();
  }

  const order: Node[] = [];
  const path: Node[] = [];
  nodes.forEach((first) => {
    if (!dependencies[first.index] || states[first.index] === State.Placed) return;
    for (let node: Node | undefined = first; node; ) {
      states[node.index] = State.OnPath;
      const dependency: Node | undefined = dependencies[node.index]?.pop();
      if (!dependency) {
        states[node.index] = State.Placed;
        order.push(node);
        node = path.pop();
      } else if (states[dependency.index] !== State.Placed) {
        if (states[dependency.index] === State.OnPath)
          corrupt("the graph has a cycle that is not a loop", dependency.name);
        path.push(node);
        node = dependency;
      }
    }
  });
  return order;
}
