/** Summaries of functions that build on the summaries of their callees. */

import type { Operation } from "@passmill/ir";
import type { Program } from "../manager/program.ts";

/**
 * *Collective.* A summary, as plain data, of each function that something refers to, callees first. Declarations and
 * recursive functions get none. Each member goes as far as it can alone, so only a call across members costs a round.
 */
export function summarizeCallees<T>(
  program: Program,
  summary: (fn: Operation, callees: ReadonlyMap<string, T>) => T,
): ReadonlyMap<string, T> {
  const summaries = new Map<string, T>();
  if (program.symbols.functions().length < 2) return summaries;
  const graph = program.callGraph();
  const recursive = graph.recursive();
  const isWanted = (name: string): boolean =>
    graph.callers(name).length > 0 && program.isDefined(name) && !recursive.has(name);
  const wanted = new Set([...graph.edges.keys()].filter(isWanted));
  const missing = new Map<string, number>();
  const ready: string[] = [];
  const waitFor = (name: string, count: number): void => {
    missing.set(name, count);
    if (count === 0) ready.push(name);
  };
  for (const name of wanted) {
    if (!program.isElsewhere(name)) waitFor(name, graph.callees(name).filter((callee) => wanted.has(callee)).length);
  }
  const learn = (name: string, made: T): void => {
    summaries.set(name, made);
    for (const caller of graph.callers(name)) {
      const count = missing.get(caller);
      if (count) waitFor(caller, count - 1);
    }
  };
  while (summaries.size < wanted.size) {
    const news = new Map<string, T>();
    for (let name = ready.pop(); name !== undefined; name = ready.pop()) {
      const fn = program.symbols.function(name);
      if (!fn) throw new Error(`@${name} is defined, but is no function`);
      const made = program.work(fn, () => summary(fn, summaries));
      news.set(name, made);
      learn(name, made);
    }
    for (const [name, made] of program.gather(news)) if (!news.has(name)) learn(name, made);
  }
  return summaries;
}
