import { chain, graph, input, node } from "../../../cli/test/text-graphs.js";

/** A graph with `op` in its middle. It compiles if that is `Relu` or `Neg`. */
export const graphWith = (op, name = "middle") =>
  graph(input("x", [2]), chain("x", "a", 4), node(name, op, ["a"]), chain(name, "y", 4));
