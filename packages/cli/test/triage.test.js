// `report`, `compare` and `compile --expect`, on a store and on a farm.

import { readFileSync, statSync } from "node:fs";
import { PassmillClient } from "@passmill/api/client";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { BROKEN, model, Sandbox } from "./harness.js";
import { graph, input, node } from "./text-graphs.js";

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

const read = (path) => readFileSync(box.at(path), "utf8");
const compile = (...flags) => box.run(["compile", "zoo", "-o", "out", ...flags]);
/** A graph of these ops in a row. None of the `Acme` ones is TensorFlow's. */
const chainOf = (...ops) =>
  graph(
    input("n0", [4]),
    ["Tanh", ...ops].map((op, i) => node(`n${i + 1}`, op, [`n${i}`])),
  );

test("the ranking agrees with what compiles once each blocker is taken out", async () => {
  const zoo = {
    a: ["AcmeA"],
    b: ["AcmeA", "AcmeA"],
    c: ["AcmeB", "AcmeA"],
    d: ["AcmeB", "AcmeC"],
    e: ["AcmeC", "AcmeB"],
    f: ["AcmeB", "AcmeD"],
    g: ["AcmeD"],
  };
  const ops = ["AcmeA", "AcmeD", "AcmeB", "AcmeC"];
  for (const [name, own] of Object.entries(zoo)) {
    box.write({ [`zoo/${name}.pbtxt`]: chainOf(...own) });
    for (const op of ops)
      box.write({ [`mended/${op}/${name}.pbtxt`]: chainOf(...own.map((it) => (it === op ? "Neg" : it))) });
  }
  box.write({ "zoo/good.pbtxt": chainOf(), "zoo/unread.mlir": BROKEN });
  const { run } = await box.json(["compile", "zoo", "-o", "out", "--report", "reports/r.json"]);
  await box.run(["compile", "mended", "-o", "after"]);
  const counted = ops.map((op) => [
    `custom-op tf.${op}`,
    box.files("after").filter((file) => file.startsWith(op)).length,
  ]);
  expect(counted.map(([, count]) => count)).toEqual([2, 1, 0, 0]);

  const report = await box.json(["report", run]);
  expect(report.blockers.map(({ key, unblocks }) => [key, unblocks])).toEqual(counted.toSpliced(2, 0, ["syntax", 0]));
  expect(report.blockers[2].mayUnblock).toBe(1);
  expect(report.funnel.map(({ models }) => models)).toEqual([9, 8, 8, 8, 1]);
  expect(report.causes.map(({ code, models }) => [code, models.length])).toEqual([
    ["custom-op", 7],
    ["syntax", 1],
  ]);
  expect(JSON.parse(read("reports/r.json"))).toEqual(report);
  expect((await box.run(["report", "latest~1"])).stdout).toMatch(/^custom-op tf.AcmeA +2 +3 /m);
});

test("the funnel loses each model at the stage of the pass that fails", async () => {
  const main = (body) =>
    `func.func @main(%x: tensor<2xf32>, %y: tensor<3xf32>, %r: tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<*xf32> {\n${body}\nreturn %0 : tensor<*xf32>\n}`;
  box.write({
    "zoo/shapes.mlir": main(
      '%u = "tf.Identity"(%y) : (tensor<3xf32>) -> tensor<*xf32>\n%0 = "tf.AddV2"(%x, %u) : (tensor<2xf32>, tensor<*xf32>) -> tensor<*xf32>',
    ),
    "zoo/variable.mlir": main('%0 = "tf.Acme"(%r) : (tensor<!tf_type.resource<tensor<2xf32>>>) -> tensor<*xf32>'),
  });
  await compile();
  expect((await box.json(["report"])).models).toMatchObject([
    { stage: "imported", stoppedEarly: true },
    { stage: "inferred", stoppedEarly: true },
  ]);
});

