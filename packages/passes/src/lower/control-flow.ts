/** Branches and loops. The driver has lowered their regions before it gets here. */

import { mhlo, tf } from "@passmill/dialects";
import {
  DYNAMIC,
  i1,
  i32,
  joinTypes,
  NO_ATTRIBUTES,
  type Operation,
  type Region,
  shapeOf,
  type Type,
  typesOf,
  unsupported,
  type Value,
} from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower } from "./lowering.ts";
import { claimSizes, PAD_IT } from "./size-claims.ts";

/** Refuses two types of one value that differ in a known size: XLA would need its shape to change at run time. */
function requireOneShape(a: Type, b: Type, how: string): void {
  const [first, second] = [shapeOf(a), shapeOf(b)];
  const differs = (size: number, axis: number): boolean =>
    size !== DYNAMIC && second?.[axis] !== DYNAMIC && size !== second?.[axis];
  if (!first || !second || first.length !== second.length || first.some(differs)) {
    unsupported("data-dependent-shape", `has a value that is ${a.text} ${how} ${b.text}`, PAD_IT);
  }
}

/** Takes the op's regions, with HLO's terminator. */
function takeRegions(op: Operation): Region[] {
  return op.regions.map((region) => {
    const { terminator } = region.entry;
    terminator.become(mhlo.return, NO_ATTRIBUTES);
    return region.take();
  });
}

function branchTypes(op: Operation, hlo: Hlo): Type[] {
  return op.results.map((_, i) => {
    const [first, ...others] = op.regions.map(({ entry }) => entry.terminator.operands[i]);
    return others.reduce((type, other) => {
      requireOneShape(type, other.type, "in one branch, and in another");
      const cause = (axis: number): string =>
        `may give dimension ${axis} of its value #${i} a size that depends on the branch`;
      claimSizes(hlo, op, [first, other], "data-dependent-shape", cause);
      return joinTypes(type, other.type) ?? type;
    }, first.type);
  });
}

function scalarOf(value: Value, element: Type, hlo: Hlo): Value {
  return hlo.convert(hlo.reshape(value, []), element);
}

lower(tf.IfRegion, ({ cond }, hlo, op) => {
  const [pred, types] = [scalarOf(cond, i1, hlo), branchTypes(op, hlo)];
  return hlo.rewriter.create(mhlo.if, { pred }, types, takeRegions(op)).results;
});

// In both, an index out of range takes the last branch.
lower(tf.CaseRegion, ({ branch_index }, hlo, op) => {
  const [index, types] = [scalarOf(branch_index, i32, hlo), branchTypes(op, hlo)];
  return hlo.rewriter.create(mhlo.case, { index }, types, takeRegions(op)).results;
});

lower(tf.WhileRegion, ({ input }, hlo, op) => {
  const [condition, body] = op.regions.map(({ entry }) => entry);
  const [pred, ...forwarded] = condition.terminator.operands;
  if (forwarded.some((value, i) => value !== condition.arguments[i])) {
    unsupported("unsupported-attribute", "has a condition that changes the loop's values", "Change them in the body.");
  }
  const { rewriter } = hlo;
  let isProven = true;
  for (const [i, after] of body.terminator.operands.entries()) {
    requireOneShape(input[i].type, after.type, "before a loop's first trip, and after it");
    const cause = (axis: number): string => `may change dimension ${axis} of its value #${i} from one trip to the next`;
    isProven = claimSizes(hlo, op, [body.arguments[i], after], "data-dependent-shape", cause) && isProven;
  }
  rewriter.before(condition.terminator);
  condition.terminator.setOperands([scalarOf(pred, i1, hlo)]);
  const loop = rewriter.before(op).create(mhlo.while, { operand: input }, typesOf(body.arguments), takeRegions(op));
  if (!isProven) hlo.size.unprovenLoops.push(loop);
  return loop.results;
});

/** Once a function is lowered: a loop whose sizes alone are used would be folded away, and its first sizes given. */
export function requireLoopRuns({ results }: Operation): void {
  const users = results.flatMap((result) => result.users);
  if (users.length && users.every((user) => mhlo.get_dimension_size.is(user))) {
    unsupported("data-dependent-shape", "is needed only for a size that its trips may change", PAD_IT);
  }
}
