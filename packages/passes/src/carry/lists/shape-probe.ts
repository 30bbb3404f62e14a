/**
 * Finds, before a loop or a branch, a value with the shape of one that is computed inside it.
 *
 * A value that a loop hands to its next trip has the shape that the loop was given, as XLA requires. Any other is
 * computed again as on the first trip, with zeros for every static tensor that cannot be a shape. Only the copy's shape
 * is used, so it is dead code as soon as the shapes of the inputs are known.
 */

import { tf } from "@passmill/dialects";
import { Cloner, elementCount, isStatic, type Operation, splatOf, Trait, type Value } from "@passmill/ir";
import { isRegionLoop } from "../../analysis/flow.ts";
import { invariantSource } from "../../analysis/forwarding.ts";
import { isDefinedOutside } from "../../analysis/nesting.ts";
import type { Buffers } from "../buffers.ts";

/** No shape or list of paddings has more elements. */
const MAX_SHAPE_ELEMENTS = 64;

export function mayBeShape({ element, shape }: Value): boolean {
  return element.kind === "integer" && isStatic(shape) && elementCount(shape) <= MAX_SHAPE_ELEMENTS;
}

/** Whether running it once more changes nothing but a global resource, such as the random generator. */
function canRepeat(op: Operation): boolean {
  const { definition } = op;
  if (definition.flow || op.regions.length) return false;
  const effects = definition.rules.effects?.(definition.view(op), op) ?? [];
  return effects !== "unknown" && effects.every(({ on }) => typeof on === "string");
}

/** Another value that has its shape, and on the first trip its elements too where it may be a shape itself. */
function likeness(value: Value, missing: ReadonlySet<Value>): Value | undefined {
  const { op, index, block } = value;
  const loop = block?.parent;
  if (!op) return isRegionLoop(loop) ? loop?.operands[index] : undefined;
  if (mayBeShape(value)) return invariantSource(value);
  const next = isRegionLoop(loop) && block !== loop?.body ? block?.terminator.operands.indexOf(value) : undefined;
  const first = next === undefined || next < 0 ? undefined : loop?.operands[next];
  if (first && !missing.has(first)) return first;
  if (isRegionLoop(op)) return op.operands[index];
  return op.definition.flow ? op.regions[0]?.entry.terminator.operands[index] : undefined;
}

/** The rewriter stands before `anchor`. Undefined if the shape depends on one of the `missing`. */
export function probeShape(
  value: Value,
  anchor: Operation,
  { rewriter, known }: Buffers,
  missing: ReadonlySet<Value> = new Set(),
): Value | undefined {
  const cloner = new Cloner();
  const copies = cloner.values;
  const open = new Set<Value>();
  for (const path = [value]; path.length; ) {
    const next = path[path.length - 1];
    const { op, type } = next;
    if (missing.has(next)) return undefined;
    if (isDefinedOutside(next, anchor)) copies.set(next, next);
    const constant = !copies.has(next) && mayBeShape(next) ? known.constant(next) : undefined;
    if (constant) copies.set(next, tf.constant(rewriter, constant));
    if (copies.has(next)) {
      path.pop();
      continue;
    }
    const isBlank = isStatic(next.shape) && type.kind === "tensor" && next.element.kind !== "dialect";
    const matters = !isBlank || mayBeShape(next) || op?.has(Trait.Constant);
    const like = matters ? likeness(next, missing) : undefined;
    const isPure = op && canRepeat(op);
    const needs = (like ? [like] : matters && isPure ? op.operands : []).filter((source) => !copies.has(source));
    if (needs.length && open.has(next)) return undefined;
    open.add(next);
    if (needs.length) path.push(...needs);
    else if (like) copies.set(next, cloner.lookup(like));
    else if (matters && isPure) rewriter.clone(op, cloner);
    else if (isBlank) copies.set(next, tf.constant(rewriter, splatOf(type, 0)));
    else return undefined;
  }
  return copies.get(value);
}
