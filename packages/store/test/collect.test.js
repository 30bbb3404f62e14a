import { mkdirSync, mkdtempSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { digestOf, encodeTree, newBatchId, newJobId, openStore, RECORD_VERSION as version } from "../src/index.ts";

const DAY = 86_400_000;
let root;
let store;

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "passmill-store-"));
  store = openStore(root);
});
afterEach(() => rmSync(root, { recursive: true }));

const everything = () => readdirSync(root, { recursive: true, withFileTypes: true });
const put = (text) => store.blobs.put(Buffer.from(text));
const has = (...texts) => Promise.all(texts.map((text) => store.blobs.has(digestOf(text))));
const collect = (settings) => store.collect({ keepMs: DAY, ...settings });

function ageEverything() {
  const then = new Date(Date.now() - 2 * DAY);
  for (const { parentPath, name } of everything()) utimesSync(join(parentPath, name), then, then);
}

async function addJob(name, status, more) {
  const files = [
    { path: "own", ...(await put(`${name} input`)) },
    { path: "shared", ...(await put("shared")) },
  ];
  const input = { kind: "tree", ...(await store.blobs.put(encodeTree(files))) };
  const compiled = status !== "queued" && {
    compilation: { result: await put(`${name} result`) },
    cacheKey: `key${name}`,
  };
  const job = { version, id: newJobId(), name, status, input, ...compiled, ...more };
  await store.jobs.add(job);
  await store.cache.put(job);
  return job;
}

async function addBatch(name, statuses) {
  const id = newBatchId();
  const jobs = [];
  for (const status of statuses) jobs.push((await addJob(`${name}${status}`, status, { batch: id })).id);
  await store.batches.add({ version, id, jobs });
  return id;
}

test("old jobs go with all that only they need, and open jobs, their batches and recent jobs stay whole", async () => {
  const [old, origin] = [await addJob("old", "failed"), await addJob("origin", "succeeded")];
  const [done, open] = [await addBatch("done", ["succeeded"]), await addBatch("open", ["succeeded", "queued"])];
  ageEverything();
  await store.jobs.add({ ...origin, id: newJobId(), cachedFrom: origin.id });

  const counted = await collect({ dryRun: true });
  expect(await store.jobs.get(old.id)).toEqual(old);
  expect(await collect()).toEqual({ ...counted, jobs: 3, batches: 1, blobs: 6 });
  expect(await has("old input", "old result", "donesucceeded result")).toEqual([false, false, false]);
  expect(await has("shared", "origin input", "openqueued input", "opensucceeded result")).toEqual([
    true,
    true,
    true,
    true,
  ]);
  expect(await store.cache.get(origin.cacheKey)).toEqual(origin);
  expect(await store.cache.get(old.cacheKey)).toBeUndefined();
  expect(await store.batches.get(done)).toBeUndefined();
  expect((await store.batches.stateOf(await store.batches.get(open))).summary.counts).toMatchObject({
    succeeded: 1,
    queued: 1,
  });
  expect((await store.jobs.page({}, 10)).jobs).toHaveLength(3);
});

test("a blob that is new, or that a client was just told of, waits for its job", async () => {
  const { digest } = await put("asked for");
  await Promise.all([put("forgotten"), put("made again")]);
  ageEverything();
  await Promise.all([store.blobs.retain(digest), put("new"), put("made again")]);
  await collect({ keepMs: 0 });
  expect(await has("asked for", "new", "made again", "forgotten")).toEqual([true, true, true, false]);
});

test("in the end nothing is left but the store's identity", async () => {
  expect(await store.exists()).toBe(false);
  await store.identity();
  await addBatch("batch", ["succeeded", "failed"]);
  mkdirSync(join(root, "drafts"), { recursive: true });
  writeFileSync(join(root, "drafts/cut-off"), "x");
  ageEverything();
  await store.blobs.retain(digestOf("shared"));
  for (const _ of [1, 2]) {
    ageEverything();
    await collect();
  }
  expect(everything().flatMap((entry) => (entry.isFile() ? entry.name : []))).toEqual(["identity"]);
  expect(readdirSync(join(root, "index"))).toEqual([]);
});

test("a record that cannot be read stops the collection before anything is removed", async () => {
  await addJob("old", "failed");
  ageEverything();
  await addJob("newer", "failed", { version: version + 1 });
  await expect(collect()).rejects.toThrow("version");
  expect(await has("old input")).toEqual([true]);
});
