import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { PassmillClient } from "@passmill/api/client";
import { digestOf } from "@passmill/store";
import { afterEach, beforeEach, expect, test } from "vitest";
import { COMMAND, ENDLESS, freePort, model, PRUNE, Sandbox, until } from "../harness.js";

let box;
beforeEach(() => {
  box = new Sandbox();
  box.env = { PASSMILL_LEASE: "1s" };
});
afterEach(() => box.remove());

const submit = (client, text, pipeline = PRUNE) => client.submit(Buffer.from(text), { pipeline });
const endOf = async (client, submitted) => {
  const { status, diagnostics, cachedFrom } = await client.finished((await submitted).id);
  return cachedFrom ? "cached" : (diagnostics[0]?.code ?? status);
};
const whenRunning = (client, { id }) => until(async () => (await client.job(id)).status === "running");
const childrenOf = (pid) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean).map(Number);

test("a job that runs past its time fails alone, and is not cached", async () => {
  const client = new PassmillClient((await box.serve("--job-timeout", "2s")).url);
  const slow = () => endOf(client, submit(client, ENDLESS.text, ENDLESS.pipeline));
  expect(await Promise.all([slow(), endOf(client, submit(client, model()))])).toEqual(["time-limit", "succeeded"]);
  expect(await slow()).toBe("time-limit");
});

test("a job that runs past its memory fails alone", async () => {
  const client = new PassmillClient((await box.serve("--job-memory", "64M", "--threads", "2")).url);
  const texts = [model({ additions: 1_000_000 }), model({ seed: 1, additions: 5000 }), model({ seed: 2 })];
  const ends = await Promise.all(texts.map((text) => endOf(client, submit(client, text))));
  expect(ends).toEqual(["memory-limit", "succeeded", "succeeded"]);
  expect(await endOf(client, submit(client, model({ seed: 3 })))).toBe("succeeded");
});

test.runIf(process.platform === "linux")(
  "a job that ends every process it runs in fails alone, and the server stays",
  async () => {
    const server = await box.serve();
    const client = new PassmillClient(server.url);
    const poison = await submit(client, ENDLESS.text, ENDLESS.pipeline);
    await whenRunning(client, poison);
    const neighbour = await submit(client, model());
    await whenRunning(client, neighbour);
    process.kill(server.workerPid, "SIGKILL");
    expect(await endOf(client, neighbour)).toBe("succeeded");

    const worker = Number(server.output.stdout.match(/(?<="pid":)\d+/g).at(-1));
    await until(
      async () =>
        (await client.workers()).some(({ jobs }) => jobs.join() === poison.id) && childrenOf(worker).length === 1,
    );
    process.kill(childrenOf(worker)[0], "SIGKILL");
    expect((await client.finished(poison.id)).diagnostics).toMatchObject([
      { code: "crashed", message: expect.stringContaining("SIGKILL") },
    ]);
    expect(server.output.stdout.match(/started again/g)).toHaveLength(1);
  },
);

test("a job that outlasts many leases keeps its lock, and a frozen worker's job has one result", async () => {
  const server = await box.serve("--no-worker");
  const client = new PassmillClient(server.url);
  const frozen = await box.worker(server.redis, "--job-timeout", "4s");
  const long = await submit(client, ENDLESS.text, ENDLESS.pipeline);
  await whenRunning(client, long);
  const other = await box.worker(server.redis);
  expect(await endOf(client, long)).toBe("time-limit");
  await other.stop();
  expect(other.output.stdout).not.toContain(long.id);

  const job = await submit(client, model({ additions: 100_000 }));
  await whenRunning(client, job);
  process.kill(frozen.workerPid, "SIGSTOP");
  let first;
  try {
    await box.worker(server.redis);
    first = await client.finished(job.id);
  } finally {
    process.kill(frozen.workerPid, "SIGCONT");
  }
  expect(await frozen.stop()).toMatchObject({ status: 0 });
  expect(await client.job(job.id)).toEqual({ ...first, status: "succeeded" });
});

test("a damaged input is never compiled, and is sent again", async () => {
  const server = await box.serve("--no-worker");
  const client = new PassmillClient(server.url);
  const job = await submit(client, model());
  const [file] = box.files("farm/blobs");
  writeFileSync(box.at("farm/blobs", file), model({ seed: 1 }));
  await box.worker(server.redis);
  expect(await endOf(client, job)).toBe("infrastructure");
  expect(await client.missingBlobs([digestOf(model())])).toHaveLength(1);
  expect(await endOf(client, submit(client, model()))).toBe("succeeded");
});

const canMount = spawnSync("unshare", ["-rm", "true"]).status === 0;

test.runIf(canMount)("on a full disk submissions get a 503, and accepted jobs wait for room", async () => {
  const port = await freePort();
  await box.redis();
  mkdirSync(box.at("disk"));
  const serve = [COMMAND, "serve", "--store", "disk/farm", "--redis", box.redisUrl, "--port", `${port}`, "--json"];
  const mounted = 'mount -t tmpfs -o size=4m tmpfs disk && exec "$@"';
  const server = box.spawn("unshare", ["-rm", "sh", "-c", mounted, "sh", process.execPath, ...serve]);
  await until(() => server.output.stdout.includes("listening"));
  const client = new PassmillClient(`http://127.0.0.1:${port}`);
  const worker = Number(/"pid":(\d+)/.exec(server.output.stdout)[1]);
  const filler = `/proc/${server.child.pid}/root${box.at("disk/filler")}`;

  process.kill(worker, "SIGSTOP");
  let job;
  try {
    job = await submit(client, model());
    expect(() => writeFileSync(filler, Buffer.alloc(2 ** 23))).toThrow("ENOSPC");
  } finally {
    process.kill(worker, "SIGCONT");
  }
  await expect(submit(client, model({ seed: 1 }))).rejects.toMatchObject({
    problem: { status: 503, code: "store-unavailable" },
  });
  // More often than a job has attempts.
  await until(() => server.output.stdout.match(/waits for the store/g)?.length > 3);
  rmSync(filler);
  expect(await endOf(client, job)).toBe("succeeded");
});
