import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { applyPatch, parsePatch } from "diff";
import { afterAll, describe, expect, test } from "vitest";
import { CompactResult, CompilePool } from "../src/index.ts";
import { partition } from "../src/job/partition.ts";

const folder = mkdtempSync(join(tmpdir(), "passmill-pool-"));
const pools = new Map([1, 2, 3].map((threads) => [threads, new CompilePool(threads)]));
afterAll(async () => {
  await Promise.all([...pools.values()].map((pool) => pool.close()));
  rmSync(folder, { recursive: true });
});

const T = "tensor<4xf32>";
const VARIABLE = `tensor<!tf_type.resource<${T}>>`;
const LIST = `tensor<!tf_type.variant<${T}>>`;

/** Large functions that share a small helper and a large one, each with a variable, a loop and a list. */
function experts(count, lastOp = "tf.Tanh") {
  const chain = (from, length, op) =>
    Array.from({ length }, (_, i) => {
      const [a, b] = [i ? `%c${i - 1}` : from, i % 2 ? "%x" : from];
      return `  %c${i} = "${op(i)}"(${a}, ${b}) {device = "/job:localhost/replica:0/task:0"} : (${T}, ${T}) -> ${T}`;
    }).join("\n");
  const expert = (n) => `
func.func private @expert${n}(%x: tensor<4xf32>, %v: ${VARIABLE}) -> tensor<*xf32> {
  %w = "tf.ReadVariableOp"(%v) : (${VARIABLE}) -> ${T}
${chain("%w", 240, (i) => ["tf.AddV2", "tf.Mul", "tf.Maximum"][(i + n) % 3])}
  %small = "tf.PartitionedCall"(%c239) {f = @small} : (${T}) -> ${T}
  %large = "tf.PartitionedCall"(%small) {f = @large} : (${T}) -> ${T}
  %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %size = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %shape = "tf.Const"() {value = dense<4> : tensor<1xi32>} : () -> tensor<1xi32>
  %list = "tf.TensorListReserve"(%shape, %size) : (tensor<1xi32>, tensor<i32>) -> ${LIST}
  %loop:3 = "tf.While"(%zero, %list, %large) {cond = @cond, body = @body, is_stateless = true} : (tensor<i32>, ${LIST}, ${T}) -> (tensor<i32>, ${LIST}, ${T})
  %item = "tf.TensorListGetItem"(%loop#1, %zero, %shape) : (${LIST}, tensor<i32>, tensor<1xi32>) -> ${T}
  %y = "${n === count - 1 ? lastOp : "tf.Tanh"}"(%item) : (${T}) -> tensor<*xf32>
  return %y : tensor<*xf32>
}`;
  const all = Array.from({ length: count }, (_, n) => n);
  return `
func.func @main(%x: ${T}, %v: ${VARIABLE}) -> tensor<*xf32> {
${all.map((n) => `  %e${n} = "tf.StatefulPartitionedCall"(%x, %v) {f = @expert${n}} : (${T}, ${VARIABLE}) -> tensor<*xf32>`).join("\n")}
  %sum = "tf.AddN"(${all.map((n) => `%e${n}`)}) : (${all.map(() => "tensor<*xf32>")}) -> tensor<*xf32>
  return %sum : tensor<*xf32>
}
func.func private @small(%x: ${T}) -> ${T} {
  %y = "tf.Neg"(%x) : (${T}) -> ${T}
  return %y : ${T}
}
func.func private @large(%x: ${T}) -> ${T} {
${chain("%x", 150, () => "tf.Minimum")}
  return %c149 : ${T}
}
func.func private @cond(%i: tensor<i32>, %list: ${LIST}, %x: ${T}) -> tensor<i1> {
  %size = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %more = "tf.Less"(%i, %size) : (tensor<i32>, tensor<i32>) -> tensor<i1>
  return %more : tensor<i1>
}
func.func private @body(%i: tensor<i32>, %list: ${LIST}, %x: ${T}) -> (tensor<i32>, ${LIST}, ${T}) {
  %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %next = "tf.AddV2"(%i, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %invariant = "tf.Sin"(%x) : (${T}) -> ${T}
  %set = "tf.TensorListSetItem"(%list, %i, %invariant) : (${LIST}, tensor<i32>, ${T}) -> ${LIST}
  return %next, %set, %x : tensor<i32>, ${LIST}, ${T}
}${all.map(expert).join("")}`;
}

let files = 0;
async function compile(text, { threads = 1, signal, ...options } = {}) {
  const path = join(folder, `${files++}.mlir`);
  writeFileSync(path, text);
  const outputStem = `${path}.out`;
  const task = { path, label: "model.mlir", options: { target: "stablehlo", record: true, ...options }, outputStem };
  const pool = pools.get(threads);
  const outcome = await pool.compile(task, signal);
  return { ...outcome, path, pool, read: (extension) => readFileSync(outputStem + extension) };
}

