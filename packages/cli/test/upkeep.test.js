import { utimesSync } from "node:fs";
import { afterEach, beforeEach, expect, test } from "vitest";
import { ENDLESS, model, Sandbox, until } from "./harness.js";

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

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
