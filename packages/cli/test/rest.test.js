import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import { PassmillClient } from "@passmill/api/client";
import { digestOf } from "@passmill/store";
import { afterAll, beforeAll, expect, test } from "vitest";
import { BROKEN, ENDLESS, model, PRUNE, ROOT, Sandbox, until } from "./harness.js";

const MAX_UPLOAD = 32 * 2 ** 20;
let box;
let url;
let client;

beforeAll(async () => {
  box = new Sandbox();
  ({ url } = await box.serve("--max-upload", `${MAX_UPLOAD}`));
  client = new PassmillClient(url);
}, 60_000);
afterAll(() => box.remove());

const post = (query, body, headers) => fetch(`${url}/v1/jobs?${query}`, { method: "POST", body, headers });

async function compiled(text, submission) {
  const { id } = await client.submit(Buffer.from(text), { pipeline: PRUNE, cache: false, ...submission });
  return client.finished(id);
}

async function expectProblem(answer, status, code) {
  const response = await answer;
  expect(response.headers.get("content-type")).toMatch(/^application\/problem\+json/);
  const problem = await response.json();
  expect(problem).toMatchObject({ status, code, type: `urn:passmill:problem:${code}`, title: expect.any(String) });
  expect(response.status).toBe(status);
  return problem.detail;
}

test.each([undefined, "application/x-www-form-urlencoded", "application/json", "text/plain"])(
  "a model is taken with the content type %s",
  async (type) => {
    const accepted = await post(`pipeline=${PRUNE}`, Buffer.from(model()), type && { "content-type": type });
    expect(accepted.status).toBe(202);
    const { id } = await accepted.json();
    const job = await (await fetch(`${url}${accepted.headers.get("location")}?wait=60`)).json();
    expect(job).toMatchObject({
      id,
      status: "succeeded",
      name: "model",
      options: { target: "stablehlo", record: true },
    });
    const output = await (await fetch(`${url}/v1/jobs/${id}/output`)).text();
    expect(output).toContain("@main");
    expect(job.outputs).toEqual([{ extension: ".mlir", size: output.length, crc32: crc32(output) }]);
  },
);

test("passes have stats, IR and diffs, whole or for one function", async () => {
  const { id } = await compiled(model());
  const passes = await client.passes(id);
  expect(passes.map(({ index }) => index)).toEqual([0, 1]);
  expect(passes[1].functions).toContainEqual(
    expect.objectContaining({ function: "unused", changed: true, opsAfter: {}, thread: expect.any(Number) }),
  );
  expect(await client.passIr(id, 0)).toContain("@unused");
  expect(await client.passIr(id, 0, "main")).not.toContain("@unused");
  expect(await client.passDiff(id, 1)).toMatch(/^@@ .*^- *func\.func private @unused/ms);
  expect(await client.passDiff(id, 1, "main")).toBe("");
  await expectProblem(fetch(`${url}/v1/jobs/${id}/passes/2/diff`), 404, "no-such-pass");
  await expectProblem(fetch(`${url}/v1/jobs/${id}/passes/1/ir?function=absent`), 404, "no-such-function");
  await expectProblem(fetch(`${url}/v1/jobs/${id}/safetensors`), 404, "no-such-output");
  await expectProblem(fetch(`${url}/v1/jobs/${id}/cancel`, { method: "POST" }), 409, "already-finished");

  const unrecorded = await compiled(model(), { record: false });
  await expectProblem(fetch(`${url}/v1/jobs/${unrecorded.id}/passes/1/diff`), 404, "not-recorded");
});

test("written variables are served as safetensors", async () => {
  const { id } = await compiled(readFileSync(join(ROOT, "examples/recurrent.mlir")), { pipeline: undefined });
  const file = Buffer.from(await (await fetch(`${url}/v1/jobs/${id}/safetensors`)).arrayBuffer());
  const header = JSON.parse(file.toString("utf8", 8, 8 + file.readUInt32LE()));
  expect(header.state).toMatchObject({ dtype: "F32", shape: [4] });
});

test("a bad model is a failed job with diagnostics, not a failed request", async () => {
  const job = await compiled(BROKEN, { name: "bad" });
  expect(job).toMatchObject({ status: "failed", diagnostics: [{ location: { file: "bad.mlir", line: 2 } }] });
  await expectProblem(fetch(`${url}/v1/jobs/${job.id}/output`), 409, "not-compiled");
  await expect(client.output(job.id)).rejects.toMatchObject({ problem: { code: "not-compiled" } });
});

test("jobs are listed newest first, filtered and paged", async () => {
  const name = "listed";
  const ids = [];
  for (const text of [model(), BROKEN, model()]) ids.unshift((await compiled(text, { name })).id);
  const first = await client.jobs({ name, limit: 2 });
  const second = await client.jobs({ name, limit: 2, cursor: first.next });
  expect([...first.jobs, ...second.jobs].map(({ id }) => id)).toEqual(ids);
  expect(second.next).toBeUndefined();
  expect((await client.jobs({ name, status: "failed" })).jobs).toMatchObject([{ id: ids[1] }]);
});

test("cancelling a running job wakes its waiters and frees its thread", async () => {
  const { id } = await client.submit(Buffer.from(ENDLESS.text), { pipeline: ENDLESS.pipeline });
  await until(async () => (await client.job(id)).status === "running");
  expect(await (await fetch(`${url}/v1/jobs/${id}?wait=0.1`)).json()).toMatchObject({ status: "running" });
  await expectProblem(fetch(`${url}/v1/jobs/${id}/passes`), 409, "not-finished");
  const waiting = client.finished(id);
  expect(await client.cancel(id)).toMatchObject({ status: "cancelled" });
  expect(await waiting).toMatchObject({ status: "cancelled" });
  expect(await compiled(model())).toMatchObject({ status: "succeeded" });
  expect(await client.cancel(id)).toMatchObject({ status: "cancelled" });
});

