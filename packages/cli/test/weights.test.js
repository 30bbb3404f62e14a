// `--weights external`, and `passmill inspect`.

import { readFileSync } from "node:fs";
import { afterEach, beforeEach, expect, test } from "vitest";
import { savedModel } from "./graphs.js";
import { Sandbox } from "./harness.js";
import { constant, dense, floats, graph, input, node } from "./text-graphs.js";

let sandbox;
beforeEach(() => {
  sandbox = new Sandbox();
});
afterEach(() => sandbox.remove());

/** The module's text, the keys of @main's arguments in order, and each key's bytes. */
async function external(name, ...flags) {
  const { jobs } = await sandbox.json(["compile", name, "-o", "out", "--no-cache", "--weights", "external", ...flags]);
  expect(jobs[0].diagnostics).toEqual([]);
  const text = readFileSync(sandbox.at("out/m.mlir"), "utf8");
  const file = readFileSync(sandbox.at("out/m.safetensors"));
  const start = 8 + Number(file.readBigUInt64LE());
  const entries = Object.entries(JSON.parse(file.subarray(8, start)));
  const parameters = /@main\((.*?)\) ->/.exec(text)[1];
  return {
    text,
    threads: jobs[0].compilation.threads,
    keys: [...parameters.matchAll(/tf.resource_name = "(.*?)"/g)].map(([, key]) => key),
    bytes: Object.fromEntries(entries.map(([key, it]) => [key, file.subarray(start).subarray(...it.data_offsets)])),
  };
}

const T = "tensor<300xf32>";
const handle = (name, type) => `%${name}: tensor<!tf_type.resource<${type}>> {tf_saved_model.bound_input = @${name}}`;
const variable = (name, value, type) =>
  `"tf_saved_model.global_tensor"() {sym_name = "${name}", is_mutable, type = ${type}, value = ${value}} : () -> ()`;
const read = (name, type) =>
  `%${name}0 = "tf.ReadVariableOp"(%${name}) : (tensor<!tf_type.resource<${type}>>) -> ${type}`;
const SAVED = `module attributes {tf_saved_model.semantics} {
  ${variable("kernel", dense(300, 0), T)}
  ${variable("size", "dense<[3, 100]> : tensor<2xi32>", "tensor<2xi32>")}
  ${variable("state", dense(300, 7), T)}
  func.func @f(%x: ${T} {tf_saved_model.index_path = ["x"]}, ${handle("kernel", T)}, ${handle("size", "tensor<2xi32>")}, ${handle("state", T)})
      -> (tensor<?x?xf32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["serving_default"]} {
    ${read("kernel", T)}
    ${read("size", "tensor<2xi32>")}
    %p = "tf.Mul"(%x, %kernel0) : (${T}, ${T}) -> ${T}
    "tf.AssignAddVariableOp"(%state, %p) : (tensor<!tf_type.resource<${T}>>, ${T}) -> ()
    %y = "tf.Reshape"(%p, %size0) : (${T}, tensor<2xi32>) -> tensor<?x?xf32>
    return %y : tensor<?x?xf32>
  }
}`;

test("written variables come before those that are only read, and a size stays constant", async () => {
  sandbox.write({ "m.mlir": SAVED });
  const { text, keys, bytes } = await external("m.mlir");
  expect(keys).toEqual(["state", "kernel"]);
  expect(bytes).toEqual({ state: floats(300, 7), kernel: floats(300, 0) });
  expect(text).toContain("stablehlo.multiply %arg0, %arg2");
  expect(text).toContain("tensor<3x100xf32>");
});

test("a frozen graph's large constants are keyed by their nodes", async () => {
  const values = Array.from({ length: 300 }, (_, i) => i);
  const nodes = [constant("layer/w", "FLOAT", [300], values), constant("b", "FLOAT", [], [2])];
  sandbox.write({
    "m.pbtxt": graph(input("x", [300]), nodes, node("p", "Mul", ["x", "layer/w"]), node("y", "Sub", ["p", "b"])),
  });
  expect((await external("m.pbtxt")).bytes).toEqual({ "layer/w": floats(300, 0) });
});

