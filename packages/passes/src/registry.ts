import * as allPasses from "./all-passes.ts";
import type { Pass } from "./manager/pass.ts";
import { parsePipeline, type Step } from "./manager/pipeline.ts";

export const PASSES: ReadonlyMap<string, Pass> = new Map(
  Object.values<Pass>(allPasses)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((pass) => [pass.name, pass]),
);

/** Parses a textual pipeline of the registered passes. Throws a PipelineError. */
export function pipelineOf(text: string): Step[] {
  return parsePipeline(text, (name) => PASSES.get(name));
}
