/** What the passes over `tf_executor.graph` have in common. */

import { tf_executor } from "@passmill/dialects";
import type { Operation, Value } from "@passmill/ir";

/** The graphs in a function, inner ones first. */
export function graphsIn(fn: Operation): Operation[] {
  const graphs: Operation[] = [];
  if (!tf_executor.graph.hasOccurred) return graphs;
  fn.walk((op) => {
    if (tf_executor.graph.is(op)) graphs.push(op);
  });
  return graphs.reverse();
}

/** The edges into a node: the values of its graph that it, or an op inside it, uses. One may come twice. */
export function inputsOf(node: Operation): Value[] {
  const inputs: Value[] = [];
  const collect = ({ operands }: Operation): void => {
    for (const operand of operands) if (operand.block === node.block) inputs.push(operand);
  };
  collect(node);
  node.walk(collect);
  return inputs;
}

/** The sink that feeds a `NextIteration.Source`. */
export function sinkOf(source: Operation): Operation {
  return source.results[1].users[0];
}
