import { parseModule, printToString, registeredOps, verify } from "@passmill/ir";
import { describe, expect, test } from "vitest";
import { SAMPLES } from "./samples.js";

const generic = (text) => printToString(parseModule(text), { generic: true });
const custom = (text) => printToString(parseModule(text));
const inMain = (body) => `func.func @main(%a: tensor<2xf32>, %s: tensor<f32>) {\n${body}\nreturn\n}`;

/** The lines of a module's ops, without what a printer is free to choose: names and white space. */
function outline(text) {
  const lines = text
    .replace(/^module \{\n(.*)\}\n*$/s, "$1")
    .replace(/(%\w+(:\d+)?, )*%\w+(:\d+)? = (?!%)/g, "")
    .split("\n");
  return lines.map((line) => line.replace(/%[\w#]+/g, "%").replace(/\s/g, "")).filter(Boolean);
}

describe.each(Object.keys(SAMPLES).filter((name) => !name.endsWith(".generic")))("%s", (name) => {
  const text = SAMPLES[name];

  test("is valid, and prints as it is spelled", () => {
    expect(verify(parseModule(text))).toEqual([]);
    expect(outline(custom(text))).toEqual(outline(text));
  });

  test("means the same after either form", () => {
    expect(generic(custom(text))).toBe(generic(text));
    expect(custom(generic(text))).toBe(custom(text));
  });

  test("keeps its locations", () => {
    const located = printToString(parseModule(text), { locations: true });
    expect(printToString(parseModule(located), { locations: true })).toBe(located);
  });
});

test.each(["stablehlo", "mhlo"])("the custom forms of %s mean what its generic forms do", (dialect) => {
  expect(custom(SAMPLES[`${dialect}.generic`])).toBe(custom(SAMPLES[dialect]));
});

test("the sample holds every StableHLO op, but for those of quantized types", () => {
  const missing = registeredOps().filter(
    ({ dialect, name }) => dialect === "stablehlo" && !SAMPLES["stablehlo.generic"].includes(`"${name}"`),
  );
  expect(missing.map(({ name }) => name).sort()).toEqual([
    "stablehlo.uniform_dequantize",
    "stablehlo.uniform_quantize",
  ]);
});

test("a loop whose types differ from its operands' falls back to the generic form", () => {
  const text = inMain(`%0 = "stablehlo.while"(%a) ({
    ^bb0(%x: tensor<?xf32>):
      %p = stablehlo.constant dense<false> : tensor<i1>
      stablehlo.return %p : tensor<i1>
    }, {
    ^bb0(%x: tensor<?xf32>):
      stablehlo.return %x : tensor<?xf32>
    }) : (tensor<2xf32>) -> tensor<?xf32>`);
  expect(custom(text)).toContain('"stablehlo.while"');
});

test("an island that wraps an op takes the location that an alias gives it", () => {
  const text = `${inMain('tf_executor.graph {\n%c = tf_executor.island wraps "tf.NoOp"() : () -> () loc(#n)\n}')}\n#n = loc("node")`;
  expect(printToString(parseModule(text), { locations: true })).toContain(
    'island wraps "tf.NoOp"() : () -> () loc("node")',
  );
});

test.each([
  ["stablehlo.compare XX, %a, %a : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xi1>", "expected a comparison_direction"],
  [
    "stablehlo.reduce(%a init: %s) applies stablehlo.subtract across dimensions = [0] : (tensor<2xf32>, tensor<f32>) -> tensor<f32>",
    "a commutative stablehlo op",
  ],
  ["stablehlo.reduce_precision %a, format = e5 : tensor<2xf32>", "expected a format such as e5m10"],
  ["mhlo.transpose %a, dims = [0] : (tensor<2xf32>) -> tensor<2xf32>", "no op is spelled 'mhlo.transpose'"],
  ["arith.cmpi less, %a, %a : tensor<2xf32>", "expected one of eq, ne"],
  ["tf_device.replicate([%a] as %x: tensor<2xf32>) {n = 2 : i32} {}", "has 1 values, but 'n' is 2"],
  ["tf_executor._SwitchN %a, %a of 4000000000 : tensor<2xf32>", "expand to more than 64 times the text"],
  ["tf_device.replicate {n = 2000000000 : i32} { tf_device.return %s : tensor<f32> }", "expand to more than"],
  ["tf_executor.graph { return }", "must end in 'tf_executor.fetch'"],
])("%s is refused", (line, message) => {
  expect(() => parseModule(inMain(line))).toThrow(message);
});

test("custom forms whose lines end alike keep their own operands, attributes and types", () => {
  const lines = [
    "stablehlo.negate %arg0 : tensor<2x2xf32>",
    "stablehlo.add %arg0, %arg0 : tensor<2x2xf32>",
    "stablehlo.reverse %arg0, dims = [0] : tensor<2x2xf32>",
    "stablehlo.reverse %arg0, dims = [1] : tensor<2x2xf32>",
    "stablehlo.compare LT, %arg0, %arg0 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xi1>",
    "stablehlo.compare GT, %arg0, %arg0 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xi1>",
    "stablehlo.after_all %arg1 : !stablehlo.token",
    "stablehlo.after_all %arg1, %arg1 : !stablehlo.token",
  ];
  const body = [...lines, ...lines, ...lines].map((line, i) => `    %${i} = ${line}\n`).join("");
  const text = `module {\n  func.func @f(%arg0: tensor<2x2xf32>, %arg1: !stablehlo.token) {\n${body}    return\n  }\n}\n`;
  expect(printToString(parseModule(text))).toBe(text);
});
