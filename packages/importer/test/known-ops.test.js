import { expect, test } from "vitest";
import { importedAs } from "../src/known-ops.ts";

test.each([
  ["BatchMatrixInverse", "tf.MatrixInverse"],
  ["BatchIFFT2D", "tf.IFFT2D"],
  ["BatchMatMul", "tf.BatchMatMul"],
  ["BatchSelfAdjointEig", "tf.BatchSelfAdjointEig"],
  ["XlaWhile", "tf.While"],
  ["StatelessIf", "tf.If"],
])("a %s node is a %s", (node, name) => {
  expect(importedAs(node).name).toBe(name);
});
