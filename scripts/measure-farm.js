// Measures a farm on this Linux machine against bare BullMQ: node scripts/measure-farm.js [JOBS [ROUNDS]]. TMPDIR says
// where its store is. The exit status is 1 if a figure misses its target.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue, Worker } from "bullmq";
import { build } from "esbuild";
import { Redis } from "ioredis";
import { cpuMs, mebibytes } from "./process-meters.js";

const jobs = Number(process.argv[2] ?? 10_000);
const rounds = Number(process.argv[3] ?? 5);
const QUERIES = 1000;
const TARGETS = { share: 0.1, statusMs: 20, growth: 1.1 };
const range = (length) => Array.from({ length }, (_, i) => i);

const model = (i) => `func.func @main(%x: tensor<i32>) -> tensor<i32> {
  %0 = "tf.Const"() <{value = dense<${i}> : tensor<i32>}> : () -> tensor<i32>
  %1 = "tf.AddV2"(%0, %x) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %1 : tensor<i32>
}
`;

async function timed(work) {
  const start = performance.now();
  const answer = await work();
  return { rate: Math.round((1000 * jobs) / (performance.now() - start)), answer };
}

async function noOps(path, concurrency) {
  const connection = new Redis({ path, maxRetriesPerRequest: null });
  const queue = new Queue("bare", { connection });
  const worker = new Worker("bare", async () => {}, { connection, concurrency });
  let done = 0;
  worker.on("completed", () => ++done === jobs && worker.emit("all"));
  await worker.waitUntilReady();
  const entries = range(jobs).map(() => ({ name: "nothing", opts: { removeOnComplete: true } }));
  const { rate } = await timed(() => Promise.all([once(worker, "all"), queue.addBulk(entries)]));
  await Promise.all([worker.close(), queue.close()]);
  connection.disconnect();
  return rate;
}

async function upload(first) {
  const members = [];
  for (let start = 0; start < jobs; start += MAX_BULK_BLOBS) {
    const texts = range(Math.min(MAX_BULK_BLOBS, jobs - start)).map((i) => btoa(model(first + start + i)));
    for (const { digest } of await client.putSmallBlobs(texts))
      members.push({ name: `m${members.length}`, input: { kind: "blob", digest } });
  }
  return members;
}

async function compile(members) {
  const batch = await client.submitBatch({ jobs: members });
  for await (const { event, data } of client.events(batch.id)) {
    if (event === "job" && (data.status !== "succeeded" || data.cachedFrom))
      throw new Error(`${data.name} was not compiled: ${data.diagnostics[0]?.message}`);
  }
  return batch.jobs;
}

/** What has been spent so far. */
async function meters() {
  const info = await redis.info("all");
  const number = (pattern) => Number(pattern.exec(info)?.[1] ?? 0);
  return {
    "ms of the server's CPU": cpuMs(child.pid),
    "ms of the worker's CPU": cpuMs(server.pid),
    "ms of Redis's CPU": cpuMs(number(/process_id:(\d+)/)),
    "Redis scripts": number(/cmdstat_eval:calls=(\d+)/) + number(/cmdstat_evalsha:calls=(\d+)/),
    "Redis commands, with those inside scripts": number(/total_commands_processed:(\d+)/),
  };
}

function storeSize() {
  const names = ["blobs", "jobs", "index", "cache", "batches"]
    .flatMap((folder) => readdirSync(join(store, folder), { recursive: true, withFileTypes: true }))
    .flatMap((entry) => (entry.isFile() ? statSync(join(entry.parentPath, entry.name)) : []));
  const files = [...new Map(names.map((stats) => [stats.ino, stats])).values()];
  return { objects: names.length, files: files.length, bytes: files.reduce((sum, { size }) => sum + size, 0) };
}

const perJob = (totals, count) =>
  Object.entries(totals)
    .map(([what, total]) => `${Number((total / count).toPrecision(3))} ${what}`)
    .join("; ");

