// What `passmill compile` says of a model that it refuses. Each printed flag is pasted back, and must work.

import { readFileSync } from "node:fs";
import { afterEach, beforeEach, expect, test } from "vitest";
import { COMMAND, Sandbox } from "./harness.js";
import { chain, constant, graph, input, node, type } from "./text-graphs.js";

let sandbox;
beforeEach(() => {
  sandbox = new Sandbox();
});
afterEach(() => sandbox.remove());

async function diagnosticsOf(name, text, flags = []) {
  sandbox.write({ [name]: text });
  return (await sandbox.json(["compile", name, "-o", "out", ...flags])).jobs[0].diagnostics;
}
const causes = (diagnostics) => diagnostics.map(({ code, node, op }) => `${code} ${node ?? op ?? ""}`.trim());

/** Compiles with the flags at the end of the remedy, as a shell reads them. */
async function paste(name, { remedy }) {
  const flags = /: (--\w+ .*)$/.exec(remedy)[1];
  const script = `"$0" "$1" compile ${name} -o out ${flags}`;
  const { status, stderr } = await sandbox.spawn("sh", ["-c", script, process.execPath, COMMAND]).ended;
  expect(status, stderr).toBe(0);
}

const LABELS = [
  constant("axis", "INT32", [], [-1]),
  node("best", "ArgMax", ["scores", "axis"], { T: type("FLOAT"), output_type: type("INT32") }),
  constant("names", "STRING", [2], ["no", "yes"]),
  node("label", "Gather", ["names", "best"], { Tparams: type("STRING"), Tindices: type("INT32") }),
];

test("audio decoding and string labels are cut off", async () => {
  const text = graph(
    input("wav", [], "STRING"),
    node("decode", "DecodeWav", ["wav"], { desired_channels: "i: 1", desired_samples: "i: 8000" }),
    node("spectrum", "AudioSpectrogram", ["decode"], { window_size: "i: 400", stride: "i: 200" }),
    node("features", "Mfcc", ["spectrum", "decode:1"], { dct_coefficient_count: "i: 2" }),
    chain("features", "scores", 4),
    LABELS,
  );
  const diagnostics = await diagnosticsOf("m.pbtxt", text);
  expect(causes(diagnostics)).toEqual([
    "strings wav",
    "strings label",
    "host-op decode",
    "host-op spectrum",
    "host-op features",
    "cut",
  ]);
  expect(diagnostics.at(-1).flags).toEqual(["--inputs", "features:0[1,39,2]", "--outputs", "best:0"]);
  await paste("m.pbtxt", diagnostics.at(-1));
});

test("a cut keeps the shapes that were given, and the outputs that are fine", async () => {
  const text = graph(input("x", [-1, 2]), chain("x", "scores", 4), LABELS, node("other", "Neg", ["scores"]));
  const diagnostics = await diagnosticsOf("m.pbtxt", text, ["--inputs", "x:0[3,2]"]);
  expect(diagnostics.at(-1).flags).toEqual(["--inputs", "x:0[3,2]", "--outputs", "best:0,other"]);
  await paste("m.pbtxt", diagnostics.at(-1));
});

test("of a function that looks up its labels, the other output is offered", async () => {
  const arg = (side, name, dtype) => `${side}_arg { name: "${name}" type: DT_${dtype} }`;
  const body = [
    node("s", "Tanh", ["x"]),
    node("i", "Cast", ["s:y:0"], { SrcT: type("FLOAT"), DstT: type("INT64") }),
    node("t", "HashTableV2", [], { shared_name: 's: "t"', key_dtype: type("INT64"), value_dtype: type("STRING") }),
    constant("none", "STRING", [], ["?"]),
    node("l", "LookupTableFindV2", ["t:table_handle:0", "i:y:0", "none:output:0"], {
      Tin: type("INT64"),
      Tout: type("STRING"),
    }),
  ].map((text) => text.replace(/^node/, "node_def"));
  const library = `library { function {
    signature { name: "f" ${arg("input", "x", "FLOAT")} ${arg("output", "a", "FLOAT")} ${arg("output", "b", "STRING")} }
    ${body.join("\n")} ret { key: "a" value: "s:y:0" } ret { key: "b" value: "l:values:0" } } }`;
  const ends = [node("scores", "Identity", ["call"]), node("label", "Identity", ["call:1"], { T: type("STRING") })];
  const cut = (await diagnosticsOf("m.pbtxt", graph(input("x", [2]), node("call", "f", ["x"], {}), ends, library))).at(
    -1,
  );
  expect(cut.flags).toEqual(["--outputs", "scores"]);
  await paste("m.pbtxt", cut);
});

