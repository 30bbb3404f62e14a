import { readFileSync, writeFileSync } from "node:fs";
import { PassmillClient } from "@passmill/api/client";
import { openStore } from "@passmill/store";
import { JobCache } from "@passmill/worker";
import { afterEach, beforeEach, expect, test } from "vitest";
import { savedModel } from "./graphs.js";
import { BROKEN, ENDLESS, model, PRUNE, Sandbox, until } from "./harness.js";

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

const zoo = (folder) => ({
  [`${folder}/a.mlir`]: model({ weights: 5000 }),
  [`${folder}/bad.mlir`]: BROKEN,
  ...savedModel(`${folder}/saved/`),
});
const hits = ({ jobs }) => jobs.map(({ cachedFrom }) => cachedFrom !== undefined);
const contents = (folder) => box.files(folder).map((file) => [file, readFileSync(box.at(folder, file), "utf8")]);

test("a local compile reuses results wherever the zoo has moved, but not for other bytes or options", async () => {
  box.write({ ...zoo("one"), ...zoo("two") });
  const first = await box.json(["compile", "one", "-o", "first"]);
  const second = await box.json(["compile", "two", "-o", "second"]);
  expect(second.jobs.map(({ cachedFrom }) => cachedFrom)).toEqual(first.jobs.map(({ id }) => id));
  expect(contents("second")).toEqual(contents("first"));
  expect(second.jobs[1]).toMatchObject({ status: "failed", diagnostics: [{ location: { file: "two/bad.mlir" } }] });

  box.write(savedModel("two/saved/", { seed: 1 }));
  const { cacheKey, compilation } = first.jobs[0];
  const entry = box.at(".passmill/cache", cacheKey.slice(0, 2), cacheKey);
  writeFileSync(entry, readFileSync(entry, "utf8").replace(`"${compilation.result.digest}":"`, "$&AAAA"));
  expect(hits(await box.json(["compile", "two", "-o", "second"]))).toEqual([false, true, false]);
  expect(contents("second")[0]).toEqual(contents("first")[0]);
  expect(hits(await box.json(["compile", "two", "-o", "second", "--target", "mhlo"]))).toEqual([false, false, false]);
});

test("identical models in one command are compiled once, and --no-cache neither reads nor fills the cache", async () => {
  box.write({ "zoo/x/a.mlir": model(), "zoo/y/a.mlir": model() });
  expect(hits(await box.json(["compile", "zoo", "-o", "out"])).sort()).toEqual([false, true]);
  const { jobs } = await box.json(["compile", "zoo", "-o", "out", "--no-cache"]);
  for (const job of jobs)
    expect([job.cachedFrom, job.cacheKey, job.input.digest]).toEqual([undefined, undefined, undefined]);
  expect(box.files(".passmill/cache")).toHaveLength(1);
});

test("every part of the key counts, and an internal error is not kept", async () => {
  const store = openStore(box.at("store"));
  const cache = new JobCache(store, "build");
  const options = { target: "mhlo", record: true };
  const input = { kind: "blob", digest: "sha256:1" };
  const job = { version: 1, id: "j-1", label: "a.pb", input, options, diagnostics: [], compilation: {} };
  const keep = (it) => store.cache.put({ ...it, cacheKey: cache.keyToFill(it, it.diagnostics) });
  await keep(job);
  expect(await cache.recall({ ...job, options: { cache: true, record: true, target: "mhlo" } })).toBeDefined();
  expect(await cache.recall({ ...job, id: "j-2" })).toMatchObject({ id: "j-2", cachedFrom: "j-1" });
  expect(await new JobCache(store, "another").recall(job)).toBeUndefined();
  const changes = [
    { label: "a.pbtxt" },
    { input: { ...input, kind: "tree" } },
    { options: { ...options, pipeline: "cse" } },
  ];
  for (const change of changes) {
    await keep({ ...job, ...change, diagnostics: [{ fault: "internal" }] });
    expect(await cache.recall({ ...job, ...change })).toBeUndefined();
  }
});

test("a resubmitted zoo uploads nothing and needs no worker", async () => {
  box.write(zoo("zoo"));
  const server = await box.serve("--no-worker");
  const worker = await box.worker(server.redis);
  await box.json(["compile", "zoo", "-o", "first", "--server", server.url]);
  await worker.stop();
  const before = box.inodes("farm/blobs");
  expect(hits(await box.json(["compile", "zoo", "-o", "second", "--server", server.url]))).toEqual([true, true, true]);
  expect(box.inodes("farm/blobs")).toEqual(before);
  expect(contents("second")).toEqual(contents("first"));
});

test("identical jobs on two workers merge, and one takes over from another that is cancelled", async () => {
  const server = await box.serve("--threads", "2");
  await box.worker(server.redis, "--threads", "2");
  const client = new PassmillClient(server.url);
  const submit = (text, pipeline) => client.submit(Buffer.from(text), { pipeline });
  const status = async ({ id }) => (await client.job(id)).status;
  const leader = await submit(ENDLESS.text, ENDLESS.pipeline);
  await until(async () => (await status(leader)) === "running");
  const follower = await submit(ENDLESS.text, ENDLESS.pipeline);
  await client.finished((await submit(model(), PRUNE)).id).then(({ status }) => expect(status).toBe("succeeded"));
  expect(await status(follower)).toBe("queued");
  await client.cancel(leader.id);
  await until(async () => (await status(follower)) === "running");
  await client.cancel(follower.id);

  const twins = await Promise.all([1, 2, 3, 4].map(() => submit(model({ additions: 5000 }), PRUNE)));
  const jobs = await Promise.all(twins.map(({ id }) => client.finished(id)));
  expect(hits({ jobs }).sort()).toEqual([false, true, true, true]);
});
