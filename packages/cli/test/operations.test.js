import { once } from "node:events";
import { request } from "node:http";
import { PassmillClient } from "@passmill/api/client";
import { afterEach, beforeEach, expect, test } from "vitest";
import { model, PRUNE, Sandbox, until } from "./harness.js";

const [WRITER, SECOND, READER, STRANGER] = ["writer", "second", "reader", "stranger"].map(
  (it) => `${it}-0123456789abcdef`,
);

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

const bearing = (token) => ({ authorization: `Bearer ${token}` });

test("a server does not start off loopback without a token, nor with a short one", async () => {
  const open = await box.run(["serve", "--port", "0", "--host", "0.0.0.0"]);
  expect(open).toMatchObject({ status: 2, stderr: expect.stringContaining("set PASSMILL_TOKEN") });
  const weak = await box.run(["serve", "--port", "0"], { PASSMILL_READ_TOKEN: "hunter2" });
  expect(weak).toMatchObject({ status: 2, stderr: expect.stringContaining("at least 16") });
  expect(weak.stderr).not.toContain("hunter2");
});

test("every route but the probes and the docs needs a token, and a read-only one changes nothing", async () => {
  box.env = { PASSMILL_TOKEN: `${WRITER}, ${SECOND}`, PASSMILL_READ_TOKEN: READER };
  const server = await box.serve();
  const { url } = server;
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  for (const [path, operations] of Object.entries(paths)) {
    for (const method of Object.keys(operations)) {
      const route = url + path.replace(/\{\w+\}/g, "0");
      const statuses = [];
      for (const headers of [{}, bearing(STRANGER), bearing(READER), bearing(SECOND)]) {
        const { status } = await fetch(route, { method: method.toUpperCase(), headers });
        statuses.push(status === 401 || status === 403 ? status : "in");
      }
      const expected = /z$/.test(path) ? ["in", "in", "in"] : [401, 401, method === "get" ? "in" : 403];
      expect(statuses, `${method} ${path}`).toEqual([...expected, "in"]);
    }
  }
  expect((await fetch(`${url}/%761/jobs`)).status).toBe(401);
  const [named] = await once(
    request(`${url}/v1/jobs`, { headers: { host: "farm.test", ...bearing(READER) } }).end(),
    "response",
  );
  expect(named.resume().statusCode).toBe(200);

  box.write({ "a.mlir": model() });
  const compile = (token) =>
    box.run(["compile", "a.mlir", "-o", "out"], { PASSMILL_SERVER: url, PASSMILL_TOKEN: token });
  expect(await compile("")).toMatchObject({ status: 2, stderr: expect.stringContaining("set PASSMILL_TOKEN") });
  expect(await compile(READER)).toMatchObject({ status: 2, stderr: expect.stringContaining("can only read") });
  expect(await compile(WRITER)).toMatchObject({ status: 0 });
  const { stdout, stderr } = await server.stop();
  expect(stdout + stderr).not.toContain("0123456789abcdef");
});

test("a password that Redis refuses reaches no log", async () => {
  const { port } = await box.redisOnPort("--requirepass", "right-secret");
  box.env = { PASSMILL_REDIS: `redis://:wrong-secret@127.0.0.1:${port}` };
  const server = await box.serve();
  await until(() => server.output.stdout.includes("WRONGPASS"));
  expect([(await fetch(`${server.url}/healthz`)).status, (await fetch(`${server.url}/readyz`)).status]).toEqual([
    200, 503,
  ]);
  expect(await (await fetch(`${server.url}/metrics`)).text()).toContain("passmill_redis_up 0");
  const { stdout, stderr } = await server.stop();
  expect(stdout + stderr).not.toContain("-secret");
});

test("each token has its own rate limit, which a variable can set, and probes have none", async () => {
  box.env = {
    PASSMILL_TOKEN: `${WRITER},${SECOND}`,
    PASSMILL_RATE_LIMIT: "2",
    PASSMILL_NO_WORKER: "1",
    PASSMILL_MAX_UPLOAD: "",
  };
  const { url, output } = await box.serve();
  expect(output.stdout).toContain("add workers with");
  const ask = (token, route = "/v1/jobs") => fetch(url + route, { headers: bearing(token) });
  const statuses = [];
  for (const token of [WRITER, WRITER, WRITER, SECOND]) statuses.push((await ask(token)).status);
  expect(statuses).toEqual([200, 200, 429, 200]);
  const refusal = await ask(WRITER);
  expect(Number(refusal.headers.get("retry-after"))).toBeGreaterThan(0);
  expect(await refusal.json()).toMatchObject({ code: "too-many-requests" });
  expect((await ask(WRITER, "/readyz")).status).toBe(200);
});

test("metrics and the list of workers cover the whole farm", async () => {
  const { url, redis } = await box.serve("--no-worker");
  const client = new PassmillClient(url);
  const metrics = async () => (await fetch(`${url}/metrics`)).text();
  const submit = () => client.submit(Buffer.from(model()), { pipeline: PRUNE });
  const { id } = await submit();
  expect(await metrics()).toContain('passmill_queue_jobs{state="waiting"} 1');

  const worker = await box.worker(redis);
  await client.finished(id);
  await submit();
  await until(async () => (await metrics()).includes('result="miss"'));
  const [facts] = await client.workers();
  expect(facts).toMatchObject({ threads: 1, compiler: (await client.health()).version });
  const text = await metrics();
  expect(text).toContain('passmill_cache_results_total{result="hit"} 1');
  expect(text).toContain(`passmill_job_compile_seconds_count{worker="${facts.id}"} 1`);
  expect(text).toContain(`passmill_pass_seconds_total{pass="${PRUNE}",worker="${facts.id}"}`);
  expect(text).toContain('passmill_http_requests_total{route="/v1/jobs",status="202"} 2');
  await worker.stop();
  expect(await client.workers()).toEqual([]);
});
