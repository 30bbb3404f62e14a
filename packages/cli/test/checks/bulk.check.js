// The zoo's 12 bulk models, in ../shared: what a farm and the cache cost over a plain local compile. For an idle machine.

import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { cpuMs } from "../../../../scripts/process-meters.js";
import { ROOT, Sandbox } from "../harness.js";

const BULK = `bert_small bert_tiny_dynamic densenet121 efficientnet_v2 inception_v3 keyword_spotter mobilenet_v2
mobilenet_v3_dynamic recommender_dynamic resnet50 training_step unet`.split(/\s/);
const WARM_UPS = 2;
const RUNS = 5;

test("a warm farm takes at most twice the local time, and a first run with the cache at most 1.25 times", async () => {
  const box = new Sandbox();
  onTestFinished(() => box.remove());
  const zoo = execFileSync(join(ROOT, "../shared/zoo/build"), { encoding: "utf8" }).trim();
  const compile = ["compile", ...BULK.map((name) => join(zoo, "models", name)), "-o", "out", "--store", "out/.store"];
  const server = await box.serve("--threads", `${availableParallelism()}`);
  const manners = { local: ["--no-cache"], cache: [], farm: ["--no-cache", "--server", server.url] };
  const times = { local: [], cache: [], farm: [] };
  async function time(manner) {
    const start = performance.now();
    const { status, stderr } = await box.run([...compile, ...manners[manner]]);
    const seconds = (performance.now() - start) / 1000;
    expect(status, stderr).toBe(0);
    rmSync(box.at("out"), { recursive: true });
    return seconds;
  }
  for (let i = 0; i < WARM_UPS; i++) await time("farm");
  const before = [server.child.pid, server.workerPid].map(cpuMs);
  for (let i = 0; i < RUNS; i++) for (const manner of Object.keys(manners)) times[manner].push(await time(manner));

  const [local, cache, farm] = Object.values(times).map((all) => all.sort((a, b) => a - b)[RUNS >> 1]);
  const shown = (seconds) => `${seconds.toFixed(2)} s (${(seconds / local).toFixed(2)}x)`;
  console.log(`Medians of ${RUNS}: local ${shown(local)}, first with the cache ${shown(cache)}, farm ${shown(farm)}`);
  const spent = [server.child.pid, server.workerPid].map((pid, i) => (cpuMs(pid) - before[i]) / RUNS / BULK.length);
  const { jobs } = await box.json([...compile, ...manners.farm]);
  const mean = (sizeOf) => Math.round(jobs.reduce((sum, job) => sum + sizeOf(job), 0) / jobs.length);
  console.log(
    `A job took ${spent.map(Math.round).join(" and ")} ms of the server's and the worker's CPU, ` +
      `and has ${mean((job) => job.input.size)} bytes of input ` +
      `and ${mean(({ compilation: it }) => it.journal.size + it.result.size)} of journal and result`,
  );
  expect(cache / local).toBeLessThanOrEqual(1.25);
  expect(farm / local).toBeLessThanOrEqual(2);
});
