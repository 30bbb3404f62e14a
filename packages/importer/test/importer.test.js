import { cpSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BinaryReader } from "@bufbuild/protobuf/wire";
import { DiagnosticError, printToString, renderDiagnostic, verify } from "@passmill/ir";
import fc from "fast-check";
import { compress } from "snappyjs";
import { afterAll, describe, expect, test } from "vitest";
import { readTable } from "../src/checkpoint/table.ts";
import { ModelFiles } from "../src/files.ts";
import { importModel, openModel } from "../src/index.ts";
import { binaryFromText } from "../src/proto/text-format.ts";
import { tableOf } from "./tables.js";

const models = join(import.meta.dirname, "models");
const folder = mkdtempSync(join(tmpdir(), "passmill-import-"));
afterAll(() => rmSync(folder, { recursive: true }));

let count = 0;
function copyOf(name) {
  const path = join(folder, `modèle ${count++}`);
  cpSync(join(models, name), path, { recursive: true });
  return path;
}

function file(extension, content) {
  const path = join(folder, `${count++}${extension}`);
  writeFileSync(path, content);
  return path;
}

async function read(path, { tags, ...options } = {}) {
  const files = new ModelFiles(path, path);
  try {
    const [module, bodies] = importModel(await openModel(files, { tags, verify: true }), options);
    for (const body of bodies) body.load();
    const errors = verify(module, { shapes: false });
    if (errors.length) throw new DiagnosticError(errors);
    const globals = module.body.ops().filter((op) => op.name === "tf_saved_model.global_tensor");
    const variables = globals.map(({ attributes }) => [
      attributes.string("sym_name"),
      attributes.get("value")?.numbers?.(),
    ]);
    return { text: printToString(module), variables: Object.fromEntries(variables) };
  } finally {
    files.close();
  }
}

const TABLE = Array.from({ length: 600 }, (_, i) => i);