describe("a module that is split over threads", () => {
  const text = experts(30);

  test("gives the same output and the same diffs on any number of threads", async () => {
    const runs = [];
    for (const threads of pools.keys()) runs.push(await compile(text, { threads }));
    expect(runs.map(({ diagnostics, threads }) => [diagnostics, threads])).toEqual([1, 2, 3].map((n) => [[], n]));
    const records = [];
    for (const { pool, journal, read } of runs) {
      const stats = await pool.passStats(journal);
      const diffs = await Promise.all(stats.map(({ index }) => pool.passDiff(journal, index)));
      const counts = stats.map(({ name, opsBefore, opsAfter }) => [name, opsBefore, opsAfter]);
      records.push({ output: read(".mlir").toString(), diffs, counts });
    }
    expect(records[1]).toEqual(records[0]);
    expect(records[2]).toEqual(records[0]);
  });

  test("runs inference, decomposition, hoisting and legalization on each thread", async () => {
    const { pool, journal } = await compile(text, { threads: 2 });
    const stats = await pool.passStats(journal);
    for (const name of [
      "tf-shape-inference",
      "tf-resource-op-lifting",
      "tf-tensor-list-ops-decomposition",
      "tf-hoist-loop-invariant",
      "xla-legalize-tf",
    ]) {
      const changed = stats.find((pass) => pass.name === name).functions.filter((row) => row.changed);
      expect([name, new Set(changed.map((row) => row.thread)).size]).toEqual([name, 2]);
    }
  });

  test("stays split when it is a SavedModel with an initializer and variables", async () => {
    const header = `func.func @run(%x: ${T} {tf_saved_model.index_path = ["x"]}, %v: ${VARIABLE} {tf_saved_model.bound_input = @v})
      -> (tensor<*xf32> {tf_saved_model.index_path = ["y"]}) attributes {tf_saved_model.exported_names = ["run"]} {`;
    const saved = `module attributes {tf_saved_model.semantics} {
      "tf_saved_model.global_tensor"() {is_mutable, sym_name = "v", type = ${T}, value = dense<1.0> : ${T}} : () -> ()
      "tf_saved_model.session_initializer"() {initializers = [@init]} : () -> ()
      func.func @init() attributes {tf_saved_model.exported_names = ["init"]} {
        return
      }
      ${text.replace(/func.func @main.*/, header)}
    }`;
    expect(await compile(saved, { threads: 2 })).toMatchObject({ succeeded: true, threads: 2 });
  });

  test("fails as it does on one thread", async () => {
    const broken = experts(30, "tf.NoSuchOp");
    const [one, three] = [await compile(broken), await compile(broken, { threads: 3 })];
    expect(one.diagnostics).toMatchObject([{ code: "custom-op", op: "tf.NoSuchOp" }]);
    expect(three.diagnostics).toEqual(one.diagnostics);
    expect(three.result).toBeUndefined();
  });

  test("reports a syntax error in a function that another thread owns", async () => {
    const broken = text.replace(/(func private @expert29.*?%c100 = )/s, "$1 oops ");
    const [one, two] = [await compile(broken), await compile(broken, { threads: 2 })];
    expect(one.diagnostics[0].message).toContain("'oops'");
    expect(two.diagnostics).toEqual(one.diagnostics);
  });

  test("can be aborted, and leaves the pool usable", async () => {
    const stop = new AbortController();
    setTimeout(() => stop.abort(), 20);
    await expect(compile(experts(300), { threads: 2, signal: stop.signal })).rejects.toThrow(/abort/i);
    expect((await compile(text, { threads: 2 })).threads).toBe(2);
  });
});

