import { tf_executor } from "@passmill/dialects";
import { type Operation, Rewriter, unsupported } from "@passmill/ir";
import { functionPass } from "../manager/pass.ts";
import { graphsIn } from "./graphs.ts";

export const executorToFunctional = functionPass({
  name: "tf-executor-to-functional-conversion",
  summary: "Replaces each graph of islands with the islands' ops, in order.",
  options: {},
  run(fn, program) {
    for (const graph of graphsIn(fn)) {
      const other = firstNonIsland(graph);
      if (other) program.attempt(other, refuse);
      else tf_executor.dissolve(graph, new Rewriter());
    }
  },
});

/** The first node that is TensorFlow 1 control flow. */
export function firstNonIsland({ body }: Operation): Operation | undefined {
  return body.ops().find((node) => node !== body.last && !tf_executor.island.is(node));
}

function refuse(): never {
  const cause = "is TensorFlow 1 control flow, which has no meaning outside its graph";
  unsupported("graph-control-flow", cause, "Run tf-executor-structure-control-flow first.");
}
