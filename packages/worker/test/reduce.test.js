// The reducer, in this process. Each result is compiled again as a job, which must fail as the model did.

import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseModule, verify } from "@passmill/ir";
import { pipelineOf } from "@passmill/passes";
import fc from "fast-check";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { chain, constant, graph, input, node } from "../../cli/test/text-graphs.js";
import { asGraph, programs, withFunctions } from "../../passes/test/random-programs.js";
import { compile } from "../src/job/compile.ts";
import { reduceModel } from "../src/job/reduce.ts";

const folder = mkdtempSync(join(tmpdir(), "passmill-"));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.restoreAllMocks());

function taskOf(text, options, name = "model.mlir") {
  const path = join(folder, name);
  writeFileSync(path, text);
  return { path, label: path, options: { target: "stablehlo", record: false, ...options } };
}

async function errorsOf(task) {
  return (await compile(task, 0)).diagnostics.filter(({ severity }) => severity === "error");
}

/** `left` are the options that the result still needs. */
async function reduced(text, { name, options, left, blocker, seconds = 600, isValid = true } = {}) {
  const task = taskOf(text, options, name);
  const outcome = await reduceModel({ ...task, blocker, seconds });
  expect(outcome.status).toBe("reduced");
  const { code, op } = outcome.blockers[outcome.blocker - 1];
  expect(await errorsOf(task)).toContainEqual(expect.objectContaining(op ? { code, op } : { code }));
  const error = (await errorsOf(taskOf(outcome.text, left))).find((it) => it.code === code && it.op === op);
  expect(error, outcome.text).toBeDefined();
  if (isValid) expect(verify(parseModule(outcome.text, { allowUnregistered: true }))).toEqual([]);
  expect(outcome.text).not.toContain(folder);
  return { ...outcome, error };
}

const F = "tensor<4xf32>";
const I = "tensor<i32>";
const constOf = (name, value, type) => `${name} = "tf.Const"() {value = dense<${value}> : ${type}} : () -> ${type}`;
const main = (inputs, type, ...lines) =>
  `func.func @main(${inputs}) -> ${type} {\n${lines.join("\n")}\nreturn %y : ${type}\n}`;

test.each([
  ["functions", withFunctions],
  ["a TensorFlow 1 graph", asGraph],
])("an op planted anywhere in %s comes down to itself", async (_, spell) => {
  let planted = 0;
  await fc.assert(
    fc.asyncProperty(programs, fc.nat(), async (program, choice) => {
      const source = spell(program);
      const places = [...source.matchAll(/"tf\.(Sub|Mul|AddV2)"/g)];
      if (!places.length) return;
      const { index, 0: name } = places[choice % places.length];
      const text = `${source.slice(0, index)}"tf.Odd"${source.slice(index + name.length)}`;
      // It may be in a branch that is never taken.
      if (!(await errorsOf(taskOf(text))).some(({ op }) => op === "tf.Odd")) return;
      const { opsAfter, error, kept } = await reduced(text, { blocker: "tf.Odd" });
      expect({ opsAfter, code: error.code, kept }).toEqual({ opsAfter: 2, code: "custom-op", kept: [] });
      planted++;
    }),
    { seed: 6, numRuns: 25 },
  );
  expect(planted).toBeGreaterThan(4);
});

test("a shape error in a graph keeps its numbers, in a module that verifies", async () => {
  const text = graph(
    input("x", [2, 3]),
    chain("x", "hidden", 20),
    constant("w", "FLOAT", [2, 2], [0.123, 0.456, 0.789, 0.321]),
    node("product", "MatMul", ["hidden", "w"]),
    chain("product", "y", 20),
  );
  const [original] = await errorsOf(taskOf(text, {}, "m.pbtxt"));
  const result = await reduced(text, { name: "m.pbtxt" });
  expect(result.error).toMatchObject({ code: "shape-mismatch", message: original.message });
  expect(result.opsAfter).toBeLessThanOrEqual(4);
  expect(result.text).not.toMatch(/0\.\d*[1-9]|hidden|product/);
});

test.each([
  ["a graph", "m.pbtxt", "shape-mismatch", graph(input("x", [2]), input("z", [3]), node("y", "AddV2", ["x", "z"]))],
  [
    "MLIR",
    "m.mlir",
    "invalid-op",
    main(`%x: ${F}, %z: tensor<3xf32>`, F, `%y = "tf.AddV2"(%x, %z) : (${F}, tensor<3xf32>) -> ${F}`),
  ],
])("an op at odds with the inputs of %s keeps its code", async (_, name, code, text) => {
  expect(await reduced(text, { name, isValid: code !== "invalid-op" })).toMatchObject({ error: { code } });
});

