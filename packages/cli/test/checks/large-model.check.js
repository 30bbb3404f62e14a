// A SavedModel with 2.5 GiB of variables through a farm. It needs Linux, and 11 GB in TMPDIR.

import { randomBytes } from "node:crypto";
import { appendFileSync, rmSync, statSync } from "node:fs";
import { crc32, crc32c } from "@node-rs/crc32";
import { feedFile } from "@passmill/store";
import { expect, onTestFinished, test } from "vitest";
import { mebibytes } from "../../../../scripts/process-meters.js";
import { masked } from "../../../importer/src/checkpoint/table.ts";
import { tableOf } from "../../../importer/test/tables.js";
import { field, number, varint } from "../graphs.js";
import { Sandbox } from "../harness.js";

const NAMES = [..."abcdefghij"];
const VARIABLE_BYTES = 2 ** 28;
const FLOATS = VARIABLE_BYTES / 4;

/** y = x + a + b + ..., as TensorFlow 1 saves it. */
function savedModelText() {
  const attr = (key, value) => `attr { key: "${key}" value { ${value} } }`;
  const shape = `{ dim { size: ${FLOATS} } }`;
  const node = (name, op, inputs, ...attrs) =>
    `node { name: "${name}" op: "${op}" ${inputs.map((it) => `input: "${it}"`).join(" ")} ${attrs.join(" ")} }`;
  const [T, typed] = [attr("T", "type: DT_FLOAT"), attr("dtype", "type: DT_FLOAT") + attr("shape", `shape ${shape}`)];
  const strings = (name, values) => {
    const listed = values.map((value) => `string_val: "${value}"`).join(" ");
    const tensor = `tensor { dtype: DT_STRING tensor_shape { dim { size: ${values.length} } } ${listed} }`;
    return node(name, "Const", [], attr("dtype", "type: DT_STRING"), attr("value", tensor));
  };
  const nodes = [
    node("sum0", "Placeholder", [], typed),
    strings("prefix", ["model"]),
    strings("keys", NAMES),
    strings("slices", Array(NAMES.length).fill("")),
    node(
      "saved",
      "RestoreV2",
      ["prefix", "keys", "slices"],
      attr("dtypes", `list { ${"type: DT_FLOAT ".repeat(NAMES.length)} }`),
    ),
    ...NAMES.flatMap((name, i) => [
      node(name, "VariableV2", [], typed),
      node(`assign_${name}`, "Assign", [name, `saved:${i}`], T),
      node(`sum${i + 1}`, "AddV2", [`sum${i}`, name], T),
    ]),
    node(
      "restore",
      "NoOp",
      NAMES.map((name) => `^assign_${name}`),
    ),
  ];
  const port = (key, name) => `{ key: "${key}" value { name: "${name}:0" dtype: DT_FLOAT tensor_shape ${shape} } }`;
  return `saved_model_schema_version: 1 meta_graphs {
    meta_info_def { tags: "serve" }
    graph_def { ${nodes.join("\n")} }
    saver_def { filename_tensor_name: "prefix:0" restore_op_name: "restore" version: V2 }
    signature_def { key: "serving_default" value { inputs ${port("x", "sum0")} outputs ${port("y", `sum${NAMES.length}`)} } }
  }`;
}

function writeModel(box) {
  box.write({ "large/saved_model.pbtxt": savedModelText(), "large/variables/variables.data-00000-of-00001": "" });
  const entries = NAMES.map((name, i) => {
    const bytes = Buffer.alloc(VARIABLE_BYTES, randomBytes(1_000_003));
    appendFileSync(box.at("large/variables/variables.data-00000-of-00001"), bytes);
    const checksum = Buffer.of(6 * 8 + 5, ...new Uint8Array(Uint32Array.of(masked(crc32c(bytes))).buffer));
    const place = [number(4, i * VARIABLE_BYTES), number(5, VARIABLE_BYTES)];
    return [name, Buffer.concat([number(1, 1), field(2, field(2, number(1, FLOATS))), ...place, checksum])];
  });
  const rows = [["", number(1, 1)], ...entries].map(([key, value]) =>
    Buffer.of(0, key.length, ...varint(value.length), ...Buffer.from(key), ...value),
  );
  const block = Buffer.concat([...rows, Buffer.of(0, 0, 0, 0, 1, 0, 0, 0)]);
  box.write({ "large/variables/variables.index": tableOf(block, 0) });
}

const peakMebibytes = (pid) => mebibytes(pid, "VmHWM");

test("2.5 GiB of weights go through a farm with no process above 1 GB", async () => {
  const box = new Sandbox();
  onTestFinished(() => box.remove());
  writeModel(box);
  const server = await box.serve("--threads", "2");
  const peaks = {};
  async function run(...args) {
    const command = box.start([...args, "-o", "out", "--server", server.url, "--json"]);
    const watch = setInterval(() => (peaks[args[0]] = peakMebibytes(command.child.pid) ?? peaks[args[0]]), 20);
    const { status, stdout, stderr } = await command.ended.finally(() => clearInterval(watch));
    expect(status, stderr).toBe(0);
    const [{ batch, outputs }] = JSON.parse(stdout).jobs;
    let checksum = 0;
    await feedFile(box.at("out/large.mlir"), { update: (bytes) => (checksum = crc32(bytes, checksum)) });
    expect(outputs).toEqual([{ extension: ".mlir", size: statSync(box.at("out/large.mlir")).size, crc32: checksum }]);
    expect(outputs[0].size).toBeGreaterThan(2 * NAMES.length * VARIABLE_BYTES);
    rmSync(box.at("out"), { recursive: true });
    return batch;
  }
  // `compile` has the weights at hand. `attach` downloads them.
  await run("attach", await run("compile", "large"));
  Object.assign(peaks, { server: peakMebibytes(server.child.pid), worker: peakMebibytes(server.workerPid) });
  console.log(`Peak memory in MiB: ${JSON.stringify(peaks)}`);
  expect(Math.max(...Object.values(peaks))).toBeLessThan(1e9 / 2 ** 20);
});
