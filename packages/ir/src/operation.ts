/**
 * MLIR's data model: ops hold regions, regions hold blocks, and blocks hold ops and arguments.
 *
 * Every mutator here keeps use lists right, marks what it touched as `dirty` for the flat encoding's deltas, and
 * advances `editCount`. So fields are changed through these methods only.
 */

import { type Attribute, type DictionaryAttr, NO_ATTRIBUTES } from "./attributes.ts";
import type { OpDefinition } from "./definition.ts";
import { type Location, UNKNOWN_LOCATION } from "./location.ts";
import { elementOf, type Shape, shapeOf, type Type } from "./types.ts";

const NONE: readonly never[] = [];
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

export class Value {
  useCount = 0;
  /** Scratch space for one walk at a time: see `freshStamp`. */
  stamp = 0;
  // Removing a use only sets `stale`, so dropping the uses of a constant one by one stays linear.
  // Most values have one user, which is held without a list: that is two objects fewer for the collector to copy.
  private userList: Operation | Operation[] | undefined = undefined;
  private stale = false;

  constructor(
    private ownType: Type,
    /** The op that defines it; undefined for a block argument. */
    readonly op: Operation | undefined,
    /** The block that it is an argument of; undefined for a result. */
    readonly argumentOf: Block | undefined,
    /** Its place among the op's results or the block's arguments. */
    public index: number,
  ) {}

  get type(): Type {
    return this.ownType;
  }

  get shape(): Shape | undefined {
    return shapeOf(this.ownType);
  }

  get element(): Type {
    return elementOf(this.ownType);
  }

  /** The block in which it is defined. */
  get block(): Block | undefined {
    return this.op ? this.op.block : this.argumentOf;
  }

  setType(type: Type): void {
    if (type === this.ownType) return;
    this.ownType = type;
    (this.op ?? this.argumentOf)?.touch();
  }

  /** The ops that use it, each once. Copy the array before you add uses while you iterate. */
  get users(): readonly Operation[] {
    if (!Array.isArray(this.userList)) return this.userList ? [this.userList] : NONE;
    if (this.stale) {
      const seen = new Set<Operation>();
      for (const user of this.userList) if (!seen.has(user) && user.operands.includes(this)) seen.add(user);
      this.userList = [...seen];
      this.stale = false;
    }
    return this.userList;
  }

  /** Gives `other` the uses of this value, or only those by users that pass `only`. */
  replaceUsesWith(other: Value, only?: (user: Operation) => boolean): void {
    if (other === this || !this.userList) return;
    for (const user of Array.isArray(this.userList) ? this.userList : [this.userList]) {
      const { operands } = user;
      let index = operands.indexOf(this);
      if (index < 0 || (only && !only(user))) continue;
      for (; index >= 0; index = operands.indexOf(this, index + 1)) user.setOperand(index, other);
    }
  }

  /** Only for `Operation`. `mayRepeat` says that `user` could already be in the list, short of its end. */
  addUse(user: Operation, mayRepeat: boolean): void {
    this.useCount++;
    const list = this.userList;
    if (!list) this.userList = user;
    else if (!Array.isArray(list)) {
      if (list !== user) this.userList = [list, user];
    } else if (list[list.length - 1] !== user) {
      list.push(user);
      this.stale ||= mayRepeat;
    }
  }

  /** Only for `Operation`. */
  dropUse(): void {
    this.stale = --this.useCount > 0;
    if (!this.stale) this.userList = undefined;
  }
}

export class Operation {
  block: Block | undefined = undefined;
  previous: Operation | undefined = undefined;
  next: Operation | undefined = undefined;
  readonly regions: readonly Region[];
  /** Its stable id within `idSpace`, given by the flat encoding; 0 before that. */
  id = 0;
  idSpace: object | undefined = undefined;
  dirty = true;
  /** Scratch space for one walk at a time: see `freshStamp`. */
  stamp = 0;
  /** Its place in the block, while the block's `ordered` holds. */
  order = 0;
  private resultList: Value[];

  /** Takes over `operandList`, and regions that belong to no op. The new op is in no block. */
  constructor(
    private ownDefinition: OpDefinition,
    private operandList: Value[],
    resultTypes: readonly Type[],
    private ownAttributes: DictionaryAttr = NO_ATTRIBUTES,
    public location: Location = UNKNOWN_LOCATION,
    regions: readonly Region[] = NONE,
    readonly successors: readonly Block[] = NONE,
  ) {
    ownDefinition.hasOccurred = true;
    for (let i = 0; i < operandList.length; i++) operandList[i].addUse(this, false);
    this.resultList =
      resultTypes.length === 1
        ? [new Value(resultTypes[0], this, undefined, 0)]
        : resultTypes.map((type, index) => new Value(type, this, undefined, index));
    this.regions = regions;
    for (let i = 0; i < regions.length; i++) regions[i].op = this;
  }

