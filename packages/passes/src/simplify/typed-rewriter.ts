/** Replacing a value by an equal one whose type says more, or less. */

import { dialectNamed, meetTypes, type Operation, Rewriter, type Type, type Value } from "@passmill/ir";
import { ownerOf } from "../analysis/nesting.ts";

/** Whether `a` says all that `b` does. */
export function refines(a: Type, b: Type): boolean {
  return a === b || meetTypes(a, b) === a;
}

export function hasLooseTypes(op: Operation): boolean {
  return dialectNamed(op.definition.dialect)?.hasLooseTypes ?? false;
}

/** Whether `TypedRewriter` can put a value of `type` in place of one of the op's results or region arguments. */
export function canStandFor(op: Operation, type: Type, value: Value): boolean {
  if (type === value.type) return true;
  return dialectNamed(op.definition.dialect)?.cast !== undefined && meetTypes(type, value.type) !== undefined;
}

/** A rewriter under which no user sees a type that says less, and those that need an exact type keep it. */
export class TypedRewriter extends Rewriter {
  override replaceUses(value: Value, replacement: Value): void {
    const owner = ownerOf(value);
    if (value.type !== replacement.type) this.refineUses(value, replacement);
    if (value.type === replacement.type || !owner || !value.useCount) super.replaceUses(value, replacement);
    else {
      const caster = new Rewriter(this.listener).at(value.block, value.op ?? value.argumentOf?.first);
      caster.location = owner.location;
      super.replaceUses(value, caster.cast(owner.definition.dialect, replacement, value.type));
    }
  }

  /** Gives `replacement` the uses that need no cast, and says whether there were any. */
  refineUses(value: Value, replacement: Value): boolean {
    if (!refines(replacement.type, value.type) || !value.users.some(hasLooseTypes)) return false;
    this.listener?.replacing(value);
    value.replaceUsesWith(replacement, hasLooseTypes);
    return true;
  }
}
