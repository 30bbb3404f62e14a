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
import { changesSize, unprovenAxes } from "./loop-sizes.ts";
import { lower } from "./lowering.ts";

const PAD_IT = "Pad the value to one fixed shape, and carry its true size beside it.";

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

/** The same for two run-time sizes. A known size beside an unknown one may well be what that one turns out to be. */
function requireOneSize(a: Value, b: Value, index: number, hlo: Hlo): void {
  const [first, second] = [a, b].map((value) => hlo.shape(value));
  const axis = first.findIndex((size, i) => size === DYNAMIC && second[i] === DYNAMIC && changesSize(a, b, i, hlo));
  if (axis >= 0) {
    unsupported(
      "data-dependent-shape",
      `gives dimension ${axis} of its value #${index} a size that depends on the branch`,
      PAD_IT,
    );
  }
}

function branchTypes(op: Operation, hlo: Hlo): Type[] {
  return op.results.map((_, i) => {
    const [first, ...others] = op.regions.map(({ entry }) => entry.terminator.operands[i]);
    return others.reduce((type, other) => {
      requireOneShape(type, other.type, "in one branch, and in another");
      requireOneSize(first, other, i, hlo);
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
    for (const axis of unprovenAxes(body.arguments[i], after, hlo)) {
      isProven = false;
      if (changesSize(body.arguments[i], after, axis, hlo)) {
        unsupported(
          "data-dependent-shape",
          `changes dimension ${axis} of its value #${i} from one trip to the next`,
          PAD_IT,
        );
      }
    }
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
