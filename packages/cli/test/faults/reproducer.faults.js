import { readFileSync } from "node:fs";
import { pipelineOf } from "@passmill/passes";
import { openStore } from "@passmill/store";
import { fileInput, JobRunner, newJob } from "@passmill/worker";
import { expect, onTestFinished, test, vi } from "vitest";
import { compile } from "../../../worker/src/job/compile.ts";
import { model, PRUNE, Sandbox } from "../harness.js";

test("an internal error keeps the module that the pass was given, and the command that replays it", async () => {
  const box = new Sandbox();
  onTestFinished(() => box.remove());
  box.write({ "a.mlir": model({ weights: 5000 }) });
  vi.spyOn(pipelineOf("cse")[0].pass, "run").mockImplementation(() => {
    throw new TypeError("planted");
  });
  const store = openStore(box.at(".passmill"));
  const runner = new JobRunner({ compile: (task) => compile(task, 0) }, store, "build");
  const options = { target: "mhlo", record: false, pipeline: `${PRUNE},cse,canonicalize` };
  const job = await runner.run(newJob({ name: "a", label: "a.mlir", input: fileInput(box.at("a.mlir")), options }));
  await store.jobs.add(job);
  expect(job).toMatchObject({ status: "failed", outputs: [], diagnostics: [{ message: "cse failed: planted" }] });

  const { stdout } = await box.run(["show", "a", "--output", "reproducer"]);
  expect(stdout).not.toContain("@unused");
  box.write({ FILE: stdout });
  const args = /^\/\/ passmill (.*)/.exec(stdout)[1].replaceAll("'", "").split(" ");
  expect(args.at(-1)).toBe("--pass-pipeline=builtin.module(cse)");
  const replay = await box.run(args);
  expect(replay).toMatchObject({ status: 0 });
  expect(replay.stdout).toContain(/"0x\w+"/.exec(readFileSync(box.at("a.mlir"), "utf8"))[0]);
});
