import { PassmillClient } from "@passmill/api/client";
import { afterEach, beforeEach, expect, test } from "vitest";
import { model, Sandbox } from "./harness.js";

let sandbox;
beforeEach(() => {
  sandbox = new Sandbox();
  sandbox.write({ "m.mlir": model() });
});
afterEach(() => sandbox.remove());

test("view needs a store", async () => {
  expect(await sandbox.run(["view", "--port", "0"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("there is no store at .passmill"),
  });
  expect(sandbox.files(".")).toEqual(["m.mlir"]);
});

test("view answers from the store with no Redis, and changes nothing in it", async () => {
  await sandbox.run(["compile", "m.mlir", "-o", "out"]);
  const files = sandbox.files(".passmill");
  sandbox.env = { PATH: "" };
  const { url } = await sandbox.view();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  const client = new PassmillClient(url);
  expect(await client.server()).toMatchObject({ hasQueue: false, maySubmit: false });
  const [batch] = (await client.batches()).batches;
  const [job] = (await client.batchJobs(batch.id)).jobs;
  expect(await client.passDiff(job.id, 0)).toContain("tf.AddV2");

  const refused = [
    () => client.submit(Buffer.from(model())),
    () => client.putBlob(`sha256:${"0".repeat(64)}`, Buffer.from("x")),
    () => client.cancelBatch(batch.id),
    () => client.workers(),
    () => client.queueDepth(),
    () => client.health(),
  ];
  for (const ask of refused) await expect(ask()).rejects.toMatchObject({ problem: { code: "no-queue", status: 501 } });
  expect(sandbox.files(".passmill")).toEqual(files);
});

test("the dashboard's files need no token and bear its policy, and all else needs one", async () => {
  await sandbox.run(["compile", "m.mlir", "-o", "out"]);
  sandbox.env = { PASSMILL_READ_TOKEN: "0123456789abcdef" };
  const { url } = await sandbox.view();
  const page = await (await fetch(url)).text();
  const assets = page.match(/assets\/[\w.]+/g);
  expect(assets).toContain("assets/app.js");
  for (const path of ["", ...assets]) {
    const { status, headers } = await fetch(`${url}/${path}`);
    expect(status).toBe(200);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'self';/);
  }
  for (const path of ["v1/server", "v1/batches", "assets/..%2fmain.cjs"])
    expect((await fetch(`${url}/${path}`)).status).toBe(401);
});
