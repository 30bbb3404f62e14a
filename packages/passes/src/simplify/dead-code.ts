/** Removing ops whose results are unused. */

import type { Operation } from "@passmill/ir";
import type { Effects } from "../analysis/effects.ts";

/**
 * Erases the unused ops in `root` that `effects` allows, and returns how many. It goes backwards, so one sweep takes
 * a whole dead chain.
 */
export function removeDeadCode(root: Operation, effects: Pick<Effects, "isRemovable">): number {
  let removed = 0;
  for (const { blocks } of root.regions) {
    for (let i = blocks.length - 1; i >= 0; i--) {
      for (let op = blocks[i].last; op; ) {
        const previous: Operation | undefined = op.previous;
        if (op.regions.length) removed += removeDeadCode(op, effects);
        if (op.isUnused && effects.isRemovable(op)) {
          op.erase();
          removed++;
        }
        op = previous;
      }
    }
  }
  return removed;
}
