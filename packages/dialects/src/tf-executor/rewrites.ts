/** Rewrites of graphs and their nodes. A node's last result is its control token. */

import type { Operation, Rewriter, Value } from "@passmill/ir";

/** Replaces a graph that holds only islands with the islands' ops, in order. */
export function dissolve(graph: Operation, rewriter: Rewriter): void {
  const fetch = graph.body.terminator;
  rewriter.before(graph);
  for (let island = graph.body.first; island && island !== fetch; island = island.next) {
    const { results } = island;
    for (const [index, value] of rewriter.splice(island.body).entries()) rewriter.replaceUses(results[index], value);
  }
  rewriter.replace(graph, fetch.operands.slice(0, graph.results.length));
}

/** Whether the node is a trigger or an empty island, which gives only its token. */
function doesNothing({ results, regions }: Operation): boolean {
  return results.length === 1 && regions.every(({ entry }) => entry.first === entry.last);
}

/**
 * Removes a node that waits for nothing and does nothing. Its like among its users' inputs, and those that then wait
 * for nothing, go with it, so that a node with many inputs is rewritten once.
 */
export function dropIdleNode(node: Operation, rewriter: Rewriter): boolean {
  if (node.operands.length || !doesNothing(node)) return false;
  const idle = new Set([node]);
  const awaited = new Map<Operation, Set<Value>>();
  for (const { result: token } of idle) {
    rewriter.listener?.replacing(token);
    for (const user of token.users) {
      const inputs = awaited.get(user) ?? new Set(user.operands);
      for (const { op, type } of awaited.has(user) ? [] : inputs) {
        if (op && type === token.type && !op.operands.length && doesNothing(op)) idle.add(op);
      }
      awaited.set(user, inputs);
      inputs.delete(token);
      if (!inputs.size && doesNothing(user)) idle.add(user);
    }
  }
  for (const [user, inputs] of awaited) user.setOperands(user.operands.filter((value) => inputs.has(value)));
  for (const op of idle) rewriter.erase(op);
  return true;
}

/** Removes an island that only passes on one value or one token. */
export function dropEmptyIsland(island: Operation, rewriter: Rewriter): boolean {
  const { operands, results, body } = island;
  if (body.first !== body.last) return false;
  const passed = [...body.terminator.operands, ...operands];
  if (passed.length !== 1) return dropIdleNode(island, rewriter);
  if (results[1]?.useCount) return false;
  rewriter.replaceUses(results[0], passed[0]);
  rewriter.erase(island);
  return true;
}
