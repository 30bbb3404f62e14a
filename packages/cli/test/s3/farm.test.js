import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openStore } from "@passmill/store";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { Seaweed } from "../../../store/test/s3/seaweed.js";
import { BROKEN, model, ROOT, Sandbox } from "../harness.js";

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

test("a collection takes old jobs from a bucket, and leaves recent and queued ones what they need", async () => {
  const server = await serve();
  const worker = await box.worker(box.redisUrl, ...store);
  box.write(Object.fromEntries(["old", "again", "queued"].map((name, seed) => [`${name}.mlir`, model({ seed })])));
  const compile = (...args) => box.json(["compile", ...args, "-o", "out", "--server", server.url]);
  const [old] = (await compile("old.mlir", "again.mlir")).jobs;
  await worker.stop();
  const queued = await box.json(["compile", "queued.mlir", "--detach", "--server", server.url]);
  // S3 keeps times to the second.
  await sleep(1100);
  const cutoff = Date.now();
  await sleep(1100);
  await compile("again.mlir");
  expect(await box.json(["gc", "--keep", "1h", ...store])).toEqual({ batches: 0, jobs: 0, blobs: 0, bytes: 0 });

  for (const [name, value] of Object.entries(weed.env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const bucket = openStore(store[1]);
  const keepMs = 3600_000;
  vi.spyOn(Date, "now").mockReturnValueOnce(cutoff + keepMs);
  expect(await bucket.collect({ keepMs })).toMatchObject({ batches: 1, jobs: 2, blobs: 1 });
  expect([await bucket.jobs.get(old.id), await bucket.blobs.has(old.input.digest)]).toEqual([undefined, false]);
  expect((await compile("again.mlir")).jobs[0].cachedFrom).toBeDefined();
  await box.worker(box.redisUrl, ...store);
  expect(await box.json(["attach", queued.id, "-o", "out", "--server", server.url])).toMatchObject({ succeeded: 1 });
  expect((await compile("old.mlir")).jobs[0]).not.toHaveProperty("cachedFrom");
});
