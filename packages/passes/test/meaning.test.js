// The passes that move, merge and remove ops keep what random programs compute, on any team.

import fc from "fast-check";
import { expect, test } from "vitest";
import { run, runOnTeam } from "./pipelines.js";
import { asGraph, programs, withFunctions } from "./random-programs.js";
import { interpret } from "./scalar-interpreter.js";

const SETTINGS = { seed: 7, numRuns: Number(process.env.PROPERTY_RUNS ?? 40) };
const REGIONS = "tf-functional-control-flow-to-regions";
const SIMPLIFY = "canonicalize{remove-identities},tf-hoist-loop-invariant{safe},cse,canonicalize";

/** Results and final variables, with the flag either way, and with one variable passed twice. */
function behaviour(module) {
  return [
    [0, false],
    [1, false],
    [1, true],
  ].map(([flag, isShared]) => {
    const first = { value: 5 };
    const second = isShared ? first : { value: -7 };
    return [interpret(module, [flag, first, second, 2, 11]), first.value, second.value];
  });
}

test.each([
  `prune-signatures,${SIMPLIFY}`,
  "tf-shape-inference{specialize}",
  `${REGIONS}{allow-passthrough-args},tf-shape-inference{specialize}`,
  `${REGIONS}{allow-passthrough-args},inline,${SIMPLIFY}`,
  `${REGIONS},inline{selective small-size=2},${SIMPLIFY},prune-signatures`,
  `tf-guarantee-all-funcs-one-use,${REGIONS},prune-signatures,loop-invariant-code-motion`,
  `${REGIONS},inline,tf-region-control-flow-to-functional`,
  `${REGIONS},tf-region-control-flow-to-functional`,
])("%s keeps the meaning", (pipeline) => {
  const keepsMeaning = (program) => {
    const text = withFunctions(program);
    expect(behaviour(run(text, pipeline))).toEqual(behaviour(run(text, "")));
  };
  fc.assert(fc.property(programs, keepsMeaning), SETTINGS);
});

test.each(["", "tf-executor-graph-pruning{prune-main}"])("a TensorFlow 1 graph is structured after '%s'", (first) => {
  const pipeline = `${first},tf-executor-structure-control-flow,tf-executor-to-functional-conversion`;
  const keepsMeaning = (program) => {
    expect(behaviour(run(asGraph(program), pipeline))).toEqual(behaviour(run(withFunctions(program), "")));
  };
  fc.assert(fc.property(programs, keepsMeaning), SETTINGS);
});

test("breaking up islands and merging them again keeps the order of effects on distinct variables", () => {
  const pipeline = [
    "tf-functional-to-executor-conversion",
    "tf-executor-break-up-islands",
    "tf-executor-graph-pruning{prune-main}",
    "tf-executor-island-coarsening",
    "tf-executor-to-functional-conversion",
  ];
  const keepsMeaning = (program) => {
    const [before, after] = ["", pipeline.join()].map((it) => behaviour(run(withFunctions(program), it)).slice(0, 2));
    expect(after).toEqual(before);
  };
  fc.assert(fc.property(programs, keepsMeaning), SETTINGS);
});

test("a team gives what one thread does", () => {
  const pipeline = `prune-signatures,${REGIONS},inline{selective small-size=1},tf-shape-inference{specialize},cse`;
  const agrees = (program) => {
    const text = withFunctions(program);
    expect(runOnTeam(text, pipeline, 2)).toEqual(runOnTeam(text, pipeline, 1));
  };
  fc.assert(fc.property(programs, agrees), { ...SETTINGS, numRuns: SETTINGS.numRuns / 8 });
}, 30_000);

/** Functions that each call the next `calls` times. */
function chain(length, calls) {
  const type = "(tensor<?xi32>) -> tensor<?xi32>";
  const functions = Array.from({ length }, (_, i) => {
    const steps = i + 1 < length ? new Array(calls).fill(`call @f${i + 1}`) : [];
    const lines = [...steps, '"tf.Neg"'].map((step, k) => `%${k + 1} = ${step}(%${k}) : ${type}`);
    const header = `func.func ${i ? `private @f${i}` : "@main"}(%0: tensor<?xi32>) -> tensor<?xi32>`;
    return `${header} {\n${lines.join("\n")}\nreturn %${lines.length} : tensor<?xi32>\n}`;
  });
  return functions.join("\n");
}

test("a deep chain of calls is inlined whole", () => {
  const [main, ...others] = run(chain(3000, 1), "prune-signatures,inline{selective dynamic}").body.ops();
  expect([main.body.ops().length, others.length]).toEqual([3001, 0]);
});

test("calls that double at each level are inlined only within the limit", () => {
  let ops = 0;
  run(chain(60, 2), "inline{selective dynamic max-growth=1000}").walk(() => ops++);
  expect(ops).toBeLessThan(3000);
});
