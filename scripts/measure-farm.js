// Measures a farm on this machine against bare BullMQ: node scripts/measure-farm.js [JOBS]. TMPDIR says where its store is.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Queue, Worker } from "bullmq";
import { build } from "esbuild";
import { Redis } from "ioredis";
import pLimit from "p-limit";

const jobs = Number(process.argv[2] ?? 10_000);
const QUERIES = 1000;
const range = (length) => Array.from({ length }, (_, i) => i);
const mebibytes = (pid) => Math.round(execFileSync("ps", ["-o", "rss=", "-p", `${pid}`]) / 1024);

const model = (i) => `func.func @main(%x: tensor<i32>) -> tensor<i32> {
  %0 = "tf.Const"() <{value = dense<${i}> : tensor<i32>}> : () -> tensor<i32>
  %1 = "tf.AddV2"(%0, %x) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %1 : tensor<i32>
}
`;

async function rate(title, work) {
  const start = performance.now();
  const answer = await work();
  const perSecond = (1000 * jobs) / (performance.now() - start);
  console.log(`${title}: ${Math.round(perSecond)} a second`);
  return { perSecond, answer };
}

async function noOps(path) {
  const connection = new Redis({ path, maxRetriesPerRequest: null });
  const queue = new Queue("bare", { connection });
  const worker = new Worker("bare", async () => {}, { connection });
  let done = 0;
  worker.on("completed", () => ++done === jobs && worker.emit("all"));
  const all = once(worker, "all");
  await queue.addBulk(range(jobs).map(() => ({ name: "nothing", opts: { removeOnComplete: true } })));
  await all;
  await Promise.all([worker.close(), queue.close()]);
  connection.disconnect();
}

const root = join(import.meta.dirname, "..");
const store = mkdtempSync(join(tmpdir(), "passmill-"));
const outfile = join(store, "client.mjs");
await build({ entryPoints: [join(root, "packages/api/src/client.ts")], outfile, bundle: true, format: "esm" });
const { PassmillClient } = await import(outfile);

const serve = ["serve", "--port", "0", "--store", store, "--rate-limit", "1000000000", "--json"];
const child = spawn(process.execPath, [join(root, "packages/cli/bin/passmill.js"), ...serve], {
  stdio: ["ignore", "pipe", "inherit"],
});
const ended = once(child, "close");
try {
  const server = {};
  for await (const line of createInterface(child.stdout)) if (Object.assign(server, JSON.parse(line)).url) break;
  child.stdout.resume();
  const client = new PassmillClient(server.url);
  const bare = await rate("Bare BullMQ's no-op jobs, one at a time", () => noOps(server.redis.replace("unix://", "")));

  const { answer: members } = await rate("Uploads", () =>
    pLimit(8).map(range(jobs), async (i) => {
      const bytes = Buffer.from(model(i));
      const digest = `sha256:${Buffer.from(await crypto.subtle.digest("SHA-256", bytes)).toString("hex")}`;
      await client.putBlob(digest, bytes);
      return { name: `m${i}`, input: { kind: "blob", digest } };
    }),
  );
  const memory = [];
  const farm = await rate("Distinct jobs, from a batch's submission to its end", async () => {
    const batch = await client.submitBatch({ jobs: members });
    let done = 0;
    for await (const { event, data } of client.events(batch.id)) {
      if (event !== "job") continue;
      if (data.status !== "succeeded") throw new Error(`${data.name}: ${data.diagnostics[0]?.message}`);
      if (++done % Math.ceil(jobs / 5) === 0) memory.push([child.pid, server.pid].map(mebibytes).join("/"));
    }
    return batch.jobs;
  });
  console.log(`That is ${((100 * farm.perSecond) / bare.perSecond).toFixed(1)}% of bare BullMQ's rate`);
  console.log(`MiB of the server/worker after each fifth: ${memory.join(", ")}`);

  const times = [];
  for (const i of range(QUERIES)) {
    const start = performance.now();
    await client.job(farm.answer[(i * 7919) % jobs]);
    times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  console.log(
    `A job's status: ${times[QUERIES / 2].toFixed(1)} ms at the median, ${times[0.99 * QUERIES].toFixed(1)} ms at the 99th percentile`,
  );
} finally {
  child.kill();
  await ended;
  rmSync(store, { recursive: true });
}
