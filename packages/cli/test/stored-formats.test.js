// What users stored must open in every later release. stores/version-1 holds a local run and a farm's batch, as 0.1.0
// wrote them. Never write it again: when a format gets a new version, add a store beside it.

import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { PassmillClient } from "@passmill/api/client";
import { digestOf } from "@passmill/store";
import { afterEach, beforeEach, expect, test } from "vitest";
import { COMMAND, Sandbox } from "./harness.js";

const [LOCAL_RUN, FARM_BATCH] = ["b-zd1lhivdvaoshiyz", "b-zd1lhiutwyhc5xrz"];
const WEIGHTED = "j-zd1lhiutwyhc5xqy";
/** `outputs` has the start of the SHA-256 of each file that `compile` wrote then. */
const JOBS = [
  {
    id: "j-zd1lhivdun5tt4tz",
    name: "recurrent",
    outputs: { mlir: "c87427dabc643167", safetensors: "b4cdb66b3306aae4" },
  },
  { id: "j-zd1lhivdt70w88uz", name: "refused" },
  { id: "j-zd1lhiutwyhc5xqz", name: "counter", outputs: { mlir: "60826f078514b4ff", safetensors: "a904e853461d4df8" } },
  { id: "j-zd1lhiutwyhc5xqx", name: "refused" },
  { id: WEIGHTED, name: "weighted", outputs: { mlir: "536285d506f55cb6" } },
];

let box;
beforeEach(() => {
  box = new Sandbox();
  cpSync(join(import.meta.dirname, "stores/version-1"), box.at(".passmill"), { recursive: true });
});
afterEach(() => box.remove());

test.each(JOBS)("show reads the record, the journal and the outputs of $name, $id", async ({ id, name, outputs }) => {
  const { job, passes } = await box.json(["show", id]);
  expect(job).toMatchObject({ id, name, status: outputs ? "succeeded" : "failed" });
  expect(passes[28]).toMatchObject({ name: "xla-legalize-tf", failed: !outputs });
  expect(passes.at(-1).opsAfter).toBe(job.compilation.opsAfter);
  if (!outputs) expect((await box.run(["show", id])).stdout).toContain("refused.mlir:2:8: error: 'tf.Frobnicate' op");
  const { stdout } = await box.run(["show", id, "--pass", outputs ? "28" : "0"]);
  expect(stdout).toMatch(outputs ? /^-.* = "tf\..*^\+.* = mhlo\./ms : /^\+.* = "tf.Frobnicate"/m);
  for (const [file, start] of Object.entries(outputs ?? {})) {
    const bytes = spawnSync(process.execPath, [
      COMMAND,
      "show",
      id,
      "--output",
      file,
      "--store",
      box.at(".passmill"),
    ]).stdout;
    expect(digestOf(bytes)).toContain(`sha256:${start}`);
  }
});

test("the IR after every pass can be read", async () => {
  const client = new PassmillClient((await box.view()).url);
  expect((await client.jobs()).jobs).toHaveLength(JOBS.length);
  for (const { id } of JOBS) {
    for (const { index } of await client.passes(id)) expect(await client.passIr(id, index)).toContain("func.func");
  }
  expect(await client.passDiff(WEIGHTED, 28)).toContain("+  %7 = mhlo.add %6, %arg0 : tensor<1100xf32>\n");
});

test("report reads both runs, by their labels", async () => {
  const outcomesOf = async (labels) => {
    const { run, models } = await box.json(["report", labels]);
    return {
      id: run.id,
      ...Object.fromEntries(models.map(({ name, outcome, blockers }) => [name, blockers[0] ?? outcome])),
    };
  };
  const refused = "custom-op tf.Frobnicate";
  expect(await outcomesOf("place=local")).toEqual({ id: LOCAL_RUN, recurrent: "compiled", refused });
  expect(await outcomesOf("place=farm")).toEqual({
    id: FARM_BATCH,
    counter: "compiled",
    weighted: "compiled",
    refused,
  });
});

test("gc finds every blob from the records, and every record once they are old", async () => {
  const files = box.files(".passmill");
  const age = (prefix) => {
    for (const file of files.filter((it) => it.startsWith(prefix))) utimesSync(box.at(".passmill", file), 1, 1);
  };
  age("blobs");
  expect(await box.json(["gc", "--dry-run"])).toEqual({ batches: 0, jobs: 0, blobs: 0, bytes: 0 });
  age("");
  expect(await box.json(["gc", "--dry-run"])).toMatchObject({ batches: 2, jobs: 5, blobs: 6 });
  expect(box.files(".passmill")).toEqual(files);
});

const JOB_FILE = `.passmill/jobs/zd1l/hi/${WEIGHTED}.jsonl`;
const BATCH_FILE = `.passmill/batches/zd1l/hi/${FARM_BATCH}.json`;
const NEWER = /has version 9, and this Passmill reads \d: a newer Passmill wrote it/;

const newer = (text) => text.replace('"version":1', '"version":9');

/** Edits the record, so that a blob inside it has a newer version and the digest to match. */
const newerBlob = (part) => (text) => {
  const job = JSON.parse(text);
  const blob = job.compilation[part];
  const bytes = Buffer.from(newer(atob(job.held[blob.digest])), "latin1");
  blob.digest = digestOf(bytes);
  job.held[blob.digest] = bytes.toString("base64");
  return `${JSON.stringify(job)}\n`;
};

test.each([
  ["job's record", JOB_FILE, newer, ["show", WEIGHTED]],
  ["batch's record", BATCH_FILE, newer, ["report", FARM_BATCH]],
  ["journal", JOB_FILE, newerBlob("journal"), ["show", WEIGHTED, "--pass", "1"]],
  ["result", JOB_FILE, newerBlob("result"), ["show", WEIGHTED, "--output", "mlir"]],
])("a %s of a newer version is refused as such, by a server too", async (_, file, edit, args) => {
  box.write({ [file]: edit(readFileSync(box.at(file), "utf8")) });
  const { url } = await box.view();
  for (const place of [[], ["--server", url]]) {
    expect(await box.run([...args, ...place])).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(NEWER),
    });
  }
});