test("a decoded image keeps its unknown sizes", async () => {
  const text = graph(
    input("file", [], "STRING"),
    node("image", "DecodeJpeg", ["file"], { channels: "i: 3" }),
    node("real", "Cast", ["image"], { SrcT: type("UINT8"), DstT: type("FLOAT") }),
  );
  const cut = (await diagnosticsOf("m.pbtxt", text)).at(-1);
  expect(cut.flags).toEqual(["--inputs", "image:0[-1,-1,3]", "--outputs", "real"]);
  await paste("m.pbtxt", cut);
});

test("a custom op in the middle gets no cut, and what follows it is not blamed", async () => {
  const text = graph(input("x", [2]), chain("x", "a", 4), node("mine", "Frobnicate", ["a"]), chain("mine", "y", 4));
  const diagnostics = await diagnosticsOf("m.pbtxt", text);
  expect(causes(diagnostics)).toEqual(["custom-op mine"]);
  expect(diagnostics[0].remedy).toMatch(/ again, or give it a lowering with --plugin\.$/);
  expect(diagnostics[0].remedy).not.toContain("--inputs");
});

test("one cause on many nodes is printed once, and JSON has them all", async () => {
  const nodes = Array.from({ length: 500 }, (_, i) => node(`n${i}`, "Frobnicate", [i ? `n${i - 1}` : "x"]));
  expect(await diagnosticsOf("m.pbtxt", graph(input("x", [2]), nodes))).toHaveLength(500);
  const { stderr } = await sandbox.run(["compile", "m.pbtxt", "-o", "out"]);
  expect(stderr.match(/error:/g)).toHaveLength(1);
  expect(stderr).toContain("also at: n1, n2, n3, and 496 more");
});

const main = (parameters, body, result) =>
  `func.func @main(${parameters}) -> ${result} {\n${body}\nreturn %y : ${result}\n}`;
const i32 = (name, value, of = "") =>
  `%${name} = "tf.Const"() {value = dense<${value}> : tensor<${of}i32>} : () -> tensor<${of}i32>`;
const LIST = "tensor<!tf_type.variant<tensor<*xf32>>>";
const COMPLEX = "tensor<?x?xcomplex<f32>>";

