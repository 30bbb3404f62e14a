// The reference pages, and the table of supported ops, agree with the source.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { importedAs, tensorFlowOps } from "@passmill/importer";
import { supportOf } from "@passmill/passes";
import { afterAll, expect, test } from "vitest";
import { builtinSignature } from "../../importer/src/graph/signatures.ts";
import { ROOT, Sandbox } from "./harness.js";

const sandbox = new Sandbox();
afterAll(() => sandbox.remove());
const read = (...path) => readFileSync(join(ROOT, ...path), "utf8");

test("docs/ops.md is current; `npm run docs:ops` writes it", async () => {
  expect(read("docs/ops.md")).toBe((await sandbox.run(["ops", "--markdown"])).stdout);
});

test("docs/passes.md has every pass; `npm run docs:passes` writes it", async () => {
  const listed = (await sandbox.run(["opt", "--list-passes"])).stdout.match(/(?<=^--).*/gm);
  expect(
    read("docs/passes.md")
      .match(/(?<=^## ).*/gm)
      ?.map((title) => title.replaceAll("`", "")),
  ).toEqual(listed);
});

test("passmill ops says how each op is supported, under the name that graphs give it", async () => {
  const ops = Object.fromEntries((await sandbox.json(["ops"])).map(({ name, ...support }) => [name, support]));
  expect(ops).toMatchObject({
    Conv2D: { how: "lowered" },
    Identity: { how: "lowered" },
    Where: { how: "folded" },
    TensorListStack: { how: "decomposed", pass: "tf-tensor-list-ops-decomposition" },
    ApplyAdam: { how: "decomposed", pass: "tf-device-decompose-resource-ops" },
    StatelessWhile: { how: "control flow" },
    Switch: { how: "control flow" },
    Assert: { how: "dropped" },
    Placeholder: { how: "input" },
  });
  for (const name of ["DecodeWav", "XlaCallModule", "HashTableV2", "StringSplit"]) expect(ops[name]).toBeUndefined();
  expect((await sandbox.run(["ops"])).stdout).toMatch(/^Conv2D +lowered$/m);
});

/** The attributes that a definition may leave out: which ops, and why no result changes. */
const UNDECLARED = [
  [/./, ["use_locking"], "a compiled function has its variables to itself"],
  [/^(Stateless)?(If|Case|While)$/, ["output_shapes"], "shapes are inferred"],
  [/^(AccumulateNV2|ParallelConcat|PlaceholderWithDefault)$/, ["shape"], "the operands give the shape"],
  [/^(Variable|VariableV2|VarHandleOp)$/, ["shape", "dtype"], "the importer puts them in the type"],
  [/^VarHandleOp$/, ["debug_name", "allowed_devices"], "they only name and place it"],
  [/^(EmptyTensorList|TensorListReserve)$/, ["element_dtype"], "the importer puts it in the type"],
  [/^(Ref)?Enter$/, ["frame_name", "is_constant", "parallel_iterations"], "tf_executor.Enter has them"],
  [/^XlaSharding$/, ["unspecified_dims"], "it only places the value"],
];

test("a supported op's definition declares every attribute that can change its result", () => {
  const supported = tensorFlowOps().filter((op) => importedAs(op) && supportOf(importedAs(op)));
  expect(supported.length).toBeGreaterThan(400);
  const ignored = supported.flatMap((op) => {
    const { inputs, outputs, defaults, required } = builtinSignature(op);
    const derived = [...inputs, ...outputs].flatMap(({ type, count }) => [type, count]);
    const harmless = UNDECLARED.flatMap(([ops, names]) => (ops.test(op) ? names : []));
    return [...required, ...defaults.map(([name]) => name)]
      .filter((name) => !derived.includes(name) && !harmless.includes(name) && !importedAs(op).isProperty(name))
      .map((name) => `${op}.${name}`);
  });
  expect(ignored).toEqual([]);
});

/** Each way in which the source gives a diagnostic its code. */
const CODES = [
  /\b(?:unsupported|refuse|[Rr]efusal)\(\s*"([a-z-]+)"/g,
  /(?<!function )\bunsupportedFor\([^";]*"([a-z]+(?:-[a-z]+)+)"/g,
  /(?:\bcode:|\bcode =|_FAULT =) "([a-z-]+)"/g,
  /\bfail\([^;]*?\b(?:at|pos|start|0),\s*"([a-z]+(?:-[a-z]+)+)"/g,
];

test("docs/diagnostics.md has every code, and no other", () => {
  const source = ["ir", "dialects", "importer", "passes", "worker"]
    .flatMap((name) => {
      const files = readdirSync(join(ROOT, "packages", name, "src"), { recursive: true });
      return files.filter((file) => file.endsWith(".ts")).map((file) => read("packages", name, "src", file));
    })
    .join("\n");
  const used = new Set(CODES.flatMap((pattern) => [...source.matchAll(pattern)].map(([, code]) => code)));
  const documented = [
    ...read("docs/diagnostics.md").matchAll(
      /^\| `([a-z][a-z-]*)` +\| (?:input|unsupported|internal|warning|note|remark)/gm,
    ),
  ].map(([, code]) => code);
  expect([...used].filter((code) => !documented.includes(code))).toEqual([]);
  expect(documented.filter((code) => !source.includes(`"${code}"`))).toEqual([]);
});
