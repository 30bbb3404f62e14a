/** The first pass at which two jobs differ. It asks only what any source of jobs answers, so they may be in two places. */

import type { Job, JobSource, PassStats } from "@passmill/worker";
import type { ChangeKind, Comparison, Difference, ExplainedComparison, ModelDifference, PassPlace } from "./answers.ts";
import { areSameOutputs } from "./comparison.ts";
import { opChanges } from "./condensed.ts";
import { withFunctionNamesOf } from "./function-names.ts";
import { compareIr, diffIr } from "./ir-diff.ts";
import { type Units, unitsOf } from "./units.ts";
import { alphabetical } from "./words.ts";

interface JobPlace {
  readonly source: JobSource;
  readonly id: string;
}

type Parting = Omit<Difference, "ops" | "diff"> & { readonly diff?: string };

/** A job, stepped through pass by pass. */
class Walk {
  /** By name, after the passes that have been taken. */
  readonly ops = new Map<string, number>();
  private taken = 0;
  private ir: Promise<Units> | undefined;

  static async open({ source, id }: JobPlace): Promise<Walk> {
    const passes = await source.passes(id);
    return new Walk(source, await source.job(id), passes);
  }

  private constructor(
    private readonly source: JobSource,
    readonly job: Job,
    readonly passes: readonly PassStats[],
  ) {}

  get next(): PassStats | undefined {
    return this.passes[this.taken];
  }

  /** How many passes come before the next one of this name. */
  distanceTo(name: string | undefined): number {
    const distance = this.passes.slice(this.taken).findIndex((pass) => pass.name === name);
    return distance < 0 ? Number.POSITIVE_INFINITY : distance;
  }

  step(): PassStats | undefined {
    const pass = this.next;
    if (!pass) return undefined;
    this.taken++;
    if (pass.changed) this.ir = undefined;
    for (const [op, change] of opChanges(pass.functions)) this.ops.set(op, (this.ops.get(op) ?? 0) + change);
    return pass;
  }

  units(): Promise<Units> {
    this.ir ??= this.source.passIr(this.job.id, this.taken - 1).then(unitsOf);
    return this.ir;
  }
}

export async function differenceOf(before: JobPlace, after: JobPlace): Promise<Difference> {
  const [a, b] = await Promise.all([Walk.open(before), Walk.open(after)]);
  const parting = (await firstDifference(a, b)) ?? (await differenceAtEnd(a, b));
  finishIfCompiled(a, b);
  return { diff: "", ...parting, ops: differingOps(a, b) };
}

/** The changes that passes can explain. */
const EXPLAINED: readonly ChangeKind[] = ["broke", "fixed", "blockers", "output"];

/** Adds the differences of the first `limit` such changes. Each costs the reading of two journals. */
export async function explain(
  comparison: Comparison,
  sources: readonly [JobSource, JobSource],
  limit: number,
): Promise<ExplainedComparison> {
  const differences: ModelDifference[] = [];
  const explainable = comparison.changes.filter(({ kind }) => EXPLAINED.includes(kind));
  for (const { name, before, after } of explainable.slice(0, limit)) {
    if (!before || !after) continue;
    differences.push({
      name,
      ...(await differenceOf({ source: sources[0], id: before.job }, { source: sources[1], id: after.job })),
    });
  }
  return { ...comparison, differences };
}

/** The end of a job that failed is no match for the other's, so such jobs stay where they parted. */
function finishIfCompiled(...walks: readonly Walk[]): boolean {
  const areCompiled = walks.every(({ job }) => job.status === "succeeded");
  if (areCompiled) for (const walk of walks) while (walk.step());
  return areCompiled;
}

function differingOps(a: Walk, b: Walk): Difference["ops"] {
  return [...new Set([...a.ops.keys(), ...b.ops.keys()])]
    .sort(alphabetical)
    .map((op) => ({ op, before: a.ops.get(op) ?? 0, after: b.ops.get(op) ?? 0 }))
    .filter(({ before, after }) => before !== after);
}

