/** Replaces tensor lists by buffers. */

import { tf } from "@passmill/dialects";
import { isPublic, type Operation, signatureOf } from "@passmill/ir";
import { holdsOp } from "../../analysis/nesting.ts";
import { withCallers } from "../../calls/call-sites.ts";
import { modulePass, option } from "../../manager/pass.ts";
import type { Program } from "../../manager/program.ts";
import { anyOp, carry } from "../carrier.ts";
import { changeBy } from "./growth.ts";
import type { List, ListForm } from "./list.ts";
import { ListCargo } from "./list-cargo.ts";

export const EXACT = option.flag(
  "Leave only plain values, size buffers at run time and from trip counts, and refuse what might be cut short.",
);

export const tensorListOpsDecomposition = modulePass({
  name: "tf-tensor-list-ops-decomposition",
  summary: "Replaces each tensor list by a buffer and a size, through control flow and calls.",
  options: { exact: EXACT },
  splits: ({ exact }) => exact,
  run: (program, { exact }) => decomposeLists(program, exact),
});

/** *Collective.* */
export function decomposeLists(program: Program, isExact: boolean): void {
  const takesList = ({ operands, results }: Operation): boolean =>
    (operands.length > 0 && tf.isVariant(operands[0].type)) || (results.length > 0 && tf.isVariant(results[0].type));
  if (isExact && !anyOp(program, takesList)) return;
  const resizers = isExact ? findResizers(program) : new Set<string>();
  carry<List, ListForm>(program, {
    asTensorFlow: !isExact,
    hidesCallees: !isExact,
    cargo(fn, values, isSpecialized) {
      // The original of a function that was copied for its callers keeps its lists.
      const { inputs, results } = signatureOf(fn);
      const isTemplate = !isSpecialized && [...inputs, ...results].some(tf.isVariant) && !(isExact && isPublic(fn));
      return isTemplate ? undefined : new ListCargo(values, resizers);
    },
  });
}

/** *Collective.* The functions that may change the length of a list, themselves or through a callee. */
function findResizers(program: Program): Set<string> {
  const resizes = program.summarize(
    (fn) => signatureOf(fn).inputs.some(tf.isVariant) && holdsOp(fn, (op) => changeBy(op) !== undefined),
  );
  const direct = [...resizes].flatMap(([name, found]) => (found ? [name] : []));
  return direct.length ? withCallers(program.callGraph(), direct) : new Set();
}
