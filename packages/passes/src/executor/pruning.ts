import { tf_executor } from "@passmill/dialects";
import { type Operation, symbolName } from "@passmill/ir";
import { inputsOf } from "../analysis/nesting.ts";
import { ENTRY } from "../entry/convention.ts";
import { functionPass, option } from "../manager/pass.ts";
import { graphsIn, sinkOf } from "./graphs.ts";

export const graphPruning = functionPass({
  name: "tf-executor-graph-pruning",
  summary: "Removes the nodes of a graph that nothing fetched depends on.",
  options: {
    "ops-to-preserve": option.text("Names of ops, with commas between, whose islands stay."),
    "prune-main": option.flag("Also prune a @main that has no tf.entry_function."),
  },
  run(fn, program, options) {
    // TensorFlow imports a graph that way when its feeds and fetches are not known yet.
    if (symbolName(fn) === ENTRY && !fn.attributes.has("tf.entry_function") && !options["prune-main"]) return;
    const preserved = options["ops-to-preserve"].split(",");
    const isPreserved = (node: Operation): boolean =>
      tf_executor.island.is(node) && node.body.ops().some(({ name }) => preserved.includes(name));
    for (const { body } of graphsIn(fn)) {
      const nodes = body.ops();
      const reached = new Set([body.terminator, ...(preserved[0] ? nodes.filter(isPreserved) : [])]);
      for (const node of reached) {
        for (const { op } of inputsOf(node)) if (op) reached.add(op);
        if (tf_executor.NextIterationSource.is(node)) reached.add(sinkOf(node));
      }
      for (const node of nodes.reverse()) if (!reached.has(node)) node.erase();
      if (nodes.length > reached.size) program.count("removed", nodes.length - reached.size);
    }
  },
});
