// A module whose types are wrong is the input's fault: it never draws an internal error, or gives invalid HLO.

import { Source } from "@passmill/ir";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compilePipeline, transform } from "../src/index.ts";
import { compileMutated, MODULES, mutation } from "./ill-typed.js";

test("fixtures with a changed type or operand compile, or are refused with a cause", () => {
  const faults = new Set();
  const holds = (text, change) => {
    const diagnostics = compileMutated(text, change) ?? [];
    for (const { fault } of diagnostics) faults.add(fault);
    expect(diagnostics.filter(({ fault }) => fault === "internal")).toEqual([]);
  };
  const numRuns = Number(process.env.PROPERTY_RUNS ?? 1500);
  fc.assert(fc.property(fc.constantFrom(...MODULES), mutation, holds), { seed: 3, numRuns, endOnFailure: true });
  expect([...faults]).toEqual(expect.arrayContaining(["input", "unsupported"]));
});

test.each(["tensor<5xf32>", "tensor<2x3xi32>"])("a gather from a variable that is declared as %s", (type) => {
  const variable = "tensor<!tf_type.resource<tensor<4x3xf32>>>";
  const text = `func.func @main(%v: ${variable}, %i: tensor<2xi32>) -> ${type} {
    %y = "tf.ResourceGather"(%v, %i) : (${variable}, tensor<2xi32>) -> ${type}
    return %y : ${type}
  }`;
  const steps = compilePipeline({ target: "stablehlo" });
  expect(transform(Source.fromText(text, "test.mlir"), steps, { verifyEach: true }).diagnostics).toMatchObject([
    { fault: "input", message: expect.stringContaining(type) },
  ]);
});
