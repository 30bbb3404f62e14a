// What a refusal says of an unknown size or value.

import { editCount, parseModule } from "@passmill/ir";
import { expect, test } from "vitest";
import { Unknowns } from "../src/analysis/unknowns.ts";
import { constant } from "./module-parts.js";
import "../src/index.ts";

const PARAMETERS = `%x: tensor<?x?x3xf32> {passmill.name = "x"}, %y: tensor<?xf32> {passmill.name = "y"},
  %n: tensor<i32> {passmill.name = "n"}, %p: tensor<i1>`;

/** The last op's result. */
function last(lines, others = "") {
  const text = `func.func @main(${PARAMETERS}) {\n${lines}\nreturn\n}\n${others}`;
  return parseModule(text).body.first.body.last.previous.result;
}

const TRANSPOSED = `${constant("order", "[1, 0, 2]", "tensor<3xi32>")}
  %t = "tf.Transpose"(%x, %order) : (tensor<?x?x3xf32>, tensor<3xi32>) -> tensor<?x?x3xf32>`;
const FIRST_SIZE = `${TRANSPOSED}
  ${constant("zero", "0", "tensor<i32>")}
  %shape = "tf.Shape"(%t) : (tensor<?x?x3xf32>) -> tensor<3xi32>
  %size = "tf.GatherV2"(%shape, %zero, %zero) : (tensor<3xi32>, tensor<i32>, tensor<i32>) -> tensor<i32>`;

test("a size is traced to the one dimension that it comes from, without touching the IR", () => {
  const value = last(FIRST_SIZE);
  const edits = editCount();
  const { because, remedy } = new Unknowns().ofValue(value);
  expect(because).toBe("; that depends on dimension 1 of input `x`, which is unknown");
  expect(remedy).toBe("Pass the sizes that you need, as in: --inputs 'x[-1,1,3]'");
  expect(editCount()).toBe(edits);
});

test.each([
  [
    "a shape operand",
    `${FIRST_SIZE}
    %dims = "tf.Pack"(%n, %size) : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
    %r = "tf.Fill"(%dims, %p) : (tensor<2xi32>, tensor<i1>) -> tensor<?x?xi1>`,
    ["the value of input `n`", "dimension 1 of input `x`, which is unknown"],
  ],
  [
    "a sum of sizes",
    `${constant("zero", "0", "tensor<i32>")}
    ${constant("c", "1.0", "tensor<2xf32>")}
    %r = "tf.ConcatV2"(%c, %y, %zero) : (tensor<2xf32>, tensor<?xf32>, tensor<i32>) -> tensor<?xf32>`,
    ["dimension 0 of input `y`, which is unknown"],
  ],
  [
    "data",
    `%ids = "tf.Cast"(%y) : (tensor<?xf32>) -> tensor<?xi32>
    %w = "tf.SegmentSum"(%y, %ids) : (tensor<?xf32>, tensor<?xi32>) -> tensor<?xf32> loc("sums")
    %r = "tf.Neg"(%w) : (tensor<?xf32>) -> tensor<?xf32>`,
    ["the data that reaches tf.SegmentSum at node `sums`"],
  ],
  [
    "an op with no rule",
    '%r = "tf.Custom"(%y) : (tensor<?xf32>) -> tensor<?xf32>',
    ["tf.Custom, which Passmill cannot see into"],
  ],
  [
    "a value that grows in a loop",
    `${constant("zero", "0", "tensor<i32>")}
    ${constant("one", "1.0", "tensor<1xf32>")}
    %r = "tf.WhileRegion"(%one) ({
    ^bb0(%v: tensor<?xf32>):
      "tf.Yield"(%p) : (tensor<i1>) -> ()
    }, {
    ^bb0(%v: tensor<?xf32>):
      %w = "tf.ConcatV2"(%v, %one, %zero) : (tensor<?xf32>, tensor<1xf32>, tensor<i32>) -> tensor<?xf32>
      "tf.Yield"(%w) : (tensor<?xf32>) -> ()
    }) {is_stateless = true} : (tensor<1xf32>) -> tensor<?xf32>`,
    ["which trip of tf.WhileRegion is running"],
  ],
  [
    "a list",
    `${constant("any", "-1", "tensor<i32>")}
    %l = "tf.TensorListFromTensor"(%x, %any) : (tensor<?x?x3xf32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<?x3xf32>>>
    %r = "tf.TensorListGetItem"(%l, %n, %any) : (tensor<!tf_type.variant<tensor<?x3xf32>>>, tensor<i32>, tensor<i32>) -> tensor<?x3xf32>`,
    ["dimension 1 of input `x`, which is unknown"],
  ],
  [
    "a call",
    "%r = func.call @f(%y) : (tensor<?xf32>) -> tensor<?xf32>",
    ["dimension 0 of input `y`, which is unknown"],
  ],
])("a dimension that comes from %s", (_, lines, expected) => {
  const value = last(lines, "func.func private @f(%v: tensor<?xf32>) -> tensor<?xf32> { return %v : tensor<?xf32> }");
  const found = expected.map((_, axis) => new Unknowns().ofDimension(value, axis).because);
  expect(found).toEqual(expected.map((text) => `; that depends on ${text}`));
});
