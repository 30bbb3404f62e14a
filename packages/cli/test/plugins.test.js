// `--plugin`, with the shipped example and those in docs/plugins.md.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { examplesIn, ROOT, Sandbox, until } from "./harness.js";
import { constant, graph, input, node, type } from "./text-graphs.js";

const SWISH = join(ROOT, "example-plugin/swish.js");
const MODEL = join(ROOT, "example-plugin/model.pbtxt");
const [THRESHOLD, CAP_RELUS] = examplesIn("docs/plugins.md", "js");
const API = 'import { addPass, defineOp, functionPass, i32, lower, tensorType, tf } from "passmill/plugin";\n';
const DEFINED = `${API}const Swish = defineOp("tf.Swish", { operands: ["x"], infer: ({ x }) => x.type });\n`;

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

const output = (name, folder = "out") => readFileSync(box.at(folder, `${name}.mlir`), "utf8");
const compile = async (...args) => (await box.json(["compile", ...args, "-o", "out"])).jobs;
const outcomes = (jobs) => jobs.map(({ status, diagnostics }) => diagnostics[0]?.message ?? status);
/** The ops, in any order and under any names. */
const opsIn = (text) =>
  text
    .match(/stablehlo\..*/g)
    ?.map((line) => line.replace(/%\w+/g, "%"))
    .sort();

const SIGNATURE = `signature_def { key: "serving_default" value {
  inputs { key: "x" value { name: "x:0" dtype: DT_FLOAT tensor_shape { dim { size: 4 } } } }
  outputs { key: "y" value { name: "y:0" } } } }`;

test("the example lowers its op in a GraphDef, a SavedModel and MLIR, as its formula's own ops are", async () => {
  const x = input("x", [4]);
  const described = `op { name: "Swish" input_arg { name: "x" type_attr: "T" } output_arg { name: "y" type_attr: "T" }
    attr { name: "T" type: "type" } attr { name: "beta" type: "float" default_value { f: 1.5 } } }`;
  box.write({
    "zoo/formula.pbtxt": graph(
      x,
      constant("beta", "FLOAT", [4], [1.5]),
      node("scaled", "Mul", ["x", "beta"]),
      node("gate", "Sigmoid", ["scaled"]),
      node("y", "Mul", ["x", "gate"]),
    ),
    "zoo/graph.pbtxt": graph(x, node("y", "Swish", ["x"], { T: type("FLOAT"), beta: "f: 1.5" })),
    // The node leaves out the default, as a saved one does, and the plugin's own is another.
    "zoo/saved/saved_model.pbtxt": `meta_graphs { meta_info_def { tags: "serve" stripped_op_list { ${described} } }
      graph_def { ${graph(x, node("y", "Swish", ["x"]))} } ${SIGNATURE} }`,
    "zoo/text.mlir": `func.func @main(%x: tensor<4xf32>) -> tensor<*xf32> {
      %0 = "tf.Swish"(%x) {beta = 1.5 : f32} : (tensor<4xf32>) -> tensor<*xf32>
      return %0 : tensor<*xf32> }`,
  });
  expect((await compile("zoo")).map(({ diagnostics }) => diagnostics[0]?.code)).toEqual([
    undefined,
    ...Array(3).fill("custom-op"),
  ]);
  expect(outcomes(await compile("zoo", MODEL, "--plugin", SWISH))).toEqual(Array(5).fill("succeeded"));
  expect(opsIn(output("formula"))).toHaveLength(4);
  for (const name of ["graph", "saved", "text"]) expect(opsIn(output(name)), name).toEqual(opsIn(output("formula")));
  expect(output("model")).toMatch(/stablehlo.logistic .* : tensor<\?x4xf32>/);
  // A journal is read with no plugin.
  expect((await box.run(["show", "graph", "--pass", "xla-legalize-tf"])).stdout).toMatch(/^-.*tf\.Swish.*beta/m);
});