const percent = (share) => `${(100 * share).toFixed(1)}%`;

function report(text, isMet) {
  console.log(`${isMet ? "met   " : "MISSED"} ${text}`);
  if (!isMet) process.exitCode = 1;
}

const root = join(import.meta.dirname, "..");
const store = mkdtempSync(join(tmpdir(), "passmill-"));
const outfile = join(store, "client.mjs");
await build({ entryPoints: [join(root, "packages/api/src/client.ts")], outfile, bundle: true, format: "esm" });
const { PassmillClient, MAX_BULK_BLOBS } = await import(outfile);

const serve = ["serve", "--port", "0", "--store", store, "--json"];
const child = spawn(process.execPath, [join(root, "packages/cli/bin/passmill.js"), ...serve], {
  stdio: ["ignore", "pipe", "inherit"],
});
const ended = once(child, "close");
const server = {};
let client;
let redis;
try {
  for await (const line of createInterface(child.stdout)) if (Object.assign(server, JSON.parse(line)).url) break;
  child.stdout.resume();
  client = new PassmillClient(server.url);
  const socket = server.redis.replace("unix://", "");
  redis = new Redis({ path: socket });
  // As many as the farm's worker holds at most.
  const concurrency = 16 * server.threads;

  const results = [];
  for (const round of range(rounds)) {
    const plain = await noOps(socket, 1);
    const bare = await noOps(socket, concurrency);
    const uploads = await timed(() => upload(round * jobs));
    const before = await meters();
    const farm = await timed(() => compile(uploads.answer));
    const spent = Object.fromEntries(Object.entries(await meters()).map(([what, now]) => [what, now - before[what]]));
    const memory = [child.pid, server.pid].map((pid) => mebibytes(pid));
    results.push({ share: farm.rate / Math.max(plain, bare), memory, spent, ids: farm.answer });
    console.log(
      `Round ${round + 1}, a second: ${uploads.rate} uploads; ${farm.rate} jobs, which is ` +
        `${percent(farm.rate / plain)} of ${plain} no-ops one at a time, ` +
        `and ${percent(farm.rate / bare)} of ${bare} with ${concurrency} at a time. ` +
        `Then the server has ${memory[0]} MiB and the worker ${memory[1]}.`,
    );
  }
  const { ids, spent, memory } = results.at(-1);
  console.log(`A job of the last round took ${perJob(spent, jobs)}.`);
  console.log(`A job left in the store ${perJob(storeSize(), rounds * jobs)}.`);

  // The farm is idle once the server has cleared the batch's queued records away.
  while (readdirSync(join(store, "open"), { recursive: true }).some((name) => name.endsWith(".jsonl")))
    await sleep(200);
  const times = [];
  for (const i of range(QUERIES)) {
    const start = performance.now();
    await client.job(ids[(i * 7919) % jobs]);
    times.push(performance.now() - start);
  }
  const [median, slow] = [0.5, 0.99].map((part) => times.toSorted((a, b) => a - b)[part * QUERIES]);

  const share = results.map((it) => it.share).sort((a, b) => a - b)[Math.floor((rounds - 1) / 2)];
  report(`throughput: ${percent(share)} of bare BullMQ's faster rate, in the median round`, share >= TARGETS.share);
  report(
    `status: ${median.toFixed(1)} ms at the median, ${slow.toFixed(1)} ms at the 99th percentile`,
    slow < TARGETS.statusMs,
  );
  const earlier = results.slice(0, Math.ceil(rounds / 2));
  const growth = Math.max(...memory.map((last, i) => last / Math.max(...earlier.map((it) => it.memory[i]))));
  report(`memory: at most ${growth.toFixed(2)} times that of the first half of the rounds`, growth <= TARGETS.growth);
} finally {
  redis?.disconnect();
  child.kill();
  await ended;
  rmSync(store, { recursive: true });
}
