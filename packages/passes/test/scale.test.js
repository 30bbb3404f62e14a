// Every pass on long, wide, deep and recursive modules. Work is counted in calls, which V8 reports, and never timed.

import { Session } from "node:inspector/promises";
import { afterAll, expect, test } from "vitest";
import { DEEP, NESTED, RECURSIVE } from "./deep-modules.js";
import { LONG } from "./long-modules.js";

const session = new Session();
session.connect();
await session.post("Profiler.enable");
await session.post("Profiler.startPreciseCoverage", { callCount: true });
afterAll(() => session.disconnect());

// V8 counts only in code that it compiles from now on.
const { Cloner, editCount, parseModule, verify } = await import("@passmill/ir");
const { compilePipeline, PASSES, Program, pipelineOf, runPipeline } = await import("../src/index.ts");

const WITH_OPTIONS = [
  "tf-shape-inference{specialize}",
  "tf-resource-op-lifting{everywhere}",
  "tf-tensor-list-ops-decomposition{exact}",
  "tf-tensor-array-ops-decomposition{exact}",
  "tf-stack-ops-decomposition{exact}",
  "xla-legalize-tf{complete}",
  "tf-replicate-to-island{legacy-graph-export=false}",
];
const COMPILE = compilePipeline({ target: "stablehlo" });
const PIPELINES = [...[...PASSES.keys(), ...WITH_OPTIONS].map((text) => pipelineOf(text)), COMPILE];

/** Each pipeline may refuse the module, but none may fail by its own fault. */
function runEach(text, { verifyEach = false, pipelines = PIPELINES } = {}) {
  const versions = "tf.versions = {producer = 1000 : i32}";
  const original = parseModule(text.startsWith("module") ? text : `module attributes {${versions}} {${text}}`);
  expect(verify(original)).toEqual([]);
  let module;
  for (const steps of pipelines) {
    module ??= new Cloner().op(original);
    const [program, edits] = [new Program(module), editCount()];
    runPipeline(program, steps, { verifyEach });
    expect(program.diagnostics.filter(({ fault }) => fault === "internal")).toEqual([]);
    if (editCount() !== edits) module = undefined;
  }
}

/** How often each function of the compiler is called for the module. */
async function callsFor(text) {
  await session.post("Profiler.takePreciseCoverage");
  runEach(text);
  const { result } = await session.post("Profiler.takePreciseCoverage");
  const scripts = result.filter(({ url }) => /packages\/\w+\/src/.test(url));
  return new Map(
    scripts.flatMap(({ url, functions }) =>
      functions.map(({ functionName, ranges: [it] }) => [`${url} ${functionName} ${it.startOffset}`, it.count]),
    ),
  );
}

/** Their work is quadratic up to an allowance, which modules this small do not use up. */
const WITHIN_AN_ALLOWANCE = ["branches on distant predicates", "lists of unknown shape"];
const SIZE = 200;

test.each(Object.keys(LONG).filter((name) => !WITHIN_AN_ALLOWANCE.includes(name)))(
  "three times as many ops take about three times the work: %s",
  async (name) => {
    const small = await callsFor(LONG[name](SIZE));
    const large = await callsFor(LONG[name](3 * SIZE));
    expect(large.size).toBeGreaterThan(100);
    const steep = [...large].filter(([it, calls]) => calls > 30 * SIZE && calls > 6 * (small.get(it) ?? 0));
    expect(steep).toEqual([]);
  },
  60_000,
);

test("every pass leaves valid IR, or refuses", () => {
  for (const make of Object.values(LONG)) runEach(make(24), { verifyEach: true });
  for (const make of [NESTED, DEEP, RECURSIVE].flatMap(Object.values)) runEach(make(4), { verifyEach: true });
}, 60_000);

test.each(Object.keys(NESTED))("regions 200 deep: %s", (name) => runEach(NESTED[name](200)), 60_000);

test.each([
  ["in a chain", DEEP],
  ["in a ring", RECURSIVE],
])(
  "a list goes through 2,000 functions %s",
  (_, modules) => {
    const pipelines = PIPELINES.filter(([{ pass }]) => pass.anchor === "module");
    runEach(modules["calls with a list"](2000), { pipelines });
  },
  60_000,
);
