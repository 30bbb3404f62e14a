import * as allPasses from "./all-passes.ts";
import type { Pass } from "./manager/pass.ts";
import { parsePipeline, type Step } from "./manager/pipeline.ts";

const passes = new Map(
  Object.values<Pass>(allPasses)
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((pass) => [pass.name, pass]),
);

export const PASSES: ReadonlyMap<string, Pass> = passes;

/** Where a plugin's pass joins the pipeline of `compile`: on simplified TensorFlow ops, or on the MHLO that they became. */
export type Stage = "before-lowering" | "after-lowering";

const staged: Readonly<Record<Stage, string[]>> = { "before-lowering": [], "after-lowering": [] };

/** Registers a plugin's pass. With no stage it runs only where a pipeline names it. */
export function addPass(pass: Pass, stage?: Stage): void {
  const { name } = pass;
  if (!/^\w[\w.-]*$/.test(name ?? "")) throw new Error(`a pass's name is like "my-pass", and not "${name}"`);
  if (!pass.anchor) throw new Error(`${name} must be made by functionPass or modulePass`);
  if (passes.has(name)) throw new Error(`there is a pass named ${name} already`);
  if (stage !== undefined && !Object.hasOwn(staged, stage))
    throw new Error(`there is no stage "${stage}" (there are: ${Object.keys(staged).join(", ")})`);
  passes.set(name, pass);
  if (stage) staged[stage].push(name);
}

export function passesAt(stage: Stage): readonly string[] {
  return staged[stage];
}

/** Parses a textual pipeline of the registered passes. Throws a PipelineError. */
export function pipelineOf(text: string): Step[] {
  return parsePipeline(text, passes);
}
