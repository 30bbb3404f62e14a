/** Groups the Merges of a TensorFlow 1 graph into conditionals. */

import type { Operation, Value } from "@passmill/ir";
import { type Guards, implies } from "./guards.ts";

/** Merges that become the results of one branch op. */
export interface Conditional {
  readonly selector: Value;
  readonly merges: readonly Operation[];
  /** Whether a node in one of its branches has an effect. */
  readonly hasEffects: boolean;
}

/**
 * Merges on one selector belong together when their branches share a node, unless one depends on another: a flag
 * may drive many conditionals in a row, and a gradient's branches use values from the forward ones.
 */
export class Conditionals {
  private readonly byMerge = new Map<Operation, Conditional>();
  /** For each selector, the first Merge whose branches hold each node. */
  private readonly claims = new Map<Value, Map<Operation, Operation>>();
  private readonly groups = new Map<Operation, Operation[]>();
  /** The Merges whose branches were the first to reach a node with an effect. */
  private readonly effectful = new Set<Operation>();
  private readonly places: Map<Operation, number>;

  constructor(
    private readonly guards: Guards,
    private readonly hasEffects: (node: Operation) => boolean,
  ) {
    this.places = new Map(guards.order.map((node, place) => [node, place]));
    for (const node of guards.order) {
      const selector = guards.choiceOf(node)?.selector;
      if (selector) this.claimBranches(node, selector);
    }
    for (const group of new Set(this.groups.values())) {
      for (const merges of this.independentParts(group)) {
        const selector = guards.choiceOf(merges[0])?.selector;
        if (!selector) continue;
        const conditional = { selector, merges, hasEffects: merges.some((merge) => this.effectful.has(merge)) };
        for (const merge of merges) this.byMerge.set(merge, conditional);
      }
    }
  }

  of(merge: Operation): Conditional | undefined {
    return this.byMerge.get(merge);
  }

  /** The Merge on `selector` that `node` leads to, if any. */
  mergeAfter(node: Operation, selector: Value): Operation | undefined {
    return this.claims.get(selector)?.get(node);
  }

  private claimBranches(merge: Operation, selector: Value): void {
    const { guards } = this;
    const claims = this.claims.get(selector) ?? new Map<Operation, Operation>();
    this.claims.set(selector, claims);
    this.groups.set(merge, [merge]);
    const pending = [...guards.inputs(merge)];
    for (let value = pending.pop(); value; value = pending.pop()) {
      const node = value.op;
      if (!node || !guards.ofNode(node)?.has(selector)) continue;
      const rival = claims.get(node);
      if (rival) {
        this.unite(merge, rival);
        continue;
      }
      claims.set(node, merge);
      if (this.hasEffects(node)) this.effectful.add(merge);
      for (const input of guards.inputs(node)) pending.push(input);
    }
  }

  private unite(a: Operation, b: Operation): void {
    const [first, second] = [this.guards.ofNode(a), this.guards.ofNode(b)];
    if (!first || !second || !implies(first, second) || !implies(second, first)) return;
    const [small, large] = [a, b].map((merge) => this.groups.get(merge) ?? []).sort((x, y) => x.length - y.length);
    if (small === large) return;
    for (const merge of small) {
      large.push(merge);
      this.groups.set(merge, large);
    }
  }

  /** Splits a group by how many of its own Merges lie on the longest path to each. */
  private independentParts(group: Operation[]): Operation[][] {
    const { guards } = this;
    const places = group.map((merge) => this.places.get(merge) ?? 0).sort((a, b) => a - b);
    const parts: Operation[][] = [];
    const passed = new Map<Operation | undefined, number>();
    for (const node of guards.order.slice(places[0], places[places.length - 1] + 1)) {
      let level = guards.inputs(node).reduce((most, { op }) => Math.max(most, passed.get(op) ?? 0), 0);
      if (this.groups.get(node) === group) {
        parts[level] ??= [];
        parts[level++].push(node);
      }
      if (level) passed.set(node, level);
    }
    return parts;
  }
}
