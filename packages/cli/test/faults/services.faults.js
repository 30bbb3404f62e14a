import { statSync } from "node:fs";
import { PassmillClient } from "@passmill/api/client";
import { digestOf, openStore } from "@passmill/store";
import { cancelledJob } from "@passmill/worker";
import { afterEach, beforeEach, expect, test } from "vitest";
import { ask, BROKEN, ENDLESS, isHealthy, model, PRUNE, Sandbox, until } from "../harness.js";

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

const submit = (client, text = model(), pipeline = PRUNE) =>
  client.submit(Buffer.from(text), { pipeline, cache: false });
const members = (...texts) => texts.map((text) => ({ name: "m", input: { kind: "blob", digest: digestOf(text) } }));

test("without Redis a server answers 503, serves finished jobs, and recovers what Redis lost", async () => {
  const server = await box.serve("--redis", box.redisUrl, "--no-worker");
  const client = new PassmillClient(server.url);
  const unavailable = { problem: { status: 503, code: "queue-unavailable" } };
  await expect(submit(client)).rejects.toMatchObject(unavailable);

  const redis = await box.redis();
  await until(() => isHealthy(server));
  const { id } = await submit(client);
  redis.child.kill("SIGSTOP");
  await expect(submit(client)).rejects.toMatchObject(unavailable);
  await redis.stop("SIGKILL");
  await expect(client.health()).rejects.toMatchObject(unavailable);

  const worker = await box.worker(box.redisUrl);
  const empty = await box.redis();
  expect(await client.finished(id)).toMatchObject({ status: "succeeded" });
  await empty.stop("SIGKILL");
  expect((await client.jobs()).jobs).toMatchObject([{ id }]);
  expect(await client.passDiff(id, 1)).toContain("@unused");
  for (const service of [worker, server]) expect(await service.stop()).toMatchObject({ status: 0, stderr: "" });
});

test("a worker that is told to stop finishes the job that it holds", async () => {
  const server = await box.serve("--no-worker");
  const client = new PassmillClient(server.url);
  const worker = await box.worker(server.redis);
  const { id } = await submit(client, model({ additions: 100_000 }));
  await until(async () => (await client.job(id)).status !== "queued");
  expect(await worker.stop()).toMatchObject({ status: 0 });
  expect(await client.job(id)).toMatchObject({ status: "succeeded" });
});

test("a Redis that is full refuses a job, and a batch's jobs are queued once it has room", async () => {
  await box.redis();
  const server = await box.serve("--redis", box.redisUrl, "--no-worker");
  const client = new PassmillClient(server.url);
  await ask(box.redisUrl, "config", "set", "maxmemory", "1");
  await expect(submit(client)).rejects.toMatchObject({ problem: { status: 503, code: "queue-unavailable" } });
  const batch = await client.submitBatch({ jobs: members(model(), model()) });
  await ask(box.redisUrl, "config", "set", "maxmemory", "0");
  await box.worker(box.redisUrl);
  for (const id of batch.jobs) expect(await client.finished(id)).toMatchObject({ status: "succeeded" });
});

test("the queue's depth counts a batch's jobs, a refusal is not tried again, and no job stays in Redis", async () => {
  const server = await box.serve("--no-worker");
  const client = new PassmillClient(server.url);
  await client.putSmallBlobs([model(), BROKEN].map(btoa));
  const batch = await client.submitBatch({ jobs: members(model(), BROKEN) });
  expect(await (await fetch(`${server.url}/metrics`)).text()).toContain('passmill_queue_jobs{state="waiting"} 2');
  const worker = await box.worker(server.redis);
  await until(async () => (await client.batch(batch.id)).status === "failed");
  await until(async () => !(await ask(server.redis, "keys", "*")).some((key) => /:j-|:claim:/.test(key)));
  const { stdout } = await worker.stop();
  expect(batch.jobs.map((id) => stdout.split(id).length - 1)).toEqual([1, 1]);
});

test("a job is stopped by another server's cancel, and by one whose message is lost", async () => {
  const server = await box.serve();
  const [one, other] = [server, await box.serve("--redis", server.redis, "--no-worker")].map(
    ({ url }) => new PassmillClient(url),
  );
  const silently = (job) => openStore(box.at("farm")).jobs.update(cancelledJob(job));
  for (const cancel of [({ id }) => other.cancel(id), silently]) {
    const job = await submit(one, model({ additions: 50_000 }), ENDLESS.pipeline);
    await until(async () => (await other.job(job.id)).status === "running");
    await cancel(job);
    expect(await one.finished(job.id)).toMatchObject({ status: "cancelled" });
    // The worker has one thread.
    expect(await one.finished((await submit(other)).id)).toMatchObject({ status: "succeeded" });
  }
});

test("a worker's heartbeat is stale until Redis answers", async () => {
  await box.worker(box.redisUrl, "--heartbeat", "beat");
  expect(statSync(box.at("beat")).mtimeMs).toBe(0);
  await box.redis();
  await until(() => statSync(box.at("beat")).mtimeMs > 0);
  const refused = await box.run(["worker", "--redis", box.redisUrl, "--heartbeat", "no/such/folder"]);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("no/such/folder") });
});