test.each([
  [
    "an unknown dimension",
    main(`%x: ${COMPLEX}`, `%y = "tf.FFT"(%x) : (${COMPLEX}) -> ${COMPLEX}`, COMPLEX),
    ["unknown-dimension", "dimension 1 of input `arg0`, which is unknown", ["--inputs", "arg0[-1,1]"]],
  ],
  [
    "a dimension that the op's own refusal does not trace",
    main(
      "%x: tensor<?x3xf32>, %z: tensor<?xf32>",
      '%y = "tf.Squeeze"(%x) : (tensor<?x3xf32>) -> tensor<*xf32>',
      "tensor<*xf32>",
    ),
    [expect.stringMatching(/^unknown-/), "dimension 0 of input `arg0`, which is unknown", ["--inputs", "arg0[1,3]"]],
  ],
  [
    "an unknown rank",
    main(
      "%x: tensor<*xf32>",
      `%r = "tf.Relu"(%x) : (tensor<*xf32>) -> tensor<*xf32>
      %y = "tf.LRN"(%r) : (tensor<*xf32>) -> tensor<*xf32>`,
      "tensor<*xf32>",
    ),
    ["unknown-rank", "the input `arg0` has an unknown rank", ["--inputs", "arg0[-1,-1,-1,-1]"]],
  ],
  [
    "an operand that must be constant",
    main(
      "%x: tensor<2x3xf32>, %axis: tensor<i32>",
      '%y = "tf.Sum"(%x, %axis) : (tensor<2x3xf32>, tensor<i32>) -> tensor<?xf32>',
      "tensor<?xf32>",
    ),
    ["not-constant", "the value of input `arg1`", ["--bind", "arg1=1"]],
  ],
  [
    "an op that runs only in training",
    main(
      "%x: tensor<2xf32>, %training: tensor<i1>",
      `%y = "tf.IfRegion"(%training) ({
        %a = "tf.Frobnicate"(%x) : (tensor<2xf32>) -> tensor<2xf32>
        "tf.Yield"(%a) : (tensor<2xf32>) -> ()
      }, {
        "tf.Yield"(%x) : (tensor<2xf32>) -> ()
      }) {is_stateless = false} : (tensor<i1>) -> tensor<2xf32>`,
      "tensor<2xf32>",
    ),
    ["custom-op", "is a custom op", ["--bind", "arg1=false"]],
  ],
])("the remedy for %s is a flag", async (_, text, [code, words, flags]) => {
  const diagnostics = await diagnosticsOf("m.mlir", text);
  expect(diagnostics).toMatchObject([{ code, message: expect.stringContaining(words), flags }]);
  await paste("m.mlir", diagnostics[0]);
});

test("a pass that fails early hides no other blocker", async () => {
  const text = main(
    `%x: tensor<2x3xf32>, %list: ${LIST}, %axis: tensor<i32>`,
    `${i32("any", -1)}
    %item = "tf.TensorListGetItem"(%list, %axis, %any) : (${LIST}, tensor<i32>, tensor<i32>) -> tensor<*xf32>
    %twice = "tf.Neg"(%item) : (tensor<*xf32>) -> tensor<*xf32>
    %sum = "tf.Sum"(%x, %axis) : (tensor<2x3xf32>, tensor<i32>) -> tensor<?xf32>
    %y = "tf.Frobnicate"(%twice, %sum) : (tensor<*xf32>, tensor<?xf32>) -> tensor<2xf32>`,
    "tensor<2xf32>",
  );
  expect(causes(await diagnosticsOf("m.mlir", text))).toEqual([
    "unknown-list tf.TensorListGetItem",
    "not-constant tf.Sum",
    "custom-op tf.Frobnicate",
  ]);
});

test("a list whose shape is unknown because of a blocker is not one itself", async () => {
  const text = main(
    "%x: tensor<2xf32>",
    `${i32("two", 2)}
    %shape = "tf.Frobnicate"(%x) : (tensor<2xf32>) -> tensor<?xi32>
    %list = "tf.TensorListReserve"(%shape, %two) : (tensor<?xi32>, tensor<i32>) -> ${LIST}
    %y = "tf.TensorListStack"(%list, %shape) : (${LIST}, tensor<?xi32>) -> tensor<*xf32>`,
    "tensor<*xf32>",
  );
  expect(causes(await diagnosticsOf("m.mlir", text))).toEqual(["custom-op tf.Frobnicate"]);
});

test("control flow that cannot be structured hides no unsupported op", async () => {
  const text = graph(
    input("x", [2]),
    node("mine", "Frobnicate", ["x"]),
    node("enter", "Enter", ["mine"], { T: type("FLOAT"), frame_name: 's: "loop"' }),
    node("y", "Neg", ["enter"]),
  );
  const codes = (await diagnosticsOf("m.pbtxt", text)).map(({ code }) => code);
  expect(codes).toEqual(expect.arrayContaining(["unstructured-control-flow", "custom-op"]));
});