describe("the journal", () => {
  test("has diffs that turn each function's IR into that of the next pass", async () => {
    const { pool, journal } = await compile(experts(2));
    let applied = 0;
    for (const { index } of (await pool.passStats(journal)).slice(1)) {
      for (const patch of parsePatch(await pool.passDiff(journal, index)).filter(({ hunks }) => hunks.length)) {
        const [before, after] = await Promise.all(
          [patch.oldFileName, patch.newFileName].map((file, i) =>
            file === "/dev/null" ? "" : pool.passIr(journal, index - 1 + i, file.slice(2).replace(/^@|^module$/, "")),
          ),
        );
        expect(applyPatch(before, patch)).toBe(after);
        applied++;
      }
    }
    expect(applied).toBeGreaterThan(20);
  });

  test("shows an edit, and not renumbered values", async () => {
    const text = `func.func @main(%x: ${T}) -> ${T} {
      %dead = "tf.Neg"(%x) : (${T}) -> ${T}
      %0 = "tf.Sin"(%x) : (${T}) -> ${T}
      %1 = "tf.Cos"(%0) : (${T}) -> ${T}
      return %1 : ${T}
    }`;
    const { pool, journal } = await compile(text, { pipeline: "cse" });
    const changes = (await pool.passDiff(journal, 1)).split("\n").filter((line) => /^[-+] /.test(line));
    expect(changes).toEqual([`-  %3 = "tf.Neg"(%arg0) : (${T}) -> ${T}`]);
  });

  test("keeps stats but no IR when it is not recorded", async () => {
    const [recorded, bare] = [await compile(experts(2)), await compile(experts(2), { record: false })];
    const counts = async ({ pool, journal }) =>
      (await pool.passStats(journal)).map(({ functions }) => functions.map((row) => [row.function, row.opsAfter]));
    expect(await counts(bare)).toEqual(await counts(recorded));
    expect(await bare.pool.passDiff(bare.journal, 1)).toBeUndefined();
  });
});

describe("the result", () => {
  const weights = Buffer.from(Float32Array.from({ length: 4096 }, (_, i) => i / 7).buffer);
  const W = "tensor<4096xf32>";
  const R = `tensor<!tf_type.resource<${W}>>`;
  const hex = weights.toString("hex").toUpperCase();
  const variable = (name) =>
    `"tf_saved_model.global_tensor"() {is_mutable, sym_name = "${name}", type = ${W}, value = dense<"0x${hex}"> : ${W}} : () -> ()`;
  const text = `module attributes {tf_saved_model.semantics} {
    ${variable("step")}
    ${variable("totalé")}
    func.func @run(%step: ${R} {tf_saved_model.bound_input = @step}, %total: ${R} {tf_saved_model.bound_input = @"totalé"})
        attributes {tf_saved_model.exported_names = ["serving_default"]} {
      %0 = "tf.ReadVariableOp"(%step) : (${R}) -> ${W}
      "tf.AssignAddVariableOp"(%total, %0) : (${R}, ${W}) -> ()
      return
    }
  }`;

  test("holds no weights, and streams the same bytes as were written", async () => {
    const { result, path, read } = await compile(text);
    const compact = new CompactResult(result);
    expect(result.length).toBeLessThan(2000);
    expect(compact.extensions).toEqual([".mlir", ".safetensors"]);
    expect(read(".mlir").toString()).toContain(hex);
    for (const extension of compact.extensions) {
      expect(Buffer.concat([...compact.stream(extension, path)])).toEqual(read(extension));
      expect(compact.byteLength(extension)).toBe(read(extension).length);
    }
  });

  test("puts a written variable's saved value in the safetensors file", async () => {
    const file = (await compile(text)).read(".safetensors");
    const end = 8 + Number(file.readBigUInt64LE());
    expect(JSON.parse(file.subarray(8, end))).toEqual({
      totalé: { dtype: "F32", shape: [4096], data_offsets: [0, 16384] },
    });
    expect(file.subarray(end)).toEqual(weights);
  });

  test("is refused in a version that this build does not know", async () => {
    const { result } = await compile(text);
    const newer = Buffer.from(Buffer.from(result).toString("latin1").replace('"version":1', '"version":9'), "latin1");
    expect(() => new CompactResult(newer)).toThrow("version 9");
  });
});

describe("partition", () => {
  const fn = (name, size, references = []) => ({ name, size, references, isPinned: name === "main" });

  test("keeps a small callee with its only caller, and balances the rest", () => {
    const functions = [
      fn("main", 10, ["a", "b"]),
      fn("a", 3000, ["x", "x"]),
      fn("b", 3000, ["y", "y"]),
      fn("x", 5),
      fn("y", 5),
    ];
    expect(Object.fromEntries(partition(functions, 2))).toEqual({ main: 0, a: 1, x: 1, b: 0, y: 0 });
  });

  test("does not split a module whose work is in one function", () => {
    expect(partition([fn("main", 10, ["a", "b"]), fn("a", 9000), fn("b", 500)], 2)).toBeUndefined();
  });
});

