/** How a list travels: as its buffer, and its size if that is kept count of. */

import { DYNAMIC, elementOf, isStatic, shapeOf, type Type, typeFromText, type Value } from "@passmill/ir";
import { type Buffers, bufferType, POSITION } from "../buffers.ts";
import type { Slot } from "../cargo.ts";
import { dimension } from "../counts.ts";
import { bufferOf, counted, enlarged, knowing, type List, type ListForm, refuseUnbounded } from "./list.ts";

export type ListSlot = Slot<List, ListForm>;

/** What every list in a slot has in common. Without a capacity, the buffer is asked for it. */
export type Pattern = Omit<List, "buffer" | "size" | "capacity"> &
  Partial<Pick<List, "capacity">> & { readonly type: Type; readonly hasSize: boolean };

export function patternOf(list: List): Pattern {
  const { buffer, size, ...rest } = list;
  const type = buffer?.type ?? bufferType(dimension(list.capacity), list.shape, list.element);
  return { ...rest, type, hasSize: size !== undefined };
}

export function slotFrom({ buffer, blankLength, ...flags }: ListForm, buffers: Buffers): ListSlot {
  const type = typeFromText(buffer);
  const rows = { element: elementOf(type), shape: shapeOf(type)?.slice(1) };
  if (blankLength === undefined) return listSlot({ ...flags, ...rows, type }, buffers);
  return unchanged({ ...flags, ...rows, buffer: undefined, capacity: blankLength });
}

function formOf({ type, hasSize, isFull, hasRoom = false, wasPopped = false, isNested, limit }: Pattern): ListForm {
  const most = typeof limit === "number" ? limit : undefined;
  return { buffer: type.text, hasSize, isFull, hasRoom, wasPopped, isNested, limit: most };
}

/** Whether all there is to the list is a constant length, and too little of a shape to make a buffer from. */
export function isBlank(list: List): boolean {
  return !list.buffer && !list.size && !isStatic(list.shape) && typeof list.capacity === "number";
}

/** `sizes` gives the element's shape to a list that has not been written, where the pattern's is not static. */
export function listSlot(pattern: Pattern, buffers: Buffers, sizes?: () => Value | undefined): ListSlot {
  const { type, hasSize, ...common } = pattern;
  const { isFull, wasPopped } = pattern;
  const rows = shapeOf(type)?.[0] ?? DYNAMIC;
  return {
    form: formOf(pattern),
    types: hasSize ? [type, POSITION] : [type],
    pack(given) {
      if (!given) refuseUnbounded("mixes a list with a value that is not known to be one");
      let list = knowing(hasSize ? counted(given, buffers) : given, pattern.shape);
      const { capacity } = list;
      const spare = typeof capacity === "number" && rows !== DYNAMIC ? rows - capacity : 0;
      if (spare < 0 || (given.wasPopped && !wasPopped) || (isFull && (spare > 0 || !given.isFull))) {
        refuseUnbounded("replaces a list by one that may have another length");
      }
      if (spare) list = enlarged(list, rows, buffers);
      const buffer = bufferOf(list, buffers, sizes);
      return list.size && hasSize ? [buffer, list.size] : [buffer];
    },
    unpack: ([buffer, size]) => ({ ...common, buffer, size, capacity: pattern.capacity ?? buffers.size(buffer, 0) }),
  };
}

/** For a list that is the same on the other side: a blank one, or one that a region can see where it is. */
export function unchanged(list: List): ListSlot {
  const form = { ...formOf(patternOf(list)), blankLength: dimension(list.capacity) };
  return { form, types: [], pack: () => [], unpack: () => list };
}