test("a GraphDef's op takes its result types from the shape rule, and its outputs' order from resultNames", async () => {
  const call = { Tin: `list { ${type("FLOAT")} }`, Tout: `list { ${type("BOOL")} }`, f: 'func { name: "f" }' };
  const library = `library { function {
    signature { name: "f" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_BOOL } }
    ${node("t", "Threshold", ["a"]).replace("node", "node_def")} ret { key: "b" value: "t:kept:0" } } }`;
  box.write({
    "threshold.js": THRESHOLD,
    "nameless.js": THRESHOLD.replace(/.*resultNames.*/, ""),
    "flat.pbtxt": graph(input("x", [4]), node("t", "Threshold", ["x"]), node("y", "LogicalNot", ["t:1"], {})),
    "called.pbtxt": graph(input("x", [4]), node("y", "PartitionedCall", ["x"], call), library),
    "beyond.pbtxt": graph(input("x", [4]), node("t", "Threshold", ["x"]), node("y", "Neg", ["t:2"])),
  });
  const jobs = await compile("flat.pbtxt", "called.pbtxt", "beyond.pbtxt", "--plugin", "threshold.js");
  expect(outcomes(jobs)).toEqual(["succeeded", "succeeded", "'t' has no output 't:2'"]);
  expect(output("flat")).toMatch(/(%\d+) = stablehlo.compare +GT.*stablehlo.not \1 : tensor<4xi1>/s);
  expect(output("called")).toMatch(/(%\d+) = stablehlo.compare +GT.*return \1 : tensor<4xi1>/s);
  expect((await compile("called.pbtxt", "--plugin", "nameless.js"))[0].diagnostics[0].remedy).toContain("resultNames");
});

test("a pass runs in opt, and at its stage of compile, on every thread of a team", async () => {
  const tensor = "tensor<4xf32>";
  const relus = Array.from({ length: 4000 }, (_, i) =>
    `%${i + 1} = "tf.Relu"(%${i}) : (${tensor}) -> ${tensor}
    `.replace("Relu", i % 2 ? "Relu" : "Sin"),
  );
  const fn = (name, body, last) =>
    `func.func ${name}(%0: ${tensor}) -> ${tensor} { ${body} return %${last} : ${tensor} }\n`;
  const names = ["@a", "@b", "@c", "@d"];
  const calls = names.map((name, i) => `%${i + 1} = call ${name}(%${i}) : (${tensor}) -> ${tensor}\n`);
  box.write({
    "cap.ts": `${CAP_RELUS}\nconst typed: number = 1;`,
    "small.mlir": fn("@main", relus.slice(0, 2).join(""), 2),
    "large.mlir":
      fn("@main", calls.join(""), 4) + names.map((name) => fn(`private ${name}`, relus.join(""), 4000)).join(""),
  });
  const opt = await box.run(["opt", "--cap-relus", "small.mlir", "-plugin=cap.ts", "--mlir-pass-statistics"]);
  expect(opt).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("tf.Relu6"),
    stderr: expect.stringContaining("capped"),
  });
  expect((await box.run(["opt", "--plugin", "cap.ts", "--list-passes"])).stdout).toContain("--cap-relus");

  const run = (threads) => compile("large.mlir", "--plugin", "cap.ts", "--no-cache", "--threads", threads);
  expect((await run("2"))[0].compilation.threads).toBe(2);
  const together = output("large");
  expect(together.match(/stablehlo.clamp/g)).toHaveLength(8000);
  await run("1");
  expect(output("large") === together).toBe(true);
});

test("the cache key holds the plugin and what it imports, but not where they lie", async () => {
  const plugin = `${DEFINED}import { gain } from "./lib/gain.js"; lower(Swish, ({ x }, hlo) => hlo.mul(x, gain));`;
  const files = (folder, gain) => ({
    [`${folder}/plugin.js`]: plugin,
    [`${folder}/lib/gain.js`]: 'import table from "./table.json"; export const { gain } = table;',
    [`${folder}/lib/table.json`]: JSON.stringify({ gain }),
  });
  const isHit = async (folder) => "cachedFrom" in (await compile(MODEL, "--plugin", `${folder}/plugin.js`))[0];
  box.write({ ...files("one", 2), ...files("deep er/twö", 2) });
  box.write({ "deep er/twö/plugin.js": `\ufeff${plugin.replaceAll("\n", "\r\n")}` });
  expect([await isHit("one"), await isHit("deep er/twö")]).toEqual([false, true]);
  box.write(files("one", 3));
  expect(await isHit("one")).toBe(false);
  expect(output("model")).toContain("3.000000e+00");
  expect((await compile(MODEL))[0].status).toBe("failed");
});

