// `passmill reduce` as a command.

import { readFileSync } from "node:fs";
import { afterEach, beforeEach, expect, test } from "vitest";
import { savedModel } from "./graphs.js";
import { BROKEN, model, Sandbox } from "./harness.js";
import { chain, graph, input, node } from "./text-graphs.js";

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

test("a SavedModel becomes a small file that compile refuses for the same reason", async () => {
  const files = savedModel("my modèle/");
  const key = "my modèle/saved_model.pb";
  box.write({ ...files, [key]: Buffer.from(files[key].toString("latin1").replace("AddV2", "AddV9"), "latin1") });
  const { status, stderr } = await box.run(["reduce", box.at("my modèle"), "--no-cache"]);
  expect(status, stderr).toBe(0);
  expect(stderr).toMatch(/Reduced 3 ops to 2 .*\nNone of the model's values/);
  const text = readFileSync(box.at("my modèle.reduced.mlir"), "utf8");
  expect(text).not.toMatch(/dense|modèle/);
  const [before, after] = (await box.json(["compile", "my modèle", "my modèle.reduced.mlir", "-o", "out"])).jobs;
  expect(after.diagnostics).toMatchObject([{ code: "custom-op", message: before.diagnostics[0].message }]);
});

test("a blocker is chosen by its number, code, op or node", async () => {
  const text = graph(input("x", [4]), node("first", "Odd", ["x"]), chain("x", "t", 3), node("second", "Unique", ["t"]));
  box.write({ "m.pbtxt": text });
  const listed = await box.run(["reduce", "m.pbtxt", "--blocker", "3"]);
  expect(listed).toMatchObject({ status: 2, stderr: expect.stringMatching(/1\. custom-op.*\n +2\. data-dependent/) });
  const runs = ["2", "data-dependent-shape", "Unique", "second"].map((which) =>
    box.run(["reduce", "m.pbtxt", "--blocker", which, "-o", "-"]),
  );
  for (const { stdout } of await Promise.all(runs)) expect(stdout.match(/"tf\.\w+"/g)).toEqual(['"tf.Unique"']);
  expect(await box.json(["reduce", "m.pbtxt"])).toMatchObject({ blocker: 1, opsAfter: 2, file: "m.reduced.mlir" });
});

test("it says why there is nothing to reduce, and writes nothing", async () => {
  box.write({ "in/good.mlir": model(), "in/broken.mlir": BROKEN, "in/cut.pb": Buffer.from([10, 100, 1]) });
  const cases = [
    [["in/good.mlir"], 1, /compiles with these options/],
    [["in/broken.mlir"], 1, /broken\.mlir:2:\d+: error[\s\S]*before there is a module/],
    [["in/cut.pb"], 1, /before there is a module/],
    [["in/good.mlir", "--signature", "other"], 1, /no signature 'other'/],
    [["in/good.mlir", "--pass-pipeline", "nonesuch"], 1, /nonesuch/],
    [["in"], 2, /holds 3 models/],
    [["in/broken.mlir", "-o", "./in/broken.mlir"], 2, /is the input/],
  ];
  for (const [args, status, reason] of cases)
    expect(await box.run(["reduce", ...args])).toMatchObject({ status, stderr: expect.stringMatching(reason) });
  expect(box.files(".")).toEqual(["in/broken.mlir", "in/cut.pb", "in/good.mlir"]);
});
