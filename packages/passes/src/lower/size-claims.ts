/**
 * The sizes that must agree because a consumer fixes every shape before the model runs: a loop's values on each trip, a
 * branch's results, and the elements of a list. HLO could spell sizes that do not, but its consumer would fail on them.
 */

import { tf } from "@passmill/dialects";
import { type Operation, Refusal, type Value } from "@passmill/ir";
import { withFlag } from "../blockers/consequences.ts";
import type { Program } from "../manager/program.ts";
import type { Hlo } from "./builder.ts";
import { lower } from "./lowering.ts";
import { SizeProver } from "./size-proofs.ts";

export const PAD_IT = "Pad the value to one fixed shape, and carry its true size beside it.";

/** Claims that two values have the same sizes from axis `first` on, and says whether that is already plain. */
export function claimSizes(
  hlo: Hlo,
  op: Operation,
  pair: readonly [Value, Value],
  code: string,
  cause: (axis: number) => string,
  first = 0,
): boolean {
  const [a, b] = pair.map((value) => hlo.sizes(value));
  const axes = [...a.keys()].filter((axis) => axis >= first && a[axis] !== b[axis]);
  for (const axis of axes) {
    const subject = tf._SameRows.is(op) ? { name: "tf.TensorListSetItem", location: op.location } : op;
    const error = withFlag(op, new Refusal(code, "unsupported", cause(axis), PAD_IT).at(subject));
    hlo.size.claims.push({ sizes: [a[axis], b[axis]], error });
  }
  return !axes.length;
}

/** Once `fn` is lowered: refuses each claim that has no proof. */
export function proveClaims(fn: Operation, hlo: Hlo, program: Program): void {
  const prover = new SizeProver(hlo);
  const open = hlo.size.claims.filter(({ sizes }) => !prover.areEqual(...sizes));
  // An op that was refused might have given the proof.
  const isWhole = !program.hasErrors;
  if (open.length && isWhole) prover.assumeFit(fn);
  for (const { sizes, error } of open) {
    if (isWhole ? !prover.areEqual(...sizes) : prover.differ(...sizes)) program.report(error);
  }
}

lower(tf._SameRows, ({ rows, buffer }, hlo, op) => {
  const cause = (axis: number): string => `may give a list elements that differ in dimension ${axis - 1}`;
  claimSizes(hlo, op, [rows, buffer], "ragged-elements", cause, 1);
  // Inputs that the proof does not cover fail in this reshape, where an update would take smaller rows in silence.
  return hlo.reshape(rows, hlo.sizes(buffer).with(0, hlo.size.of(rows, 0)));
});