test("a graph's wrong element type is the verifier's error in MLIR, with the same message", async () => {
  const text = graph(input("x", [2]), chain("x", "t", 9), node("y", "Reshape", ["t", "x"]));
  const task = taskOf(text, {}, "m.pbtxt");
  const [{ message }] = await errorsOf(task);
  const result = await reduceModel({ ...task, seconds: 600 });
  expect(result.opsAfter).toBeLessThanOrEqual(2);
  expect(await errorsOf(taskOf(result.text))).toMatchObject([{ code: "invalid-op", message }]);
});

test("shapes that flags gave are built in", async () => {
  const text = graph(input("x", [-1]), input("z", [3]), chain("x", "t", 5), node("y", "AddV2", ["t", "z"]));
  const result = await reduced(text, { name: "m.pbtxt", options: { inputs: "x[7]", target: "mhlo" } });
  expect(result.flags).toEqual([]);
  expect(result.text).toContain("tensor<7xf32>");
});

test("an output's error does not need its name", async () => {
  const text = graph(input("x", [3]), chain("x", "t", 5), node("secret", "AsString", ["t"]));
  const result = await reduced(text, { name: "m.pbtxt", blocker: "1" });
  expect(result.error.message).toMatch(/^output #0 holds strings/);
  expect(result.text).not.toMatch(/secret|Tanh/);
});

test("an unknown keeps its cause, and does not become an input", async () => {
  const text = main(
    `%x: tensor<4x4xf32>, %v: ${F}`,
    "tensor<?xf32>",
    constOf("%zero", 0, I),
    `%n = "tf.Neg"(%v) : (${F}) -> ${F}`,
    `%r = "tf.RandomUniformInt"(%none, %zero, %two) : (tensor<0xi32>, ${I}, ${I}) -> ${I}`,
    `%y = "tf.Sum"(%x, %r) : (tensor<4x4xf32>, ${I}) -> tensor<?xf32>`,
  ).replace("%n =", `${constOf("%two", 2, I)}\n${constOf("%none", "", "tensor<0xi32>")}\n%n =`);
  const [original] = await errorsOf(taskOf(text));
  const result = await reduced(text);
  expect(original.message).toContain("depends on the data");
  expect(result.error.message).toBe(original.message);
  expect(result.text).not.toContain("tf.Neg");
});

test("a refusal that needs a loop and a list keeps them, and loses the rest", async () => {
  const L = `tensor<!tf_type.variant<${F}>>`;
  const state = `${F}, ${F}, ${L}`;
  const text = `${main(
    `%x: ${F}`,
    "tensor<?x4xf32>",
    constOf("%shape", 4, "tensor<1xi32>"),
    constOf("%any", -1, I),
    `%l = "tf.EmptyTensorList"(%shape, %any) : (tensor<1xi32>, ${I}) -> ${L}`,
    `%w:3 = "tf.While"(%x, %x, %l) {cond = @goes_on, body = @step, is_stateless = false} : (${state}) -> (${state})`,
    `%y = "tf.TensorListStack"(%w#2, %shape) : (${L}, tensor<1xi32>) -> tensor<?x4xf32>`,
  )}
func.func private @goes_on(%a: ${F}, %b: ${F}, %l: ${L}) -> tensor<i1> {
  ${constOf("%axis", 0, I)}
  ${constOf("%limit", 0.731, "tensor<f32>")}
  %s = "tf.Sum"(%a, %axis) : (${F}, ${I}) -> tensor<f32>
  %c = "tf.Less"(%s, %limit) : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %c : tensor<i1>
}
func.func private @step(%a: ${F}, %b: ${F}, %l: ${L}) -> (${state}) {
  %t = "tf.Tanh"(%b) : (${F}) -> ${F}
  %u = "tf.AddV2"(%a, %t) : (${F}, ${F}) -> ${F}
  %m = "tf.TensorListPushBack"(%l, %u) : (${L}, ${F}) -> ${L}
  return %u, %t, %m : ${state}
}`;
  const result = await reduced(text);
  expect(result.error.code).toBe("unbounded-list");
  expect(result.text).toMatch(/tf\.While[\s\S]*tf\.TensorListPushBack/);
  expect(result.text).not.toMatch(/Tanh|AddV2|Less|0\.73|7\.31/);
  expect(result.opsAfter).toBeLessThanOrEqual(10);
});

const SAVED = `module attributes {tf_saved_model.semantics, tf.origin = "/home/ada/run7"} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "secret_a", type = ${F}, value = dense<[0.25, 0.75, 1.5, 2.5]> : ${F}} : () -> ()
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "secret_b", type = ${F}, value = dense<0.625> : ${F}} : () -> ()
  func.func @secret_serve(%p: tensor<i1> {tf_saved_model.index_path = ["secret_p"]}, %a: R {tf_saved_model.bound_input = @secret_a}, %b: R {tf_saved_model.bound_input = @secret_b}) -> (${F} {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["other"]} {
    %h = "tf.IfRegion"(%p) ({ "tf.Yield"(%a) : (R) -> () }, { "tf.Yield"(%b) : (R) -> () }) {is_stateless = true} : (tensor<i1>) -> R loc("/home/ada/net.py":3:1)
    %y = "tf.ReadVariableOp"(%h) : (R) -> ${F}
    return %y : ${F}
  }
}`.replace(/\bR\b/g, `tensor<!tf_type.resource<${F}>>`);

test.each([600, 0])("variables lose their values and names, with %d s to shrink", async (seconds) => {
  const result = await reduced(SAVED, { options: { signature: "other" }, seconds });
  expect(result).toMatchObject({ error: { code: "unknown-variable" }, kept: [], flags: [], isMinimal: seconds > 0 });
  expect(result.text).not.toMatch(/secret|ada|[1-9]\.\d*[1-9]/);
});

test("no data is left in attributes, opaque constants or quantised types", async () => {
  const Q = "tensor<4x!quant.uniform<i8:f32, 0.0371>>";
  const odd = `%y = "tf.Odd"(%x) {alpha = 0.371 : f32, zero_point = 371, file = "/home/ada/371.txt", table = dense<[3, 71]> : tensor<2xi8>} : (${Q}) -> ${F}`;
  expect((await reduced(main(`%x: ${Q}`, F, odd), { blocker: "Odd" })).text).not.toMatch(/3\.?7|71|ada/);
  const opaque = `%y = "tf.Const"() {value = #tf_type<tensor_proto : "0x371371"> : ${F}} : () -> ${F}`;
  const result = await reduced(main("", F, opaque));
  expect(result).toMatchObject({ error: { code: "unreadable-constant" }, kept: [] });
  expect(result.text).not.toContain("371");
});