describe("a SavedModel", () => {
  test("gives its signature, and only the variables and functions that it reaches", async () => {
    const { text, variables } = await read(join(models, "counter"));
    expect(variables).toEqual({ table: TABLE, calls: [7] });
    expect(text).toMatch(/tensor<\?xi32> \{[^}]*index_path = \["rows"\]/);
    expect(text).toContain('"tf.While"');
    expect(text).not.toMatch(/tf\.Neg|Restore|SaveV2/);
  });

  test("gives another signature, which needs no checkpoint", async () => {
    const path = copyOf("counter");
    rmSync(join(path, "variables"), { recursive: true });
    const { text, variables } = await read(path, { signature: "negate" });
    expect(variables).toEqual({});
    expect(text).toContain('"tf.Neg"');
  });

  test("has the same variables when they are sliced over several shards", async () => {
    expect((await read(join(models, "sharded"))).variables).toEqual({ table: TABLE, calls: [7] });
  });

  test("of TensorFlow 1, in text form and in a version folder, has its references made resources", async () => {
    const { text, variables } = await read(join(models, "references"));
    expect(variables).toEqual({ "table/part_0": TABLE.slice(0, 300), "table/part_1": TABLE.slice(300), total: [2] });
    expect(text).toMatch(/"tf.AssignAddVariableOp"\((%arg\d).*\n.*"tf.ReadVariableOp"\(\1\)/s);
    expect(text).not.toContain("Placeholder");
  });

  test("takes a placeholder with a default as an input when it is fed", async () => {
    const { text } = await read(join(models, "references"), { feeds: [{ name: "gain", hasShape: false }] });
    expect(text).toContain('index_path = ["gain"]');
    expect(text).not.toContain("3.000000e+00");
  });

  test.each([
    ["counter", { signature: "nope" }, "one of: negate, serving_default"],
    ["references", { tags: ["train"] }, "one of: 'cpu,serve'"],
    ["counter", { outputs: ["yy"] }, "--outputs names 'yy'"],
  ])("%s with %j says what there is", async (name, options, said) => {
    await expect(read(join(models, name), options)).rejects.toThrow(said);
  });
});

describe("a folder of numbered versions", () => {
  async function open(entries) {
    const path = join(folder, `versions ${count++}`);
    for (const [name, model] of Object.entries(entries))
      cpSync(join(models, model), join(path, name), { recursive: true });
    const files = new ModelFiles(path, path);
    const { graph, notes } = await openModel(files, { verify: false }).finally(() => files.close());
    return { taken: graph.wire.label, notes: notes.map((note) => renderDiagnostic(note)) };
  }

  test("gives the highest, and says so and how to name another", async () => {
    const { taken, notes } = await open({ 9: "counter", 10: "sharded", 2: "counter" });
    expect(taken).toBe("10/saved_model.pb");
    expect(notes).toEqual([expect.stringMatching(/^note: .*3 numbered versions.*highest, 10,.*\n.*add \/9 /)]);
  });

  test("has no note where other numbered entries are files, or hold no model", async () => {
    const entries = { 0: "counter", 2: "counter/variables", 3: "counter/saved_model.pb" };
    expect(await open(entries)).toEqual({ taken: "0/saved_model.pb", notes: [] });
  });

  test("gives way to a model in the folder itself", async () => {
    expect(await open({ ".": "counter", 1: "sharded", 2: "sharded" })).toEqual({ taken: "saved_model.pb", notes: [] });
  });
});

describe("a damaged model", () => {
  const DATA = "variables/variables.data-00000-of-00001";
  const INDEX = "variables/variables.index";
  const replaceWithFile = (path) => {
    rmSync(path, { recursive: true });
    writeFileSync(path, "");
  };
  const flip = (at) => (path) => {
    const bytes = readFileSync(path);
    bytes[at] ^= 1;
    writeFileSync(path, bytes);
  };

  test.each([
    [DATA, rmSync, `has no file ${DATA}`],
    [DATA, (path) => truncateSync(path, 100), "is cut short"],
    [DATA, flip(100), "does not match its checksum"],
    [DATA, (path) => writeFileSync(path, "version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"],
    ["variables", replaceWithFile, `has no file ${INDEX}`],
    [INDEX, flip(20), "does not match its checksum"],
    [INDEX, (path) => truncateSync(path, 60), "is cut short"],
    ["saved_model.pb", (path) => truncateSync(path, 5000), "is cut short or corrupt"],
    ["saved_model.pb", (path) => truncateSync(path, 0), "is empty"],
  ])("in %s is named (%#)", async (name, damage, said) => {
    const path = copyOf("counter");
    damage(join(path, name));
    await expect(read(path)).rejects.toThrow(said);
  });

  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const mutated = (bytes, changes) => {
    const copy = Buffer.from(bytes);
    for (const [at, byte] of changes) copy[at % copy.length] = byte;
    return copy;
  };
  const readsOrRefuses = (path) =>
    read(path).catch((error) => expect(error, error.stack).toBeInstanceOf(DiagnosticError));

  test("gives a diagnostic, and never a crash, whichever of its bytes change", async () => {
    const path = copyOf("counter");
    const original = readFileSync(join(path, "saved_model.pb"));
    const property = fc.asyncProperty(edits, async (changes) => {
      writeFileSync(join(path, "saved_model.pb"), mutated(original, changes));
      await readsOrRefuses(path);
    });
    await fc.assert(property, { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 300) });
  });

  test("does so for a GraphDef with TensorFlow 1 control flow", async () => {
    const [path, original] = [file(".pb", ""), binaryFromText(Buffer.from(LOOP), "GraphDef", "loop")];
    const property = fc.asyncProperty(edits, async (changes) => {
      writeFileSync(path, mutated(original, changes));
      await readsOrRefuses(path);
    });
    await fc.assert(property, { seed: 2, numRuns: Number(process.env.FUZZ_RUNS ?? 300) });
  });

  test("does so for a GraphDef in text form", async () => {
    const path = file(".pbtxt", "");
    const marks = fc.constantFrom(...Buffer.from("{}[]<>:;,\"'\\#-.09ex \n"));
    const property = fc.asyncProperty(fc.array(fc.tuple(fc.nat(), marks), { maxLength: 3 }), async (changes) => {
      writeFileSync(path, mutated(LOOP, changes));
      await readsOrRefuses(path);
    });
    await fc.assert(property, { seed: 4, numRuns: Number(process.env.FUZZ_RUNS ?? 300) });
  });

  test("does so for an index whose checksums were made to fit", async () => {
    const path = copyOf("sharded");
    const block = firstBlock(readFileSync(join(path, INDEX)));
    const property = fc.asyncProperty(edits, async (changes) => {
      writeFileSync(join(path, INDEX), tableOf(mutated(block, changes), 0));
      await readsOrRefuses(path);
    });
    await fc.assert(property, { seed: 3, numRuns: Number(process.env.FUZZ_RUNS ?? 200) });
  });
});

/** The one data block of a small index, which ends where the trailer before its filter block starts. */
function firstBlock(index) {
  return index.subarray(0, Number(new BinaryReader(index.subarray(-48)).uint64()) - 5);
}

test("an index that is compressed with Snappy has the same entries", () => {
  const index = readFileSync(join(models, "counter/variables/variables.index"));
  expect(readTable(tableOf(compress(firstBlock(index)), 1), "index")).toEqual(readTable(index, "index"));
});

const FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }';
const node = (name, op, inputs, rest = FLOAT) =>
  `node { name: "${name}" op: "${op}" ${inputs.map((input) => `input: "${input}"`).join(" ")} ${rest} }\n`;
