/** The blocks into which a graph's nodes are copied as its control flow is structured. */

import { tf, tf_executor } from "@passmill/dialects";
import { Block, Cloner, i1, meetTypes, type Operation, Region, Rewriter, type Type, type Value } from "@passmill/ir";
import { hasLooseTypes } from "../simplify/typed-rewriter.ts";
import { type Frame, unstructured } from "./frames.ts";
import { type Guard, implies } from "./guards.ts";

/** Leaves room for the regions around the graph and inside its islands. */
const MAX_DEPTH = 200;

/** A block under construction, and what holds whenever it runs. */
export class Scope {
  /** The copy here of each of the graph's values. */
  readonly values = new Map<Value, Value>();
  readonly placed = new Set<Operation>();
  readonly rewriter: Rewriter;
  readonly depth: number;

  constructor(
    readonly parent: Scope | undefined,
    readonly frame: Frame,
    readonly known: Guard,
    readonly block: Block = new Block(),
  ) {
    this.rewriter = new Rewriter().atEnd(block);
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The outermost scope of the same frame in which `guard` still holds. */
  outermost(guard: Guard): Scope {
    let scope: Scope = this;
    while (scope.parent?.frame === this.frame && implies(scope.parent.known, guard)) scope = scope.parent;
    return scope;
  }

  /** A value from outside the graph stands for itself. */
  lookup(value: Value): Value {
    for (let scope: Scope | undefined = this; scope; scope = scope.parent) {
      const copy = scope.values.get(value);
      if (copy) return copy;
    }
    return value;
  }

  /** The rewriter, set to give new ops the location of `node`. */
  as(node: Operation): Rewriter {
    this.rewriter.location = node.location;
    return this.rewriter;
  }

  /** Makes `copy` stand for `value`. Where a reference becomes a plain tensor, it is read. */
  forward(value: Value, copy: Value): void {
    const isRead = tf.withoutRef(copy.type) !== copy.type && tf.withoutRef(value.type) === value.type;
    this.values.set(value, isRead ? this.rewriter.value(tf.Identity, { input: copy }) : copy);
  }

  yielding(values: readonly Value[]): Region {
    this.rewriter.create(tf.Yield, { values });
    return new Region(this.block);
  }
}

export function checkDepth({ depth }: Scope, node: Operation): void {
  if (depth >= MAX_DEPTH) unstructured(node, `lies in control flow that nests more than ${MAX_DEPTH} deep`);
}

/** `value` with just this type, for a user that needs it so. */
export function exactly(rewriter: Rewriter, value: Value, type: Type): Value {
  return meetTypes(value.type, type) ? rewriter.cast("tf", value, type) : value;
}

export function copyIsland(island: Operation, inputs: readonly Value[], scope: Scope): void {
  const { terminator } = island.body;
  const ops = island.body.ops().slice(0, -1);
  const isLoose = ops.every((op) => hasLooseTypes(op) && !op.regions.length);
  const cloner = new Cloner();
  for (const input of inputs.filter((it) => !tf_executor.isControl(it))) {
    const copy = scope.lookup(input);
    cloner.values.set(input, isLoose ? copy : exactly(scope.rewriter, copy, input.type));
  }
  for (const op of ops) scope.rewriter.clone(op, cloner);
  for (const [index, value] of terminator.operands.entries())
    scope.values.set(island.results[index], cloner.lookup(value));
}

/** `regions` are in the order of a Switch's outputs, of which the first is for false. */
export function branchOn(rewriter: Rewriter, selector: Value, regions: Region[], types: Type[]): Operation {
  const is_stateless = false;
  if (selector.element !== i1)
    return rewriter.create(tf.CaseRegion, { branch_index: selector, is_stateless }, types, regions);
  return rewriter.create(
    tf.IfRegion,
    { cond: tf.predicate(rewriter, selector), is_stateless },
    types,
    regions.reverse(),
  );
}
