// The region ops of TensorFlow Lite and of quantization: their single block, their terminator and their result types.

import { parseModule, verify } from "@passmill/ir";
import { describe, expect, test } from "vitest";
import "../src/index.ts";

const F = "tensor<2xf32>";
const I = "tensor<2xi32>";
const end = (name, ...values) =>
  `"${name}"(${values.map(([value]) => value)}) : (${values.map(([, type]) => type)}) -> ()`;
const negate = (from, type = F) => `%y = "tfl.neg"(${from}) : (${F}) -> ${type}`;

const quantized = (dialect) => ({
  terminator: `${dialect}.return`,
  spell: (body) => `%0 = "${dialect}.region"(%x) ({^bb0(%a: ${F}): ${body("%a")}})
    {input_specs = [f32], output_specs = [f32], logical_kernel = "neg"} : (${F}) -> ${F}`,
});

/** `spell` takes what makes a region's ops from the name of its input. */
const OPS = {
  "tfl.if": {
    terminator: "tfl.yield",
    spell: (body) => `%0 = "tfl.if"(%p) ({${end("tfl.yield", ["%x", F])}}, {${body("%x")}}) : (tensor<i1>) -> ${F}`,
  },
  "tfl.control_node": {
    terminator: "tfl.yield",
    spell: (body) => `%0:2 = "tfl.control_node"() ({${body("%x")}}) : () -> (${F}, !tfl.control)`,
  },
  "tfl.poly_call": {
    terminator: "tfl.yield",
    spell: (body) =>
      `%0 = "tfl.poly_call"(%x) ({${end("tfl.yield", ["%x", F])}}, {^bb0(%a: ${F}): ${body("%a")}}) : (${F}) -> ${F}`,
  },
  "quant.region": quantized("quant"),
  "quantfork.region": quantized("quantfork"),
};

function errorsIn(op) {
  return verify(parseModule(`func.func @main(%x: ${F}, %i: ${I}, %p: tensor<i1>, %n: i32) {\n${op}\nreturn\n}`));
}

function expectRefused(text, op, message) {
  expect(errorsIn(text)[0]).toMatchObject({ op, message: expect.stringMatching(message) });
}

describe.each(Object.entries(OPS))("%s", (name, { terminator, spell }) => {
  const valid = (from) => `${negate(from)}\n${end(terminator, ["%y", F])}`;

  test("is valid with one block that gives its results", () => {
    expect(errorsIn(spell(valid))).toEqual([]);
  });

  test.each([
    ["two blocks", (from) => `${valid(from)}\n^bb1: ${end(terminator, [from, F])}`, /one block/],
    [
      "another terminator",
      (from) => `${negate(from)}\n${end(terminator === "tfl.yield" ? "quant.return" : "tfl.yield", ["%y", F])}`,
      /must end in/,
    ],
    ["no terminator", negate, /must end in/],
    ["too few values", (from) => `${negate(from)}\n${end(terminator)}`, /needs 1 values|gives \(\)/],
    [
      "a result of another type",
      (from) => `${negate(from, I)}\n${end(terminator, ["%y", I])}`,
      /gives \(tensor<2xi32>\)/,
    ],
  ])("is refused with %s", (_, body, message) => expectRefused(spell(body), name, message));
});

const yieldX = end("tfl.yield", ["%x", F]);
const yieldY = end("tfl.yield", ["%y", F]);

test.each([
  [
    `%0:2 = "tfl.control_node"(%x) ({${negate("%x")} ${yieldY}}) : (${F}) -> (${F}, !tfl.control)`,
    /only control tokens/,
  ],
  [`%0 = "tfl.control_node"() ({${negate("%x")} ${yieldY}}) : () -> ${F}`, /as its last result/],
  [`%0:2 = "tfl.control_node"() ({${negate("%x")} ${yieldX}}) : () -> (${F}, !tfl.control)`, /yield that op's results/],
  [`%0 = "tfl.poly_call"(%n) ({${yieldX}}) : (i32) -> ${F}`, /works on tensors/],
  [`%0 = "tfl.poly_call"(%i) ({^bb0(%y: ${F}): ${yieldY}}) : (${I}) -> ${F}`, /region #0 takes \(tensor<2xf32>\)/],
  [`%0 = "tfl.if"(%i) ({${yieldX}}, {${yieldX}}) : (${I}) -> ${F}`, /tensor of i1/],
  [
    `%0 = "tfl.while"(%x) ({^bb0(%y: ${F}): ${end("tfl.yield")}}, {^bb0(%y: ${F}): ${yieldY}}) : (${F}) -> ${F}`,
    /needs 1 values/,
  ],
  [
    quantized("quant")
      .spell(() => `${negate("%a")} ${end("quant.return", ["%y", F])}`)
      .replace(`%a: ${F}`, `%a: ${F}, %b: ${F}`),
    /its region takes/,
  ],
])("%s is refused", (text, message) => expectRefused(text, /"(.*?)"/.exec(text)[1], message));
