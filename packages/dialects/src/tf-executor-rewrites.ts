/** Rewrites of graphs and their nodes. A node's last result is its control token. */

import type { Operation, Rewriter } from "@passmill/ir";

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

/** Removes a node that waits for nothing, does nothing, and gives only its token. */
export function dropIdleNode(node: Operation, rewriter: Rewriter): boolean {
  if (node.operands.length || node.results.length > 1) return false;
  const token = node.result;
  rewriter.listener?.replacing(token);
  for (const user of [...token.users]) user.setOperands(user.operands.filter((value) => value !== token));
  rewriter.erase(node);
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
