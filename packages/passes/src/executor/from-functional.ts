import { tf_executor } from "@passmill/dialects";
import { Block, Rewriter, typesOf } from "@passmill/ir";
import { functionPass } from "../manager/pass.ts";
import { createIsland } from "./graphs.ts";

export const functionalToExecutor = functionPass({
  name: "tf-functional-to-executor-conversion",
  summary: "Wraps the body of each function of one block in a graph of one island.",
  options: {},
  run(fn) {
    const { first, terminator } = fn.body;
    if (fn.regions[0].blocks.length > 1 || (tf_executor.graph.is(first) && first?.next === terminator)) return;
    const inside = new Block();
    for (const op of fn.body.ops().slice(0, -1)) inside.insert(op);
    const types = typesOf(terminator.operands);
    const rewriter = new Rewriter().before(terminator);
    rewriter.atEnd(inside).create(tf_executor.Yield, { values: terminator.operands });
    const nodes = rewriter.region([], () => {
      const { results } = createIsland(rewriter, [], inside);
      // A graph with no results fetches the token, or its island would be pruned.
      rewriter.create(tf_executor.fetch, { fetches: types.length ? results.slice(0, -1) : results });
    });
    terminator.setOperands(rewriter.before(terminator).create(tf_executor.graph, {}, types, [nodes]).results);
  },
});