test("weights are passed down to callees, alike on any number of threads", async () => {
  const steps = (count) =>
    Array.from({ length: count }, (_, i) => `%${i + 1} = "tf.Atan2"(%${i}, %w) : (${T}, ${T}) -> ${T}`).join("\n");
  const callee = (i) => `func.func private @f${i}(%x: ${T}) -> ${T} {
    %w = "tf.Const"() {value = ${dense(300, i)}} : () -> ${T}
    %0 = ${i === 0 ? `func.call @f3(%x) : (${T})` : `"tf.Neg"(%x) : (${T})`} -> ${T}
    ${steps(2500)}
    return %2500 : ${T}
  }`;
  const calls = [0, 1, 2, 3].map((i) => `%${i + 1} = func.call @f${i}(%${i}) : (${T}) -> ${T}`);
  const entry = `func.func @main(%0: ${T}) -> ${T} {\n${calls.join("\n")}\nreturn %4 : ${T}\n}`;
  sandbox.write({ "m.mlir": [entry, ...[0, 1, 2, 3].map(callee)].join("\n") });
  const [alone, split] = [await external("m.mlir", "--threads", "1"), await external("m.mlir", "--threads", "3")];
  expect(split.threads).toBeGreaterThan(1);
  expect({ ...split, threads: 1 }).toEqual(alone);
  expect(alone.keys.map((key) => alone.bytes[key])).toEqual([0, 1, 2, 3].map((i) => floats(300, i)));
  expect(alone.text).toMatch(/call @f0\(%arg0, %arg1, %arg4\)/);
  expect(alone.text).not.toContain("dense<");
});

test("inspect lists a module's signatures, variables and ops", async () => {
  sandbox.write({ "m.mlir": SAVED });
  const { format, signatures } = await sandbox.json(["inspect", "m.mlir"]);
  expect(format).toBe("MLIR");
  expect(signatures).toMatchObject([
    {
      name: "serving_default",
      inputs: [{ name: "x", type: "f32", shape: [300] }],
      outputs: [{ name: "y", shape: [-1, -1] }],
      variables: [{ name: "kernel" }, { name: "size", type: "i32", shape: [2] }, { name: "state" }],
    },
  ]);
  expect(signatures[0].ops).toContainEqual(
    expect.objectContaining({ name: "tf.ReadVariableOp", count: 2, supported: true }),
  );
});

test("inspect reads a SavedModel with no checkpoint, and says which ops are not supported", async () => {
  const port = (side, key, name) =>
    `${side} { key: "${key}" value { name: "${name}" dtype: DT_FLOAT tensor_shape { dim { size: -1 } } } }`;
  const signature = (key, output) =>
    `signature_def { key: "${key}" value { ${port("inputs", "in", "x:0")} ${port("outputs", "out", output)} } }`;
  const nodes = graph(input("x", [-1]), node("a", "Relu", ["x"]), node("b", "Frobnicate", ["a"]));
  const meta = (tag) =>
    `meta_graphs { meta_info_def { tags: "${tag}" } graph_def { ${nodes} } ${signature("plain", "a:0")} ${signature("odd", "b:0")} }`;
  sandbox.write({ "m/saved_model.pbtxt": `saved_model_schema_version: 1 ${meta("train")} ${meta("serve")}` });
  expect(await sandbox.json(["inspect", "m"])).toMatchObject({
    format: "SavedModel",
    tags: ["serve", "train"],
    signatures: [
      { name: "odd", ops: [{ name: "tf.Frobnicate", supported: false, code: "custom-op" }, { name: "tf.Relu" }] },
      {
        name: "plain",
        inputs: [{ name: "in", tensor: "x:0" }],
        outputs: [{ name: "out", tensor: "a:0", shape: [-1] }],
      },
    ],
  });
  expect((await sandbox.run(["inspect", "m"])).stdout).toMatch(/tf.Frobnicate +1 +not supported: is a custom op/);
});

test("inspect names a file that it cannot read", async () => {
  sandbox.write({ "m.onnx": "\x08\x07" });
  expect(await sandbox.run(["inspect", "m.onnx"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("an ONNX model"),
  });
  expect((await sandbox.run(["inspect", "absent"])).status).toBe(2);
});

test("inspect says which of several versions it describes", async () => {
  sandbox.write({ ...savedModel("m/9/"), ...savedModel("m/10/") });
  expect((await sandbox.run(["inspect", "m"])).stdout).toContain("only the highest, 10, was taken");
  expect((await sandbox.json(["inspect", "m"])).diagnostics).toMatchObject([{ code: "model-version" }]);
  expect((await sandbox.json(["inspect", "m/9"])).diagnostics).toEqual([]);
});
