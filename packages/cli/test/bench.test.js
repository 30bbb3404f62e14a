// The benchmark: its judgement of growth, and that its inputs and a case of each interface still run.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { growthOf } from "../../../bench/measure.js";
import { ROOT, Sandbox } from "./harness.js";

test("growth is judged without the fixed cost", () => {
  const timesOf = (cost) => [1, 10, 100].map((size) => 500 + cost(size));
  expect(growthOf(timesOf((size) => 10 * size))).toEqual({ growth: 10, isSuperlinear: false });
  expect(growthOf(timesOf((size) => (size * size) / 2)).isSuperlinear).toBe(true);
  expect(growthOf([500, 498, 560]).isSuperlinear).toBe(false);
  expect(growthOf([0.01, 0.1, 9], true).isSuperlinear).toBe(false);
  expect(growthOf([1, 10, 300], true)).toEqual({ growth: 30, isSuperlinear: true });
});

test("every generated model is imported and compiled, or refused, as it is meant to be", async () => {
  const box = new Sandbox();
  const filters = ["import/", "pass/", "cli/reduce/depth", "rest/report", "library/parse/ops"];
  const flags = ["--scale", "0.02", "--repeats", "1", "--json", box.at("results.json")];
  try {
    const { stdout } = await box.spawn(process.execPath, [join(ROOT, "bench/main.js"), ...filters, ...flags]).ended;
    const { rows, errors } = JSON.parse(readFileSync(box.at("results.json"), "utf8"));
    expect(errors).toEqual([]);
    const names = rows.map(({ name }) => name);
    for (const filter of filters) expect(names).toContainEqual(expect.stringContaining(filter));
    expect(names).toContain("pass/loops/tf-tensor-list-ops-decomposition");
    expect(stdout).toMatch(/^cli\/reduce\/depth +1 calls deep( +[\d.]+){4}/m);
    expect(box.files(".")).toEqual(["results.json"]);
  } finally {
    await box.remove();
  }
}, 180_000);