const placeholder = (name, shape) =>
  node(
    name,
    "Placeholder",
    [],
    `attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape { ${shape} } } }`,
  );
const constant = (name, dtype, tensor) =>
  node(
    name,
    "Const",
    [],
    `attr { key: "dtype" value { type: ${dtype} } } attr { key: "value" value { tensor { dtype: ${dtype} ${tensor} } } }`,
  );
const LOOP = [
  placeholder("x", "dim { size: 1 }"),
  node("enter", "Enter", ["x"], `${FLOAT} attr { key: "frame_name" value { s: "loop" } }`),
  node("merge", "Merge", ["enter", "next"], `${FLOAT} attr { key: "N" value { i: 2 } }`),
  node("finite", "IsFinite", ["merge"]),
  node("cond", "LoopCond", ["finite"], ""),
  node("switch", "Switch", ["merge", "cond"]),
  node("grown", "Exp", ["switch:1"]),
  node("next", "NextIteration", ["grown"]),
  node("exit", "Exit", ["switch"]),
  node("y", "Neg", ["exit"]),
].join("");

describe("a GraphDef", () => {
  const MATMUL =
    placeholder("a", "dim { size: -1 } dim { size: 2 }") +
    placeholder("b", "") +
    node("sum", "Add", ["a", "b"]) +
    node("out", "MatMul", ["sum", "sum:0"]);

  test("has its placeholders as inputs and its sinks as outputs, and takes the defaults that it leaves out", async () => {
    const { text } = await read(file(".pbtxt", MATMUL));
    expect(text).toMatch(/%arg0: tensor<\?x2xf32> .*%arg1: tensor<\*xf32> .*index_path = \["out"\]/);
    expect(text).toContain("transpose_a = false");
  });

  test("reads the same in binary form, and with a byte-order mark and CRLF", async () => {
    const { text } = await read(file(".pbtxt", MATMUL));
    expect((await read(file(".pb", binaryFromText(Buffer.from(MATMUL), "GraphDef", "graph")))).text).toBe(text);
    expect((await read(file(".pbtxt", `\ufeff${MATMUL.replaceAll("\n", "\r\n")}`))).text).toBe(text);
  });

  test("is cut at the tensors that are named", async () => {
    const { text } = await read(file(".pbtxt", MATMUL), { feeds: [{ name: "sum:0", hasShape: true }] });
    expect(text).toContain('index_path = ["sum"]');
    expect(text).not.toMatch(/tf\.Add|%arg1/);
  });

  test.each([
    [
      "DT_FLOAT",
      "tensor_shape { dim { size: 4 } } float_val: 1 float_val: 2",
      "[1.000000e+00, 2.000000e+00, 2.000000e+00, 2.000000e+00]",
    ],
    ["DT_INT64", "tensor_shape { dim { size: 2 } } int64_val: -9007199254740993", "-9007199254740993"],
    ["DT_INT8", "tensor_shape { dim { size: 2 } } int_val: -1 int_val: 5", "[-1, 5]"],
    ["DT_HALF", "tensor_shape { } half_val: 15360", "1.000000e+00"],
    ["DT_BOOL", "tensor_shape { dim { size: 3 } }", "false"],
    ["DT_COMPLEX64", "tensor_shape { } scomplex_val: 1 scomplex_val: -2", "(1.000000e+00,-2.000000e+00)"],
  ])("holds a %s constant", async (dtype, tensor, spelled) => {
    expect((await read(file(".pbtxt", constant("c", dtype, tensor)), { outputs: ["c"] })).text).toContain(
      `dense<${spelled}>`,
    );
  });

  test("keeps TensorFlow 1 control flow as an executor graph", async () => {
    expect((await read(file(".pbtxt", LOOP))).text).toMatch(
      /tf_executor.Enter.*NextIteration.Source.*tf_executor.Merge.*NextIteration.Sink/s,
    );
  });

  test.each([
    [node("a", "Neg", ["b"]) + node("b", "Neg", ["a"]) + node("y", "Neg", ["a"]), "a cycle"],
    [node("y", "Neg", ["gone"]), "'gone' names no node"],
    [placeholder("x", "") + node("y", "Add", ["x"]), "has 1 inputs, but takes 2"],
    ["node { nome: 1 }", "is not a GraphDef in text form"],
  ])("that is wrong is refused with its cause (%#)", async (text, said) => {
    await expect(read(file(".pbtxt", text))).rejects.toThrow(said);
  });
});
