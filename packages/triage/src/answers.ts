/** What is answered about runs, as plain data. The command, the REST API and the dashboard only present it. */

import type { Fault } from "@passmill/ir/diagnostics";
import type { BatchRecord, OutputFile } from "@passmill/store";
import type { CompileOptions } from "@passmill/worker";

/** Raised when a field of a report or a comparison changes its meaning or goes. */
export const ANSWER_VERSION = 1;

export const REPORT_FORMATS = ["json", "junit", "markdown", "html"] as const;
export type ReportFormat = (typeof REPORT_FORMATS)[number];

/** In the order in which a model passes them. One that is legalized has compiled. */
export const STAGES = ["submitted", "imported", "inferred", "decomposed", "legalized"] as const;
export type Stage = (typeof STAGES)[number];

/** Only the first two say anything about the model. A `fault` is the machine's. */
export const OUTCOMES = ["compiled", "failed", "fault", "cancelled", "pending"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const hasVerdict = ({ outcome }: { readonly outcome: Outcome }): boolean =>
  outcome === "compiled" || outcome === "failed";

export type Run = Pick<BatchRecord, "id" | "createdAt" | "labels">;

export interface ModelResult {
  readonly name: string;
  readonly job: string;
  readonly outcome: Outcome;
  /** The last that it passed. */
  readonly stage: Stage;
  /** Their keys, sorted. Empty unless it failed. */
  readonly blockers: readonly string[];
  /** It failed before every op had been tried, so it may have blockers that are not listed. */
  readonly stoppedEarly: boolean;
  /** The first error's. */
  readonly message?: string;
  /** Flags with which a trial showed that the middle of the graph compiles. */
  readonly cut?: readonly string[];
  readonly cached: boolean;
  /** For a cached result, what the job that made it took. Absent, like the next four, if the compiler did not finish. */
  readonly milliseconds?: number;
  readonly threads?: number;
  readonly opsBefore?: number;
  readonly opsAfter?: number;
  readonly compiler?: string;
  readonly inputDigest?: string;
  readonly options: CompileOptions;
  readonly outputs: readonly OutputFile[];
}

/** One thing to fix. */
export interface Blocker {
  /** The code, and then the op if each op needs a fix of its own: `strings`, `no-lowering tf.Betainc`. */
  readonly key: string;
  readonly code: string;
  readonly fault: Fault;
  /** The ops at which it was met, sorted. */
  readonly ops: readonly string[];
  /** The models that have no other blocker, and all of whose ops were tried. */
  readonly unblocks: number;
  /** The models that have no other known blocker, but stopped early. */
  readonly mayUnblock: number;
  /** All the models that have it. */
  readonly models: number;
  readonly example: {
    readonly model: string;
    readonly job: string;
    readonly message: string;
    readonly remedy?: string;
    readonly node?: string;
  };
}

/** The failures with one diagnostic code. A model with several causes is under each. */
export interface Cause {
  readonly code: string;
  readonly fault: Fault;
  readonly blockers: readonly string[];
  /** Their names. */
  readonly models: readonly string[];
}

export interface Fix {
  readonly blocker: string;
  /** The models that this fix and those before it unblock. */
  readonly unblocked: number;
}

export interface PassTime {
  readonly name: string;
  readonly milliseconds: number;
  readonly slowestModel: string;
  readonly slowestMilliseconds: number;
}

export interface Report {
  readonly version: typeof ANSWER_VERSION;
  readonly run: Run;
  readonly counts: Readonly<Record<Outcome | "total", number>>;
  /** How many models passed each stage. */
  readonly funnel: readonly { readonly stage: Stage; readonly models: number }[];
  /** By how many models they hold. */
  readonly causes: readonly Cause[];
  /** By `unblocks`, then `mayUnblock`, then `models`. */
  readonly blockers: readonly Blocker[];
  /** The first fixes, in the order that unblocks models soonest. */
  readonly plan: readonly Fix[];
  /** Of the models that looked in the cache, those that found their result. */
  readonly cache: { readonly hits: number; readonly lookups: number };
  /** The sum over the models that were not cached. The next two leave those out as well. */
  readonly milliseconds: number;
  readonly slowestModels: readonly { readonly name: string; readonly job: string; readonly milliseconds: number }[];
  readonly slowestPasses: readonly PassTime[];
  /** By name. */
  readonly models: readonly ModelResult[];
}

/** The gravest first. A model is listed under the first that applies. */
export const CHANGE_KINDS = [
  "broke",
  "undecided",
  "fixed",
  "blockers",
  "output",
  "added",
  "removed",
  "slower",
  "faster",
] as const;
export type ChangeKind = (typeof CHANGE_KINDS)[number];

export const INGREDIENTS = ["input", "options", "compiler"] as const;
export type Ingredient = (typeof INGREDIENTS)[number];

export interface ModelChange {
  readonly name: string;
  /** `undecided`: one run has no verdict on the model, or no checksum of its output. */
  readonly kind: ChangeKind;
  /** Absent for a model that was added. */
  readonly before?: ModelResult;
  /** Absent for a model that was removed. */
  readonly after?: ModelResult;
  /** What the two jobs are known not to share. */
  readonly differing: readonly Ingredient[];
  /** Present only if the time changed by more than noise explains. */
  readonly time?: "slower" | "faster";
}

export interface Totals {
  readonly before: number;
  readonly after: number;
}

export interface Comparison {
  readonly version: typeof ANSWER_VERSION;
  readonly before: Run;
  readonly after: Run;
  readonly counts: Readonly<Record<ChangeKind | "unchanged", number>>;
  /** The outputs' ops, over the models that compiled in both runs. */
  readonly ops: Totals;
  /** Over the same models. */
  readonly milliseconds: Totals;
  /** By kind, and then by name. */
  readonly changes: readonly ModelChange[];
}

/**
 * - `ir`: the IR after a pass differs. `constants`: only in the values of constants, and at every pass.
 * - `weights`: every pass's IR is the same, and the outputs differ in the weights that it leaves out.
 * - `names`: the outputs number their functions differently, and may differ in their weights too.
 * - `pipeline`: the jobs ran different passes, with no difference in the IR until then.
 * - `outcome`: a pass failed in only one job, or only one could be read.
 * - `stats`: a job kept no IR, and the op counts after a pass differ. `unrecorded`: it kept none, and they do not.
 */
export const DIFFERENCE_KINDS = [
  "ir",
  "constants",
  "weights",
  "names",
  "pipeline",
  "outcome",
  "stats",
  "unrecorded",
  "none",
] as const;
type DifferenceKind = (typeof DIFFERENCE_KINDS)[number];

export interface PassPlace {
  readonly index: number;
  readonly name: string;
}

/** Where two jobs part ways. */
export interface Difference {
  readonly kind: DifferenceKind;
  /** The finding, in a sentence. */
  readonly summary: string;
  /** The first pass that differs, in each job that ran it. */
  readonly before?: PassPlace;
  readonly after?: PassPlace;
  /** A unified diff of the IR after that pass, with a file for each function. It may be empty. */
  readonly diff: string;
  /** The ops whose counts differ at the end or, if a job failed, where the two part. */
  readonly ops: readonly (Totals & { readonly op: string })[];
}

/** For how many of a comparison's models the difference is found, unless the user says otherwise. */
export const DEFAULT_DIFFS = 10;

export interface ModelDifference extends Difference {
  readonly name: string;
}

/** A comparison, with the differences of its gravest changes. */
export interface ExplainedComparison extends Comparison {
  readonly differences: readonly ModelDifference[];
}

/** How a model departs from what is expected of it. The gravest first; all but the last turn the gate red. */
export const SURPRISE_KINDS = ["undecided", "broke", "new-failure", "blockers", "fixed", "missing", "new"] as const;
export type SurpriseKind = (typeof SURPRISE_KINDS)[number];

export interface Surprise {
  readonly name: string;
  readonly kind: SurpriseKind;
  /** Blockers, which are none for a model that compiles. Absent if the file does not list the model. */
  readonly expected?: readonly string[];
  /** Absent if the run has no verdict on it. */
  readonly actual?: readonly string[];
}

/** A run, held against expected outcomes. */
export interface Gate {
  readonly passed: boolean;
  readonly knownFailures: number;
  /** By kind, and then by name. */
  readonly surprises: readonly Surprise[];
}

export interface GatedReport extends Report {
  readonly gate?: Gate;
}
