import { isPublic } from "@passmill/ir";
import { modulePass } from "./manager/pass.ts";
import { MODULE_ROOT } from "./manager/program.ts";

export const symbolDce = modulePass({
  name: "symbol-dce",
  summary: "Removes the private symbols that no public one reaches.",
  options: {},
  splits: () => true,
  run(program) {
    const { symbols } = program;
    const graph = program.callGraph();
    const isRoot = (name: string): boolean => {
      const symbol = symbols.lookup(name);
      return name === MODULE_ROOT || (symbol !== undefined && isPublic(symbol));
    };
    const live = graph.reachableFrom([...graph.edges.keys()].filter(isRoot));
    for (const name of graph.edges.keys()) {
      const symbol = symbols.lookup(name);
      if (!symbol || live.has(name) || program.isElsewhere(name)) continue;
      symbols.erase(symbol);
      if (program.team.member === 0 || symbol.regions.length) program.count("removed");
    }
  },
});
