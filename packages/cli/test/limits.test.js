// What a model can ask of the machine that compiles it.

import { readFileSync } from "node:fs";
import { afterEach, beforeEach, expect, test } from "vitest";
import { Sandbox } from "./harness.js";

let box;
beforeEach(() => {
  box = new Sandbox();
});
afterEach(() => box.remove());

const constant = (name, value, type) => `%${name} = "tf.Const"() <{value = dense<${value}> : ${type}}> : () -> ${type}`;
const main = (type, ...lines) => `func.func @main() -> ${type} {\n${lines.join("\n")}\nreturn %y : ${type}\n}\n`;
const INT = "tensor<i32>";

test("constants of gigabytes are not folded", async () => {
  const [long, square, pair] = ["tensor<1073741824xi32>", "tensor<32768x32768xi32>", "tensor<2xi32>"];
  const [row, column] = ["tensor<1x32768xi32>", "tensor<32768x1xi32>"];
  const ramp = Array.from({ length: 32768 }, (_, i) => i);
  box.write({
    "zoo/range.mlir": main(
      long,
      ...[0, 2 ** 30, 1].map((value, i) => constant(i, value, INT)),
      `%y = "tf.Range"(%0, %1, %2) : (${INT}, ${INT}, ${INT}) -> ${long}`,
    ),
    "zoo/tile.mlir": main(
      long,
      constant(0, "[1, 2]", pair),
      constant(1, 2 ** 29, "tensor<1xi32>"),
      `%y = "tf.Tile"(%0, %1) : (${pair}, tensor<1xi32>) -> ${long}`,
    ),
    "zoo/outer.mlir": main(
      square,
      constant(0, `[[${ramp}]]`, row),
      constant(1, `[${ramp.map((i) => `[${i}]`)}]`, column),
      `%y = "tf.Mul"(%0, %1) : (${row}, ${column}) -> ${square}`,
    ),
  });
  const { jobs } = await box.json(["compile", "zoo", "-o", "out", "--job-memory", "256M"]);
  expect(jobs.map(({ status, outputs }) => [status, outputs[0]?.size < 2 ** 20])).toEqual(
    Array(3).fill(["succeeded", true]),
  );
});

test("nesting past the limit is bad input in every format", async () => {
  const depth = 200_000;
  const lists = `${'list { func { name: "f" attr { key: "k" value { '.repeat(depth)}${"} } } } ".repeat(depth)}`;
  box.write({
    "zoo/text.mlir": `module attributes {tf.deep = ${"[".repeat(depth)}${"]".repeat(depth)}} {}`,
    "zoo/graph.pbtxt": `node { name: "x" op: "NoOp" attr { key: "_deep" value { ${lists} } } }`,
  });
  const { jobs } = await box.json(["compile", "zoo", "-o", "out"]);
  for (const { diagnostics } of jobs)
    expect(diagnostics).toMatchObject([{ fault: "input", message: expect.stringMatching(/nest|recursion limit/) }]);
});

test("a model that names a file does not get it read", async () => {
  const text = "tensor<!tf_type.string>";
  box.write({
    "private.txt": "for nobody",
    "reader.mlir": main(
      text,
      constant(0, JSON.stringify(box.at("private.txt")), text),
      `%y = "tf.ReadFile"(%0) : (${text}) -> ${text}`,
    ),
  });
  const { jobs } = await box.json(["compile", "reader.mlir", "-o", "out"]);
  expect(jobs[0].diagnostics).toContainEqual(expect.objectContaining({ op: "tf.ReadFile", fault: "unsupported" }));
  expect(JSON.stringify(jobs)).not.toContain(readFileSync(box.at("private.txt"), "utf8"));
});
