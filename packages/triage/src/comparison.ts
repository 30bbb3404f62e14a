/** What changed between two runs. It needs only their reports, so the runs may be in different places. */

import {
  ANSWER_VERSION,
  CHANGE_KINDS,
  type ChangeKind,
  type Comparison,
  hasVerdict,
  type Ingredient,
  type ModelChange,
  type ModelResult,
  type Report,
  type Totals,
} from "./answers.ts";
import { alphabetical } from "./words.ts";

/** A thread that is still cold, or a busy neighbour, moves a model's time by less than both of these. */
const NOISE_FACTOR = 2;
const NOISE_MILLISECONDS = 1000;
/** Of fewer models, the median says nothing of the machine. */
const MIN_SAMPLE = 5;

type Pair = readonly [before: ModelResult, after: ModelResult];

export function compareReports(before: Report, after: Report): Comparison {
  const [earlier, later] = [byName(before.models), byName(after.models)];
  const pairs = [...later].flatMap(([key, model]): Pair[] => {
    const old = earlier.get(key);
    return old ? [[old, model]] : [];
  });
  const compiled = pairs.filter((pair) => pair.every(({ outcome }) => outcome === "compiled"));
  const drift = driftOf(compiled);
  const changed = pairs.flatMap((pair) => changeOf(pair, drift) ?? []);
  const changes: ModelChange[] = [...changed];
  for (const [key, model] of later) {
    if (!earlier.has(key)) changes.push({ name: model.name, kind: "added", after: model, differing: [] });
  }
  for (const [key, model] of earlier) {
    if (!later.has(key)) changes.push({ name: model.name, kind: "removed", before: model, differing: [] });
  }
  changes.sort((a, b) => CHANGE_KINDS.indexOf(a.kind) - CHANGE_KINDS.indexOf(b.kind) || alphabetical(a.name, b.name));

  const counts = {
    broke: 0,
    undecided: 0,
    fixed: 0,
    blockers: 0,
    output: 0,
    added: 0,
    removed: 0,
    slower: 0,
    faster: 0,
  };
  for (const { kind } of changes) counts[kind]++;
  const total = (field: "opsAfter" | "milliseconds"): Totals => {
    const sum = (side: 0 | 1): number => Math.round(compiled.reduce((all, pair) => all + (pair[side][field] ?? 0), 0));
    return { before: sum(0), after: sum(1) };
  };
  return {
    version: ANSWER_VERSION,
    before: before.run,
    after: after.run,
    counts: { ...counts, unchanged: pairs.length - changed.length },
    ops: total("opsAfter"),
    milliseconds: total("milliseconds"),
    changes,
  };
}

/** The REST API lets a batch use a name twice. Namesakes are then paired in their order. */
function byName(models: readonly ModelResult[]): Map<string, ModelResult> {
  const seen = new Map<string, number>();
  return new Map(
    models.map((model) => {
      const place = seen.get(model.name) ?? 0;
      seen.set(model.name, place + 1);
      return [`${place} ${model.name}`, model];
    }),
  );
}

function changeOf(pair: Pair, drift: number): ModelChange | undefined {
  const [before, after] = pair;
  const differing = differingIn(pair);
  // The same compiler did the same work, so nothing but the machine can have changed.
  const isRepeat = !differing.length && inputDigests(pair).length > 0;
  const time = isRepeat ? undefined : timeChange(pair, drift);
  const kind = verdictChange(pair, isRepeat) ?? time;
  return kind && { name: after.name, kind, before, after, differing, time };
}

function verdictChange([before, after]: Pair, isRepeat: boolean): ChangeKind | undefined {
  if (!hasVerdict(before) || !hasVerdict(after)) return "undecided";
  if (before.outcome !== after.outcome) return after.outcome === "failed" ? "broke" : "fixed";
  if (after.outcome === "failed")
    return before.blockers.join("\n") === after.blockers.join("\n") ? undefined : "blockers";
  const same = areSameOutputs(before, after);
  if (same === undefined) return isRepeat ? undefined : "undecided";
  return same ? undefined : "output";
}

/** Undefined if their sizes agree, and a checksum is missing. */
export function areSameOutputs(...jobs: readonly Pick<ModelResult, "outputs">[]): boolean | undefined {
  const agreeIn = (field: "extension" | "size" | "crc32"): boolean =>
    new Set(jobs.map(({ outputs }) => outputs.map((file) => file[field]).join())).size === 1;
  if (!agreeIn("extension") || !agreeIn("size")) return false;
  return jobs.some(({ outputs }) => outputs.some(({ crc32 }) => crc32 === undefined)) ? undefined : agreeIn("crc32");
}

/** None unless both have one, by the same hash: a local compile and a farm hash a large input differently. */
function inputDigests([{ inputDigest: a }, { inputDigest: b }]: Pair): [] | [string, string] {
  return a !== undefined && b !== undefined && a.split(":")[0] === b.split(":")[0] ? [a, b] : [];
}

function differingIn([before, after]: Pair): Ingredient[] {
  const optionsOf = ({ options: { cache, record, weights = "inline", ...rest } }: ModelResult): string =>
    JSON.stringify([
      weights,
      Object.entries(rest)
        .filter(([, value]) => value !== undefined)
        .sort(),
    ]);
  const values: readonly (readonly [Ingredient, string?, string?])[] = [
    ["input", ...inputDigests([before, after])],
    ["options", optionsOf(before), optionsOf(after)],
    ["compiler", before.compiler, after.compiler],
  ];
  return values.flatMap(([ingredient, a, b]) => (a !== undefined && b !== undefined && a !== b ? ingredient : []));
}

/** The median model's time in the later run over that in the earlier: what a faster or busier machine does to all. */
function driftOf(pairs: readonly Pair[]): number {
  const ratios = pairs.flatMap(([a, b]) =>
    a.milliseconds && b.milliseconds && a.milliseconds !== b.milliseconds ? b.milliseconds / a.milliseconds : [],
  );
  return ratios.length < MIN_SAMPLE ? 1 : ratios.sort((a, b) => a - b)[ratios.length >> 1];
}

function timeChange([before, after]: Pair, drift: number): ModelChange["time"] {
  if (before.outcome !== "compiled" || after.outcome !== "compiled") return undefined;
  const [old, now] = [before.milliseconds ?? 0, after.milliseconds ?? 0];
  // Whether a module gets a team depends on the schedule, and a team may be as many times faster as it has members.
  const teams = (before.threads ?? 1) / (after.threads ?? 1);
  const exceeds = (a: number, b: number): boolean => a >= NOISE_FACTOR * b && a - b >= NOISE_MILLISECONDS;
  if (exceeds(now, old * Math.max(1, drift) * Math.max(1, teams))) return "slower";
  return exceeds(old * Math.min(1, drift) * Math.min(1, teams), now) ? "faster" : undefined;
}
