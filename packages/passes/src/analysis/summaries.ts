/** Summaries of functions that build on the summaries of their callees, or of their callers. */

import type { CallGraph, Operation } from "@passmill/ir";
import type { Program } from "../manager/program.ts";

/** Makes a function's summary, as plain data, from those that are known so far. */
export type Summarizer<T> = (fn: Operation, known: ReadonlyMap<string, T>) => T;

/**
 * *Collective.* A summary of each function that something refers to, callees first. Declarations and recursive
 * functions get none.
 */
export function summarizeCallees<T>(program: Program, summary: Summarizer<T>): ReadonlyMap<string, T> {
  if (program.symbols.functions().length < 2) return new Map();
  const graph = program.callGraph();
  return summarizeInOrder(program, graph, "callees first", summary, (name) => graph.callers(name).length > 0);
}

/**
 * *Collective.* A summary of each function that has a body, is not recursive and passes `only`. Each member goes as
 * far as it can alone, so only a call across members costs a round.
 */
export function summarizeInOrder<T>(
  program: Program,
  graph: CallGraph,
  order: "callees first" | "callers first",
  summary: Summarizer<T>,
  only: (name: string) => boolean = () => true,
): ReadonlyMap<string, T> {
  const before = (name: string) => (order === "callees first" ? graph.callees(name) : graph.callers(name));
  const after = (name: string) => (order === "callees first" ? graph.callers(name) : graph.callees(name));
  const recursive = graph.recursive();
  const wanted = new Set(
    [...graph.edges.keys()].filter((it) => program.isDefined(it) && !recursive.has(it) && only(it)),
  );
  const summaries = new Map<string, T>();
  const missing = new Map<string, number>();
  const ready: string[] = [];
  const waitFor = (name: string, count: number): void => {
    missing.set(name, count);
    if (count === 0) ready.push(name);
  };
  for (const name of wanted) {
    if (!program.isElsewhere(name)) waitFor(name, before(name).filter((other) => wanted.has(other)).length);
  }
  const learn = (name: string, made: T): void => {
    summaries.set(name, made);
    for (const other of after(name)) {
      const count = missing.get(other);
      if (count) waitFor(other, count - 1);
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
