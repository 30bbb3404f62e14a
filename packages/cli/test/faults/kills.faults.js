import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { PassmillClient } from "@passmill/api/client";
import fc from "fast-check";
import { afterEach, beforeEach, expect, test } from "vitest";
import { savedModel } from "../graphs.js";
import { BROKEN, freePort, model, Sandbox, until } from "../harness.js";

const JOBS = 500;
const FAULTS = ["worker", "worker's child", "server", "Redis", "Redis and its data"];
const FINISHED_JOBS = /(?<="job":")j-\w+(?=.*job finished)/g;
const seed = Number(process.env.SEED ?? 1);

let box;
beforeEach(() => {
  box = new Sandbox();
  box.env = { PASSMILL_LEASE: "2s" };
});
afterEach(() => box.remove());

test(`${JOBS} jobs each get one result, a local compile's, while processes are killed (seed ${seed})`, async () => {
  for (let i = 0; i < JOBS; i++) {
    if (i % 10 === 0) box.write(savedModel(`zoo/${i}m/`, { seed: i }));
    else box.write({ [`zoo/${i}.mlir`]: i % 50 === 1 ? `${BROKEN}// ${i}` : model({ seed: i, additions: 1500 }) });
  }
  const port = await freePort();
  const startServer = () => box.serve("--redis", box.redisUrl, "--no-worker", "--port", `${port}`);
  let generation = 0;
  const startRedis = () => box.redis("--appendonly", "yes", "--appendfilename", `${generation}.aof`);
  let redis = await startRedis();
  let server = await startServer();
  const workers = await Promise.all([0, 1, 2].map(() => box.worker(box.redisUrl)));
  const everyWorker = [...workers];
  const command = box.start(["compile", "zoo", "-o", "remote", "--server", server.url, "--json"]);
  const finished = () => new Set(everyWorker.flatMap(({ output }) => output.stdout.match(FINISHED_JOBS) ?? [])).size;

  const twice = [...FAULTS, ...FAULTS];
  const [order] = fc.sample(fc.noBias(fc.shuffledSubarray(twice, { minLength: twice.length })), { seed, numRuns: 1 });
  const chances = fc.sample(fc.noBias(fc.nat(29)), { seed, numRuns: order.length });
  for (const [turn, fault] of order.entries()) {
    while (finished() < 1 + 40 * turn + chances[turn] && command.child.exitCode === null) await sleep(10);
    expect(
      command.child.exitCode,
      `the batch ended before fault ${turn}: ${command.output.stderr.slice(-300)}`,
    ).toBeNull();
    const index = chances[turn] % workers.length;
    const { stdout } = workers[index].output;
    if (fault === "worker") {
      await workers[index].stop("SIGKILL");
      workers[index] = await box.worker(box.redisUrl);
      everyWorker.push(workers[index]);
    } else if (fault === "worker's child") {
      const pids = () => workers[index].output.stdout.match(/(?<="pid":)\d+/g);
      const before = stdout.match(/(?<="pid":)\d+/g);
      process.kill(Number(before.at(-1)), "SIGKILL");
      await until(() => pids().length > before.length);
    } else if (fault === "server") {
      await server.stop("SIGKILL");
      server = await startServer();
    } else {
      await redis.stop("SIGKILL");
      if (fault !== "Redis") generation++;
      redis = await startRedis();
    }
  }

  const remote = JSON.parse((await command.ended).stdout);
  const local = await box.json(["compile", "zoo", "-o", "local", "--no-cache"]);
  expect(remote).toMatchObject({ succeeded: JOBS - JOBS / 50, failed: JOBS / 50 });
  const essence = ({ name, status, diagnostics }) => ({ name, status, diagnostics });
  expect(remote.jobs.filter(({ cachedFrom }) => cachedFrom)).toEqual([]);
  expect(remote.jobs.map(essence)).toEqual(local.jobs.map(essence));
  expect(box.files("remote")).toEqual(box.files("local"));
  for (const file of box.files("local")) {
    expect(readFileSync(box.at("remote", file)).equals(readFileSync(box.at("local", file))), file).toBe(true);
  }

  await until(() => box.files("farm/open").length === 0);
  for (const worker of workers) await worker.stop();
  const told = everyWorker.flatMap(({ output }) => output.stdout.match(FINISHED_JOBS) ?? []);
  expect(told).toHaveLength(new Set(told).size);
  expect([box.files("farm/jobs").length, box.files("farm/index").length]).toEqual([JOBS, JOBS]);
  const client = new PassmillClient(server.url);
  for (const { id, finishedAt } of remote.jobs) expect(await client.job(id)).toMatchObject({ finishedAt });
});