const placeOf = (pass: PassStats | undefined): PassPlace | undefined => pass && { index: pass.index, name: pass.name };
const which = (isSecond: unknown): string => (isSecond ? "the second job" : "the first job");

async function firstDifference(a: Walk, b: Walk): Promise<Parting | undefined> {
  if (!a.next || !b.next) {
    if (!a.next && !b.next) return { kind: "outcome", summary: "Neither job got as far as a pass." };
    const summary = `Only ${which(b.next)} got as far as a pass.`;
    return { kind: "outcome", summary, before: placeOf(a.next), after: placeOf(b.next) };
  }
  const isRecorded = a.job.options.record && b.job.options.record;
  const unitsNow = async (): Promise<[Units, Units]> => {
    const [old, now] = await Promise.all([a.units(), b.units()]);
    return [old, withFunctionNamesOf(old, now)];
  };
  while (a.next || b.next) {
    // A pass that only one pipeline has is taken alone, so that the two meet again.
    const [lagA, lagB] = [a.distanceTo(b.next?.name), b.distanceTo(a.next?.name)];
    const [old, now] = [lagA <= lagB ? a.step() : undefined, lagB <= lagA ? b.step() : undefined];
    const pass = now ?? old;
    const places = { before: placeOf(old), after: placeOf(now) };
    const title = `pass ${pass?.index}, ${pass?.name}`;
    if (old?.failed || now?.failed) {
      if (old?.failed && now?.failed)
        return { kind: "none", summary: `Both jobs give the same IR to ${title}, which fails.` };
      return {
        kind: "outcome",
        summary: `Both jobs have the same IR until ${title}, which fails only in ${which(now?.failed)}.`,
        ...places,
      };
    }
    if (!old?.changed && !now?.changed) continue;
    if (!isRecorded) {
      if (!differingOps(a, b).length) continue;
      return { kind: "stats", summary: `The op counts first differ after ${title}. A job kept no IR.`, ...places };
    }
    const units = await unitsNow();
    const verdict = compareIr(...units);
    if (verdict === "same") continue;
    const diff = await diffIr(...units);
    if (old?.name !== now?.name) {
      return {
        kind: "pipeline",
        summary: `The IR first differs after ${title}, which only ${which(now)} ran there.`,
        ...places,
        diff,
      };
    }
    if (verdict === "constants" && finishIfCompiled(a, b) && compareIr(...(await unitsNow())) !== "ir") {
      return {
        kind: "constants",
        summary: `Only the values of constants differ, first after ${title}.`,
        ...places,
        diff,
      };
    }
    const summary = pass?.index
      ? `The IR first differs after ${title}.`
      : "The IR differs as it is read, before any pass.";
    return { kind: "ir", summary, ...places, diff };
  }
  return undefined;
}

async function differenceAtEnd(first: Walk, second: Walk): Promise<Parting> {
  const [a, b] = [first.job, second.job];
  if (a.status !== b.status)
    return { kind: "outcome", summary: `Only ${which(b.outputs.length)} could write its output.` };
  const same = areSameOutputs(a, b);
  if (!a.options.record || !b.options.record) {
    const outputs = same ? ", and so are the outputs" : "";
    return {
      kind: same ? "none" : "unrecorded",
      summary: `A job kept no IR. The op counts are the same after every pass${outputs}.`,
    };
  }
  if (same === false && [...(await first.units()).keys()].join() !== [...(await second.units()).keys()].join()) {
    const summary = "The IR is the same after every pass but for its functions' names. The weights may differ too.";
    return { kind: "names", summary };
  }
  if (same === false)
    return { kind: "weights", summary: "The IR is the same after every pass: only the weights differ." };
  const rest = same ? ", and so are the outputs" : ". The weights cannot be compared, since a job kept no checksum";
  return { kind: "none", summary: `The IR is the same after every pass${rest}.` };
}
