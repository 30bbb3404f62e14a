/** Values that are other values under another name: through identities, scopes, and loops that leave them alone. */

import { tf } from "@passmill/dialects";
import { type Knowledge, meetTypes, type Operation, Trait, type Value } from "@passmill/ir";
import { isRegionLoop } from "./flow.ts";
import { ownerOf } from "./nesting.ts";

/** Whether each result is the operand at its place: an identity, or a cast of nothing but the shape. */
export function forwards(op: Operation): boolean {
  if (!op.has(Trait.Identity) && !tf.Cast.is(op)) return false;
  return op.results.every(({ type, index }) => meetTypes(type, op.operands[index].type) !== undefined);
}

/** The value that `value` copies, as far back as can be seen. `across` looks through one more kind of op. */
export function originalOf(value: Value, across?: (value: Value) => Value | undefined): Value {
  const seen = new Set<Value>();
  let current = value;
  while (current.op && !seen.has(current)) {
    seen.add(current);
    const { op, index } = current;
    let source: Value | undefined;
    if (forwards(op)) source = op.operands[index];
    else if (op.definition.flow?.kind === "scope") source = op.regions[0]?.blocks[0]?.last?.operands[index];
    else source = invariantSource(current, across) ?? across?.(current);
    if (!source) break;
    current = source;
  }
  return current;
}

/** `originalOf`, for many values of one function that does not change: a chain of identities is followed once. */
export class Originals {
  private readonly found = new Map<Value, Value>();

  of(value: Value): Value {
    const { op, index } = value;
    const original = (op && forwards(op) && this.found.get(op.operands[index])) || originalOf(value);
    this.found.set(value, original);
    return original;
  }
}

/** For a result or a block argument of a region loop that passes it on unchanged: the loop's operand. */
export function invariantSource(value: Value, across?: (value: Value) => Value | undefined): Value | undefined {
  const loop = ownerOf(value);
  if (!loop || !isRegionLoop(loop)) return undefined;
  const { index } = value;
  const [condition, body] = loop.regions.map((region) => region.entry);
  // A condition may pass its arguments on, after the predicate.
  const passed = condition.terminator.operands.at(index + 1);
  if (passed && originalOf(passed, across) !== condition.arguments[index]) return undefined;
  return originalOf(body.terminator.operands[index], across) === body.arguments[index]
    ? loop.operands[index]
    : undefined;
}

/** Which body a branch takes, if its selector is known. */
export function takenBody(op: Operation, known: Knowledge, bodies: number = op.regions.length): number | undefined {
  const { flow } = op.definition;
  const selector = flow?.kind === "branch" ? known.constant(op.operands[0]) : undefined;
  if (!selector) return undefined;
  const value = selector.splatNumber();
  if (flow?.selector === "index") return value === undefined || (value >= 0 && value < bodies) ? value : bodies - 1;
  // A predicate that is not a scalar is true when it has elements.
  if (selector.shape.length) return selector.count ? 0 : 1;
  return selector.element.kind === "complex" ? undefined : value === 0 ? 1 : 0;
}