test("tables, strings, embedded modules and selections each get their own cause", async () => {
  const strings = "tensor<2x!tf_type.string>";
  const text = main(
    "%x: tensor<2xi64>",
    `%table = "tf.HashTableV2"() {shared_name = "t"} : () -> tensor<!tf_type.resource>
    %found = "tf.LookupTableFindV2"(%table, %x, %x) : (tensor<!tf_type.resource>, tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
    %text = "tf.AsString"(%found) : (tensor<2xi64>) -> ${strings}
    %same = "tf.Equal"(%text, %text) : (${strings}, ${strings}) -> tensor<2xi1>
    %places = "tf.Where"(%same) : (tensor<2xi1>) -> tensor<?x1xi64>
    %y = "tf.XlaCallModule"(%places) {version = 9 : i64, module = "", Sout = [#tf_type.shape<2>]} : (tensor<?x1xi64>) -> tensor<2xf32>`,
    "tensor<2xf32>",
  );
  expect(causes(await diagnosticsOf("m.mlir", text))).toEqual([
    "hash-table tf.HashTableV2",
    "hash-table tf.LookupTableFindV2",
    "strings tf.AsString",
    "data-dependent-shape tf.Where",
    "xla-call-module tf.XlaCallModule",
  ]);
});

test("dropped checks give one note, and --bind may be repeated", async () => {
  const checks = Array.from({ length: 50 }, (_, i) =>
    node(`c${i}`, i % 2 ? "CheckNumerics" : "CheckNumericsV2", [i ? `c${i - 1}` : "x"], {
      T: type("FLOAT"),
      message: 's: ""',
    }),
  );
  const text = graph(input("x", []), input("a", []), checks, node("y", "Mul", ["c49", "a"]));
  expect(causes(await diagnosticsOf("m.pbtxt", text, ["--bind", "x=2", "--bind", "a=4"]))).toEqual(["dropped-check"]);
  expect(readFileSync(sandbox.at("out/m.mlir"), "utf8")).toMatch(/@main\(\)[\s\S]*dense<8\.0/);
});

test("a file in another format is named, and the other models still compile", async () => {
  const files = {
    "a.h5": [Buffer.from("\x89HDF\r\n\x1a\n", "latin1"), "a Keras HDF5 file"],
    "b.keras": ["PK\x03\x04", "a Keras archive"],
    "c.tflite": ["\x18\0\0\0TFL3", "a TensorFlow Lite model"],
    "d.onnx": ["\x08\x07", "an ONNX model"],
    "e.bin": [Buffer.from("ML\xefR", "latin1"), "MLIR bytecode"],
    "f.h5": ["version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer"],
  };
  sandbox.write(Object.fromEntries(Object.entries(files).map(([name, [bytes]]) => [name, bytes])));
  sandbox.write({ "good.pbtxt": graph(input("x", [2]), chain("x", "y", 1)) });
  const { jobs } = await sandbox.json(["compile", ...Object.keys(files), "good.pbtxt", "-o", "out"]);
  expect(jobs.map(({ diagnostics }) => diagnostics[0]?.message)).toEqual([
    ...Object.entries(files).map(([name, [, what]]) => `${name} is ${what}`),
    undefined,
  ]);
});

const library = (...functions) => `library { ${functions.map((it) => `function { ${it} }`).join(" ")} }`;
const inFunction = (text) => text.replace(/^node/, "node_def");
const SCALAR = { dtype: type("FLOAT"), shape: "shape {}" };

test("what the importer refuses is reported with all the other blockers", async () => {
  const text = graph(
    input("x", [3]),
    node("count", "VariableV2", [], { ...SCALAR, dtype: type("INT32") }),
    node("next", "CountUpTo", ["count"], { T: type("INT32"), limit: "i: 5" }),
    node("own", "keeper", ["x"], {}),
    node("any", "generic", ["x"]),
    node("distinct", "Unique", ["x"]),
    node("mine", "MyOp", ["x"]),
    library(
      `signature { name: "keeper" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
      ${inFunction(node("handle", "VarHandleOp", [], SCALAR))}
      ${inFunction(node("read", "ReadVariableOp", ["handle:resource:0"], { dtype: type("FLOAT") }))}
      ${inFunction(node("inner", "OtherOp", ["read:value:0"]))}
      ret { key: "b" value: "inner:y:0" }`,
      `signature { name: "generic" input_arg { name: "a" type_attr: "T" } output_arg { name: "b" type_attr: "T" }
        attr { name: "T" type: "type" } }
      ret { key: "b" value: "a" }`,
    ),
  );
  expect(causes(await diagnosticsOf("m.pbtxt", text)).sort()).toEqual([
    "custom-op inner",
    "custom-op mine",
    "data-dependent-shape distinct",
    "generic-function generic",
    "no-lowering next",
    "variable-use handle",
  ]);
});

