/** NumPy's broadcasting, on shapes whose ranks and dimensions may be unknown. */

import { DYNAMIC, invalid, type Shape, shapeText } from "@passmill/ir";

/** What two ranked shapes broadcast to, or undefined if they cannot. */
export function tryBroadcast(a: Shape, b: Shape): Shape | undefined {
  if (a === b || b.length === 0) return a;
  if (a.length < b.length) return tryBroadcast(b, a);
  const shape = [...a];
  const offset = a.length - b.length;
  for (let i = 0; i < b.length; i++) {
    const size = a[offset + i];
    if (b[i] === 1 || b[i] === size) continue;
    if (size === 1 || size === DYNAMIC) shape[offset + i] = b[i];
    else if (b[i] !== DYNAMIC) return undefined;
  }
  return shape;
}

/** What two shapes broadcast to; undefined if either rank is unknown. Refuses shapes that cannot. */
export function broadcastShapes(a: Shape | undefined, b: Shape | undefined): Shape | undefined {
  if (!a || !b) return undefined;
  return tryBroadcast(a, b) ?? invalid(`cannot broadcast ${shapeText(a)} against ${shapeText(b)}`);
}

/** Whether broadcasting against `other` leaves `shape` as it is, whatever the unknown dimensions turn out to be. */
export function absorbs(shape: Shape | undefined, other: Shape | undefined): boolean {
  if (!other || other.length > (shape?.length ?? 0)) return false;
  return other.every((size, i) => size === 1 || (size !== DYNAMIC && size === shape?.at(i - other.length)));
}

/** For each element of `to` in row-major order, the index of the element of `from` that is broadcast to it. */
export function broadcastIndices(from: Shape, to: Shape): number[] {
  let indices = [0];
  to.forEach((size, axis) => {
    const own = from[axis - (to.length - from.length)] ?? 1;
    indices = indices.flatMap((index) => Array.from({ length: size }, (_, i) => index * own + (own === 1 ? 0 : i)));
  });
  return indices;
}
