/**
 * What passes read on every op and value are fields, and not accessors: most of a compile runs before V8 has optimised
 * it, and there an accessor costs a call. They are read-only, and their own classes alone write them, through these.
 */

export type Mutable<T> = { -readonly [Field in keyof T]: T[Field] };
export const mutable = <T>(owner: T): Mutable<T> => owner as Mutable<T>;
export const writable = <T>(list: readonly T[]): T[] => list as T[];
