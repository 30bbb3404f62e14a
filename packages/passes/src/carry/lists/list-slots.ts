/** How a list travels: as its buffer, and its size if that is kept count of. */

import { tf } from "@passmill/dialects";
import { DYNAMIC, elementOf, shapeOf, type Type, typeFromText, type Value } from "@passmill/ir";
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

export function patternFrom({ buffer, ...flags }: ListForm): Pattern {
  const type = typeFromText(buffer);
  return { ...flags, type, element: elementOf(type), shape: shapeOf(type)?.slice(1) };
}

/** `sizes` gives the element's shape to a list that has not been written, where the pattern's is not static. */
export function listSlot(pattern: Pattern, buffers: Buffers, sizes?: () => Value | undefined): ListSlot {
  const { type, hasSize, ...common } = pattern;
  const { isFull, hasRoom = false, wasPopped = false } = pattern;
  const rows = shapeOf(type)?.[0] ?? DYNAMIC;
  return {
    form: { buffer: type.text, hasSize, isFull, hasRoom, wasPopped, isNested: pattern.isNested },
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

/** For a list that is the same on the other side, and that a region can see where it is. */
export function unchanged(list: List): ListSlot {
  const form = { buffer: tf.variantOf().text, hasSize: false, isFull: true, hasRoom: false, wasPopped: false };
  return { form, types: [], pack: () => [], unpack: () => list };
}
