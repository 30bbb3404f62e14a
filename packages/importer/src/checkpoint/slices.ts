/** Parts of a tensor: a partitioned variable is one, and a checkpoint may store a tensor as several. */

import type { Shape } from "@passmill/ir";
import { corrupt } from "../errors.ts";
import type { Span, Wire } from "../proto/wire.ts";

/** For each axis. A length of WHOLE takes all of it. */
export type Slice = readonly (readonly [start: number, length: number])[];
const WHOLE = -1;

/** A RestoreV2 op's spelling: the full shape, then `start,length` or `-` for each axis, as in "10 4 0,5:-". */
export function parseSlice(text: string): Slice {
  const extents = text.split(" ").at(-1)?.split(":") ?? [];
  if (!extents.every((extent) => /^(-|\d+,\d+)$/.test(extent))) corrupt(`'${text}' is not a slice of a variable`);
  return extents.map((extent) =>
    extent === "-" ? [0, WHOLE] : [Number(extent.split(",")[0]), Number(extent.split(",")[1])],
  );
}

/** A TensorSliceProto. */
export function readSlice(wire: Wire, message: Span): Slice {
  return wire.spans(message, 1).map((extent) => {
    let [start, length] = [0, WHOLE];
    wire.each(extent, (field) => {
      if (field === 1) start = wire.int();
      else if (field === 2) length = wire.int();
    });
    return [start, length];
  });
}

/** With every length spelled out. */
export function within(slice: Slice, shape: Shape): Slice {
  const exact = slice.map(([start, length], axis) => [start, length === WHOLE ? shape[axis] : length] as const);
  const fits = exact.every(([start, length], axis) => start >= 0 && length >= 0 && start + length <= shape[axis]);
  return fits && slice.length === shape.length
    ? exact
    : corrupt(`a slice does not fit its variable of shape [${shape.join(", ")}]`);
}

/** The index's key for a slice's data, as Latin-1. Its numbers are written so that keys sort as they do. */
export function sliceKey(name: string, slice: Slice): string {
  const escaped = [...name]
    .map((byte) => (byte === "\x00" ? "\x00\xff" : byte === "\xff" ? "\xff\x00" : byte))
    .join("");
  const rank = slice.length ? `\x01${String.fromCharCode(slice.length)}` : "\x00";
  return `\x00${escaped}\x00\x01${rank}${slice.flat().map(orderedSigned).join("")}`;
}

/** Big-endian two's complement in n bytes, which hold 7n bits, with its first n bits flipped. */
function orderedSigned(number: number): string {
  const value = BigInt(number);
  let length = 1;
  while (BigInt.asIntN(7 * length, value) !== value) length++;
  const bits = BigInt.asUintN(8 * length, value) ^ (((1n << BigInt(length)) - 1n) << BigInt(7 * length));
  return Buffer.from(bits.toString(16).padStart(2 * length, "0"), "hex").toString("latin1");
}

/** Copies what two slices of one tensor share, and returns how many elements that is. */
export function copyOverlap(
  from: Slice,
  source: Uint8Array,
  to: Slice,
  target: Uint8Array,
  elementBytes: number,
): number {
  const copy = (axis: number, read: number, write: number): number => {
    const [[fromStart, fromLength], [toStart, toLength]] = [from[axis], to[axis]];
    const [start, end] = [Math.max(fromStart, toStart), Math.min(fromStart + fromLength, toStart + toLength)];
    const [first, into] = [read * fromLength - fromStart, write * toLength - toStart];
    if (end <= start) return 0;
    if (axis === from.length - 1) {
      target.set(
        source.subarray((first + start) * elementBytes, (first + end) * elementBytes),
        (into + start) * elementBytes,
      );
      return end - start;
    }
    let count = 0;
    for (let i = start; i < end; i++) count += copy(axis + 1, first + i, into + i);
    return count;
  };
  return from.length ? copy(0, 0, 0) : 0;
}
