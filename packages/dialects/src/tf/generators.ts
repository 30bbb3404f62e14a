/** The dataset that runs functions of the model, in functional and region form. */

import { attr, defineOp, type Effect, Trait } from "@passmill/ir";

const operands = ["...init_func_other_args", "...next_func_other_args", "...finalize_func_other_args"] as const;
const outputs = { output_types: attr.any, output_shapes: attr.any, metadata: attr.string.or("") };
const effects = (): Effect[] => [{ action: "write", on: "generator" }];

export const GeneratorDataset = defineOp("tf.GeneratorDataset", {
  operands,
  attributes: { init_func: attr.symbol, next_func: attr.symbol, finalize_func: attr.symbol, ...outputs },
  traits: Trait.SegmentedOperands,
  effects,
});

export const GeneratorDatasetRegion = defineOp("tf.GeneratorDatasetRegion", {
  operands,
  attributes: outputs,
  regions: 3,
  traits: Trait.SegmentedOperands | Trait.SingleBlock,
  effects,
});
