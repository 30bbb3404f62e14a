/** What the thread pool takes and gives. Everything here is plain data. */

import type { Diagnostic } from "@passmill/ir";

/** Everything besides the input that decides a job's result and record. */
export interface CompileOptions {
  readonly target: "stablehlo" | "mhlo";
  /** The function or exported name to compile. Default: `serving_default`, else `main`, else the only public one. */
  readonly signature?: string;
  /** Which of a SavedModel's graphs, with commas between. Default `serve`. */
  readonly tags?: string;
  /** `x:0[1,28,28,3],...`: fixes inputs' shapes, or cuts a graph at these tensors. */
  readonly inputs?: string;
  /** `y:0,...`: cuts a graph at these tensors. */
  readonly outputs?: string;
  /** `training=false,...`: makes inputs constant. */
  readonly bind?: string;
  /** "external" makes weights arguments of @main, with their values in the `.safetensors` file. Default "inline". */
  readonly weights?: "inline" | "external";
  /** A textual pipeline to run in place of the standard one. */
  readonly pipeline?: string;
  /** Whether each pass's IR is kept. Its stats always are. */
  readonly record: boolean;
  /** Whether the result cache is read and filled. Default true. */
  readonly cache?: boolean;
}

/** A user's ops, lowerings and passes, with all that they import. */
export interface Plugin {
  /** As the user wrote it. */
  readonly file: string;
  /** A CommonJS script. */
  readonly code: string;
  readonly sourceMap: string;
  /** Of `code`. */
  readonly digest: string;
}

export interface CompileTask {
  /** The input on this machine. It must not change until the result's files are written. */
  readonly path: string;
  /** What diagnostics call it. */
  readonly label: string;
  readonly options: CompileOptions;
  /** If set, a successful compile also writes each of the result's files to this path plus its extension. */
  readonly outputStem?: string;
}

export interface CompileOutcome {
  readonly succeeded: boolean;
  readonly diagnostics: readonly Diagnostic[];
  /** From when a thread took the task. */
  readonly milliseconds: number;
  /** By a pass's name, over all its runs. */
  readonly passMilliseconds: Readonly<Record<string, number>>;
  /** How many threads the module was split over. */
  readonly threads: number;
  /** The ops in the module as it was read, and after the last pass that ran. */
  readonly opsBefore: number;
  readonly opsAfter: number;
  /** Every pass's stats and IR, for `CompilePool.passStats`, `passIr` and `passDiff`. Absent if no pass ran. */
  readonly journal: Uint8Array | undefined;
  /** The output files in compact form, with handles into the input in place of weights: see `CompactResult`. */
  readonly result: Uint8Array | undefined;
  /** The CRC-32 of each of those files, by extension. Absent if the cache is off. */
  readonly checksums?: Readonly<Record<string, number>>;
  /** After an internal error in a pass: the module that the pass was given, in the form of `result`. */
  readonly reproducer?: Uint8Array;
}

export type OpCounts = Readonly<Record<string, number>>;

export interface FunctionStats {
  /** The function's name, or "" for the module's other ops. */
  readonly function: string;
  /** The pool's number for the thread that it ran on. */
  readonly thread: number;
  readonly milliseconds: number;
  readonly changed: boolean;
  /** By op name. Empty before a function is added, and after it is removed. */
  readonly opsBefore: OpCounts;
  readonly opsAfter: OpCounts;
  /** The pass's own. */
  readonly counters: OpCounts;
}

export interface PassStats {
  /** Pass 0 is the reading of the input; the pipeline's passes follow from 1. */
  readonly index: number;
  readonly name: string;
  /** With its options. */
  readonly text: string;
  /** On the thread that took longest. */
  readonly milliseconds: number;
  readonly threadMilliseconds: readonly number[];
  readonly changed: boolean;
  readonly failed: boolean;
  readonly opsBefore: number;
  readonly opsAfter: number;
  readonly functions: readonly FunctionStats[];
}
