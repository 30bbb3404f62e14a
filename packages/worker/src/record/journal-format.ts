/**
 * A journal holds what every pass did to every function. It has one part for each thread that the job ran on: a
 * compressed container whose header is a `Part`, and whose one section is the words of the flat encoding.
 */

import type { Format } from "./container.ts";

export const JOURNAL: Format = { name: "passmill-journal", version: 1 };
export const JOURNAL_PART: Format = { name: "passmill-journal-part", version: 1 };

export interface JournalHeader {
  /** Whether the parts hold IR, and not only stats. */
  readonly recorded: boolean;
}

export interface Part {
  readonly thread: number;
  readonly passes: readonly {
    readonly name: string;
    readonly text: string;
    readonly milliseconds: number;
    readonly failed: boolean;
  }[];
  /** In the order of the passes. */
  readonly rows: readonly Row[];
  /** Function and op names, which rows refer to by index. */
  readonly names: readonly string[];
  /** The flat encoding's strings. */
  readonly strings: readonly string[];
}

/** One pass on one unit, which is a function or, under the name "", the rest of the module. */
export type Row = readonly [
  pass: number,
  /** It stays the same when the function is renamed. */
  unit: number,
  name: number,
  microseconds: number,
  change: Change,
  counters?: Readonly<Record<string, number>>,
];

export const UNCHANGED = 0;
export const REMOVED = 1;
/** Otherwise: where the unit's new snapshot starts (-1 if IR is not kept), then each op's name and count. */
export type Change = typeof UNCHANGED | typeof REMOVED | readonly number[];
