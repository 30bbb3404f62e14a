/** What a report needs of one job, from its record alone. */

import type { Diagnostic, Fault } from "@passmill/ir/diagnostics";
import { INFRASTRUCTURE_FAULT, type Job } from "@passmill/worker";
import type { ModelResult, Outcome, Stage } from "./answers.ts";

/** A blocker as one model has it. */
interface Sighting extends Pick<Diagnostic, "code" | "message" | "remedy" | "node"> {
  readonly fault: Fault;
  readonly ops: Set<string>;
}

export interface Finding {
  readonly result: ModelResult;
  /** By the blocker's key. */
  readonly sightings: ReadonlyMap<string, Sighting>;
  readonly passMilliseconds: Readonly<Record<string, number>>;
}

/**
 * With these codes, each op is a piece of work of its own. Any other code is one blocker whatever its ops: a table is
 * of no use without its lookups, and one `--inputs` gives every op its rank.
 */
const PER_OP: ReadonlySet<string> = new Set([
  ...["no-lowering", "custom-op", "host-op", "not-raised", "not-decomposed"],
  ...["unsupported-attribute", "unsupported-type", "element-type", "not-constant", "data-dependent-shape"],
  ...["invalid-op", "shape-mismatch", "internal"],
]);

/** A job of the standard pipeline has passed a stage if it began the first pass of the next. The last comes first. */
const GATES: readonly (readonly [Stage, string])[] = [
  ["decomposed", "xla-legalize-tf"],
  ["inferred", "tf-device-decompose-resource-ops"],
  ["imported", "tf-shape-inference"],
];

function outcomeOf({ status, diagnostics }: Job): Outcome {
  if (status === "succeeded") return "compiled";
  if (status === "failed") return diagnostics.some(({ code }) => code === INFRASTRUCTURE_FAULT) ? "fault" : "failed";
  return status === "cancelled" ? "cancelled" : "pending";
}

function stageOf({ status, compilation, options }: Job): Stage {
  if (status === "succeeded") return "legalized";
  if (!compilation?.journal) return "submitted";
  if (options.pipeline !== undefined) return "imported";
  return GATES.find(([, pass]) => pass in compilation.passMilliseconds)?.[0] ?? "submitted";
}

function sightingsOf(errors: readonly Diagnostic[]): Map<string, Sighting> {
  const sightings = new Map<string, Sighting>();
  for (const { code, fault = "input", op, message, remedy, node } of errors) {
    const key = op !== undefined && PER_OP.has(code) ? `${code} ${op}` : code;
    const sighting = sightings.get(key) ?? { code, fault, message, remedy, node, ops: new Set() };
    if (op !== undefined) sighting.ops.add(op);
    sightings.set(key, sighting);
  }
  return sightings;
}

export function findingOf(job: Job): Finding {
  const { name, compilation, diagnostics, options } = job;
  const [outcome, stage] = [outcomeOf(job), stageOf(job)];
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  const sightings = sightingsOf(outcome === "failed" ? errors : []);
  // Legalization tries every op, unless it crashes. An earlier pass may give up at a function's first blocker.
  const triedEveryOp = stage === "decomposed" && errors.every(({ fault }) => fault !== "internal");
  const result: ModelResult = {
    name,
    job: job.id,
    outcome,
    stage,
    blockers: [...sightings.keys()].sort(),
    stoppedEarly: outcome === "failed" && !triedEveryOp,
    message: errors[0]?.message,
    cut: diagnostics.find(({ code }) => code === "cut")?.flags,
    cached: job.cachedFrom !== undefined,
    milliseconds: compilation && Math.round(100 * compilation.milliseconds) / 100,
    threads: compilation?.threads,
    opsBefore: compilation?.opsBefore,
    opsAfter: compilation?.opsAfter,
    compiler: compilation?.compiler,
    inputDigest: job.input.digest,
    options,
    outputs: job.outputs,
  };
  return { result, sightings, passMilliseconds: compilation?.passMilliseconds ?? {} };
}
