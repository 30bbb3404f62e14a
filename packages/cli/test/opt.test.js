import { readFileSync } from "node:fs";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { BROKEN, model, Sandbox } from "./harness.js";

let box;
beforeEach(() => {
  box = new Sandbox();
  box.write({ "in.mlir": model() });
});
afterEach(() => box.remove());

const opt = (...args) => box.run(["opt", ...args]);
const read = (path) => readFileSync(box.at(path), "utf8");

function piped(text, ...args) {
  const { child, ended } = box.start(["opt", ...args]);
  child.stdin.end(text);
  return ended;
}

describe("input and output", () => {
  test("a file, `-` and no name read the same module", async () => {
    const runs = await Promise.all([opt("in.mlir"), piped(model(), "-"), piped(model())]);
    expect(runs[0].stdout).toMatch(/^module \{\n {2}func.func @main\(%arg0: tensor<4xf32>\)/);
    for (const run of runs) expect(run).toMatchObject({ status: 0, stderr: "", stdout: runs[0].stdout });
  });

  test("-o may name the input, whose weights are read while it is written", async () => {
    const text = model({ weights: 5000 });
    box.write({ "in.mlir": text });
    expect(await opt("in.mlir", "--symbol-dce", "-o", "in.mlir")).toMatchObject({ status: 0, stdout: "" });
    expect(read("in.mlir")).toContain(/dense<.*?>/.exec(text)[0]);
    expect(read("in.mlir")).not.toContain("@unused");
  });

  test("an error has its place, and leaves the output as it was", async () => {
    box.write({ "bad.mlir": BROKEN, "out.mlir": "old" });
    const { status, stderr } = await opt("bad.mlir", "-o", "out.mlir");
    expect(status).toBe(1);
    expect(stderr).toBe(
      "bad.mlir:2:10: error: the value %missing is not defined\n  return %missing : i32\n         ^\n",
    );
    expect(read("out.mlir")).toBe("old");
    expect(box.files(".")).toEqual(["bad.mlir", "in.mlir", "out.mlir"]);
  });

  test("a long input in parts, which runs on a thread, gives what a short one does", async () => {
    const text = (comment) => [model(), BROKEN, model()].map((part) => `${part}// ${comment}\n`).join("// -----\n");
    const run = (comment) => {
      box.write({ "in.mlir": text(comment) });
      return opt("in.mlir", "--split-input-file", "--symbol-dce");
    };
    const short = await run("");
    expect(short).toMatchObject({ status: 1, stderr: expect.stringContaining("%missing is not defined") });
    expect(await run("long".repeat(2 ** 20))).toEqual(short);
  });

  test("--split-input-file goes on after a part that fails, and counts lines from the top", async () => {
    const { status, stdout, stderr } = await piped(
      ["module @a {}\n", BROKEN, "module @c {}\n"].join("// -----\n"),
      "--split-input-file",
    );
    expect(status).toBe(1);
    expect(stdout).toBe("module @a {\n}\n// -----\n// -----\nmodule @c {\n}\n");
    expect(stderr).toMatch(/^<stdin>:4:10: error: /);
  });

  test("--allow-unregistered-dialect is what an unknown op asks for", async () => {
    const text = '"x.op"() : () -> ()';
    expect(await piped(text)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("--allow-unregistered-dialect"),
    });
    expect(await piped(text, "--allow-unregistered-dialect")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(text),
    });
  });
});

describe("passes", () => {
  test("are named by a flag with one dash or two, or by a pipeline", async () => {
    const spellings = [
      ["--symbol-dce"],
      ["-symbol-dce"],
      ["--pass-pipeline=builtin.module(symbol-dce)"],
      ["-pass-pipeline", "symbol-dce"],
    ];
    for (const { status, stdout } of await Promise.all(
      spellings.map((flags) => opt("in.mlir", "--mlir-disable-threading", ...flags)),
    )) {
      expect([status, stdout.includes("@main"), stdout.includes("@unused")]).toEqual([0, true, false]);
    }
  });

  test.each([
    ["--mlir-print-ir-before-all", ["Before cse", "Before symbol-dce"]],
    ["--mlir-print-ir-after-all", ["After cse", "After symbol-dce"]],
    ["--mlir-print-ir-after-change", ["After symbol-dce"]],
  ])("%s dumps %j", async (flag, titles) => {
    const { stderr } = await opt("in.mlir", "--cse", "--symbol-dce", flag);
    expect(stderr.match(/(?<=IR Dump )\w+ [\w-]+/g)).toEqual(titles);
    expect(stderr.match(/func.func @main/g)).toHaveLength(titles.length);
  });

  test("--mlir-timing and --mlir-pass-statistics report on stderr", async () => {
    const { stdout, stderr } = await opt("in.mlir", "--symbol-dce", "--mlir-timing", "--mlir-pass-statistics");
    expect(stdout).toMatch(/^module \{.*\}\n$/s);
    expect(stderr).toMatch(/\d\.\d{4} \(100\.0%\) {2}symbol-dce\n.*Total/);
    expect(stderr).toMatch(/\nsymbol-dce\n {2}\(S\) 1 /);
  });
});

test.each([
  ["--mlir-print-op-generic", '"func.return"(%1) : (tensor<4xf32>) -> ()'],
  ["--mlir-print-debuginfo", 'return %1 : tensor<4xf32> loc("in.mlir":4:3)'],
  ["--mlir-elide-elementsattrs-if-larger=3", "dense_resource<__elided__> : tensor<4xf32>"],
  ["--mlir-elide-elementsattrs-if-larger=4", "dense<[0.000000e+00, 1.000000e+00, 2.000000e+00, 3.000000e+00]>"],
  ["--mlir-print-op-generic=false", "func.func @main"],
  ["--list-passes", "--symbol-dce\n"],
  ["--help", "--verify-diagnostics"],
])("%s prints %j", async (flag, text) => {
  expect(await opt("in.mlir", flag)).toMatchObject({ status: 0, stdout: expect.stringContaining(text) });
});

test.each([
  ["// expected-error @+2 {{%missing is not}}\n", 0, ""],
  ["// expected-error-re @+2 {{value {{%[a-z]+}} is}}\n", 0, ""],
  ["// expected-error @below {{%missing is not}}\n", 1, "was not produced"],
  ["// expected-warning @+2 {{%missing is not}}\n", 1, "was not produced"],
  ["", 1, "unexpected error: the value %missing"],
])("--verify-diagnostics with %j exits with %i", async (comment, status, said) => {
  expect(await piped(comment + BROKEN, "--verify-diagnostics")).toMatchObject({
    status,
    stderr: expect.stringContaining(said),
  });
});

test.each([
  [["in.mlir", "--no-such-pass"], "neither a flag nor a pass"],
  [["in.mlir", "--pass-pipeline=no-such-pass"], "no-such-pass"],
  [["in.mlir", "--cse=no-such-option=1"], "no-such-option"],
  [["in.mlir", "--cse", "--pass-pipeline=cse"], "not both"],
  [["in.mlir", "-o"], "-o needs a value"],
  [["in.mlir", "--mlir-elide-elementsattrs-if-larger=few"], "not a number"],
  [["in.mlir", "other.mlir"], "expected one input"],
  [["missing.mlir"], "missing.mlir"],
])("%j is a mistake in the command", async (args, said) => {
  expect(await opt(...args)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(said) });
});
