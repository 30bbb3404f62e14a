/** A run's report, from the findings of its jobs. */

import {
  ANSWER_VERSION,
  type Blocker,
  type Cause,
  hasVerdict,
  type ModelResult,
  type PassTime,
  type Report,
  type Run,
  STAGES,
} from "./answers.ts";
import type { Finding } from "./findings.ts";
import { fixOrder } from "./fix-order.ts";
import { alphabetical } from "./words.ts";

type Mutable<T> = { -readonly [Field in keyof T]: T[Field] };

const SLOWEST = 10;

const rounded = (milliseconds: number): number => Math.round(100 * milliseconds) / 100;
const slowest = <T extends { milliseconds: number }>(items: readonly T[]): T[] =>
  items.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, SLOWEST);

export function reportOf({ id, createdAt, labels }: Run, unsorted: readonly Finding[]): Report {
  const findings = unsorted.toSorted((a, b) => alphabetical(a.result.name, b.result.name));
  const models = findings.map(({ result }) => result);
  const counts = { total: models.length, compiled: 0, failed: 0, fault: 0, cancelled: 0, pending: 0 };
  for (const { outcome } of models) counts[outcome]++;
  const howMany = (test: (model: ModelResult) => boolean): number => models.filter(test).length;
  const blockers = blockersOf(findings);
  const fresh = findings.filter(({ result }) => !result.cached);
  const times = fresh.flatMap(({ result: { name, job, milliseconds } }) =>
    milliseconds === undefined ? [] : { name, job, milliseconds },
  );
  return {
    version: ANSWER_VERSION,
    run: { id, createdAt, labels },
    counts,
    funnel: STAGES.map((stage, i) => ({ stage, models: howMany((model) => STAGES.indexOf(model.stage) >= i) })),
    causes: causesOf(findings),
    blockers,
    plan: fixOrder(
      models.filter(({ stoppedEarly }) => !stoppedEarly).map((model) => model.blockers),
      blockers.map(({ key }) => key),
    ),
    cache: {
      hits: howMany(({ cached }) => cached),
      lookups: howMany((model) => hasVerdict(model) && model.options.cache !== false),
    },
    milliseconds: rounded(times.reduce((sum, { milliseconds }) => sum + milliseconds, 0)),
    slowestModels: slowest(times),
    slowestPasses: slowest(passTimesOf(fresh)),
    models,
  };
}

function blockersOf(findings: readonly Finding[]): Blocker[] {
  const tallies = new Map<string, Mutable<Omit<Blocker, "ops">> & { ops: Set<string> }>();
  for (const { result, sightings } of findings) {
    for (const [key, { code, fault, ops, ...words }] of sightings) {
      const example = { model: result.name, job: result.job, ...words };
      const tally = tallies.get(key) ?? {
        key,
        code,
        fault,
        ops: new Set(),
        unblocks: 0,
        mayUnblock: 0,
        models: 0,
        example,
      };
      tallies.set(key, tally);
      for (const op of ops) tally.ops.add(op);
      tally.models++;
      if (sightings.size === 1) tally[result.stoppedEarly ? "mayUnblock" : "unblocks"]++;
    }
  }
  return [...tallies.values()]
    .map((tally) => ({ ...tally, ops: [...tally.ops].sort() }))
    .sort(
      (a, b) =>
        b.unblocks - a.unblocks || b.mayUnblock - a.mayUnblock || b.models - a.models || alphabetical(a.key, b.key),
    );
}

function causesOf(findings: readonly Finding[]): Cause[] {
  const causes = new Map<string, Pick<Cause, "code" | "fault"> & { keys: Set<string>; results: Set<ModelResult> }>();
  for (const { result, sightings } of findings) {
    for (const [key, { code, fault }] of sightings) {
      const cause = causes.get(code) ?? { code, fault, keys: new Set(), results: new Set() };
      causes.set(code, cause);
      cause.keys.add(key);
      cause.results.add(result);
    }
  }
  return [...causes.values()]
    .map(({ keys, results, ...cause }) => ({
      ...cause,
      blockers: [...keys].sort(),
      models: [...results].map(({ name }) => name),
    }))
    .sort((a, b) => b.models.length - a.models.length || alphabetical(a.code, b.code));
}

function passTimesOf(findings: readonly Finding[]): PassTime[] {
  const passes = new Map<string, Mutable<PassTime>>();
  for (const { result, passMilliseconds } of findings) {
    for (const [name, milliseconds] of Object.entries(passMilliseconds)) {
      const pass = passes.get(name) ?? { name, milliseconds: 0, slowestModel: result.name, slowestMilliseconds: 0 };
      passes.set(name, pass);
      pass.milliseconds += milliseconds;
      if (milliseconds <= pass.slowestMilliseconds) continue;
      pass.slowestModel = result.name;
      pass.slowestMilliseconds = milliseconds;
    }
  }
  return [...passes.values()].map((pass) => ({ ...pass, milliseconds: rounded(pass.milliseconds) }));
}