describe("--expect", () => {
  const gate = (...flags) => compile("--expect", "expected.yaml", ...flags);
  const surprises = async (...flags) => {
    const { status, stdout } = await gate("--json", ...flags);
    return [status, ...JSON.parse(stdout).gate.surprises.map(({ name, kind }) => `${name} ${kind}`)];
  };

  test("is green for known failures and new models, and red for every other change", async () => {
    const [good, bad] = [chainOf(), chainOf("Acme")];
    box.write({
      "zoo/a.pbtxt": good,
      "zoo/b.pbtxt": bad,
      "zoo/c.pbtxt": bad,
      "zoo/1.10.pbtxt": bad,
      "zoo/no: #.pbtxt": good,
    });
    expect((await gate("--update")).status).toBe(0);
    box.write({ "zoo/new.pbtxt": good });
    expect(await surprises()).toEqual([0, "new new"]);

    box.write({
      "zoo/a.pbtxt": bad,
      "zoo/b.pbtxt": good,
      "zoo/c.pbtxt": chainOf("Other"),
      "zoo/new.pbtxt": bad,
      "expected.yaml": `${read("expected.yaml")}  gone: compiles\n`,
    });
    expect(await surprises()).toEqual([1, "a broke", "new new-failure", "c blockers", "b fixed", "gone missing"]);
    await gate("--update", "--subset");
    expect([await surprises("--subset"), await surprises()]).toEqual([[0], [1, "gone missing"]]);
    await gate("--update");
    expect(await surprises()).toEqual([0]);
  });

  test("--update sorts, keeps comments and CRLF, and leaves a file that is right untouched", async () => {
    const lines = (...all) => all.map((line) => `${line}\r\n`).join("");
    box.write({
      "zoo/e\u0301.pbtxt": chainOf("Acme", "Other"),
      "zoo/a.pbtxt": chainOf(),
      "expected.yaml": `\ufeff${lines("# Ours", "version: 1", "models:", "  # Waits for a kernel", "  é:", "    - custom-op tf.Acme # ticket 12", "  a: compiles # the first")}`,
    });
    await gate("--update");
    expect(read("expected.yaml")).toBe(
      lines(
        "# Ours",
        "version: 1",
        "models:",
        "  a: compiles # the first",
        "  # Waits for a kernel",
        "  é:",
        "    - custom-op tf.Acme # ticket 12",
        "    - custom-op tf.Other",
      ),
    );
    const { ino } = statSync(box.at("expected.yaml"));
    expect((await gate("--update")).stdout).toContain("is up to date");
    expect(statSync(box.at("expected.yaml")).ino).toBe(ino);
    expect(await surprises()).toEqual([0]);
  });

  test("a fault of the machine is status 2, and is never written", async () => {
    const text = "version: 1\nmodels:\n  a: [strings]\n";
    box.write({ "zoo/a.pbtxt": chainOf(), "expected.yaml": text, ".passmill/cache": "a file where a folder belongs" });
    expect(await surprises("--update")).toEqual([2, "a undecided"]);
    expect(read("expected.yaml")).toBe(text);
  });

  test.each([
    ["version: 2\nmodels:\n", "expected.yaml:1:10: the file has version 2"],
    ["version: 1\nmodels:\n  a: fails\n", "expected.yaml:3:3: 'a' must have `compiles`"],
    ["version: 1\nmodels:\n  a: compiles\n  a: [strings]\n", "expected.yaml:4:3: 'a' is listed twice"],
    ["version: 1\nmodels:\n  a: [infrastructure]\n", "cannot be expected"],
    ["models:\n  - path: a\n", "expected the fields"],
    ["version: 1\nmodels:\n<<<<<<< HEAD\n", "merge conflict"],
    [Buffer.from("\ufeffversion: 1\n", "utf16le"), "not UTF-8"],
  ])("refuses a faulty file before it compiles: %#", async (text, message) => {
    box.write({ "zoo/a.pbtxt": chainOf(), "expected.yaml": text });
    expect(await gate("--update")).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
  });
});

test("a report never replaces the manifest", async () => {
  const manifest = '{"models": [{"path": "a.pbtxt"}]}';
  box.write({ "a.pbtxt": chainOf(), "zoo.json": manifest });
  expect((await box.run(["compile", "zoo.json", "-o", "out", "--report", "./zoo.json"])).status).toBe(2);
  expect(read("zoo.json")).toBe(manifest);
});

