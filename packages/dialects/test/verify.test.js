// Each case breaks a valid sample in one place, and names the op that is blamed and what is said of it.

import { parseModule, verify } from "@passmill/ir";
import { describe, expect, test } from "vitest";
import { SAMPLES } from "./samples.js";

const CASES = {
  executor: [
    ["    %9:2 =", '    "tf.NoOp"() : () -> ()\n%9:2 =', "tf.NoOp", "must be in an island"],
    [
      "%13#0, %15 : tensor<4xf32>, !tf_executor.control",
      "%15, %13#0 : !tf_executor.control, tensor<4xf32>",
      "parse",
      "has 0 results",
    ],
    ["      tf_executor.yield", "tf_executor.yield %arg0 : tensor<4xf32>", "parse", "has 2 results"],
    [
      "tensor<4xf32>, tensor<?xf32>, !tf",
      "tensor<4xf32>, tensor<3xf32>, !tf",
      "tf_executor.Switch",
      "cannot pass on tensor<4xf32> as tensor<3xf32>",
    ],
    [
      "-> (tensor<4xf32>, tensor<i32>",
      "-> (tensor<4x!tf_type.f32ref>, tensor<i32>",
      "tf_executor.Merge",
      "cannot make the reference",
    ],
    ["%10#1, %3 : tensor<4xf32>", "%11#1 : tensor<?xf32>", "tf_executor.NextIteration.Sink", "but its source gives"],
    ["tf_executor.NextIteration.Sink", "//", "tf_executor.NextIteration.Source", "must give its token to one sink"],
    [
      "of 3 (%3) : tensor<4xf32>",
      "of 3 : tensor<4xf32> {num_outs = 2}",
      "tf_executor._SwitchN",
      "num_outs = 2, but 3 outputs",
    ],
  ],
  device: [
    ['["a", "b"]', '["a"]', "tf_device.replicate", "2 replicas, but 1 devices for 'core'"],
    ["return %arg2 : tensor<f32>", "return", "tf_device.launch", "its region returns 0"],
    [
      "return %3 : tensor<f32>",
      "return %arg1 : tensor<i1>",
      "tf_device.parallel_execute",
      "its regions return (tensor<i1>, tensor<f32>)",
    ],
    ["func = @placed", "func = @gone", "tf_device.cluster_func", "calls @gone, which is no function"],
    ['"tfl.yield"(%7) : (tensor<f32>)', '"tfl.yield"() : ()', "tfl.while", "needs 1 values from region #1"],
    [">:f32, 0.5>", ">:f16, 0.5>", "quantfork.region", "has the spec !quant.uniform"],
    ["output_specs = [f32]", "output_specs = [i32]", "quantfork.region", "has the spec i32 for a tensor<f32>"],
    ["output_specs = [f32]", "output_specs = [tensor<f32>]", "quantfork.region", "has the spec tensor<f32>"],
    ["output_specs = [f32]", "output_specs = []", "quantfork.region", "has 1 results, but 0 specs"],
    [
      /quantfork(.*)output_specs = \[f32\](.*)quantfork/s,
      "quant$1output_specs = [f64]$2quant",
      "quant.region",
      "has the spec f64",
    ],
  ],
  standard: [
    ["arith.negf %3 : f32", "arith.addi %3, %3 : f32", "arith.addi", "works on integer values"],
    ["%arg2[%9, %0]", "%arg2[%9]", "tensor.extract", "needs 2 indices, but has 1"],
    ["to tensor<*xf32>", "to tensor<2x3xf32>", "tensor.cast", "cannot cast"],
    ["%10, %11 :", "%10 :", "tensor.from_elements", "with 1 elements"],
    ["cf.br ^bb3(%7 : i32)", "cf.br ^bb3", "cf.br", "passes () to a block that takes (i32)"],
    ["^bb3(%2 : i32)", "^bb3(%4 : f32)", "cf.switch", "passes (f32) to a block that takes (i32)"],
  ],
  "saved-model": [
    ["is_mutable, ", "", "tf_saved_model.global_tensor", "must be static"],
    ["tensor<2xf32>}", "tensor<f32>}", "tf_saved_model.global_tensor", "holds a tensor<f32>"],
    ["[@init]", "[@same]", "tf_saved_model.session_initializer", "cannot return values"],
    ['["serve"]', '["init"]', "func.func", 'repeats the exported name "init"'],
    ["private @same", "@same", "func.func", "is not exported, so it must be private"],
    ["@serve", "private @serve", "func.func", "is exported, so it must be public"],
    ['"init_op"', '"other"', "func.func", 'needs "restore_op" or "init_op"'],
    ['["p", 0]', "[0.5]", "func.func", "an array of strings and 64-bit integers"],
    [' {tf_saved_model.index_path = ["p", 0]}', "", "func.func", "argument #0 needs"],
    [" {tf_saved_model.index_path = []}", "", "func.func", "result #0 needs"],
    ["bound_input = @v", "bound_input = @words", "func.func", "but it is a tensor<!tf_type.string>"],
    [" attributes {tf_saved_model.semantics}", "", "tf_saved_model.session_initializer", "its module needs"],
    ["cond = @same", "cond = @serve", "tf.While", "an exported function is for outside callers only"],
    ['"tf.Yield"(%1) : (tensor<i1>)', '"tf.Yield"() : ()', "tf.IfRegion", "region #1 gives ()"],
  ],
};

describe.each(Object.entries(CASES))("%s", (name, cases) => {
  test.each(cases)("with %j as %j", (from, to, op, message) => {
    const broken = SAMPLES[name].replace(from, to);
    if (op === "parse") expect(() => parseModule(broken)).toThrow(message);
    else expect(verify(parseModule(broken))[0]).toMatchObject({ op, message: expect.stringContaining(message) });
  });
});