test("a filter that carries its factors is the same on any number of threads, and in the compact result", async () => {
  const hex = (floats) => Buffer.from(floats.buffer).toString("hex").toUpperCase();
  const weights = new Float32Array(4 * 2048).map((_, i) => Math.cos(i));
  const factors = new Float32Array(2048).map((_, i) => 1 + i / 7);
  const [row, wide, filter] = ["1x4", "1x2048", "4x2048"].map((shape) => `tensor<${shape}xf32>`);
  const text = experts(30).replace(
    /(func private @large.*?)return %c149/s,
    `$1%shape = "tf.Const"() {value = dense<[1, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
  %axis = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %w = "tf.Const"() {value = dense<"0x${hex(weights)}"> : ${filter}} : () -> ${filter}
  %s = "tf.Const"() {value = dense<"0x${hex(factors)}"> : ${wide}} : () -> ${wide}
  %row = "tf.Reshape"(%c149, %shape) : (${T}, tensor<2xi32>) -> ${row}
  %product = "tf.MatMul"(%row, %w) : (${row}, ${filter}) -> ${wide}
  %scaled = "tf.Mul"(%product, %s) : (${wide}, ${wide}) -> ${wide}
  %most = "tf.Max"(%scaled, %axis) : (${wide}, tensor<i32>) -> tensor<1xf32>
  %y = "tf.AddV2"(%x, %most) : (${T}, tensor<1xf32>) -> ${T}
  return %y`,
  );
  const [one, three] = [await compile(text), await compile(text, { threads: 3 })];
  const output = one.read(".mlir");
  expect(output.includes(hex(weights.map((weight, i) => weight * factors[i % 2048])))).toBe(true);
  expect([three.threads, three.read(".mlir").equals(output)]).toEqual([3, true]);
  expect(Buffer.concat([...new CompactResult(three.result).stream(".mlir", three.path)]).equals(output)).toBe(true);
  const stats = await three.pool.passStats(three.journal);
  const { index } = stats.find(({ name }) => name === "passmill-fold-into-filters");
  expect(JSON.stringify(await three.pool.passDiff(three.journal, index))).toContain("tf.Mul");
});

test.each([
  ["overflows", 3e38, 4],
  ["underflows", 1e-35, 1e-6],
])("a large filter stays apart from factors under which a weight %s", async (_, weight, factor) => {
  const hex = (floats) => Buffer.from(floats.buffer).toString("hex").toUpperCase();
  const tame = new Float32Array(4 * 512).map((_, i) => Math.cos(i));
  const [row, wide, filter] = ["1x4", "1x512", "4x512"].map((shape) => `tensor<${shape}xf32>`);
  const layer = (name, weights) => `
  %w${name} = "tf.Const"() {value = dense<"0x${hex(weights)}"> : ${filter}} : () -> ${filter}
  %p${name} = "tf.MatMul"(%x, %w${name}) : (${row}, ${filter}) -> ${wide}
  %${name} = "tf.Mul"(%p${name}, %s) : (${wide}, tensor<f32>) -> ${wide}`;
  const text = `func.func @main(%x: ${row}) -> (${wide}, ${wide}) {
  %s = "tf.Const"() {value = dense<${factor.toExponential(1)}> : tensor<f32>} : () -> tensor<f32>
  ${layer("a", tame.with(777, weight))} ${layer("b", tame)}
  return %a, %b : ${wide}, ${wide}
}`;
  const { diagnostics, read, path, pool } = await compile(text);
  const output = read(".mlir");
  expect(diagnostics).toEqual([]);
  expect(output.includes(hex(tame.with(777, weight)))).toBe(true);
  expect(output.includes(hex(tame.map((it) => it * Math.fround(factor))))).toBe(true);
  expect(output.toString().match(/stablehlo.multiply/g)).toHaveLength(1);
  // A farm's job writes no file, and keeps only the compact result.
  const { result } = await pool.compile({ path, label: "model.mlir", options: { target: "stablehlo", record: true } });
  expect(Buffer.concat([...new CompactResult(result).stream(".mlir", path)]).equals(output)).toBe(true);
});

test("small jobs that go to a thread together each get their own outcome, though one is missing and one aborted", async () => {
  const pool = pools.get(1);
  const tasks = [0, 1, 2, 3].map((n) => ({
    path: join(folder, `small${n}.mlir`),
    label: "small.mlir",
    options: { target: "mhlo", record: false },
  }));
  for (const [n, { path }] of tasks.slice(0, 3).entries())
    writeFileSync(
      path,
      `func.func @main(%x: tensor<${n}xf32>) -> tensor<${n}xf32> {\n  return %x : tensor<${n}xf32>\n}`,
    );
  const resultOf = async (compiling) => (await compiling).result;
  const alone = await Promise.all(tasks.slice(0, 3).map((task) => resultOf(pool.compile(task))));
  expect(await Promise.all(tasks.slice(0, 3).map((task) => resultOf(pool.compileSmall(task))))).toEqual(alone);

  const stop = new AbortController();
  const runs = tasks.map((task, n) => resultOf(pool.compileSmall(task, n === 1 ? stop.signal : undefined)));
  stop.abort();
  const ends = await Promise.allSettled(runs);
  expect(ends.map(({ value }) => value)).toEqual([alone[0], undefined, alone[2], undefined]);
  expect(ends[1].reason.name).toBe("AbortError");
});