describe("compare", () => {
  const BEFORE = {
    "zoo/broke.pbtxt": chainOf("Neg"),
    "zoo/fixed.pbtxt": chainOf("Acme"),
    "zoo/grown.pbtxt": chainOf("Neg", "Sin", "Cos"),
    "zoo/biased.mlir": model(),
    "zoo/retrained.mlir": model({ weights: 5000 }),
    "zoo/commented.mlir": model({ weights: 5000 }),
  };
  const AFTER = {
    "zoo/broke.pbtxt": chainOf("Acme"),
    "zoo/fixed.pbtxt": chainOf("Neg"),
    "zoo/grown.pbtxt": chainOf("Exp", "Neg", "Sin", "Cos"),
    "zoo/biased.mlir": model({ seed: 1 }),
    "zoo/retrained.mlir": model({ weights: 5000, seed: 1 }),
    "zoo/commented.mlir": `// moves the weights\n${model({ weights: 5000 })}`,
    "zoo/added.pbtxt": chainOf(),
  };
  const CHANGES = ["broke broke", "fixed fixed", "biased output", "grown output", "retrained output", "added added"];
  const changesOf = ({ changes }) => changes.map(({ name, kind }) => `${name} ${kind}`);

  test("finds each change between two stores, after the first run's inputs are gone", async () => {
    box.write(BEFORE);
    await compile("--store", "main", "--label", "branch=main");
    box.write(AFTER);
    await compile();
    const command = ["compare", "branch=main", "--base-store", "main"];
    const comparison = await box.json(command);
    expect(changesOf(comparison)).toEqual(CHANGES);
    expect(comparison.differences.map(({ kind }) => kind)).toEqual(["ir", "ir", "constants", "ir", "weights"]);
    expect(comparison.differences[3]).toMatchObject({
      after: { index: 0 },
      ops: [{ op: "stablehlo.exponential", before: 0, after: 1 }],
    });
    expect((await box.run(command)).status).toBe(1);
    expect((await box.run([...command, "--fail-on", "removed,slower"])).status).toBe(0);
    expect(await box.run(["compare", "branch=main"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("no other finished run"),
    });
  });

  test("names the first pass that differs, past one that only one pipeline has", async () => {
    box.write({ "zoo/m.mlir": model() });
    await compile("--pass-pipeline", "cse,canonicalize");
    await compile("--pass-pipeline", "cse,cse,canonicalize,symbol-dce");
    const difference = await box.json(["compare", "latest~1", "--model", "m"]);
    expect(difference).toMatchObject({ kind: "pipeline", after: { index: 4, name: "symbol-dce" } });
    expect(difference.diff).toContain("--- a/@unused\n+++ /dev/null");
    await compile("--pass-pipeline", "cse,canonicalize", "--no-record");
    expect(await box.json(["compare", "latest~1", "--model", "m"])).toMatchObject({
      kind: "stats",
      before: { index: 4 },
    });
  });

  test("a farm gives the answers of a store, to the command and over REST", async () => {
    const { url } = await box.serve();
    const [server, client] = [["--server", url], new PassmillClient(url)];
    box.write(BEFORE);
    await compile("--expect", "expected.yaml", "--update");
    expect((await compile(...server, "--label", "branch=main", "--expect", "expected.yaml")).status).toBe(0);
    expect(
      (await box.run(["compare", "latest", "branch=main", "--base-store", ".passmill", ...server])).stdout,
    ).toContain("Nothing changed.");

    box.write(AFTER);
    const id = (await box.run(["compile", "zoo", "--detach", ...server])).stdout.trim();
    const attached = await box.run([
      "attach",
      id,
      "-o",
      "out",
      ...server,
      "--expect",
      "expected.yaml",
      "--report",
      "r.xml",
    ]);
    expect(attached.status).toBe(1);
    expect(read("r.xml")).toContain('tests="7" failures="2"');
    const { runs } = await box.json(["runs", ...server]);
    const comparison = await client.compareBatches(runs[1].id, id);
    expect(changesOf(comparison)).toEqual(CHANGES);
    const { differences, ...fromCommand } = await box.json(["compare", "branch=main", ...server]);
    expect(fromCommand).toEqual(comparison);
    const [{ name, before, after }] = comparison.changes;
    expect({ name, ...(await client.compareJobs(before.job, after.job)) }).toEqual(differences[0]);
    expect(await client.report(id)).toEqual(await box.json(["report", id, "--store", "farm"]));
    for (const format of ["junit", "markdown", "html"]) {
      expect(await client.reportText(id, format)).toBe(
        (await box.run(["report", id, "--store", "farm", "--format", format])).stdout,
      );
    }
    await expect(client.report("b-0000000000000000")).rejects.toMatchObject({ problem: { code: "no-such-batch" } });
  });

  test("a report follows a batch that is still queued, and a comparison with it is not green", async () => {
    const { url } = await box.serve("--no-worker");
    const client = new PassmillClient(url);
    box.write(BEFORE);
    const id = (await box.run(["compile", "zoo", "--detach", "--server", url])).stdout.trim();
    expect((await client.report(id)).counts).toMatchObject({ pending: 6 });
    expect((await box.run(["compare", id, id, "--server", url])).status).toBe(2);
    await client.cancelBatch(id);
    expect((await client.report(id)).counts).toMatchObject({ pending: 0, cancelled: 6 });
  });
});
