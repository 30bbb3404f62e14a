/** Reads what a saver or an initializer does, without building it. Both hide their work behind identities and calls. */

import { type GraphDef, type Node, producerOf } from "./graph-def.ts";
import { reachedInOrder } from "./order.ts";

/** The node that computes a tensor, and the tensor as that node's users spell it. */
interface Origin {
  readonly node: Node;
  readonly tensor: string;
  /** For the inputs of `node`, which may stand in a caller. */
  readonly originOf: OriginOf;
}

type OriginOf = (input: string | undefined) => Origin | undefined;
type Visit = (node: Node, originOf: OriginOf) => void;

const MAX_CALL_DEPTH = 16;

/** Visits the nodes that running `roots` runs, but for identities, and with a callee's nodes in place of its call. */
export function trace(graph: GraphDef, roots: readonly string[], visit: Visit): void {
  const traceScope = (nodes: ReadonlyMap<string, Node>, run: Iterable<Node>, passed: OriginOf, depth: number): void => {
    const originOf = originsIn(nodes, passed);
    for (const node of run) {
      if (node.op.endsWith("PartitionedCall") && depth < MAX_CALL_DEPTH) {
        for (const callee of graph.referencesOf(node).map((name) => graph.function(name))) {
          const args = new Map(callee.signature.inputs.map(({ name }, i) => [name, node.inputs[i]]));
          const body = graph.body(callee).nodes;
          traceScope(body, body.values(), (argument = "") => originOf(args.get(argument)), depth + 1);
        }
      } else if (node.op !== "Identity") visit(node, originOf);
    }
  };
  traceScope(graph.nodes, reachedInOrder(graph.nodes, roots), () => undefined, 0);
}

/** `passed` gives the origin of an argument of the function that `nodes` make up. */
function originsIn(nodes: ReadonlyMap<string, Node>, passed: OriginOf): OriginOf {
  return function originOf(input) {
    // A damaged file may hold a cycle of identities.
    for (let tensor = input, hops = 0; tensor !== undefined && hops <= nodes.size; hops++) {
      const node = nodes.get(producerOf(tensor));
      if (!node) return passed(tensor);
      if (node.op !== "Identity") return { node, tensor, originOf };
      tensor = node.inputs[0];
    }
    return undefined;
  };
}
