import { readFileSync } from "node:fs";
import { join } from "node:path";
import { OPTION_SPECS } from "@passmill/worker/options";
import Ajv from "ajv";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { readManifest } from "../src/compile/manifest.ts";
import { manifestSchema } from "../src/compile/manifest-schema.ts";
import { savedModel, TEXT_GRAPH } from "./graphs.js";
import { model, ROOT, Sandbox } from "./harness.js";

let box;
beforeAll(() => {
  box = new Sandbox();
  box.write({ "zoo/a.mlir": model(), "zoo/more/b.pbtxt": TEXT_GRAPH, ...savedModel("zoo/more/c/") });
});
afterAll(() => box.remove());

const isValid = new Ajv().compile(manifestSchema());

function read(text) {
  box.write({ "zoo/zoo.yaml": text });
  return readManifest(box.at("zoo/zoo.yaml"), []).map(({ model, options }) => ({ name: model.name, ...options }));
}

const MANIFEST = `defaults: {target: mhlo}
models:
  - a.mlir
  - &fixed
    path: more/b.pbtxt
    inputs:
      - x:0[3]
    target: stablehlo
  - path: more
    name: all
`;

test("models have the defaults, their own options and their names, in YAML and JSON, with a BOM and CRLF", () => {
  const expected = [
    { name: "a", target: "mhlo" },
    { name: "b", target: "stablehlo", inputs: "x:0[3]" },
    { name: "all/b", target: "mhlo" },
    { name: "all/c", target: "mhlo" },
  ];
  expect(isValid(parse(MANIFEST))).toBe(true);
  for (const text of [MANIFEST, JSON.stringify(parse(MANIFEST), null, "\t")]) {
    expect(read(text)).toEqual(expected);
    expect(read(`\ufeff${text.replaceAll("\n", "\r\n")}`)).toEqual(expected);
  }
  expect(read(`${MANIFEST}  - {<<: *fixed, name: again}`).at(-1)).toEqual({ ...expected[1], name: "again" });
});

test("a flag goes before the manifest's options, but a flag's default does not", async () => {
  box.write({ "zoo/zoo.yaml": MANIFEST });
  const targets = async (...flags) => {
    const { jobs } = await box.json(["compile", "zoo/zoo.yaml", "-o", "out", ...flags]);
    return jobs.map(({ options }) => options.target);
  };
  expect(await targets()).toEqual(["mhlo", "stablehlo", "mhlo", "mhlo"]);
  expect(readFileSync(box.at("out/b.mlir"), "utf8")).toMatch(/stablehlo\.negate .*tensor<3xf32>/);
  expect(await targets("--target", "mhlo")).toEqual(["mhlo", "mhlo", "mhlo", "mhlo"]);
});

test.each([
  ["", /1:1: this is not a manifest/],
  ["models: []", /1:9: no models are listed/],
  ["models:\n  - path: a.mlir\n    signatur: x", /3:5: there is no key 'signatur'.*signature/],
  ["models:\n  - path: a.mlir\n    target: xla", /3:13: .*write stablehlo or mhlo/],
  ["models:\n  - path: a.mlir\n    record: no", /3:13: .*true or false/],
  ["models:\n  - path: a.mlir\n    name: 1.10", /3:11: .*put 1\.10 in quotes/],
  ["models:\n  - path: a.mlir\n    bind: {training: false}", /3:11: .*--bind/],
  ["models:\n  - path: a.mlir\n    signature:", /3:\d+: `signature` is empty/],
  ["defaults: {name: x}\nmodels:\n  - name: x", /2 mistakes\n.*1:12: .*\n.*3:5: this model has no path/],
])("the reader and the schema both refuse %j", (text, message) => {
  expect(() => read(text)).toThrow(message);
  expect(isValid(parse(text))).toBe(false);
});

test.each([
  ["models:\n  - absent", /zoo\.yaml:2:5: .*absent does not exist; a path is relative/],
  ["models:\n  - a.mlir\n  - {path: more/c, name: a}", /3:5: line 2 has the name 'a' too/],
  ["models:\n  - {path: a.mlir, name: ../a}", /2:26: .*inside the output folder/],
  ["models:\n  - path: a.mlir\n    inputs: [x[1,2]]", /3:\d+: .*quote a value/],
  ["models:\n  - &a {<<: *a, path: a.mlir}", /2:\d+: expected `KEY: VALUE`/],
  [Buffer.from("\ufeffmodels: [a.mlir]", "utf16le"), /1:1: .*UTF-8/],
])("a mistake has its line and its fix: %#", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("the published schema and the docs have every option", async () => {
  await expect(`${JSON.stringify(manifestSchema(), null, 2)}\n`).toMatchFileSnapshot(
    join(ROOT, "docs/manifest.schema.json"),
  );
  const page = readFileSync(join(ROOT, "docs/manifests.md"), "utf8");
  for (const name of Object.keys(OPTION_SPECS)) expect(page).toContain(`| \`${name}\``);
  expect(isValid(parse(/```yaml\n(.*?)```/s.exec(page)[1]))).toBe(true);
});
