import { expect, test } from "vitest";
import { findModels } from "../src/submit/find-models.ts";

const found = (...paths) =>
  findModels(paths.map((path) => ({ path, file: new File(["x"], "file") }))).map(({ name, label, size }) => [
    name,
    label,
    size,
  ]);

test("a SavedModel is its graph and its variables, at any depth", () => {
  const parts = [
    "saved_model.pb",
    "fingerprint.pb",
    "assets/a.pb",
    "variables/variables.index",
    "variables/variables.data-00000-of-00001",
  ];
  expect(found(...parts)).toEqual([["model", "model", 3]]);
  expect(found(...parts.map((part) => `zoo/bert/${part}`), "zoo/bert2.pb")).toEqual([
    ["zoo/bert", "zoo/bert", 3],
    ["zoo/bert2", "zoo/bert2.pb", 1],
  ]);
});

test("a folder gives only its models, and a file on its own is always sent", () => {
  expect(found("z/README.md", "z/._a.pb", "z/.passmill/b.mlir", "z/A.MLIR", "z/c.tar.gz", "weights.h5")).toEqual([
    ["z/A", "z/A.MLIR", 1],
    ["z/c", "z/c", 1],
    ["weights.h5", "weights.h5", 1],
  ]);
});
