/** A tensor list as plain values. */

import { tf } from "@passmill/dialects";
import {
  compatibleShapes,
  DYNAMIC,
  elementOf,
  i32,
  isStatic,
  meetShapes,
  type Shape,
  shapeOf,
  shapeText,
  type Type,
  tensorType,
  unsupported,
  type Value,
} from "@passmill/ir";
import { type Buffers, refuseRagged, rowShape } from "../buffers.ts";
import type { Count } from "../counts.ts";

/** Something written to a list: one element, or several as rows. */
export interface Write {
  readonly value: Value;
  readonly isRows: boolean;
  /** What the list holds if this is all that is ever written to it, if that is one value. */
  readonly uniform?: Value;
}

export interface List {
  readonly element: Type;
  /** What is known now of the shape of each element. */
  readonly shape: Shape | undefined;
  /** Whether its elements are lists. Each is then full, and is kept as its buffer. */
  readonly isNested?: boolean;
  /** Undefined while nothing has been written and the element's shape is not known. All rows are then zero. */
  readonly buffer: Value | undefined;
  /** The number of rows in the buffer. */
  readonly capacity: Count;
  /** Its length as a position, where that is kept count of. */
  readonly size?: Value;
  /** Whether its length is its capacity. */
  readonly isFull: boolean;
  /** Whether every element that will be added has a row waiting. */
  readonly hasRoom?: boolean;
  /** Whether the rows past its length may be other than zero. */
  readonly wasPopped?: boolean;
  /** The most elements that may be pushed on it, if the model says. */
  readonly limit?: Count;
  /** The `element_shape` that it was made with. */
  readonly stated?: Value;
  /** What every innermost element is, where a loop has pushed one value again and again. */
  readonly uniform?: Value;
  /** One for each loop around here that carries it. Each gathers the writes in that loop. */
  readonly journals?: readonly Write[][];
}

/** How a list travels. */
export interface ListForm {
  readonly buffer: string;
  readonly hasSize: boolean;
  readonly isFull: boolean;
  readonly hasRoom: boolean;
  readonly wasPopped: boolean;
  readonly isNested?: boolean;
  readonly limit?: number;
  /** The length of a list that has no buffer yet, so that nothing travels. */
  readonly blankLength?: number;
}

export const GIVE_A_SIZE =
  "Give it a fixed size (tf.TensorArray(size=N) without dynamic_size, or max_num_elements), " +
  "or give its loop a constant maximum_iterations.";

export function refuseUnbounded(cause: string): never {
  unsupported("unbounded-list", cause, GIVE_A_SIZE);
}

export function refuseShapeless(shape: Shape | undefined): never {
  unsupported(
    "unknown-element-shape",
    `needs the shape of the elements, of which only ${shapeText(shape)} can be found`,
    "State it in full (the element_shape of tf.TensorArray), or fix the shapes of the inputs with --inputs.",
  );
}

export function fullList(buffer: Value, buffers: Buffers, stated?: Value): List {
  const capacity = buffers.size(buffer, 0);
  return { element: buffer.element, shape: rowShape(buffer), buffer, capacity, isFull: true, stated };
}

/** What the type of a list says of the tensors in its rows, with `shape` in place of what it says of its elements. */
export function rowsOf(subtype: Type, shape = shapeOf(subtype)): Pick<List, "element" | "shape" | "isNested"> {
  const inner = tf.isVariant(subtype) ? tf.subtypeOf(subtype) : undefined;
  if (!inner) return { element: elementOf(subtype), shape };
  const rows = rowsOf(inner);
  return { element: rows.element, shape: rows.shape && [DYNAMIC, ...rows.shape], isNested: true };
}

/** The list, with what `shape` adds to the shape of its elements. */
export function knowing(list: List, shape: Shape | undefined): List {
  if (!compatibleShapes(list.shape, shape)) {
    refuseRagged(`has an element of shape ${shapeText(shape)} in a list of ${shapeText(list.shape)}`);
  }
  return list.buffer ? list : { ...list, shape: meetShapes(list.shape, shape) };
}

/** An `element_shape` operand as i32 sizes, if it leaves no size open. */
export function completeSizes(stated: Value | undefined, buffers: Buffers): Value | undefined {
  const ints = stated?.shape?.length === 1 ? buffers.known.ints(stated) : undefined;
  if (!stated || !ints || ints.some((size) => size !== undefined && size < 0)) return undefined;
  if (!buffers.counts.followsFromShapes(stated)) return undefined;
  return stated.element === i32 ? stated : buffers.emit(tf.Cast, [stated], tensorType(stated.shape, i32));
}

/** The list's buffer, made now if it has none. `sizes` gives the element's shape where the list does not know it. */
export function bufferOf(list: List, buffers: Buffers, sizes?: () => Value | undefined): Value {
  const { buffer, capacity, shape, element, stated } = list;
  if (buffer) return buffer;
  const found = isStatic(shape) ? undefined : (sizes?.() ?? completeSizes(stated, buffers) ?? refuseShapeless(shape));
  return buffers.zeros(capacity, shape, element, found);
}

/** The list as it is about to be written to, with a buffer that fits the write. */
export function beforeWrite(list: List, write: Write, buffers: Buffers): List & { readonly buffer: Value } {
  const { value, isRows } = write;
  const shaped = knowing(list, isRows ? rowShape(value) : value.shape);
  for (const journal of list.journals ?? []) journal.push(write);
  const buffer = bufferOf(shaped, buffers, () => buffers.sizes(value, isRows ? 1 : 0));
  return { ...shaped, buffer, uniform: undefined };
}

/** The list with `capacity` rows, which is no fewer than it has. A full list stays full, and so gets longer. */
export function enlarged<L extends List>(list: L, capacity: Count, buffers: Buffers): L {
  const buffer = list.buffer && buffers.extended(list.buffer, buffers.counts.subtract(capacity, list.capacity));
  return { ...list, buffer, capacity };
}

/** The list of its first `length` elements, with no row to spare. */
export function trimmed(list: List, length: Count, buffers: Buffers): List {
  const buffer = length === list.capacity ? list.buffer : list.buffer && buffers.rows(list.buffer, 0, length);
  return { ...list, buffer, capacity: length, size: undefined, isFull: true, hasRoom: false, wasPopped: false };
}

/** The list with its length kept count of, so that its capacity is free to change. */
export function counted(list: List, buffers: Buffers): List & { readonly size: Value } {
  return { ...list, size: list.size ?? buffers.position(list.capacity), isFull: false };
}
