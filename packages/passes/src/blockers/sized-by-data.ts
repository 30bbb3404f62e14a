import { Refusal } from "@passmill/ir";

/** Ends a remedy that a cut would be an alternative to. */
export const CUT = "cut it off with --inputs or --outputs";

/** For an op that selects elements, so that no consumer could fix its result's shape. */
export function sizedByData(): Refusal {
  const cause = "gives a result whose size depends on its operand's values";
  const remedy = `Keep a fixed size and a mask, as tf.where(condition, x, y) does, or ${CUT}.`;
  return new Refusal("data-dependent-shape", "unsupported", cause, remedy);
}