test("a farm's workers keep to their own keys, and a server does not answer for workers with other plugins", async () => {
  const server = await box.serve("--no-worker");
  const submit = async () => (await compile(MODEL, "--server", server.url))[0];
  const withWorker = async (flags, action) => {
    const worker = await box.worker(server.redis, ...flags);
    await until(async () => (await (await fetch(`${server.url}/v1/workers`)).json()).workers.length);
    return action().finally(() => worker.stop());
  };
  const refused = await withWorker([], submit);
  const [lowered, again] = await withWorker(["--plugin", SWISH], async () => [await submit(), await submit()]);
  expect([refused.status, lowered.status, again.cachedFrom]).toEqual(["failed", "succeeded", lowered.id]);
  const remote = output("model");
  expect((await compile(MODEL, "--plugin", SWISH))[0].cacheKey).toBe(lowered.cacheKey);
  expect(output("model")).toBe(remote);
  expect((await withWorker([], submit)).cachedFrom).toBe(refused.id);

  const client = await box.run(["compile", MODEL, "-o", "out", "--server", server.url, "--plugin", SWISH]);
  expect(client).toMatchObject({ status: 2, stderr: expect.stringContaining("loads no code from its clients") });
  const post = { method: "POST", body: readFileSync(MODEL) };
  expect((await fetch(`${server.url}/v1/jobs?plugin=${encodeURIComponent(SWISH)}`, post)).status).toBe(400);
});

test("serve gives its plugins to its worker, as they were when it started", async () => {
  box.write({ "swish.js": readFileSync(SWISH) });
  const server = await box.serve("--plugin", "swish.js");
  box.write({ "swish.js": "broken now" });
  process.kill(server.workerPid, "SIGKILL");
  expect(outcomes(await compile(MODEL, "--server", server.url))).toEqual(["succeeded"]);
});

test.each([
  ["const = 1;", /my\/p.js:1:7: Expected/],
  ['import "./gone.js";', /my\/p.js:1:8: Could not resolve "\.\/gone.js"/],
  [
    'import { readFileSync } from "node:fs"; readFileSync("x");',
    /my\/p.js imports "node:fs", whose answers no cache key/,
  ],
  ['import { compile } from "passmill"; compile();', /a plugin's API is "passmill\/plugin"/],
  ["import(globalThis.name);", /my\/p.js:1:1: .*will not be bundled/],
  ["\nprocess.env.GAIN;", /my\/p.js:2: a plugin cannot read process.env/],
  ["export default () => {};", /calls none of defineOp, lower and addPass/],
  [`${API}\nlower(tf.Relu, ({ x }) => x);`, /my\/p.js:3: tf.Relu has two lowerings/],
  [`${API}lower(tf.Swish, ({ x }) => x);`, /my\/p.js:2: lower was given no op/],
  [`${API}addPass(functionPass({ name: "p", run() {} }), "late");`, /my\/p.js:2: there is no stage "late"/],
])("%j cannot be loaded", async (source, cause) => {
  box.write({ "my/p.js": source });
  const { status, stderr } = await box.run(["compile", MODEL, "-o", "out", "--plugin", "my/p.js"]);
  expect(stderr).toMatch(/^passmill: error: the plugin my\/p.js cannot be loaded: .*\n$/);
  expect(stderr).toMatch(cause);
  expect(status).toBe(2);
});

test.each([["opt"], ["serve", "--port", "0"], ["worker", "--redis", "unix:///nothing"]])(
  "%s does not start with a broken plugin",
  async (...command) => {
    box.write({ "p.js": 'throw new Error("no");' });
    const { status, stderr } = await box.run([...command, "--plugin", "p.js"]);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/the plugin p.js cannot be loaded: p.js:1: no\n$/)]);
  },
);

const spoiler = 'fn.walk((op) => op.name === "mhlo.negate" && op.result.setType(tensorType([1], i32)))';
test.each([
  [`${DEFINED}lower(Swish, ({ x }, hlo) => hlo.swish(x));`, /p.js:3: hlo.swish is not a function/],
  [`${DEFINED}lower(Swish, () => {});`, /must return a value for each of the op's 1 results/],
  [`${DEFINED}lower(Swish, async ({ x }) => x);`, /it returned a promise/],
  [
    `${API}lower(defineOp("tf.Swish", { operands: ["x"], infer: ({ y }) => y.type }), ({ x }) => x);`,
    /p.js:2: Cannot read/,
  ],
  [
    `${DEFINED}lower(Swish, ({ x }, hlo) => hlo.neg(x));
    addPass(functionPass({ name: "spoil", run: (fn) => ${spoiler} }), "after-lowering");`,
    /spoil left invalid IR/,
  ],
])("a plugin's fault %# fails its model alone, and is blamed on the plugin", async (source, cause) => {
  box.write({ "p.js": source, "plain.pbtxt": graph(input("x", [4]), node("y", "Tanh", ["x"])) });
  const [failed, plain] = await compile(MODEL, "plain.pbtxt", "--plugin", "p.js");
  const blame = { code: "plugin", message: expect.stringMatching(cause), remedy: "Fix the plugin p.js." };
  expect([failed.diagnostics[0], plain.status]).toMatchObject([blame, "succeeded"]);
});
