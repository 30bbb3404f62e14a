/** What the thread pool takes and gives to reduce a model. Everything here is plain data. */

import type { Diagnostic } from "@passmill/ir";
import type { CompileTask } from "./compile-task.ts";

export interface ReduceTask extends Omit<CompileTask, "outputStem"> {
  /** A blocker's number from 1, or its code, op or node. */
  readonly blocker?: string;
  /** When to stop shrinking. Taking the data out comes on top. */
  readonly seconds: number;
}

export interface Reduced {
  readonly status: "reduced";
  readonly text: string;
  /** The flags that `compile` needs to fail on `text`. */
  readonly flags: readonly string[];
  /** The model's first error of each cause. */
  readonly blockers: readonly Diagnostic[];
  /** Which of those `text` has, from 1. */
  readonly blocker: number;
  readonly opsBefore: number;
  readonly opsAfter: number;
  /** The model's values that are still in `text`, because the failure needs them. */
  readonly kept: readonly string[];
  /** How many times a smaller module was compiled. */
  readonly trials: number;
  /** False if the time ran out. */
  readonly isMinimal: boolean;
}

export type ReduceOutcome =
  | Reduced
  | { readonly status: "compiles" }
  /** The file or the flags were refused before there was a module to shrink. */
  | { readonly status: "unread"; readonly diagnostics: readonly Diagnostic[] }
  | { readonly status: "no-such-blocker"; readonly blockers: readonly Diagnostic[] };
