import { readFileSync, utimesSync } from "node:fs";
import { pipelineOf } from "@passmill/passes";
import { openStore } from "@passmill/store";
import { fileInput, JobRunner, newJob } from "@passmill/worker";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { compile } from "../../worker/src/job/compile.ts";
import { ENDLESS, model, PRUNE, Sandbox, until } from "./harness.js";

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => {
  vi.restoreAllMocks();
  return box.remove();
});

test("an internal error keeps the module that the pass was given, and the command that replays it", async () => {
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

test("a local job that runs past its time fails alone", async () => {
  box.write({
    "a.mlir": ENDLESS.text,
    "b.mlir": model(),
    "zoo.json": JSON.stringify({ models: [{ path: "a.mlir", pipeline: ENDLESS.pipeline }, "b.mlir"] }),
  });
  const { jobs } = await box.json(["compile", "zoo.json", "-o", "out", "--job-timeout", "3s"]);
  expect(jobs).toMatchObject([{ diagnostics: [{ code: "time-limit" }] }, { status: "succeeded" }]);
});

test("gc and serve --keep remove old jobs, and leave a folder that is not a store alone", async () => {
  box.write({ "a.mlir": model({ additions: 5000 }), "mine/cache/notes": "x" });
  await box.run(["compile", "a.mlir", "-o", "out", "--store", "farm"]);
  const then = new Date(Date.now() - 3 * 86_400_000);
  for (const file of box.files("farm")) utimesSync(box.at("farm", file), then, then);
  expect(await box.json(["gc", "--store", "farm"])).toMatchObject({ jobs: 0, bytes: 0 });
  expect((await box.run(["gc", "--store", "farm", "--keep", "2d", "--dry-run"])).stdout).toMatch(
    /^Would free .*jobs: 1/,
  );
  expect(await box.run(["gc", "--store", "mine"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not a store"),
  });
  const server = await box.serve("--keep", "2d", "--no-worker");
  await until(() => server.output.stdout.includes("old jobs removed"));
  expect([...box.files("farm/jobs"), ...box.files("farm/blobs")]).toEqual([]);
});
