/**
 * V8 has six kinds of array, and which one `map` or `[]` gives depends on how it was made. Code that meets a new kind
 * loses its optimisation, so the lists that every pass reads are all of one kind: packed, and of objects.
 */

export const NONE: readonly never[] = [undefined].filter((_): _ is never => false);

/** A copy of that kind. */
export function packed<T>(items: readonly T[]): readonly T[] {
  switch (items.length) {
    case 0:
      return NONE;
    case 1:
      return [items[0]];
    case 2:
      return [items[0], items[1]];
    default: {
      const copy = [items[0], items[1], items[2]];
      for (let i = 3; i < items.length; i++) copy.push(items[i]);
      return copy;
    }
  }
}
