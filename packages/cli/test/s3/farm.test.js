import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { PassmillClient } from "@passmill/api/client";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { Seaweed } from "../../../store/test/s3/seaweed.js";
import { BROKEN, model, PRUNE, ROOT, Sandbox, until } from "../harness.js";

const weed = new Seaweed();
beforeAll(() => weed.start());
afterAll(() => weed.remove());

let box;
let store;
beforeEach(() => {
  box = new Sandbox();
  box.env = weed.env;
  store = ["--store", `s3://farm/${randomUUID()}`];
  return () => box.remove();
});

const COMPILE = ["compile", "zoo", join(ROOT, "examples")];
const submit = (client, seed) => client.submit(Buffer.from(model({ seed })), { pipeline: PRUNE });

async function serve() {
  await box.redis();
  return box.serve("--no-worker", "--redis", box.redisUrl, ...store);
}

/** Compiles the zoo, whose heavy model takes several parts to upload, with these flags and with a folder's store. */
async function expectUsualOutputs(...flags) {
  box.write({ "zoo/heavy.mlir": model({ weights: 2_500_000 }), "zoo/bad.mlir": BROKEN });
  const usual = await box.json([...COMPILE, "-o", "usual", "--store", "folder"]);
  expect(usual.succeeded).toBeGreaterThan(1);
  expect(await box.json([...COMPILE, "-o", "out", ...flags])).toMatchObject({ succeeded: usual.succeeded, failed: 1 });
  expect(box.files("out")).toEqual(box.files("usual"));
  for (const file of box.files("usual")) {
    expect(readFileSync(box.at("out", file)).equals(readFileSync(box.at("usual", file))), file).toBe(true);
  }
  const ir = ["show", "heavy", "--pass", "3", "--ir"];
  expect(await box.run([...ir, ...flags])).toEqual({ ...(await box.run([...ir, "--store", "folder"])), status: 0 });
}

const leftBehind = () => readdirSync(box.path).filter((name) => /^(s3:|\.passmill|passmill-|farm)/.test(name));

test("a local compile keeps its jobs in a bucket", async () => {
  await expectUsualOutputs(...store);
  expect(leftBehind()).toEqual([]);
});

test("a farm whose processes share only Redis and a bucket gives what a local compile gives", async () => {
  const server = await serve();
  const worker = await box.worker(box.redisUrl, ...store);
  await expectUsualOutputs("--server", server.url);
  expect([(await worker.stop()).status, (await server.stop()).status]).toEqual([0, 0]);
  expect(leftBehind()).toEqual([]);
});

test("a private Redis is refused, having no folder to live in", async () => {
  const refusal = { status: 2, stderr: expect.stringContaining("give --redis") };
  expect(await box.run(["serve", "--port", "0", ...store])).toMatchObject(refusal);
});

test("in an outage requests are refused and jobs wait; afterwards all goes on", async () => {
  const server = await serve();
  const client = new PassmillClient(server.url);
  const worker = await box.worker(box.redisUrl, ...store);
  worker.child.kill("SIGSTOP");
  const accepted = await submit(client, 1);

  await weed.kill();
  worker.child.kill("SIGCONT");
  await expect(submit(client, 2)).rejects.toMatchObject({ problem: { status: 503, code: "store-unavailable" } });
  box.write({ "model.mlir": model() });
  const local = await box.run(["compile", "model.mlir", "-o", "out", ...store]);
  expect(local).toMatchObject({ status: 2, stderr: expect.stringContaining("is unavailable") });
  expect(local.stderr).not.toContain("    at ");
  // More than the attempts that a job has for other faults.
  await until(() => worker.output.stdout.split(accepted.id).length > 4);

  await weed.start();
  for (const { id } of [accepted, await submit(client, 3)])
    expect((await client.finished(id)).status).toBe("succeeded");
  const printed = JSON.stringify([local, worker.output, server.output]);
  for (const secret of [weed.env.AWS_ACCESS_KEY_ID, weed.env.AWS_SECRET_ACCESS_KEY])
    expect(printed).not.toContain(secret);
});
