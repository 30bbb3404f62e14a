import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { OpDefinition } from "@passmill/ir";
import { expect, test } from "vitest";
import { func, tf } from "../src/index.ts";

const packages = join(import.meta.dirname, "../..");

function sourcesIn(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => /\.[jt]s$/.test(name));
  return names.map((name) => readFileSync(join(folder, name), "utf8"));
}

// Plugins get these two dialects whole, so `npm run unused` takes all their exports for used.
test("what tf and func export besides ops is named in a second file", () => {
  const folders = ["dialects/src", "importer/src", "passes/src", "passes/test", "worker/src"];
  const words = folders.flatMap((it) => sourcesIn(join(packages, it))).map((text) => new Set(text.match(/\w+/g)));
  const helpers = Object.entries({ ...tf, ...func }).filter(([, value]) => !(value instanceof OpDefinition));
  expect(helpers.length).toBeGreaterThan(0);
  expect(helpers.map(([name]) => name).filter((name) => words.filter((it) => it.has(name)).length < 2)).toEqual([]);
});
