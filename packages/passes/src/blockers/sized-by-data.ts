import { Refusal } from "@passmill/ir";

/** For an op that selects elements, so that no consumer could fix its result's shape. */
export function sizedByData(): Refusal {
  const cause = "gives a result whose size depends on its operand's values";
  const remedy =
    "Keep a fixed size and a mask, as tf.where(condition, x, y) does, or cut it off with --inputs or --outputs.";
  return new Refusal("data-dependent-shape", "unsupported", cause, remedy);
}