  get definition(): OpDefinition {
    return this.ownDefinition;
  }

  get name(): string {
    return this.ownDefinition.name;
  }

  get operands(): readonly Value[] {
    return this.operandList;
  }

  get results(): readonly Value[] {
    return this.resultList;
  }

  /** The first result. */
  get result(): Value {
    return this.resultList[0];
  }

  get attributes(): DictionaryAttr {
    return this.ownAttributes;
  }

  get parent(): Operation | undefined {
    return this.block?.region?.op;
  }

  /** The first block of the first region, for ops that are known to have one. */
  get body(): Block {
    return this.regions[0].blocks[0];
  }

  get isUnused(): boolean {
    const results = this.resultList;
    for (let i = 0; i < results.length; i++) if (results[i].useCount) return false;
    return true;
  }

  /** Whether its definition has any of these `Trait` bits. */
  has(traits: number): boolean {
    return (this.ownDefinition.traits & traits) !== 0;
  }

  touch(): void {
    this.dirty = true;
    edits++;
  }

  /** Makes it another op in place, with the same id, operands, results and regions. */
  become(definition: OpDefinition, attributes: DictionaryAttr): void {
    definition.hasOccurred = true;
    this.ownDefinition = definition;
    this.ownAttributes = attributes;
    this.touch();
  }

  setAttributes(attributes: DictionaryAttr): void {
    if (attributes !== this.ownAttributes) this.become(this.ownDefinition, attributes);
  }

  /** Removes the attribute if `value` is undefined. */
  setAttribute(name: string, value: Attribute | undefined): void {
    this.setAttributes(this.ownAttributes.with(name, value));
  }

  setOperand(index: number, value: Value): void {
    const old = this.operandList[index];
    if (old === value) return;
    this.operandList[index] = value;
    old.dropUse();
    value.addUse(this, true);
    this.touch();
  }

  setOperands(values: readonly Value[]): void {
    const old = this.operandList;
    this.operandList = [...values];
    for (const value of old) value.dropUse();
    for (const value of values) value.addUse(this, true);
    this.touch();
  }

  addResult(type: Type): Value {
    const value = new Value(type, this, undefined, this.resultList.length);
    this.resultList = this.resultList.length ? [...this.resultList, value] : [value];
    this.touch();
    return value;
  }

  /** Removes the results that pass `drop`. They must be unused. */
  eraseResults(drop: (result: Value) => boolean): void {
    this.resultList = withoutValues(this.resultList, drop, this);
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
    const operands = this.operandList;
    this.operandList = [];
    for (let i = 0; i < operands.length; i++) operands[i].dropUse();
    for (const region of this.regions) region.clear();
  }

  moveBefore(anchor: Operation): void {
    anchor.block?.insert(this, anchor);
  }

  moveAfter(anchor: Operation): void {
    anchor.block?.insert(this, anchor.next);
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
    for (const region of this.regions) for (const block of region.blocks) block.walk(visit);
  }
}

function withoutValues(values: Value[], drop: (value: Value) => boolean, owner: Operation | Block): Value[] {
  const dropped = values.map(drop);
  if (!dropped.includes(true)) return values;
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
  private argumentList: Value[];

  constructor(argumentTypes: readonly Type[] = NONE) {
    this.argumentList = argumentTypes.map((type, index) => new Value(type, undefined, this, index));
  }

  get arguments(): readonly Value[] {
    return this.argumentList;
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
    const value = new Value(type, undefined, this, this.argumentList.length);
    this.argumentList.push(value);
    this.touch();
    return value;
  }

  /** Removes the arguments that pass `drop`. They must be unused. */
  eraseArguments(drop: (argument: Value) => boolean): void {
    this.argumentList = withoutValues(this.argumentList, drop, this);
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
  private blockList: Block[] = [];

  constructor(...blocks: Block[]) {
    for (const block of blocks) this.append(block);
  }

  get blocks(): readonly Block[] {
    return this.blockList;
  }

  /** The first block, for regions that are known to have one. */
  get entry(): Block {
    return this.blockList[0];
  }

  /** `block` must belong to no region. */
  append(block: Block): Block {
    block.region = this;
    this.blockList.push(block);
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
    const { blockList } = other;
    other.blockList = [];
    other.op?.touch();
    for (const block of blockList) this.append(block);
  }

  /** Erases its blocks and their ops. */
  clear(): void {
    for (const block of this.blockList) {
      while (block.last) block.last.erase();
      block.region = undefined;
    }
    this.blockList = [];
    this.op?.touch();
  }
}

export function typesOf(values: readonly Value[]): Type[] {
  return values.map((value) => value.type);
}
