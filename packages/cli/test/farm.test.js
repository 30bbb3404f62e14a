import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PassmillClient } from "@passmill/api/client";
import { afterEach, beforeEach, expect, test } from "vitest";
import { ask, BROKEN, ENDLESS, isHealthy, model, PRUNE, ROOT, Sandbox, until } from "./harness.js";

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

const submit = (client, text = model()) => client.submit(Buffer.from(text), { pipeline: PRUNE, cache: false });

const redisPid = async (url) => Number(/process_id:(\d+)/.exec(await ask(url, "info", "server"))[1]);

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("a farm with a separate worker gives what a local compile gives", async () => {
  box.write({ "zoo/heavy.mlir": model({ weights: 300_000 }), "zoo/sub/bad.mlir": BROKEN });
  const server = await box.serve("--no-worker");
  await box.worker(server.redis);
  const compile = ["compile", "zoo", join(ROOT, "examples"), "--target", "mhlo"];
  const local = await box.json([...compile, "-o", "local"]);
  const remote = await box.json([...compile, "-o", "remote", "--server", server.url]);

  expect(remote).toMatchObject({ succeeded: 4, failed: 1 });
  expect(box.files("remote")).toEqual(box.files("local"));
  for (const file of box.files("local")) {
    expect(readFileSync(box.at("remote", file)).equals(readFileSync(box.at("local", file))), file).toBe(true);
  }
  const essence = ({ name, label, status, options, diagnostics, outputs }) => {
    return { name, label, status, options, diagnostics, outputs };
  };
  expect(remote.jobs.map(essence)).toEqual(local.jobs.map(essence));
  const ir = ["show", "recurrent", "--pass", "3", "--ir"];
  expect(await box.run([...ir, "--server", server.url])).toEqual(await box.run(ir));
});

