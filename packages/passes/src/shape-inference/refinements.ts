/**
 * What inference has found out about one function so far.
 *
 * Shape rules read types from the IR, so types are refined in place. The declared ones are kept, since what was
 * inferred from a guess must be taken back when the guess fails.
 */

import { tf } from "@passmill/dialects";
import {
  compatibleShapes,
  type Diagnostic,
  elementCount,
  elementOf,
  invalid,
  isStatic,
  joinTypes,
  meetShapes,
  meetTypes,
  type Operation,
  Refusal,
  shapeOf,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { KnownValues } from "../analysis/constants.ts";

/** Shapes, axes, paddings and flags have no more elements than this. */
const MAX_CROSSING = 64;

/** Whether no type could say more. */
export function isSettled(type: Type): boolean {
  if (type.kind !== "tensor") return true;
  if (!isStatic(type.shape)) return false;
  if (type.element.kind !== "dialect" || !isHandle(type)) return true;
  return type.element.parameters.length > 0 && type.element.parameters.every(isSettled);
}

export function isHandle(type: Type): boolean {
  return tf.isResource(type) || tf.isVariant(type);
}

/** Whether a value of this type may be worth knowing across a call. */
export function crossesCalls(type: Type): boolean {
  return type.kind === "tensor" && type.element.kind === "integer" && elementCount(type.shape) <= MAX_CROSSING;
}

/** `declared` with what `found` adds, or undefined if they contradict each other. */
export function refined(declared: Type, found: Type): Type | undefined {
  const both = meetTypes(declared, found);
  if (both || !compatibleShapes(shapeOf(declared), shapeOf(found))) return both;
  const shape = meetShapes(shapeOf(declared), shapeOf(found));
  if (tf.castCompatible(declared, found)) return tensorType(shape, elementOf(declared));
  // TensorFlow's importer says that a list holds variants of any shape when it does not know what it holds.
  const isPlaceholder = (type: Type): boolean => tf.subtypeOf(type) === tensorType(undefined, tf.variantOf());
  if (!tf.isVariant(declared) || !tf.isVariant(found)) return undefined;
  return isPlaceholder(declared) ? tensorType(shape, elementOf(found)) : undefined;
}

/** What holds of a value that may have either type. */
export function cover(a: Type, b: Type): Type {
  return joinTypes(a, b) ?? joinTypes(tf.withoutRef(a), tf.withoutRef(b)) ?? vaguest(a);
}

/** The type with no shape and no subtype. */
export function vaguest(type: Type): Type {
  if (type.kind !== "tensor") return type;
  return tensorType(
    undefined,
    tf.isResource(type) ? tf.resourceOf() : tf.isVariant(type) ? tf.variantOf() : type.element,
  );
}

export class Refinements {
  readonly known = new KnownValues();
  /** The declared type of each value that has been refined, or given a known value. */
  readonly declared = new Map<Value, Type>();
  /** What a result's users say of it. It is applied before the op's own rule. */
  readonly hints = new Map<Value, Type>();
  /** From each op's latest visit. A call has those of its callees. */
  readonly errors = new Map<Operation, readonly Diagnostic[]>();

  declaredType(value: Value): Type {
    return this.declared.get(value) ?? value.type;
  }

  /** Takes back all that was inferred of the value. */
  reset(value: Value): void {
    value.setType(this.declaredType(value));
    this.known.forget(value);
  }

  markChanged(value: Value): void {
    if (!this.declared.has(value)) this.declared.set(value, value.type);
  }

  /** Adds what `found` says, unless it contradicts the value's type. Says whether it agrees. */
  tryRefine(value: Value, found: Type): boolean {
    const type = found === value.type ? found : refined(value.type, found);
    if (type && type !== value.type) {
      this.markChanged(value);
      value.setType(type);
    }
    return type !== undefined;
  }

  /** As `tryRefine`, but a contradiction is refused. `source` completes "but ... tensor<2xf32>". */
  refine(value: Value, found: Type, source: string): void {
    if (this.tryRefine(value, found)) return;
    const which = value.op ? "result" : "argument";
    invalid(`${which} #${value.index} is declared as ${value.type.text}, but ${source} ${found.text}`);
  }

  /** Runs a rule, and keeps its complaint about the model. What Passmill lacks is for legalization to report. */
  attempt(op: Operation, action: () => void): void {
    try {
      action();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (error.fault === "input") this.report(op, [{ ...error.at(op), code: "shape-mismatch", remedy: REMEDY }]);
    }
  }

  report(op: Operation, errors: readonly Diagnostic[]): void {
    if (errors.length) this.errors.set(op, [...(this.errors.get(op) ?? []), ...errors]);
  }
}

const REMEDY = "Check that the model's inputs have the shapes that it was built for.";
