/**
 * What a pass tells the carrier: which values it replaces, by what, and how each op on them is rewritten.
 *
 * An *item* is the pass's own account of a replaced value, such as a list's buffer and size. Where an item passes
 * into or out of a body it travels in a *slot*, as plain values, its *parts*. A slot's *form* describes it as JSON
 * data, and the forms of a call are the key of its specialised callee.
 */

import type { OpDefinition, Operation, Type, Value } from "@passmill/ir";

export interface Slot<Item, Form> {
  readonly form: Form;
  /** The first part takes the place of the value, and the others go at the end. With none, the value is dropped. */
  readonly types: readonly Type[];
  /** `item` is undefined for a value that is not replaced, and for a slot that stands for no value. */
  pack(item: Item | undefined): readonly Value[];
  unpack(parts: readonly Value[]): Item | undefined;
}

/** By position, with a gap for each value that stays as it is. Those past the last value are added. */
export type Slots<Item, Form> = readonly (Slot<Item, Form> | undefined)[];

/** What passes through one op with a `flow`. */
export interface Crossing<Item, Form> {
  readonly inputs: Slots<Item, Form>;
  /** What its bodies give. Undefined leaves that to the cargo's `joiner`, and makes a call wait for its callee. */
  readonly outputs: Slots<Item, Form> | undefined;
  /** Called before each of its regions is rewritten. */
  enter?(): void;
  /** Called with the op's operands and bodies rewired. It may give other slots to unpack the results with. */
  leave?(): Slots<Item, Form> | undefined;
  /** Called when the results have been unpacked. */
  finish?(): void;
}

/** Finds the slot for a result from what each body gives for it. */
export interface Joiner<Item, Form> {
  items(op: Operation, items: readonly (Item | undefined)[]): Slot<Item, Form> | undefined;
  forms(forms: readonly (Form | null)[]): Slot<Item, Form> | undefined;
}

/** One pass's work on one function. Its methods refuse with `unsupported`, and the carrier adds the place. */
export interface Cargo<Item, Form> {
  /** Rewrites an op that has no `flow`, or returns false to leave it. */
  rewrite(op: Operation): boolean;
  /** `passed` has the item, if any, of each operand that goes to the bodies. Undefined if nothing is carried. */
  plan(op: Operation, passed: readonly (Item | undefined)[]): Crossing<Item, Form> | undefined;
  /** The callee's side of a slot. `argument` is the value that it replaces, if it is an input that has one. */
  slot(form: Form, argument: Value | undefined): Slot<Item, Form>;
  /** The value to give an op that has no rule for the item. */
  release(item: Item): Value;
  readonly joiner?: Joiner<Item, Form>;
  /** Whether identities of ordinary values go too, at the point that the walk is at. */
  readonly dropsIdentities: boolean;
  /** Called when the function's ops have been rewritten, with the rewriter before its return. */
  finish?(): void;
}

export type Rule<Context> = (op: Operation, context: Context) => boolean;

/** An entry for a table of rules by op. The rule returns false, before it changes anything, to leave the op. */
export function rule<View, Context>(
  definition: OpDefinition<View, never>,
  rewrite: (view: View, op: Operation, context: Context) => unknown,
): [unknown, Rule<Context>] {
  return [definition, (op, context) => rewrite(definition.view(op), op, context) !== false];
}

export type Rules<Context> = ReadonlyMap<unknown, Rule<Context>>;
