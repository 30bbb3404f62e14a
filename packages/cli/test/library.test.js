// The library, as a program outside the checkout uses it.

import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { BROKEN, ENDLESS, examplesIn, model, ROOT, Sandbox } from "./harness.js";

const box = new Sandbox();
beforeAll(() => {
  mkdirSync(box.at("node_modules"));
  symlinkSync(ROOT, box.at("node_modules/passmill"));
  for (const folder of ["examples", "example-plugin"]) cpSync(join(ROOT, folder), box.at(folder), { recursive: true });
  cpSync(join(ROOT, "packages/importer/test/models/counter"), box.at("counter"), { recursive: true });
  box.write({ "a.mlir": model({ weights: 5000 }), "broken.mlir": BROKEN, "endless.mlir": ENDLESS.text });
});
afterAll(() => box.remove());

/** What the script prints. It must end by itself, and say nothing else. */
async function printed(script) {
  const { status, stdout, stderr } = await box.spawn(process.execPath, ["--input-type=module", "-e", script]).ended;
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return stdout;
}

const valueFrom = async (body) =>
  JSON.parse(
    await printed(`import * as fs from "node:fs";
      import { compile, compileAll, parse, print, runPipeline } from "passmill";
      const failure = async (action) => { try { await action(); } catch (error) { return String(error); } };
      console.log(JSON.stringify(await (async () => { ${body} })()));`),
  );

test("the examples in docs/library.md print what it says", async () => {
  const { url } = await box.serve();
  const [scripts, outputs] = ["js", "text"].map((language) => examplesIn("docs/library.md", language));
  expect(scripts).toHaveLength(5);
  for (const [i, script] of scripts.entries())
    expect(await printed(script.replace("http://localhost:7878", url))).toBe(outputs[i]);
});

test("files, bytes and streams are the command's, and with no store nothing is left behind", async () => {
  await box.json(["compile", "counter", "a.mlir", "-o", "command", "--store", "command/store"]);
  const before = readdirSync(box.path);
  const inMemory = await valueFrom(`
    const [counter, a] = await Promise.all([compile("counter"), compile("a.mlir")]);
    return [await counter.text(), Buffer.from(await counter.bytes(".safetensors")).toString(), await a.text()];`);
  expect(readdirSync(box.path)).toEqual(before);
  const files = await valueFrom(`
    return (await compileAll(["counter", "a.mlir"], { output: "written" })).flatMap(({ files }) => files);`);
  const read = (path) => readFileSync(box.at(path), "utf8");
  const expected = ["counter.mlir", "counter.safetensors", "a.mlir"].map((name) => read(`command/${name}`));
  expect(inMemory).toEqual(expected);
  expect(files.map(read)).toEqual(expected);
  expect(box.files("written")).toHaveLength(3);
});

test("it shares the command's store and cache", async () => {
  const { id } = await valueFrom(`return (await compile("a.mlir", { store: "kept" })).job`);
  expect((await box.json(["compile", "a.mlir", "-o", "again", "--store", "kept"])).jobs[0].cachedFrom).toBe(id);
  expect((await box.run(["show", id, "--store", "kept", "--pass", "xla-legalize-tf"])).stdout).toContain("mhlo.add");
});

test("the host keeps its V8 flags and signals, and calls share their threads", async () => {
  const facts = await valueFrom(`
    const { cachedDataVersionTag } = await import("node:v8");
    const state = () => [cachedDataVersionTag(), process.listenerCount("SIGINT"), process.listenerCount("SIGTERM")];
    const before = state();
    let started = 0;
    process.on("worker", () => started++);
    const { signal } = new AbortController();
    await Promise.all(Array.from({ length: 20 }, () => compile("a.mlir", { threads: 2, signal })));
    await compile("a.mlir", { threads: 2 });
    runPipeline(parse("func.func @f() { return }"), "cse");
    const holds = process.getActiveResourcesInfo().filter((kind) => /Port|Worker|Timeout/.test(kind));
    return { before, after: state(), started, holds };`);
  expect(facts).toEqual({ before: facts.before, after: facts.before, started: 2, holds: [] });
});

test("a signal or a limit stops only its own call", async () => {
  const outcomes = await valueFrom(`
    const endless = { pipeline: "${ENDLESS.pipeline}", threads: 1 };
    const stop = new AbortController();
    const started = new Promise((resolve) => process.once("worker", resolve));
    const stopped = failure(() => compile("endless.mlir", { ...endless, output: "stopped", signal: stop.signal }));
    await started;
    const other = compile("a.mlir", { threads: 1 });
    stop.abort(new Error("enough"));
    const late = failure(() => compile("endless.mlir", { ...endless, timeoutSeconds: 0.2 }));
    return [await stopped, (await other).succeeded, await late];`);
  expect(outcomes).toEqual(["Error: enough", true, expect.stringContaining("ran for more than 0.2 s")]);
  expect(box.files("stopped")).toEqual([]);
});

test("mistakes are named", async () => {
  const mistakes = {
    'compile("broken.mlir")': /^CompileError: broken.mlir:2:10: error: .*%missing/,
    'compile("nothing.pb")': /nothing.pb does not exist/,
    'compile("examples")': /holds 3 models: use compileAll/,
    'compileAll("a.mlir")': /^TypeError: compileAll takes an array/,
    'compile("a.mlir", { target: "onnx" })': /^TypeError: .*'target' must be one of stablehlo, mhlo/,
    'compile("a.mlir", { threads: 0 })': /^TypeError: .*'threads' must be a whole number/,
    'compile("a.mlir", { out: "x" })': /^TypeError: there is no setting 'out'/,
    'compile("a.mlir", { output: "." })': /would replace the input/,
    'compileAll(["a.mlir"], { pipeline: "nope" })': /^CompileError: .*no pass named 'nope'/,
    'compile("a.mlir", { plugins: ["a.js"] })': /^PluginError: .*a.js .*no such file/,
    '(await compileAll(["broken.mlir"]))[0].text()': /^CompileError: .*%missing/,
    '(await compile("a.mlir")).bytes(".safetensors")': /has no .safetensors output/,
    'compile("a.mlir").then((it) => (fs.utimesSync("a.mlir", 1, 1), it.text()))': /a.mlir has changed/,
    'runPipeline(parse(""), "nope")': /^CompileError: .*no pass named 'nope'/,
    'print("module {}")': /^TypeError: expected a module/,
  };
  const calls = Object.keys(mistakes).map((call) => `await failure(async () => ${call})`);
  expect(await valueFrom(`return [${calls}]`)).toEqual(Object.values(mistakes).map((it) => expect.stringMatching(it)));
});

test("a call has its own plugins, and no earlier call's", async () => {
  const outcomes = await valueFrom(`
    const plugins = ["example-plugin/swish.js"];
    const text = 'func.func @f(%x: tensor<f32>) -> tensor<f32> { %0 = "tf.Swish"(%x) : (tensor<f32>) -> tensor<f32> return %0 : tensor<f32> }';
    const lowered = (module) => (runPipeline(module, "xla-legalize-tf"), print(module).includes("logistic"));
    const compiles = async (settings) => (await compileAll(["example-plugin/model.pbtxt"], settings))[0].succeeded;
    return [lowered(parse(text, { plugins })), lowered(parse(text)), await compiles({ plugins }), await compiles({})];`);
  expect(outcomes).toEqual([true, false, true, false]);
});