test("a crash keeps the op, and the one element of its weights, that it needs", async () => {
  vi.spyOn(pipelineOf("cse")[0].pass, "run").mockImplementation(({ module }) =>
    module.walk(({ name, operands }) => {
      const weights = name === "mhlo.multiply" && operands[1].op?.attributes.get("value");
      if (weights?.numbers?.().includes(377)) throw new TypeError("planted");
    }),
  );
  const W = "tensor<1000xf32>";
  const text = main(
    `%x: ${W}`,
    W,
    constOf("%w", `[${Array.from({ length: 1000 }, (_, i) => `${i}.0`)}]`, W),
    `%a = "tf.Tanh"(%x) : (${W}) -> ${W}`,
    `%b = "tf.Mul"(%a, %w) : (${W}, ${W}) -> ${W}`,
    `%y = "tf.Sub"(%b, %w) : (${W}, ${W}) -> ${W}`,
  );
  const result = await reduced(text);
  expect(result).toMatchObject({ error: { message: "cse failed: planted" }, opsAfter: 3 });
  expect(result.kept).toEqual([`tf.Const: value = ${W}`]);
  const left = new Float32Array(Uint8Array.from(Buffer.from(/"0x(\w+)"/.exec(result.text)[1], "hex")).buffer);
  expect([...left].filter(Boolean)).toEqual([377]);
});

test("a pipeline of the user's own stays, and a callee can become the entry", async () => {
  const options = { pipeline: "xla-legalize-tf{complete}" };
  const callee = main(`%x: ${F}`, F, `%y = "tf.Odd"(%x) : (${F}) -> ${F}`).replace("@main", "private @inner");
  const text = `${main(`%x: ${F}`, F, `%y = func.call @inner(%x) : (${F}) -> ${F}`)}\n${callee}`;
  const result = await reduced(text, { options, left: options });
  expect(result).toMatchObject({ opsAfter: 2, flags: ["--pass-pipeline", options.pipeline] });
});

test("recursion, and an op that breaks its own rules", async () => {
  const body = [`%n = "tf.Neg"(%x) : (${F}) -> ${F}`, `%y = func.call @main(%n) : (${F}) -> ${F}`];
  expect(await reduced(main(`%x: ${F}`, F, ...body))).toMatchObject({ error: { code: "recursion" }, opsAfter: 2 });
  const broken = main(`%x: ${F}`, F, body[0], `%y = "tf.AddV2"(%n) : (${F}) -> ${F}`);
  expect(await reduced(broken, { isValid: false })).toMatchObject({ error: { code: "invalid-op" }, opsAfter: 2 });
});
