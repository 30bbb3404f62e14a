/** Groups the Merges of a TensorFlow 1 graph into conditionals. */

import type { Operation, Value } from "@passmill/ir";
import type { Frames } from "./frames.ts";
import { type Guards, implies } from "./guards.ts";

/** Merges that become the results of one branch op. */
export interface Conditional {
  readonly selector: Value;
  readonly merges: Operation[];
  /** Nodes with effects that use its branches' values but lead to no Merge, as a gradient's stack pushes do. */
  readonly strays: Operation[];
  /** Whether it is the first to hold some node with effects. */
  hasEffects: boolean;
}

interface Group {
  readonly selector: Value;
  readonly merges: Operation[];
  readonly strays: Operation[];
}

/**
 * Merges on one selector belong together when their branches share a node, unless one depends on another: a flag
 * may drive many conditionals in a row, and a gradient's branches use values from the forward ones.
 */
export class Conditionals {
  private readonly byMerge = new Map<Operation, Conditional>();
  /** For each selector, the Merge or the stray whose walk up the branches first reached each node. */
  private readonly claims = new Map<Value, Map<Operation, Operation>>();
  private readonly groups = new Map<Operation, Group>();
  private readonly effectful = new Set<Operation>();
  private readonly places: Map<Operation, number>;

  constructor(
    private readonly frames: Frames,
    private readonly guards: Guards,
    private readonly hasEffects: (node: Operation) => boolean,
  ) {
    this.places = new Map(guards.order.map((node, place) => [node, place]));
    const depthOf = (merge: Operation): number => guards.ofNode(merge)?.size ?? 0;
    // Inner conditionals first, since each must lie whole in the one around it.
    for (const merge of guards.order.filter((node) => guards.choiceOf(node)).sort((a, b) => depthOf(b) - depthOf(a))) {
      const selector = guards.choiceOf(merge)?.selector;
      if (!selector) continue;
      this.groups.set(merge, { selector, merges: [merge], strays: [] });
      for (const rival of this.claim(merge, selector)) this.unite(merge, rival);
    }
    for (const node of guards.order) {
      const guard = guards.ofNode(node);
      if (guard?.size && hasEffects(node)) for (const selector of guard.keys()) this.adopt(node, selector);
    }
    for (const group of new Set(this.groups.values())) this.split(group);
  }

  of(merge: Operation): Conditional | undefined {
    return this.byMerge.get(merge);
  }

  /** The conditional on `selector` in whose branches `node` lies, if any. */
  around(node: Operation, selector: Value): Conditional | undefined {
    const merge = this.claims.get(selector)?.get(this.unitOf(node));
    return merge && this.byMerge.get(merge);
  }

  /** All the Exits of a loop are one node. */
  private unitOf(node: Operation): Operation {
    return this.frames.exitedBy(node)?.exits[0] ?? node;
  }

  /** Claims the nodes under `selector` that lead to `owner`, and returns those who had claimed some before. */
  private claim(owner: Operation, selector: Value): Set<Operation> {
    const { guards } = this;
    const claims = this.claims.get(selector) ?? new Map<Operation, Operation>();
    this.claims.set(selector, claims);
    const rivals = new Set<Operation>();
    const inner = new Set<Group>();
    const pending = [...guards.inputs(owner)];
    for (let value = pending.pop(); value; value = pending.pop()) {
      if (!value.op || !guards.ofNode(value.op)?.has(selector)) continue;
      const node = this.unitOf(value.op);
      const rival = claims.get(node);
      if (rival) rivals.add(rival);
      else {
        claims.set(node, owner);
        if (this.hasEffects(node)) this.effectful.add(owner);
        for (const input of guards.inputs(node)) pending.push(input);
        const group = this.groups.get(node);
        if (group && !inner.has(group)) for (const merge of group.merges) pending.push(merge.result);
        if (group) inner.add(group);
      }
    }
    return rivals;
  }

  /** Gives a node with effects that leads to no Merge on `selector` to the group whose values it uses. */
  private adopt(node: Operation, selector: Value): void {
    const claims = this.claims.get(selector);
    if (!claims || claims.has(this.unitOf(node))) return;
    const rivals = [...this.claim(node, selector)].map((rival) => claims.get(this.unitOf(rival)) ?? rival);
    const merges = rivals.filter((rival) => this.groups.get(rival)?.selector === selector);
    if (!merges.length) return;
    for (const merge of merges) this.unite(merges[0], merge);
    claims.set(this.unitOf(node), merges[0]);
    this.groups.get(merges[0])?.strays.push(node);
  }

  private unite(a: Operation, b: Operation): void {
    const [first, second] = [this.guards.ofNode(a), this.guards.ofNode(b)];
    if (!first || !second || !implies(first, second) || !implies(second, first)) return;
    const [small, large] = [a, b]
      .flatMap((merge) => this.groups.get(merge) ?? [])
      .sort((x, y) => x.merges.length - y.merges.length);
    if (small === large) return;
    for (const stray of small.strays) large.strays.push(stray);
    for (const merge of small.merges) {
      large.merges.push(merge);
      this.groups.set(merge, large);
    }
  }

  /** Makes conditionals of a group, by how many of its own Merges lie on the longest path to each member. */
  private split(group: Group): void {
    const { guards } = this;
    const { selector, merges, strays } = group;
    const places = [...merges, ...strays].map((node) => this.places.get(node) ?? 0).sort((a, b) => a - b);
    const parts: Conditional[] = [];
    const passed = new Map<Operation | undefined, number>();
    for (const node of guards.order.slice(places[0], places[places.length - 1] + 1)) {
      let level = guards.inputs(node).reduce((most, { op }) => Math.max(most, passed.get(op) ?? 0), 0);
      if (this.groups.get(node) === group) {
        parts[level] ??= { selector, merges: [], strays: [], hasEffects: false };
        const part = parts[level++];
        part.merges.push(node);
        part.hasEffects ||= this.effectful.has(node);
        this.byMerge.set(node, part);
      }
      if (level) passed.set(node, level);
    }
    for (const stray of strays) {
      const part = parts.at(passed.get(stray) ?? 0);
      if (!part) continue;
      part.strays.push(stray);
      part.hasEffects = true;
      this.claims.get(selector)?.set(this.unitOf(stray), part.merges[0]);
    }
  }
}
