/** What the passes over `tf_executor.graph` have in common. */

import { tf, tf_executor } from "@passmill/dialects";
import { Block, type Operation, Region, Rewriter, typesOf, type Value } from "@passmill/ir";
import { opsIn } from "../analysis/nesting.ts";

/** The graphs in a function, inner ones first. */
export function graphsIn(fn: Operation): Operation[] {
  return tf_executor.graph.hasOccurred ? opsIn(fn, (op) => tf_executor.graph.is(op)).reverse() : [];
}

/** The sink that feeds a `NextIteration.Source`. */
export function sinkOf(source: Operation): Operation {
  return source.results[1].users[0];
}

/** An island of `body`, which ends in its yield. */
export function createIsland(rewriter: Rewriter, controls: readonly Value[], body: Block): Operation {
  const types = [...typesOf(body.terminator.operands), tf_executor.controlType];
  return rewriter.create(tf_executor.island, { controls }, types, [new Region(body)]);
}

/** Moves `op` into a new island before `anchor`, whose results take the place of its own. */
export function wrapInIsland(op: Operation, controls: readonly Value[], anchor: Operation): Operation {
  const rewriter = new Rewriter();
  const body = new Block();
  body.insert(op);
  rewriter.location = op.location;
  const yielding = rewriter.atEnd(body).create(tf_executor.Yield, { values: op.results });
  const island = createIsland(rewriter.at(anchor.block, anchor), controls, body);
  for (const result of op.results) result.replaceUsesWith(island.results[result.index], (user) => user !== yielding);
  return island;
}

/** At most one token that stands for all of them. */
export function joinTokens(tokens: readonly Value[], anchor: Operation): readonly Value[] {
  if (tokens.length < 2) return tokens;
  return wrapInIsland(new Rewriter().before(anchor).create(tf.NoOp, {}), tokens, anchor).results;
}

/** A node's control token. */
export function tokenOf({ results }: Operation): Value {
  return results[results.length - 1];
}

/** The node of `graph` that is or holds `op`. */
export function nodeAround(op: Operation, graph: Operation): Operation {
  let node = op;
  while (node.parent && node.parent !== graph) node = node.parent;
  return node;
}
