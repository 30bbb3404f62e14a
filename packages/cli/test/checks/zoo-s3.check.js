// The zoo's judge, in ../shared, through a farm whose processes share only Redis and a bucket.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { Seaweed } from "../../../store/test/s3/seaweed.js";
import { COMMAND, model, ROOT, Sandbox } from "../harness.js";

const SMALL_JOBS = 200;

/** Passes connections on to `url`, and counts the bytes and the requests. */
async function countingProxy(url) {
  const counts = { up: 0, down: 0, requests: {} };
  const proxy = createServer((near) => {
    const far = connect(new URL(url).port, "127.0.0.1");
    pipeline(near, far, near, () => {});
    near.on("data", (bytes) => {
      counts.up += bytes.length;
      const [, method] = /^(GET|HEAD|PUT|POST|DELETE) \//.exec(bytes.toString("latin1", 0, 8)) ?? [];
      if (method) counts.requests[method] = (counts.requests[method] ?? 0) + 1;
    });
    far.on("data", ({ length }) => (counts.down += length));
  }).unref();
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return { counts, url: `http://127.0.0.1:${proxy.address().port}` };
}

test("the zoo is right through S3, and a second run sends no model and needs no worker", async () => {
  const [weed, box] = [new Seaweed(), new Sandbox()];
  onTestFinished(() => Promise.all([box.remove(), weed.remove()]));
  await Promise.all([weed.start(), box.redis()]);
  const bucket = await countingProxy(weed.env.AWS_ENDPOINT_URL_S3);
  box.env = { ...weed.env, AWS_ENDPOINT_URL_S3: bucket.url };
  const server = await box.serve("--no-worker", "--redis", box.redisUrl, "--store", "s3://farm");
  const worker = await box.worker(box.redisUrl, "--store", "s3://farm", "--threads", "2");

  async function judge(title) {
    const { counts, url } = await countingProxy(server.url);
    const tool = [process.execPath, COMMAND, "compile", "--server", url].map((word) => JSON.stringify(word)).join(" ");
    const { status, stdout, stderr } = await box.spawn(join(ROOT, "../shared/zoo/check"), ["--tool", tool]).ended;
    expect(status, stdout + stderr).toBe(0);
    const metrics = await (await fetch(`${server.url}/metrics`)).text();
    const uploads = [...metrics.matchAll(/route="\/v1\/blobs(?:\/:digest)?".* (\d+)/g)];
    const total = uploads.reduce((sum, [, count]) => sum + Number(count), 0);
    const verdict = stdout.trim().split("\n").at(-1);
    console.log(`${title}: ${verdict}; ${counts.up} bytes sent, ${counts.down} received; ${total} uploads so far`);
    return { ...counts, uploads: total };
  }

  for (let seed = 0; seed < SMALL_JOBS; seed++) box.write({ [`small/${seed}.mlir`]: model({ seed }) });
  bucket.counts.requests = {};
  expect(await box.json(["compile", "small", "-o", "out", "--server", server.url])).toMatchObject({ failed: 0 });
  const each = Object.entries(bucket.counts.requests).map(
    ([name, count]) => `${(count / SMALL_JOBS).toFixed(1)} ${name}`,
  );
  console.log(`From its upload to its download, a small job took these requests to S3: ${each.join(", ")}`);

  const first = await judge("First run");
  await worker.stop();
  const second = await judge("Second run");
  expect(first.up).toBeGreaterThan(100_000_000);
  expect(second.uploads).toBe(first.uploads);
  expect(second.up).toBeLessThan(100_000);
});
