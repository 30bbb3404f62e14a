/** Common subexpression elimination. */

import { type Block, freshStamp, type Operation, Trait, type Value } from "@passmill/ir";
import { Action, CHANGES, Effects, effectsPass, mayDo } from "../analysis/effects.ts";
import { AttributeNumbers } from "./attribute-numbers.ts";
import { removeDeadCode } from "./dead-code.ts";

export const cse = effectsPass({
  name: "cse",
  summary: "Replaces each op with an equal one that has run before it, and removes dead code.",
  options: {},
  run(fn, program, _, effects) {
    const removed = removeDeadCode(fn, effects);
    const merger = new Merger(new Effects(fn), effects);
    merger.visitRegions(fn);
    if (removed) program.count("removed", removed);
    if (merger.merged) program.count("merged", merger.merged);
  },
});

interface Available {
  readonly op: Operation;
  readonly attributes: number;
  /** For an op that reads: the `writes` count that it saw. */
  readonly writes: number;
  readonly hash: number;
  /** The entry with the same hash that this one hides. */
  readonly hidden: Available | undefined;
}

class Merger {
  merged = 0;
  private readonly numbers = new AttributeNumbers();
  private table = new Map<number, Available>();
  private readonly added: Available[] = [];
  /** Rises wherever state may have changed. */
  private writes = 0;
  /** A value's stamp is its number here if it is above this. */
  private readonly firstStamp = freshStamp();

  constructor(
    /** Knows no callee, so any call counts as a write. */
    private readonly effects: Effects,
    /** Asked only about a call that has an equal. */
    private readonly callEffects: Effects,
  ) {}

  visitRegions(op: Operation): void {
    const outer = this.table;
    // Only control flow is sure to be allowed values from outside.
    if (!op.definition.flow || op.has(Trait.Isolated)) this.table = new Map();
    for (const { blocks } of op.regions) {
      const depth = this.added.length;
      for (const block of blocks) {
        if (blocks.length > 1) this.writes++;
        const before = this.added.length;
        this.visitBlock(block);
        // The entry block dominates the others.
        if (block !== blocks[0]) this.forgetAfter(before);
      }
      this.forgetAfter(depth);
    }
    this.table = outer;
  }

  private visitBlock(block: Block): void {
    for (let op = block.first; op; ) {
      const next: Operation | undefined = op.next;
      const footprint = this.effects.of(op);
      // Before its regions too: on a loop's later trips, the whole body comes after its writes.
      if (mayDo(footprint, CHANGES)) this.writes++;
      if (op.regions.length) this.visitRegions(op);
      else if (op.results.length && op.definition.flow) this.merge(op, 0);
      else if (op.results.length && !op.has(Trait.Terminator) && !mayDo(footprint, CHANGES | Action.allocate)) {
        this.merge(op, footprint.actions.size ? this.writes : 0);
      }
      op = next;
    }
  }

  private merge(op: Operation, writes: number): void {
    const attributes = this.numbers.of(op.attributes);
    const hash = this.hashOf(op, attributes + writes * 7919);
    const hidden = this.table.get(hash);
    for (let it = hidden; it; it = it.hidden) {
      if (it.attributes !== attributes || it.writes !== writes || !computeAlike(it.op, op)) continue;
      if (op.definition.flow && !this.callEffects.isPure(op)) return;
      for (const result of op.results) result.replaceUsesWith(it.op.results[result.index]);
      op.erase();
      this.merged++;
      return;
    }
    const entry = { op, attributes, writes, hash, hidden };
    this.table.set(hash, entry);
    this.added.push(entry);
  }

  private forgetAfter(depth: number): void {
    for (const { hash, hidden } of this.added.splice(depth).reverse()) {
      if (hidden) this.table.set(hash, hidden);
      else this.table.delete(hash);
    }
  }

  private hashOf(op: Operation, seed: number): number {
    const { operands } = op;
    const order = op.has(Trait.Commutative) ? 1 : 31;
    let hash = 0;
    for (let i = 0; i < operands.length; i++) hash = (Math.imul(hash, order) + this.numberOf(operands[i])) | 0;
    const kind = Math.imul(op.definition.serial, 0x3d4d51) + Math.imul(op.result.type.serial, 0x1b8735);
    return (hash + kind + Math.imul(seed, 0x2c1b3c6d)) & 0x3fffffff;
  }

  /** Squared, so that sums of neighbours' numbers differ. */
  private numberOf(value: Value): number {
    if (value.stamp <= this.firstStamp) value.stamp = freshStamp();
    return Math.imul(Math.imul(value.stamp, value.stamp + 1), 0x1e3779b1);
  }
}

function computeAlike(a: Operation, b: Operation): boolean {
  if (a.definition !== b.definition || a.operands.length !== b.operands.length) return false;
  if (a.results.length !== b.results.length || a.results.some(({ type }, i) => type !== b.results[i].type))
    return false;
  if (a.operands.every((value, i) => value === b.operands[i])) return true;
  const [x, y] = a.operands;
  return a.has(Trait.Commutative) && a.operands.length === 2 && x === b.operands[1] && y === b.operands[0];
}
