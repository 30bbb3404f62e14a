import { existsSync, linkSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { BROKEN, COMMAND, ENDLESS, model, PRUNE, ROOT, Sandbox, until } from "./harness.js";

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

const prune = ["--pass-pipeline", PRUNE];
const compile = (...args) => box.run(["compile", "-o", "out", ...prune, ...args]);
const read = (path) => readFileSync(box.at(path), "utf8");

describe("compile", () => {
  test("names outputs after files, and after paths within a searched folder", async () => {
    const text = model();
    box.write({ "else/one.v2.mlir": text, "zoo/a.mlir": text, "zoo/sub/a.mlir": text });
    box.write({ "zoo/notes.txt": "", "zoo/.hidden/b.mlir": text });
    symlinkSync(box.at("zoo"), box.at("zoo/sub/loop"));
    const { status, stdout, stderr } = await compile("else/one.v2.mlir", "zoo", "./zoo/a.mlir");
    expect(status).toBe(0);
    expect(box.files("out")).toEqual(["a.mlir", "one.v2.mlir", "sub/a.mlir"]);
    expect(readdirSync(box.at("out"))).toHaveLength(3);
    expect(read("out/a.mlir")).toContain("@main");
    expect(read("out/a.mlir")).not.toContain("@unused");
    expect(stdout).toMatch(/^sub\/a +succeeded .* j-\w+$/m);
    expect(stdout).toContain("Compiled 3 of 3 models to out");
    expect(stderr).toMatch(/^\[3\/3\] \S+ succeeded (in |\(cached)/m);
  });

  test("does not search its own output folder", async () => {
    box.write({ "a.mlir": model() });
    for (const _ of [1, 2]) expect((await compile(".")).status).toBe(0);
    expect(box.files("out")).toEqual(["a.mlir"]);
  });

  test("a failed model leaves nothing, not even its last output, and the rest compile", async () => {
    box.write({ "good.mlir": model(), "bad.mlir": BROKEN });
    const old = 'func.func @main(%arg0: tensor<f32> {tf.resource_name = "total"})';
    box.write({ "out/bad.mlir": old, "out/good.mlir": old, "out/keep": "" });
    box.write({ "out/bad.safetensors": "old", "out/good.safetensors": "old" });
    const { status, stdout, stderr } = await compile("bad.mlir", "good.mlir");
    expect(status).toBe(1);
    expect(box.files("out")).toEqual(["good.mlir", "keep"]);
    expect(stderr).toMatch(/^bad\.mlir:2:\d+: error: /m);
    expect(stdout).toContain("1 did not compile");
  });

  test("leaves a .safetensors file that no compile wrote", async () => {
    box.write({
      "good.mlir": model(),
      "bad.mlir": BROKEN,
      "out/good.safetensors": "mine",
      "out/bad.safetensors": "mine",
    });
    await compile("bad.mlir", "good.mlir");
    await compile("bad.mlir", "good.mlir");
    expect(box.files("out")).toEqual(["bad.safetensors", "good.mlir", "good.safetensors"]);
  });

  test("never writes over an input, by any of its names", async () => {
    box.write({ "out/a.mlir": model(), "b.mlir": model() });
    linkSync(box.at("b.mlir"), box.at("out/b.mlir"));
    for (const input of ["out/a.mlir", "out", "b.mlir"]) {
      expect(await compile(input)).toMatchObject({ status: 2, stderr: expect.stringContaining("would replace") });
    }
    expect([read("out/a.mlir"), read("b.mlir")]).toEqual([model(), model()]);
  });

  test.each([
    [["x/a.mlir", "y/a.mlir"], "would both be written to out/a.mlir"],
    [["absent.mlir"], "absent.mlir does not exist"],
    [["empty"], "holds no model"],
    [["x/a.mlir", "--target", "tflite"], "stablehlo, mhlo"],
    [["x/a.mlir", "--threads", "0"], "whole number"],
    [["x/a.mlir", "--server", "farm"], "Expected a URL"],
    [["x/a.mlir", "-o", "y/a.mlir"], "takes a folder"],
    [["x/a.mlir", "--pass-pipeline", "no-such-pass"], "no pass named 'no-such-pass'"],
    [["x/a.mlir", "--store", "empty/notes.txt"], "empty/notes.txt"],
  ])("%j is a usage error", async (args, message) => {
    box.write({ "x/a.mlir": model(), "y/a.mlir": model(), "empty/notes.txt": "" });
    const { status, stderr } = await compile(...args);
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(/\n\s+at /);
    expect(status).toBe(2);
    expect(existsSync(box.at("out/a.mlir"))).toBe(false);
  });

  test("--json gives each job's record and files, in the order of the inputs", async () => {
    box.write({ "small.mlir": BROKEN, "large.mlir": model({ weights: 5000 }) });
    const flags = ["--no-cache", "--target", "mhlo", ...prune];
    const report = await box.json(["compile", "small.mlir", "large.mlir", "-o", "out", ...flags]);
    expect(report).toMatchObject({ succeeded: 1, failed: 1 });
    expect(report.jobs).toMatchObject([
      { name: "small", status: "failed", files: [], diagnostics: [{ severity: "error", location: { line: 2 } }] },
      {
        name: "large",
        options: { target: "mhlo", pipeline: PRUNE, record: true },
        files: ["out/large.mlir"],
        outputs: [{ extension: ".mlir", size: statSync(box.at("out/large.mlir")).size }],
      },
    ]);
  });

  test("a large batch gives the same bytes on any number of threads, and a short table", async () => {
    const names = Array.from({ length: 120 }, (_, seed) => `m${seed}.mlir`);
    box.write(Object.fromEntries(names.map((name, seed) => [`zoo/${name}`, model({ seed })])));
    await compile("zoo", "--threads", "1", "-o", "one");
    const { stdout } = await compile("zoo", "--threads", "3");
    const outputs = names.map((name) => read(`out/${name}`));
    expect(outputs).toEqual(names.map((name) => read(`one/${name}`)));
    expect(new Set(outputs).size).toBe(120);
    expect(stdout).toContain("and 110 quicker ones");
  });

  // util-linux's `script` gives the command a terminal.
  test.runIf(existsSync("/usr/bin/script") && process.platform === "linux")("a terminal gets a bar", async () => {
    box.write({ "good.mlir": model(), "bad.mlir": BROKEN });
    const line = `stty cols 100; '${process.execPath}' '${COMMAND}' compile . -o out ${prune.join(" ")}`;
    const { status, stdout } = await box.spawn("script", ["-qec", line, "/dev/null"], { CI: "", TERM: "xterm" }).ended;
    expect(status).toBe(1);
    // The bar is drawn on a timer, so a quick job's diagnostic may come before its first frame.
    expect(stdout).toMatch(/bad\.mlir:2:.*2\/2 models, 1 failed.*Compiled 1 of 2/s);
    expect(stdout).not.toContain("[1/2]");
  });

  test("an interrupt stops it and leaves no partial file", async () => {
    box.write({ "a.mlir": ENDLESS.text });
    const command = box.start(["compile", "a.mlir", "-o", "out", "--pass-pipeline", ENDLESS.pipeline]);
    await until(() => existsSync(box.at("out")));
    expect(await command.stop("SIGINT")).toMatchObject({ status: 130 });
    expect(readdirSync(box.at("out"))).toEqual([]);
  });

  test.each(["stablehlo", "mhlo"])("the examples compile to %s", async (target) => {
    const { status, stderr } = await box.run(["compile", join(ROOT, "examples"), "-o", "out", "--target", target]);
    expect(status, stderr).toBe(0);
    expect(box.files("out")).toEqual(["classifier.mlir", "convnet.mlir", "recurrent.mlir", "recurrent.safetensors"]);
    expect(read("out/convnet.mlir")).toContain(`${target}.convolution`);
    expect(read("out/recurrent.mlir")).toContain(`${target}.while`);
    expect(read("out/classifier.mlir")).not.toContain('"tf.');
  });
});

describe("show", () => {
  test("gives a job's stats, diffs and IR, by id or by name", async () => {
    box.write({ "a.mlir": model() });
    const [{ id }] = (await box.json(["compile", "a.mlir", "-o", "out", ...prune])).jobs;
    expect((await box.run(["show"])).stdout).toContain(id);
    expect((await box.run(["show", id])).stdout).toMatch(/^1 +symbol-dce .* -1 /m);
    const { job, passes } = await box.json(["show", "a"]);
    expect(job.id).toBe(id);
    expect(passes[1]).toMatchObject({ index: 1, name: PRUNE, changed: true });

    expect((await box.run(["show", id, "--pass", "1"])).stdout).toMatch(/^- *func\.func private @unused/m);
    expect((await box.run(["show", id, "--pass", PRUNE], { FORCE_COLOR: "1" })).stdout).toContain("\x1b[31m-");
    const { stdout: ir } = await box.run(["show", id, "--pass", "0", "--ir", "--function", "unused"]);
    expect(ir).toContain("@unused");
    expect(ir).not.toContain("@main");
    for (const args of [["b"], [id, "--pass", "7"], [id, "--pass", "1", "--function", "absent"], [id, "--ir"]]) {
      expect(await box.run(["show", ...args])).toMatchObject({ status: 2, stdout: "" });
    }
  });

  test("--no-record keeps stats but no diff", async () => {
    box.write({ "a.mlir": model() });
    await compile("a.mlir", "--no-record");
    const { stdout } = await box.run(["show", "a", "--pass", "1"]);
    expect(stdout).toContain("@unused");
    expect(stdout).toContain("compiled with --no-record");
    expect((await box.run(["show", "a", "--pass", "1", "--ir"])).stderr).toContain("recording off");
  });

  test("the store holds no weights, and gives the output again only while the input is unchanged", async () => {
    box.write({ "a.mlir": model({ weights: 300_000 }) });
    await compile("a.mlir");
    const stored = box.files(".passmill").reduce((sum, file) => sum + statSync(box.at(".passmill", file)).size, 0);
    expect(stored).toBeLessThan(20_000);
    expect((await box.run(["show", "a", "--output"])).stdout === read("out/a.mlir")).toBe(true);

    box.write({ "a.mlir": model({ weights: 300_000, seed: 1 }) });
    const changed = await box.run(["show", "a", "--output"]);
    expect(changed).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("a.mlir has changed") });
    rmSync(box.at("a.mlir"));
    expect((await box.run(["show", "a", "--output"])).stderr).toContain("moved or deleted");
    expect((await box.run(["show", "a", "--pass", "1"])).stdout).toContain("@unused");
  });
});
