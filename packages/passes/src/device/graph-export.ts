/**
 * TensorFlow exports a graph in one of two ways. In the legacy one, islands stay whole until they are broken up. In the
 * other, each op has an island all along, and the order of effects is that of the islands in their graph, with
 * `PARALLEL_IDS` to tell which of them may run side by side.
 */

import { tf_executor } from "@passmill/dialects";
import { type Operation, Rewriter } from "@passmill/ir";
import { graphsIn, joinTokens, tokenOf, wrapInIsland } from "../executor/graphs.ts";
import { option } from "../manager/pass.ts";

export const PARALLEL_IDS = "_parallel_execution_ids";

export const EXPORT_OPTIONS = {
  "legacy-graph-export": option.flag("leave islands whole, in place of giving each op its own", true),
};

/** Gives each op an island. The control edges of the island that held it are kept, and none is added. */
export function splitIslands(fn: Operation): void {
  for (const island of graphsIn(fn).flatMap(({ body }) => body.ops())) {
    if (!tf_executor.island.is(island) || tf_executor.wrappedOp(island)) continue;
    const ops = island.body.ops().slice(0, -1);
    if (!ops.length) continue;
    const tokens = ops.map((op) => tokenOf(wrapInIsland(op, island.operands, island)));
    const [end] = tokenOf(island).useCount ? joinTokens(tokens, island) : tokens;
    new Rewriter().replace(island, [...island.body.terminator.operands, end]);
  }
}
