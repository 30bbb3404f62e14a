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

/** Refuses two types of one value that differ in a known size: XLA would need its shape to change at run time. */
function requireOneShape(a: Type, b: Type, how: string): void {
  const [first, second] = [shapeOf(a), shapeOf(b)];
  const differs = (size: number, axis: number): boolean =>
    size !== DYNAMIC && second?.[axis] !== DYNAMIC && size !== second?.[axis];
  if (!first || !second || first.length !== second.length || first.some(differs)) {
    const remedy = "Pad the value to one fixed shape, and carry its true size beside it.";
    unsupported("data-dependent-shape", `has a value that is ${a.text} ${how} ${b.text}`, remedy);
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

function branchTypes(op: Operation): Type[] {
  const yielded = op.regions.map(({ entry }) => typesOf(entry.terminator.operands));
  return op.results.map((_, i) =>
    yielded
      .map((types) => types[i])
      .reduce((a, b) => {
        requireOneShape(a, b, "in one branch, and in another");
        return joinTypes(a, b) ?? a;
      }),
  );
}

function scalarOf(value: Value, element: Type, hlo: Hlo): Value {
  return hlo.convert(hlo.reshape(value, []), element);
}

lower(tf.IfRegion, ({ cond }, hlo, op) => {
  const [pred, types] = [scalarOf(cond, i1, hlo), branchTypes(op)];
  return hlo.rewriter.create(mhlo.if, { pred }, types, takeRegions(op)).results;
});

// In both, an index out of range takes the last branch.
lower(tf.CaseRegion, ({ branch_index }, hlo, op) => {
  const [index, types] = [scalarOf(branch_index, i32, hlo), branchTypes(op)];
  return hlo.rewriter.create(mhlo.case, { index }, types, takeRegions(op)).results;
});

lower(tf.WhileRegion, ({ input }, hlo, op) => {
  const [condition, body] = op.regions.map(({ entry }) => entry);
  const [pred, ...forwarded] = condition.terminator.operands;
  if (forwarded.some((value, i) => value !== condition.arguments[i])) {
    unsupported("unsupported-attribute", "has a condition that changes the loop's values", "Change them in the body.");
  }
  input.forEach(({ type }, i) => {
    requireOneShape(type, body.terminator.operands[i].type, "before a loop's first trip, and after it");
  });
  const { rewriter } = hlo;
  rewriter.before(condition.terminator);
  condition.terminator.setOperands([scalarOf(pred, i1, hlo)]);
  return rewriter.before(op).create(mhlo.while, { operand: input }, typesOf(body.arguments), takeRegions(op)).results;
});