test.each([
  ["every placeholder that is not fed", "", ["unfed-placeholder b", "unfed-placeholder c"]],
  ["a sparse input", `inputs { key: "s" value { coo_sparse { values_tensor_name: "b:0" } } }`, ["unsupported-type"]],
])("%s is named, beside the blockers after it", async (_, more, expected) => {
  const nodes = graph(
    ["a", "b", "c"].map((name) => input(name, [3])),
    node("sum", "AddN", ["a", "b", "c"], { T: type("FLOAT"), N: "i: 3" }),
    node("mine", "MyOp", ["sum"]),
  );
  const ports = `inputs { key: "a" value { name: "a:0" } } ${more} outputs { key: "y" value { name: "mine:0" } }`;
  const signature = `signature_def { key: "serving_default" value { ${ports} } }`;
  sandbox.write({
    "m/saved_model.pbtxt": `meta_graphs { meta_info_def { tags: "serve" } graph_def { ${nodes} } ${signature} }`,
  });
  const [{ diagnostics }] = (await sandbox.json(["compile", "m", "-o", "out"])).jobs;
  expect(causes(diagnostics).sort()).toEqual(["custom-op mine", ...expected]);
});

test("a size that is computed through floats is mended by fixed shapes", async () => {
  const cast = (name, from, SrcT, DstT) => node(name, "Cast", [from], { SrcT: type(SrcT), DstT: type(DstT) });
  const text = graph(
    input("x", [-1]),
    node("shape", "Shape", ["x"]),
    cast("real", "shape", "INT32", "FLOAT"),
    node("root", "Sqrt", ["real"]),
    cast("side", "root", "FLOAT", "INT32"),
    constant("one", "FLOAT", [], [1]),
    node("y", "Fill", ["side", "one"]),
  );
  const [error] = await diagnosticsOf("m.pbtxt", text);
  expect(error.message).toContain("depends on dimension 0 of input `x`");
  await paste("m.pbtxt", error);
});

test.each([
  ["that its initializer fills with constants is compiled in", "values", []],
  ["whose values the initializer computes is refused", "computed", ["hash-table table", "hash-table found"]],
])("a table %s", async (_, values, expected) => {
  const types = { Tin: type("INT32"), Tout: type("INT32") };
  const nodes = graph(
    input("a", [3], "INT32"),
    node("table", "HashTableV2", [], { key_dtype: type("INT32"), value_dtype: type("INT32") }),
    constant("keys", "INT32", [3], [30, -1, 7]),
    constant("values", "INT32", [3], [1, 2, 3]),
    node("computed", "Neg", ["values"], { T: type("INT32") }),
    node("fill", "LookupTableImportV2", ["table", "keys", values], types),
    constant("other", "INT32", [], [0]),
    node("found", "LookupTableFindV2", ["table", "a", "other"], types),
  );
  const ports = `inputs { key: "a" value { name: "a:0" } } outputs { key: "y" value { name: "found:0" } }`;
  const rest = `collection_def { key: "legacy_init_op" value { node_list { value: "fill" } } }
    signature_def { key: "serving_default" value { ${ports} } }`;
  sandbox.write({
    "m/saved_model.pbtxt": `meta_graphs { meta_info_def { tags: "serve" } graph_def { ${nodes} } ${rest} }`,
  });
  const [{ diagnostics }] = (await sandbox.json(["compile", "m", "-o", "out"])).jobs;
  expect(causes(diagnostics).sort()).toEqual(expected.sort());
  if (!expected.length) expect(readFileSync(sandbox.at("out/m.mlir"), "utf8")).toMatch(/dense<\[2, 3, 1\]>/);
});
