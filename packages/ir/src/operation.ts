/**
 * MLIR's data model: ops hold regions, regions hold blocks, and blocks hold ops and arguments.
 *
 * Every mutator here keeps use lists right, marks what it touched as `dirty` for the flat encoding's deltas, and
 * advances `editCount`. So fields are changed through these methods only.
 */

import { type Attribute, type DictionaryAttr, NO_ATTRIBUTES } from "./attributes.ts";
import type { OpDefinition } from "./definition.ts";
import { NONE, packed } from "./lists.ts";
import { type Location, UNKNOWN_LOCATION } from "./location.ts";
import { mutable, writable } from "./mutable.ts";
import type { Type } from "./types.ts";
import { noteOperand, Value, WIDE } from "./value.ts";

let edits = 0;
let stamps = 0;

/** Rises with every change to any IR on this thread. */
export function editCount(): number {
  return edits;
}

/** A number that no op's or value's `stamp` holds yet, to mark them within one walk without a set. */
export function freshStamp(): number {
  return ++stamps;
}

export class Operation {
  // What a walk reads comes first, within one line of the CPU's cache.
  readonly definition: OpDefinition;
  next: Operation | undefined;
  readonly regions: readonly Region[];
  readonly attributes: DictionaryAttr;
  readonly results: readonly Value[];
  readonly operands: readonly Value[];
  dirty: boolean;
  /** Its stable id within `idSpace`, given by the flat encoding; 0 before that. */
  id: number;
  idSpace: object | undefined;
  /** The first result, for ops that are known to have one. */
  readonly result: Value;
  block: Block | undefined;
  previous: Operation | undefined;
  /** Scratch space for one walk at a time: see `freshStamp`. */
  stamp: number;
  /** Its place in the block, while the block's `ordered` holds. */
  order: number;
  location: Location;
  readonly successors: readonly Block[];

  /** Takes over regions that belong to no op. The new op is in no block. */
  constructor(
    definition: OpDefinition,
    operands: readonly Value[],
    resultTypes: readonly Type[],
    attributes: DictionaryAttr = NO_ATTRIBUTES,
    location: Location = UNKNOWN_LOCATION,
    regions: readonly Region[] = NONE,
    successors: readonly Block[] = NONE,
  ) {
    const results = valuesOf(resultTypes, this, undefined);
    this.definition = definition;
    this.next = undefined;
    this.regions = regions === NONE ? NONE : packed(regions);
    this.attributes = attributes;
    this.results = results;
    this.operands = packed(operands);
    this.dirty = true;
    this.id = 0;
    this.idSpace = undefined;
    this.result = results[0];
    this.block = undefined;
    this.previous = undefined;
    this.stamp = 0;
    this.order = 0;
    this.location = location;
    this.successors = successors === NONE ? NONE : packed(successors);
    definition.hasOccurred = true;
    for (let i = 0; i < this.operands.length; i++) this.operands[i].addUse(this, false);
    for (let i = 0; i < this.regions.length; i++) this.regions[i].op = this;
  }

  get name(): string {
    return this.definition.name;
  }

  get parent(): Operation | undefined {
    return this.block?.region?.op;
  }

  /** The first block of the first region, for ops that are known to have one. */
  get body(): Block {
    return this.regions[0].blocks[0];
  }

  get isUnused(): boolean {
    const results = this.results;
    for (let i = 0; i < results.length; i++) if (results[i].useCount) return false;
    return true;
  }

  /** Whether its definition has any of these `Trait` bits. */
  has(traits: number): boolean {
    return (this.definition.traits & traits) !== 0;
  }

  touch(): void {
    this.dirty = true;
    edits++;
  }

  /** Makes it another op in place, with the same id, operands, results and regions. */
  become(definition: OpDefinition, attributes: DictionaryAttr): void {
    definition.hasOccurred = true;
    const own = mutable<Operation>(this);
    own.definition = definition;
    own.attributes = attributes;
    this.touch();
  }

  setAttributes(attributes: DictionaryAttr): void {
    if (attributes !== this.attributes) this.become(this.definition, attributes);
  }

  /** Removes the attribute if `value` is undefined. */
  setAttribute(name: string, value: Attribute | undefined): void {
    this.setAttributes(this.attributes.with(name, value));
  }

  setOperand(index: number, value: Value): void {
    const old = this.operands[index];
    if (old === value) return;
    writable(this.operands)[index] = value;
    if (this.operands.length > WIDE) noteOperand(this.operands, value, index);
    old.dropUse();
    value.addUse(this, true);
    this.touch();
  }

  setOperands(values: readonly Value[]): void {
    const old = this.operands;
    mutable<Operation>(this).operands = packed(values);
    for (const value of old) value.dropUse();
    for (const value of values) value.addUse(this, true);
    this.touch();
  }

  addResult(type: Type): Value {
    const value = new Value(type, this, undefined, this.results.length);
    if (this.results.length) writable(this.results).push(value);
    else this.setResults([value]);
    this.touch();
    return value;
  }

  /** Removes the results that pass `drop`. They must be unused. */
  eraseResults(drop: (result: Value) => boolean): void {
    this.setResults(packed(withoutValues(this.results, drop, this)));
  }

  private setResults(results: readonly Value[]): void {
    const own = mutable<Operation>(this);
    own.results = results;
    own.result = results[0];
  }

  /** Takes it out of its block, keeping its operands and results. */
  detach(): void {
    const { block, previous, next } = this;
    if (!block) return;
    if (previous) previous.next = next;
    else block.first = next;
    if (next) next.previous = previous;
    else block.last = previous;
    this.block = this.previous = this.next = undefined;
    block.touch();
  }

