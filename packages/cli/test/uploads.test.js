import { readdirSync, readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { PassmillClient } from "@passmill/api/client";
import { digestOf } from "@passmill/store";
import { afterAll, beforeAll, expect, test } from "vitest";
import { graphDef, savedModel, TEXT_GRAPH, tar, zip } from "./graphs.js";
import { Sandbox } from "./harness.js";

const MAX_UPLOAD = 8 * 2 ** 20;
let box;
let url;
let client;

beforeAll(async () => {
  box = new Sandbox();
  box.write({ ...savedModel("zoo/saved/"), "zoo/frozen.pb": graphDef(), "zoo/text.pbtxt": TEXT_GRAPH });
  box.write({ ...savedModel("zoo/versions/1/", { seed: 1 }), ...savedModel("zoo/versions/2/", { seed: 2 }) });
  box.write({ "zoo/versions/3": "not a folder" });
  const started = await Promise.all([
    box.serve("--max-upload", `${MAX_UPLOAD}`),
    box.run(["compile", "zoo", "-o", "local"]),
  ]);
  url = started[0].url;
  client = new PassmillClient(url);
}, 60_000);
afterAll(() => box.remove());

async function expectSameAsLocal(name, body, submission) {
  const job = await client.finished((await client.submit(await body, submission)).id);
  expect(job.diagnostics.map(({ code }) => code)).toEqual(name === "versions" ? ["model-version"] : []);
  const output = await (await fetch(`${url}/v1/jobs/${job.id}/output`)).text();
  expect(output).toBe(readFileSync(box.at(`local/${name}.mlir`), "utf8"));
  return job;
}

async function expectRefusal(body, code, detail, submission) {
  const problem = { code, detail: expect.stringContaining(detail) };
  await expect(client.submit(await body, submission)).rejects.toMatchObject({ problem });
  expect(box.files("farm/drafts")).toEqual([]);
}

test("--server gives a local compile's files for folders and graphs, and leaves no checkout behind", async () => {
  expect(await box.json(["compile", "zoo", "-o", "remote", "--server", url])).toMatchObject({ succeeded: 4 });
  for (const file of box.files("local")) {
    expect(readFileSync(box.at("remote", file), "utf8")).toBe(readFileSync(box.at("local", file), "utf8"));
  }
  expect(await client.missingBlobs([digestOf(graphDef()), digestOf("unread")])).toEqual([digestOf("unread")]);
  expect(readdirSync(box.path).filter((name) => name.startsWith("passmill-"))).toEqual([]);
});

test("a graph with no name is known by its bytes", async () => {
  expect(await expectSameAsLocal("frozen", graphDef())).toMatchObject({ label: "model.pb" });
  expect(await expectSameAsLocal("text", Buffer.from(TEXT_GRAPH))).toMatchObject({ label: "model.pbtxt" });
});

test("a folder is the same input however it is packed", async () => {
  const archives = [
    tar({ "./": { type: "Directory" }, ...savedModel("./") }),
    gzipSync(tar({ ...savedModel("deep/er/"), "deep/er/._saved_model.pb": "x", "deep/er/fingerprint.pb": "x" })),
    zip({ ...savedModel("saved/"), "__MACOSX/saved/saved_model.pb": "x" }),
  ];
  const digests = new Set();
  for (const archive of archives) digests.add((await expectSameAsLocal("saved", archive)).input.digest);
  expect(digests.size).toBe(1);
  await expectSameAsLocal("versions", tar({ ...savedModel("m/1/", { seed: 1 }), ...savedModel("m/2/", { seed: 2 }) }));
  await expectSameAsLocal("frozen", zip({ "m/graph.pb": graphDef(), "m/labels.txt": "cat" }));
});

test("an archive cannot point outside itself", async () => {
  for (const path of ["../saved_model.pb", "a/../../saved_model.pb", "/saved_model.pb"]) {
    await expectRefusal(tar({ [path]: "x" }), "bad-archive", "not a path inside");
  }
  for (const type of ["SymbolicLink", "Link"]) {
    await expectRefusal(tar({ "saved_model.pb": { type, linkpath: box.at("zoo/frozen.pb") } }), "bad-archive", "link");
  }
  await expectRefusal(zip({ "saved_model.pb": "frozen.pb" }, { mode: 0o120777 }), "bad-archive", "link");
  const climbing = (await zip({ "xx/saved_model.pb": "x" })).toString("latin1").replaceAll("xx/", "../");
  await expectRefusal(Buffer.from(climbing, "latin1"), "bad-archive", "../saved_model.pb");
});

test("a damaged archive, and one without exactly one model, is named for what it is", async () => {
  const whole = tar(savedModel(""));
  for (const cut of [whole.subarray(0, 9000), whole.subarray(0, -1024), gzipSync(whole).subarray(0, 3000)]) {
    await expectRefusal(cut, "bad-archive", "cut short");
  }
  const stored = await zip(savedModel(""), { compress: false });
  await expectRefusal(stored.subarray(0, 9000), "bad-archive", "cut short");
  await expectRefusal(stored.fill(7, 5000, 5010), "bad-archive", "checksum");
  await expectRefusal(gzipSync(graphDef()), "bad-archive", "no tar");
  await expectRefusal(tar({ "notes.txt": "x" }), "bad-archive", "no saved_model.pb");
  await expectRefusal(zip({ "config.json": "{}", "model.weights.h5": "x" }), "bad-archive", "model.export");
  await expectRefusal(tar({ ...savedModel("a/"), ...savedModel("b/") }), "bad-archive", "a/ and b/");
});

test("the limits hold for what is unpacked", async () => {
  const large = { "padding.bin": Buffer.alloc(MAX_UPLOAD), ...savedModel("") };
  const trailed = Buffer.concat([tar(savedModel("")), Buffer.alloc(MAX_UPLOAD)]);
  for (const archive of [gzipSync(tar(large)), zip(large), gzipSync(trailed)]) {
    await expectRefusal(archive, "too-large", `${MAX_UPLOAD}`);
  }
  const many = Object.fromEntries(Array.from({ length: 10_001 }, (_, i) => [`${i}.txt`, ""]));
  await expectRefusal(gzipSync(tar(many)), "too-large", "10000 entries");
});

test("blobs and trees are checked before a job is made of them", async () => {
  const bytes = Buffer.from("a blob");
  const file = { path: "saved_model.pb", digest: digestOf(bytes), size: bytes.length };
  const refusesTree = async (files, code, detail) => {
    const tree = Buffer.from(JSON.stringify({ files }));
    await client.putBlob(digestOf(tree), tree);
    await expectRefusal(undefined, code, detail, { tree: digestOf(tree) });
  };
  await expect(client.putBlob(file.digest, Buffer.from("another"))).rejects.toMatchObject({
    problem: { code: "wrong-digest" },
  });
  await refusesTree([file], "missing-blob", file.digest);
  await client.putBlob(file.digest, bytes);
  await refusesTree([{ ...file, path: "../x" }], "bad-request", "not a path inside");
  await refusesTree([file, { ...file, path: "saved_model.pb/x" }], "bad-request", "both a file and a folder");
  await refusesTree([{ ...file, size: 1 }], "bad-request", "has 6 bytes");
  await expectRefusal(undefined, "bad-request", "JSON", { tree: file.digest });
  await expectRefusal(bytes, "bad-request", "only one", { blob: file.digest });
});

test("a manifest's options reach the farm", async () => {
  box.write({ "zoo.yaml": "models:\n  - {path: zoo/text.pbtxt, name: fixed, inputs: 'x:0[3]', target: mhlo}\n" });
  await box.json(["compile", "zoo.yaml", "-o", "listed", "--server", url]);
  expect(readFileSync(box.at("listed/fixed.mlir"), "utf8")).toMatch(/mhlo\.negate .*tensor<3xf32>/);
});
