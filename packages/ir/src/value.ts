/** A result or a block argument, and the ops that use it. */

import { NONE } from "./lists.ts";
import { mutable } from "./mutable.ts";
import type { Block, Operation } from "./operation.ts";
import { elementOf, type Shape, shapeOf, type Type } from "./types.ts";

/** An op with more operands than this has an index of them, so that replacing each in turn stays linear. */
export const WIDE = 64;
/** Where each value stands, or once stood, in a wide list of operands. */
const indices = new WeakMap<readonly Value[], Map<Value, number[]>>();

function notePlace(index: Map<Value, number[]> | undefined, value: Value, place: number): void {
  const places = index?.get(value);
  if (places) places.push(place);
  else index?.set(value, [place]);
}

/** Keeps the index of a wide list true after `value` was put at `place` in it. */
export function noteOperand(operands: readonly Value[], value: Value, place: number): void {
  notePlace(indices.get(operands), value, place);
}

function placesIn(operands: readonly Value[], value: Value): number[] {
  let index = indices.get(operands);
  if (!index) {
    index = new Map();
    for (let i = 0; i < operands.length; i++) notePlace(index, operands[i], i);
    indices.set(operands, index);
  }
  return index.get(value)?.filter((place) => operands[place] === value) ?? [];
}

export class Value {
  readonly shape: Shape | undefined;
  readonly element: Type;
  useCount = 0;
  /** Scratch space for one walk at a time: see `freshStamp`. */
  stamp = 0;
  // Removing a use only sets `stale`, so dropping the uses of a constant one by one stays linear.
  // Most values have one user, which is held without a list: that is two objects fewer for the collector to copy.
  private userList: Operation | Operation[] | undefined = undefined;
  private stale = false;

  constructor(
    readonly type: Type,
    /** The op that defines it; undefined for a block argument. */
    readonly op: Operation | undefined,
    /** The block that it is an argument of; undefined for a result. */
    readonly argumentOf: Block | undefined,
    /** Its place among the op's results or the block's arguments. */
    public index: number,
  ) {
    this.shape = shapeOf(type);
    this.element = elementOf(type);
  }

  /** The block in which it is defined. */
  get block(): Block | undefined {
    return this.op ? this.op.block : this.argumentOf;
  }

  setType(type: Type): void {
    if (type === this.type) return;
    const own = mutable<Value>(this);
    own.type = type;
    own.shape = shapeOf(type);
    own.element = elementOf(type);
    (this.op ?? this.argumentOf)?.touch();
  }

  /** The ops that use it, each once. Copy the array before you add uses while you iterate. */
  get users(): readonly Operation[] {
    if (!Array.isArray(this.userList)) return this.userList ? [this.userList] : NONE;
    if (this.stale) {
      const seen = new Set<Operation>();
      for (const user of this.userList) {
        const { operands } = user;
        if (seen.has(user)) continue;
        if (operands.length > WIDE ? placesIn(operands, this).length : operands.includes(this)) seen.add(user);
      }
      this.userList = [...seen];
      this.stale = false;
    }
    return this.userList;
  }

  /** Gives `other` the uses of this value, or only those by users that pass `only`. */
  replaceUsesWith(other: Value, only?: (user: Operation) => boolean): void {
    if (other === this || !this.userList) return;
    const users = Array.isArray(this.userList) ? this.userList : [this.userList];
    for (let i = 0; i < users.length; i++) {
      const user = users[i];
      const { operands } = user;
      if (operands.length > WIDE) {
        const places = placesIn(operands, this);
        if (places.length && (!only || only(user))) for (const index of places) user.setOperand(index, other);
        continue;
      }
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

export function typesOf(values: readonly Value[]): Type[] {
  return values.map((value) => value.type);
}

/** A value that stands in for one that is defined later, until `replaceUsesWith` retires it. */
export function placeholderValue(type: Type): Value {
  return new Value(type, undefined, undefined, 0);
}
