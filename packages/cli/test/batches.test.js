import { readFileSync } from "node:fs";
import { PassmillClient } from "@passmill/api/client";
import { digestOf } from "@passmill/store";
import { afterEach, beforeEach, expect, test } from "vitest";
import { BROKEN, ENDLESS, model, PRUNE, Sandbox, until } from "./harness.js";

let box;
let server;
let client;
beforeEach(async () => {
  box = new Sandbox();
  server = await box.serve("--no-worker");
  client = new PassmillClient(server.url);
}, 60_000);
afterEach(() => box.remove());

let seed = 0;
async function member(name, text = model({ seed: ++seed })) {
  await client.putBlob(digestOf(text), Buffer.from(text));
  return { name, input: { kind: "blob", digest: digestOf(text) }, options: { pipeline: PRUNE } };
}

async function submit(names, settings) {
  return client.submitBatch({ ...settings, jobs: await Promise.all(names.map((name) => member(name))) });
}

async function eventsOf({ id }) {
  const events = [];
  for await (const event of client.events(id)) events.push(event);
  return events;
}

const refusal = (code) => ({ problem: { code } });

test("a batch has counts, labels and events, and its failures and cancelled jobs can be run again", async () => {
  const labels = { branch: "main" };
  const jobs = [await member("good"), await member("bad", BROKEN), await member("dropped")];
  const batch = await client.submitBatch({ labels, jobs });
  expect(batch).toMatchObject({ status: "queued", labels, priority: "normal", counts: { total: 3, queued: 3 } });
  await expect(client.retryBatch(batch.id)).rejects.toMatchObject(refusal("not-finished"));
  const following = eventsOf(batch);
  await client.cancel(batch.jobs[2]);
  await box.worker(server.redis);

  const counts = { total: 3, queued: 0, running: 0, succeeded: 1, failed: 1, cancelled: 1, cached: 0 };
  expect(await following).toContainEqual({ event: "progress", data: expect.objectContaining({ id: batch.id }) });
  for (const events of [await following, await eventsOf(batch)]) {
    expect(events.flatMap(({ event, data }) => (event === "job" ? data.name : [])).sort()).toEqual([
      "bad",
      "dropped",
      "good",
    ]);
    expect(events.at(-1)).toMatchObject({ event: "done", data: { status: "cancelled", counts } });
  }
  const page = await client.batchJobs(batch.id, { limit: 2 });
  expect(await client.batchJobs(batch.id, { cursor: page.next })).toMatchObject({ jobs: [{ name: "dropped" }] });
  expect(await client.batchJobs(batch.id, { status: "failed" })).toMatchObject({ jobs: [{ label: "bad.mlir" }] });

  const again = await box.json(["retry", batch.id, "--server", server.url]);
  const ending = { status: "failed", retryOf: batch.id, labels, counts: { total: 2, succeeded: 1, cached: 1 } };
  expect((await eventsOf(again)).at(-1).data).toMatchObject(ending);
  const cached = await client.submitBatch({ jobs: jobs.slice(0, 1) });
  expect(cached.status).toBe("succeeded");
  await expect(client.retryBatch(cached.id)).rejects.toMatchObject(refusal("nothing-to-retry"));
  const first = await client.batches({ label: "branch=main", limit: 1 });
  const second = await client.batches({ label: "branch=main", cursor: first.next });
  expect([...first.batches, ...second.batches].map(({ id }) => id)).toEqual([again.id, batch.id]);
});

test("a batch with a mistake makes no job, and attach writes nowhere but in its folder", async () => {
  const good = await member("good");
  const absent = { ...good, input: { kind: "blob", digest: digestOf("absent") } };
  await expect(client.submitBatch({ jobs: [good, absent] })).rejects.toMatchObject(refusal("missing-blob"));
  for (const jobs of [[], [{ ...good, options: { taget: "mhlo" } }], Array(50_001).fill(good)]) {
    await expect(client.submitBatch({ jobs })).rejects.toMatchObject(refusal("bad-request"));
  }
  expect((await client.jobs()).jobs).toEqual([]);
  await expect(client.batch("b-0000000000000000")).rejects.toMatchObject(refusal("no-such-batch"));

  const { id } = await submit(["../escaped"]);
  const attached = await box.run(["attach", id, "-o", "out", "--server", server.url]);
  expect(attached).toMatchObject({ status: 2, stderr: expect.stringContaining("not a path inside") });
  expect((await box.run(["cancel", id, "--server", server.url])).stdout).toBe(`${id}: 1 cancelled\n`);
});