test("mistakes in a request are named", async () => {
  expect(await expectProblem(post("target=tflite", model()), 400, "bad-request")).toContain("stablehlo, mhlo");
  expect(await expectProblem(post("taget=mhlo", model()), 400, "bad-request")).toContain("'taget'");
  expect(await expectProblem(post(""), 400, "bad-request")).toContain("empty");
  expect(await expectProblem(post("", new FormData()), 415, "unsupported-media-type")).toContain("--data-binary");
  await expectProblem(fetch(`${url}/v1/jobs?limit=0`), 400, "bad-request");
  await expectProblem(fetch(`${url}/v1/jobs/%E0%A4`), 400, "bad-request");
  await expectProblem(fetch(`${url}/v1/jobs/j-0000000000000000?wait=60`), 404, "no-such-job");
  await expectProblem(fetch(`${url}/v2`), 404, "no-such-route");
});

test("an upload over the limit is refused, whether it states its length or not, and is not kept", async () => {
  const before = box.files("farm/blobs");
  for (const stated of [true, false]) {
    const headers = stated ? { "content-length": MAX_UPLOAD + 1 } : {};
    const upload = request(`${url}/v1/jobs`, { method: "POST", headers }).on("error", () => {});
    upload.write(Buffer.alloc(stated ? 1 : MAX_UPLOAD + 1));
    const [response] = await once(upload, "response");
    expect(await json(response)).toMatchObject({ status: 413, detail: expect.stringContaining(`${MAX_UPLOAD}`) });
    upload.destroy();
  }
  expect(box.files("farm/blobs")).toEqual(before);
  expect(box.files("farm/drafts")).toEqual([]);
});

test("what Node's parser refuses is a problem document too", async () => {
  const answer = await fetch(`${url}/v1/jobs?name=${"n".repeat(20_000)}`);
  expect([answer.status, answer.headers.get("content-type")]).toEqual([413, "application/problem+json"]);
  expect(await answer.json()).toMatchObject({ code: "too-large" });
});

test("small blobs go in bulk, and are known by their own digests", async () => {
  const texts = ["", "one", "two"];
  const blobs = texts.map((text) => ({ digest: digestOf(text), size: text.length }));
  expect(await client.putSmallBlobs(texts.map(btoa))).toEqual(blobs);
  expect(await client.missingBlobs(blobs.map(({ digest }) => digest))).toEqual([]);
  for (const wrong of [["not base64!"], Array(257).fill("")])
    await expect(client.putSmallBlobs(wrong)).rejects.toMatchObject({ problem: { code: "bad-request" } });
});

test("an upload that is cut off makes no job and leaves no file", async () => {
  const upload = request(`${url}/v1/jobs?name=cut`, { method: "POST" }).on("error", () => {});
  upload.write(model({ weights: 10_000 }));
  await until(() => box.files("farm/drafts").length === 1);
  upload.destroy();
  await until(() => box.files("farm/drafts").length === 0);
  expect((await client.jobs({ name: "cut" })).jobs).toEqual([]);
});

test("only this machine's own names and pages are answered", async () => {
  const statusWith = async (headers) => {
    const [response] = await once(request(`${url}/healthz`, { headers }).end(), "response");
    return response.resume().statusCode;
  };
  expect(await statusWith({ origin: url })).toBe(200);
  expect(await statusWith({ host: `localhost:${new URL(url).port}` })).toBe(200);
  for (const host of ["example.test", "localhost.example.test"]) expect(await statusWith({ host })).toBe(403);
  for (const origin of ["http://example.test", "http://localhost:1", "null"]) {
    expect(await statusWith({ origin })).toBe(403);
  }
});

test("the OpenAPI page describes every route, and its assets are served", async () => {
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  const ofJob = [
    "",
    "/cancel",
    "/output",
    "/safetensors",
    "/reproducer",
    "/result",
    "/passes",
    "/passes/{pass}/ir",
    "/passes/{pass}/diff",
  ];
  const routes = [
    ...["", "/{id}", "/{id}/jobs", "/{id}/events", "/{id}/cancel", "/{id}/retry"].map((route) => `/v1/batches${route}`),
    "/v1/batches/{id}/report",
    "/v1/batches/{id}/compare/{other}",
    "/v1/jobs/{id}/compare/{other}",
    "/healthz",
    "/readyz",
    "/metrics",
    "/v1/workers",
    "/v1/queue",
    "/v1/server",
    "/v1/blobs",
    "/v1/blobs/missing",
    "/v1/blobs/{digest}",
    "/v1/jobs",
    ...ofJob.map((route) => `/v1/jobs/{id}${route}`),
  ];
  expect(Object.keys(paths).sort()).toEqual(routes.sort());
  const { requestBody, parameters, responses } = paths["/v1/jobs"].post;
  expect(requestBody.content).toHaveProperty(["application/octet-stream"]);
  expect(parameters.map(({ name }) => name)).toEqual(expect.arrayContaining(["name", "target", "pipeline"]));
  expect(responses.default.content).toHaveProperty(["application/problem+json"]);
  const [, script] = /src="([^"]*bundle\.js)"/.exec(await (await fetch(`${url}/docs`)).text());
  expect((await fetch(new URL(script, `${url}/docs`), { method: "HEAD" })).status).toBe(200);
});