  /** Deletes it and all that it holds. Its results must be unused by then, except by ops that are erased too. */
  erase(): void {
    this.detach();
    const operands = this.operands;
    mutable<Operation>(this).operands = NONE;
    for (let i = 0; i < operands.length; i++) operands[i].dropUse();
    for (let i = 0; i < this.regions.length; i++) this.regions[i].clear();
  }

  moveBefore(anchor: Operation): void {
    anchor.block?.insert(this, anchor);
  }

  /** Whether it comes before `other`, which is in the same block. */
  isBefore(other: Operation): boolean {
    const { block } = this;
    if (block && !block.ordered) {
      let order = 0;
      for (let op = block.first; op; op = op.next) op.order = order++;
      block.ordered = true;
    }
    return this.order < other.order;
  }

  /** Whether `other` is this op or is nested in it. */
  contains(other: Operation | undefined): boolean {
    let op = other;
    while (op && op !== this) op = op.parent;
    return op === this;
  }

  /**
   * Visits the ops nested in this one, each before those inside it. `visit` may erase or move the op that it is
   * given, but not the next one, and does not see ops that it inserts right after the current one.
   */
  walk(visit: (op: Operation) => void): void {
    const { regions } = this;
    for (let i = 0; i < regions.length; i++) {
      const { blocks } = regions[i];
      for (let j = 0; j < blocks.length; j++) blocks[j].walk(visit);
    }
  }
}

function valuesOf(types: readonly Type[], op: Operation | undefined, block: Block | undefined): readonly Value[] {
  if (types.length < 2) return types.length ? [new Value(types[0], op, block, 0)] : NONE;
  const values = [new Value(types[0], op, block, 0)];
  for (let index = 1; index < types.length; index++) values.push(new Value(types[index], op, block, index));
  return values;
}

function withoutValues(values: readonly Value[], drop: (value: Value) => boolean, owner: Operation | Block): Value[] {
  const dropped = values.map(drop);
  if (!dropped.includes(true)) return [...values];
  if (values.some((value, i) => dropped[i] && value.useCount)) throw new Error("a value that is in use was erased");
  const kept = values.filter((_, i) => !dropped[i]);
  kept.forEach((value, index) => {
    // The flat encoding names a value by its owner and index, so its users have changed too.
    if (value.index !== index) for (const user of value.users) user.touch();
    value.index = index;
  });
  owner.touch();
  return kept;
}

export class Block {
  region: Region | undefined = undefined;
  first: Operation | undefined = undefined;
  last: Operation | undefined = undefined;
  id = 0;
  idSpace: object | undefined = undefined;
  dirty = true;
  ordered = true;
  readonly arguments: readonly Value[];

  constructor(argumentTypes: readonly Type[] = NONE) {
    this.arguments = valuesOf(argumentTypes, undefined, this);
  }

  get parent(): Operation | undefined {
    return this.region?.op;
  }

  /** The last op, for blocks that are known to have a terminator. */
  get terminator(): Operation {
    if (!this.last) throw new Error("the block has no terminator");
    return this.last;
  }

  /** A snapshot of its ops. Hot loops follow `first` and `next` instead. */
  ops(): Operation[] {
    const ops: Operation[] = [];
    for (let op = this.first; op; op = op.next) ops.push(op);
    return ops;
  }

  touch(): void {
    this.dirty = true;
    edits++;
  }

  addArgument(type: Type): Value {
    const value = new Value(type, undefined, this, this.arguments.length);
    if (this.arguments === NONE) mutable<Block>(this).arguments = [value];
    else writable(this.arguments).push(value);
    this.touch();
    return value;
  }

  /** Removes the arguments that pass `drop`. They must be unused. */
  eraseArguments(drop: (argument: Value) => boolean): void {
    mutable<Block>(this).arguments = withoutValues(this.arguments, drop, this);
  }

  /** Puts `op` before `anchor`, or at the end, taking it from where it was. */
  insert(op: Operation, anchor?: Operation): void {
    if (op === anchor) return;
    op.detach();
    const previous = anchor ? anchor.previous : this.last;
    op.block = this;
    op.previous = previous;
    op.next = anchor;
    if (previous) previous.next = op;
    else this.first = op;
    if (anchor) anchor.previous = op;
    else this.last = op;
    if (anchor) this.ordered = false;
    else op.order = previous ? previous.order + 1 : 0;
    this.touch();
  }

  /** As `Operation.walk`. */
  walk(visit: (op: Operation) => void): void {
    for (let op = this.first; op; ) {
      const next: Operation | undefined = op.next;
      visit(op);
      if (op.regions.length) op.walk(visit);
      op = next;
    }
  }
}

export class Region {
  op: Operation | undefined = undefined;
  readonly blocks: readonly Block[];

  constructor(...blocks: Block[]) {
    this.blocks = blocks;
    for (let i = 0; i < blocks.length; i++) blocks[i].region = this;
  }

  /** The first block, for regions that are known to have one. */
  get entry(): Block {
    return this.blocks[0];
  }

  /** `block` must belong to no region. */
  append(block: Block): Block {
    block.region = this;
    writable(this.blocks).push(block);
    this.op?.touch();
    return block;
  }

  /** Moves its blocks to a new region that belongs to no op, ready to be given to one. */
  take(): Region {
    const taken = new Region();
    taken.takeBlocksOf(this);
    return taken;
  }

  /** Moves the blocks of `other` to the end of this region. */
  takeBlocksOf(other: Region): void {
    const { blocks } = other;
    mutable<Region>(other).blocks = [];
    other.op?.touch();
    for (const block of blocks) this.append(block);
  }

  /** Erases its blocks and their ops. */
  clear(): void {
    for (const block of this.blocks) {
      while (block.last) block.last.erase();
      block.region = undefined;
    }
    mutable<Region>(this).blocks = [];
    this.op?.touch();
  }
}
