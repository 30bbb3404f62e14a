// What can be tested of an S3 store without a real server. The rest is in s3/.

import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { hostname, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { StoreError, StoreUnavailable } from "../src/index.ts";
import { S3Storage } from "../src/s3.ts";
import { s3Settings } from "../src/s3-settings.ts";
import { Scratch } from "../src/scratch.ts";

const KEYS = { AWS_ACCESS_KEY_ID: "id", AWS_SECRET_ACCESS_KEY: "hunter2" };

let temporary;
beforeEach(() => {
  temporary = mkdtempSync(join(tmpdir(), "passmill-s3-"));
  return () => rmSync(temporary, { recursive: true });
});

describe("settings", () => {
  test.each([
    ["s3://farm", {}, "https://farm.s3.us-east-1.amazonaws.com/", ""],
    ["s3://my.farm/a/b/", { AWS_REGION: "eu-west-1" }, "https://s3.eu-west-1.amazonaws.com/my.farm/", "a/b/"],
    ["s3://farm/a", { AWS_ENDPOINT_URL: "http://localhost:1/s3/" }, "http://localhost:1/s3/farm/", "a/"],
    ["s3://farm/", { AWS_ENDPOINT_URL: "http://a", AWS_ENDPOINT_URL_S3: "http://b" }, "http://b/farm/", ""],
  ])("%s with %o", (location, env, bucket, prefix) => {
    const settings = s3Settings(location, { ...KEYS, ...env });
    expect([settings.bucket.href, settings.prefix]).toEqual([bucket, prefix]);
  });

  test.each([
    ["s3://id:hunter2@farm", {}, "s3://BUCKET/PREFIX"],
    ["s3://farm/a/../b", {}, "s3://BUCKET/PREFIX"],
    ["s3://farm/a b", {}, "s3://BUCKET/PREFIX"],
    ["s3://farm", { AWS_SECRET_ACCESS_KEY: "" }, "AWS_SECRET_ACCESS_KEY"],
    ["s3://farm", { AWS_SESSION_TOKEN: "hunter2\n" }, "white space"],
    ["s3://farm", { AWS_ENDPOINT_URL: "http://id:hunter2@localhost" }, "AWS_ENDPOINT_URL"],
    ["s3://farm", { AWS_ENDPOINT_URL: "localhost:9000" }, "AWS_ENDPOINT_URL"],
    ["s3://farm", { AWS_REGION: "a/b" }, "AWS_REGION"],
  ])("%s with %o is refused, and its secret is not repeated", (location, env, cause) => {
    const opening = () => s3Settings(location, { ...KEYS, ...env });
    expect(opening).toThrow(StoreError);
    expect(opening).toThrow(cause);
    expect(opening).not.toThrow("hunter2");
  });
});

describe("a server that misbehaves", () => {
  async function servedBy(handler, env) {
    const server = createServer(handler).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const AWS_ENDPOINT_URL = `http://127.0.0.1:${server.address().port}`;
    const settings = s3Settings("s3://farm", { ...KEYS, ...env, AWS_ENDPOINT_URL });
    return new S3Storage(settings, new Scratch(0, temporary), { silenceMs: 1000, pausesMs: [1, 1] });
  }

  test("by ignoring If-None-Match is refused", async () => {
    const storage = await servedBy((_request, response) => response.end());
    await expect(storage.create("key", Buffer.from("a"))).rejects.toThrow("ignores If-None-Match");
  });

  test("by failing is asked a bounded number of times", async () => {
    const handler = vi.fn((_request, response) => response.writeHead(500).end());
    await expect((await servedBy(handler)).read("key")).rejects.toThrow(StoreUnavailable);
    expect(handler).toHaveBeenCalledTimes(3);
  });

  test("by falling silent in mid-answer is given up on", async () => {
    const storage = await servedBy((_request, response) => response.write("a start"));
    await expect(storage.checkOut("key")).rejects.toThrow("silent");
  });

  test("by quoting the session token does not put it in a message", async () => {
    const quote = ({ headers }, response) =>
      response.writeHead(400).end(`<Error><Code>ExpiredToken</Code>${headers["x-amz-security-token"]}</Error>`);
    const handler = vi.fn(quote);
    const storage = await servedBy(handler, { AWS_SESSION_TOKEN: "session" });
    await expect(storage.read("key")).rejects.toThrow(/^the store s3:\/\/farm answers ExpiredToken to GET key$/);
    expect(handler.mock.calls.map(([{ headers }]) => headers["x-amz-security-token"])).toEqual(["session"]);
  });

  test("by not being S3 does not give an empty listing", async () => {
    const storage = await servedBy((_request, response) => response.end("<html></html>"));
    await expect(storage.list("jobs").next()).rejects.toThrow("does not speak S3");
  });
});

describe("scratch", () => {
  const fetch = async (path) => {
    writeFileSync(path, Buffer.alloc(10_000));
    return true;
  };

  test("drops the least recently used past its limit, and never one in use", async () => {
    const scratch = new Scratch(25_000, temporary);
    const files = [];
    for (const name of "abcd") files.push(await scratch.checkOut(name, fetch));
    const kept = () => [..."abcd"].filter((_, i) => existsSync(files[i].path)).join("");
    const again = await scratch.checkOut("a", fetch);
    for (const i of [0, 0]) await files[i].release();
    expect(kept()).toBe("abcd");
    for (const file of [files[1], files[2], files[3], again]) await file.release();
    expect(kept()).toBe("ad");
    await scratch.checkOut("e", fetch);
    expect(kept()).toBe("a");
  });

  test("remembers neither an absence nor a failure, and fetches again what was cleaned away", async () => {
    const scratch = new Scratch(25_000, temporary);
    expect(await scratch.checkOut("a", async () => false)).toBeUndefined();
    await expect(scratch.checkOut("a", () => Promise.reject(new Error("down")))).rejects.toThrow("down");
    const file = await scratch.checkOut("a", fetch);
    await file.release();
    rmSync(dirname(file.path), { recursive: true });
    expect(existsSync((await scratch.checkOut("a", fetch)).path)).toBe(true);
  });

  test("clears what a dead process of this host left, and nothing else", async () => {
    const dead = spawnSync(process.execPath, ["--version"]).pid;
    const owners = [`${hostname()}@${dead}`, `${hostname()}@${process.ppid}`, `elsewhere@${dead}`];
    const names = owners.map((owner) => `passmill-scratch-${owner}-abcdef`);
    for (const name of names) mkdirSync(join(temporary, name));
    const first = await new Scratch(0, temporary).checkOut("a", fetch);
    await new Scratch(0, temporary).checkOut("a", fetch);
    expect(names.map((name) => readdirSync(temporary).includes(name))).toEqual([false, true, true]);
    expect(existsSync(first.path)).toBe(true);
  });
});
