import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { BlobStore, digestOf, StoreError, StoreUnavailable } from "../../src/index.ts";
import { PART_BYTES, S3Storage } from "../../src/s3.ts";
import { s3Settings } from "../../src/s3-settings.ts";
import { Scratch } from "../../src/scratch.ts";
import { keysOf, streamOf, testStorageContract } from "../storage-contract.js";
import { Seaweed } from "./seaweed.js";

const weed = new Seaweed();
beforeAll(() => weed.start());
afterAll(() => weed.remove());

let prefix;
let temporary;
beforeEach(() => {
  prefix = `team.a/${randomUUID()}`;
  temporary = mkdtempSync(join(tmpdir(), "passmill-s3-"));
  return () => rmSync(temporary, { recursive: true });
});

function open({ location = `s3://farm/${prefix}`, env, patience } = {}) {
  return new S3Storage(s3Settings(location, { ...weed.env, ...env }), new Scratch(2 ** 30, temporary), patience);
}

const scratchFiles = () => readdirSync(temporary, { recursive: true }).filter((path) => path.includes("/"));

/**
 * A storage whose requests pass through `meddle(incoming, outgoing, forward)`. `forward()` gives the server's answer,
 * and an answer that `meddle` returns is passed on.
 */
async function behindProxy(meddle) {
  const proxy = createServer(async (incoming, outgoing) => {
    const forward = async () => {
      const { method, headers, url } = incoming;
      const onward = request(weed.env.AWS_ENDPOINT_URL_S3 + url, { method, headers }).end(await buffer(incoming));
      const [answer] = await once(onward, "response");
      return { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) };
    };
    const answer = await meddle(incoming, outgoing, forward);
    if (answer?.status) outgoing.writeHead(answer.status, answer.headers).end(answer.body);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  const env = { AWS_ENDPOINT_URL_S3: `http://127.0.0.1:${proxy.address().port}` };
  return open({ env, patience: { silenceMs: 10_000, pausesMs: [1, 1, 1] } });
}

/** Gives every other request to `fault`. */
function flaky(fault) {
  const failed = new Set();
  return behindProxy((incoming, outgoing, forward) => {
    const asked = incoming.method + incoming.url;
    if (failed.delete(asked)) return forward();
    failed.add(asked);
    return fault(outgoing, forward);
  });
}

describe("the contract", () => testStorageContract(() => open()));

test("stores under different prefixes, and under none, are apart", async () => {
  const stores = ["", `/${prefix}`, `/${prefix}2/`].map((path) => open({ location: `s3://farm${path}` }));
  for (const [i, storage] of stores.entries()) await storage.write(`apart/${i}`, new Uint8Array());
  for (const [i, storage] of stores.entries()) expect(await keysOf(storage, "apart")).toEqual([`apart/${i}`]);
});

test("a blob is fetched once for all who check it out, and a damaged one is refused", async () => {
  let fetches = 0;
  const storage = await behindProxy(({ method }, _outgoing, forward) => {
    if (method === "GET") fetches++;
    return forward();
  });
  const blobs = new BlobStore(storage);
  const { digest } = await blobs.put(Buffer.from("weights"));
  const [key] = await keysOf(open(), "blobs");
  await storage.write(key, Buffer.from("weighty"));
  await expect(blobs.checkOut(digest)).rejects.toThrow("damaged");
  expect(scratchFiles()).toEqual([]);

  await blobs.put(Buffer.from("weights"));
  fetches = 0;
  for (const file of await Promise.all([blobs.checkOut(digest), blobs.checkOut(digest)])) await file.release();
  expect(readFileSync((await blobs.checkOut(digest)).path, "utf8")).toBe("weights");
  expect(fetches).toBe(1);
});

test("a stream that fails leaves no upload open and no draft", async () => {
  for (const expected of [undefined, "a/key"]) {
    const chunks = streamOf(randomBytes(PART_BYTES + 1), new Error("cut"));
    await expect(open().writeStream(chunks, () => "a/key", expected)).rejects.toThrow("cut");
  }
  const { body } = await weed.client().send({ method: "GET", query: { uploads: "" } });
  expect(`${body}`).toContain("ListMultipartUploadsResult");
  expect(`${body}`).not.toContain(prefix);
  expect(scratchFiles()).toEqual([]);
});

const FAULTS = {
  "a 503": () => ({ status: 503, body: "<Error><Code>SlowDown</Code></Error>" }),
  "a lost answer": (outgoing, forward) => forward().then(() => outgoing.destroy()),
  "half an answer": async (outgoing, forward) => {
    const { status, headers, body } = await forward();
    if (body.length === 0) return outgoing.destroy();
    outgoing.writeHead(status, headers).write(body.subarray(0, body.length >> 1), () => outgoing.destroy());
  },
};

test.each(Object.keys(FAULTS))("every call rides out %s", async (fault) => {
  const storage = await flaky(FAULTS[fault]);
  expect(await storage.create("a/key", Buffer.from("first"))).toBe(true);
  expect(await storage.create("a/key", Buffer.from("first"))).toBe(false);
  expect(await keysOf(storage, "a")).toEqual(["a/key"]);
  const blobs = new BlobStore(storage);
  const bytes = randomBytes(2 * PART_BYTES + 1);
  const { digest } = await blobs.putStream(streamOf(bytes), digestOf(bytes));
  expect(bytes.equals(await blobs.read({ digest }))).toBe(true);
  expect(bytes.equals(readFileSync((await blobs.checkOut(digest)).path))).toBe(true);
});

test("an upload whose end fails under a status of 200 is not taken for done", async () => {
  const storage = await behindProxy(({ method, url }, _outgoing, forward) =>
    method === "POST" && url.includes("uploadId")
      ? { status: 200, body: "<Error><Code>InternalError</Code></Error>" }
      : forward(),
  );
  await expect(storage.write("a/key", randomBytes(PART_BYTES + 1))).rejects.toThrow(StoreUnavailable);
  expect(await storage.stat("a/key")).toBeUndefined();
});

test("a wrong secret, a wrong key and a missing bucket are named, and no credential is", async () => {
  const cases = [
    [{ env: { AWS_SECRET_ACCESS_KEY: "hunter2" } }, "check AWS_SECRET_ACCESS_KEY"],
    [{ env: { AWS_ACCESS_KEY_ID: "hunter2" } }, "check AWS_ACCESS_KEY_ID"],
    [{ location: "s3://absent" }, "create the bucket"],
  ];
  for (const [settings, remedy] of cases) {
    const error = await open(settings)
      .read("identity")
      .catch((error) => error);
    expect(error.constructor).toBe(StoreError);
    expect(error.message).toContain(remedy);
    expect(error.stack).not.toMatch(RegExp(`hunter2|${weed.env.AWS_ACCESS_KEY_ID}|${weed.env.AWS_SECRET_ACCESS_KEY}`));
  }
});

test("a frozen server fails every request, and serves again when it thaws", async () => {
  await open().write("a/key", Buffer.from("kept"));
  const storage = open({ patience: { silenceMs: 200, pausesMs: [1, 1, 1] } });
  weed.signal("SIGSTOP");
  const outcomes = await Promise.allSettled(Array.from({ length: 2000 }, () => storage.read("a/key")));
  weed.signal("SIGCONT");
  expect(outcomes.every(({ reason }) => reason instanceof StoreUnavailable)).toBe(true);
  await expect.poll(async () => `${await storage.read("a/key")}`, { timeout: 60_000 }).toBe("kept");
});
