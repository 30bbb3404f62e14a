/**
 * The flat encoding: IR as 32-bit words and a table of strings, for other threads and for the store.
 *
 *   op     = OP id name attributes [location] count (owner index)* count type* count block* count region*
 *   region = count block*
 *   block  = id count type* (op | KEPT first count)* END
 *
 * Ops and blocks draw ids from one counter for each root, and keep them from one snapshot to the next. A value is
 * its owner's id and its index. `KEPT` stands for a run of ops with consecutive ids and no regions that are as they
 * were in an earlier snapshot, so a snapshot after a pass costs about what the pass changed. Names, types and
 * dictionaries are indices into the strings, which hold their MLIR spelling, with handles in place of weights.
 */

export const Tag = { End: 0, Op: 1, Kept: 2 } as const;

export interface FlatIr {
  readonly words: Int32Array;
  readonly strings: readonly string[];
  /** Whether each op has three words of location: a file's index, line and column, or JSON's index, -1 and 0. */
  readonly locations: boolean;
}