test("a large output's weights come from the local input, and from the farm if that has changed", async () => {
  const heavy = model({ weights: 2_200_000 });
  box.write({ "heavy.mlir": heavy });
  const server = await box.serve("--no-worker");
  const compile = (out) => ["compile", "heavy.mlir", "-o", out, "--server", server.url];
  const downloads = async () =>
    /\/output",status="200"} (\d+)/.exec(await (await fetch(`${server.url}/metrics`)).text())?.[1];
  const [local] = (await box.json(["compile", "heavy.mlir", "-o", "local"])).jobs;
  expect(local.input.digest).toMatch(/^blake3:/);
  const hit = async () => (await box.json(["compile", "heavy.mlir", "-o", "again"])).jobs[0].cachedFrom;
  expect(await hit()).toBe(local.id);

  const waiting = box.start(compile("changed"));
  await until(() => waiting.output.stderr.includes("Batch"));
  box.write({ "heavy.mlir": heavy.replace(/.(?="> :)/, "5") });
  expect(await hit()).toBeUndefined();
  await box.worker(server.redis);
  expect([(await waiting.ended).status, await downloads()]).toEqual([0, "1"]);
  box.write({ "heavy.mlir": heavy });
  expect([(await box.run(compile("same"))).status, await downloads()]).toEqual([0, "1"]);
  const expected = readFileSync(box.at("local/heavy.mlir"));
  for (const out of ["changed", "same"]) expect(readFileSync(box.at(out, "heavy.mlir")).equals(expected)).toBe(true);
});

test("stats, diffs, outputs and queued jobs outlive a restart of everything", async () => {
  const first = await box.serve("--no-worker");
  const worker = await box.worker(first.redis);
  let client = new PassmillClient(first.url);
  const { id } = await client.finished((await submit(client, model({ weights: 1000 }))).id);
  const everything = async (url) => {
    const routes = ["", "/passes", "/passes/1/diff", "/passes/1/ir", "/output"];
    const responses = await Promise.all(routes.map((route) => fetch(`${url}/v1/jobs/${id}${route}`)));
    expect(responses.map(({ status }) => status)).toEqual(routes.map(() => 200));
    return Promise.all(responses.map((response) => response.text()));
  };
  const before = await everything(first.url);
  expect(await worker.stop()).toMatchObject({ status: 0, stderr: "" });
  const [kept, cancelled] = [await submit(client), await submit(client)];
  await client.cancel(cancelled.id);
  expect(await first.stop()).toMatchObject({ status: 0, stderr: "" });

  const second = await box.serve();
  client = new PassmillClient(second.url);
  expect(await everything(second.url)).toEqual(before);
  expect(await client.finished(kept.id)).toMatchObject({ status: "succeeded" });
  expect(await client.job(cancelled.id)).toMatchObject({ status: "cancelled", outputs: [] });
  expect((await box.run(["show", id, "--store", "farm", "--pass", "1"])).stdout).toContain("@unused");
});

test("the private Redis is set up for a queue, is started again if it dies, and ends with its server", async () => {
  const server = await box.serve();
  const settings = { port: "0", appendonly: "yes", "maxmemory-policy": "noeviction" };
  for (const setting of Object.entries(settings)) {
    expect(await ask(server.redis, "config", "get", setting[0])).toEqual(setting);
  }
  expect((await box.run(["serve", "--port", "0", "--store", "farm"])).stderr).toContain("another server is using");

  process.kill(await redisPid(server.redis), "SIGKILL");
  await until(() => server.output.stdout.includes("Redis is back"));
  await until(() => isHealthy(server));
  const client = new PassmillClient(server.url);
  expect(await client.finished((await submit(client)).id)).toMatchObject({ status: "succeeded" });

  const pid = await redisPid(server.redis);
  expect(await server.stop("SIGINT")).toMatchObject({ status: 0, stderr: "" });
  expect(isAlive(pid)).toBe(false);
});

test("a killed server leaves no Redis behind, even with a store too deep for a socket's path", async () => {
  const server = await box.serve("--store", "deep".repeat(30));
  const pid = await redisPid(server.redis);
  await server.stop("SIGKILL");
  await until(() => !isAlive(pid));
  expect(await isHealthy(await box.serve("--store", "deep".repeat(30)))).toBe(true);
});

test("a long poll sends Redis nothing, and is answered when the server stops", async () => {
  const server = await box.serve("--no-worker");
  const { id } = await submit(new PassmillClient(server.url));
  const poll = fetch(`${server.url}/v1/jobs/${id}?wait=600`);
  await ask(server.redis, "config", "resetstat");
  expect(await (await fetch(`${server.url}/v1/jobs/${id}?wait=0.5`)).json()).toMatchObject({ status: "queued" });
  const commands = (await ask(server.redis, "info", "commandstats")).match(/(?<=cmdstat_)\w+/g);
  expect(commands.filter((name) => !["config", "info", "client", "hello"].includes(name))).toEqual([]);
  expect(await server.stop()).toMatchObject({ status: 0 });
  expect(await (await poll).json()).toMatchObject({ status: "queued" });
});

test("a job whose input the store has lost fails with that reason, and another store's worker is warned", async () => {
  const server = await box.serve("--no-worker");
  const client = new PassmillClient(server.url);
  const { id } = await submit(client);
  const stranger = await box.worker(server.redis, "--store", "elsewhere");
  await until(() => stranger.output.stdout.includes("another store"));
  expect(await client.job(id)).toMatchObject({ status: "queued" });

  rmSync(box.at("farm/blobs"), { recursive: true });
  await box.worker(server.redis);
  const { status, diagnostics } = await client.finished(id);
  expect(status).toBe("failed");
  expect(diagnostics).toMatchObject([{ code: "infrastructure", message: expect.stringContaining("has lost") }]);
});

test("an interrupted compile cancels its jobs on the farm", async () => {
  box.write({ "a.mlir": ENDLESS.text });
  const { url } = await box.serve();
  const client = new PassmillClient(url);
  const command = box.start(["compile", "a.mlir", "-o", "out", "--server", url, "--pass-pipeline", ENDLESS.pipeline]);
  await until(async () => (await client.jobs({ status: "running" })).jobs.length);
  expect(await command.stop("SIGINT")).toMatchObject({ status: 130 });
  expect((await client.jobs()).jobs).toMatchObject([{ status: "cancelled" }]);
});

test("what keeps a farm from working is said, with status 2", async () => {
  const expectRefusal = async (answer, message) => {
    expect(await answer).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  };
  box.write({ "a.mlir": model(), "large.mlir": model({ weights: 1_000_000 }) });
  await expectRefusal(box.run(["serve", "--port", "0"], { PATH: box.path }), "apt-get install redis-server");
  await expectRefusal(box.run(["worker", "--redis", "localhost"]), "--redis takes a URL");

  const server = await box.serve("--max-upload", "1M");
  await expectRefusal(box.run(["serve", "--port", new URL(server.url).port]), "is in use");
  expect(existsSync(box.at(".passmill/redis/redis.sock"))).toBe(false);
  const compile = ["compile", "a.mlir", "large.mlir", "-o", "out", "--pass-pipeline", PRUNE, "--server", server.url];
  await expectRefusal(box.run(compile), "--max-upload");
  await server.stop();
  await expectRefusal(box.run(compile), `cannot reach ${server.url}`);
  expect(box.files("out")).toEqual(["a.mlir"]);
});

test("a pipeline gives the bytes of `opt`, locally and on a farm", async () => {
  const pipeline = ["--pass-pipeline", "builtin.module(tf-guarantee-all-funcs-one-use,func.func(cse))"];
  const fixture = "packages/passes/test/fixtures/tf-guarantee-all-funcs-one-use/copies.mlir";
  const [text] = readFileSync(join(ROOT, fixture), "utf8").split("// -----");
  box.write({ "a.mlir": `func.func private @zeta()\n${text}` });
  const { stdout } = await box.run(["opt", "a.mlir", ...pipeline]);
  expect(stdout).toMatch(/^module {\n {2}func.func private @zeta/);
  const server = await box.serve();
  await box.run(["compile", "a.mlir", "-o", "here", ...pipeline]);
  await box.run(["compile", "a.mlir", "-o", "there", "--server", server.url, ...pipeline]);
  for (const folder of ["here", "there"]) expect(readFileSync(box.at(folder, "a.mlir"), "utf8")).toBe(stdout);
});