test("a retry of a local run says that the store lacks its models", async () => {
  box.write({ "bad.mlir": BROKEN });
  const { run } = await box.json(["compile", "bad.mlir", "-o", "out", "--store", "farm"]);
  await expect(client.retryBatch(run)).rejects.toMatchObject({
    problem: { code: "missing-blob", detail: expect.stringContaining("is a local run") },
  });
});

test("attach refuses to write over the batch's own input", async () => {
  box.write({ "m.mlir": model() });
  box.env = { PASSMILL_SERVER: server.url };
  const { id } = await box.json(["compile", "m.mlir", "--detach"]);
  await client.cancelBatch(id);
  expect(await box.run(["attach", id, "-o", "."])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("would replace the input m.mlir"),
  });
  expect(readFileSync(box.at("m.mlir"), "utf8")).toBe(model());
});

test("a large batch holds up neither a single job, a small batch nor a higher priority", async () => {
  const names = (prefix, length) => Array.from({ length }, (_, i) => `${prefix}${i}`);
  const low = await submit(["low"], { priority: "low" });
  await submit(names("large", 20));
  await submit(["small"]);
  await submit(names("high", 4), { priority: "high" });
  await client.submit(Buffer.from(model()), { name: "single", pipeline: PRUNE });
  const worker = await box.worker(server.redis);
  await eventsOf(low);
  await worker.stop();
  const order = worker.output.stdout.match(/(?<="model":")\w+/g);
  // A worker holds two jobs at once, so neighbours may change places.
  const started = (await client.jobs()).jobs
    .toSorted((a, b) => a.startedAt.localeCompare(b.startedAt))
    .map(({ name }) => name);
  expect(order).toHaveLength(27);
  for (const [name, place] of Object.entries({ single: 0, high3: 4, small: 6, low: 26 })) {
    expect(Math.abs(started.indexOf(name) - place), `${started}`).toBeLessThan(4);
  }
});

test("a worker that holds many small jobs gives back what it cannot start once they turn large", async () => {
  const small = await client.putSmallBlobs(Array.from({ length: 200 }, () => btoa(model({ seed: ++seed }))));
  const first = small.map(({ digest }) => ({ name: "small", input: { kind: "blob", digest } }));
  const endless = await member("large", model({ additions: 50_000 }));
  const options = { pipeline: ENDLESS.pipeline };
  const large = Array.from({ length: 12 }, (_, i) => ({ ...endless, name: `large${i}`, options }));
  const batch = await client.submitBatch({ jobs: [...first, ...large] });
  await box.worker(server.redis);
  await until(async () => {
    const jobs = (await client.workers()).flatMap((worker) => worker.jobs);
    const held = await Promise.all(jobs.map((id) => client.job(id)));
    return held.length === 2 && held.some(({ name, status }) => name !== "small" && status === "running");
  });
  expect((await client.cancelBatch(batch.id)).counts).toMatchObject({ queued: 0, running: 0, failed: 0 });
});

test("compile and attach ride out a server that is killed and one that is stopped", async () => {
  box.write({ "zoo/a.mlir": model(), "zoo/sub/bad.mlir": BROKEN });
  box.env = { PASSMILL_SERVER: server.url };
  const id = (
    await box.run(["compile", "zoo", "--detach", "--label", "commit=1=2", "--priority", "low"])
  ).stdout.trim();
  expect(await client.batch(id)).toMatchObject({ labels: { commit: "1=2" }, priority: "low" });
  const commands = [box.start(["compile", "zoo", "-o", "direct"]), box.start(["attach", id, "-o", "attached"])];
  const isFollowed = async () => (await (await fetch(`${server.url}/metrics`)).text()).includes("/v1/batches/:id/jobs");
  await until(async () => commands[0].output.stderr.includes("Batch b-") && (await isFollowed()));

  const port = ["--port", new URL(server.url).port];
  await server.stop("SIGKILL");
  await until(() => commands.every(({ output }) => output.stderr.includes("trying again")));
  const redis = await box.redis();
  const second = await box.serve(...port, "--redis", box.redisUrl, "--no-worker");
  const stream = await fetch(`${server.url}/v1/batches/${id}/events`);
  expect(await second.stop()).toMatchObject({ status: 0 });
  expect(await stream.text()).toMatch(/^event: progress\ndata: \{.*\}\n\n/);
  await box.serve(...port, "--redis", box.redisUrl);
  for (const { ended } of commands)
    expect(await ended).toMatchObject({ status: 1, stdout: expect.stringContaining("1 of 2") });
  expect(box.files("attached")).toEqual(["a.mlir"]);
  expect(readFileSync(box.at("attached/a.mlir"))).toEqual(readFileSync(box.at("direct/a.mlir")));
  await redis.stop();
});
