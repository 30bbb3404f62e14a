/** A report, in words and tables. */

import type { Gate, GatedReport, ModelResult, Outcome, Report, Run, SurpriseKind } from "../answers.ts";
import { counted, duration, STAGE_TITLES } from "../words.ts";
import { code, type Page, type Section, type Styled, some, type Tone, withoutEmptyColumns } from "./page.ts";

export const OUTCOME_WORDS: Readonly<Record<Outcome, Styled>> = {
  compiled: { text: "compiled", style: "good" },
  failed: { text: "failed", style: "bad" },
  fault: { text: "machine fault", style: "warn" },
  cancelled: { text: "cancelled", style: "warn" },
  pending: { text: "not finished", style: "warn" },
};

export const SURPRISE_WORDS: Readonly<Record<SurpriseKind, Styled>> = {
  undecided: { text: "no verdict", style: "warn" },
  broke: { text: "broke", style: "bad" },
  "new-failure": { text: "new failure", style: "bad" },
  blockers: { text: "other blockers", style: "bad" },
  fixed: { text: "unexpected pass", style: "bad" },
  missing: { text: "missing", style: "bad" },
  new: { text: "new", style: "good" },
};

const FAULT_WORDS = { input: "bad input", unsupported: "not supported", internal: "internal" };

const bar = (text: string | number, part: number, whole: number): Styled => ({
  text: `${text}`,
  style: "plain",
  share: whole ? part / whole : 0,
});
export const verdictText = (blockers: readonly string[]): string => blockers.join(", ") || "compiles";

export function runText({ id, createdAt, labels }: Run): string {
  const time = `${createdAt.slice(0, 16).replace("T", " ")} UTC`;
  return [id, time, ...Object.entries(labels).map((pair) => pair.join("="))].join("  ");
}

export function gateHeadline({ passed, knownFailures, surprises }: Gate): string {
  const known = knownFailures ? counted(knownFailures, "known failure") : "no known failure";
  const red = surprises.filter(({ kind }) => kind !== "new").length;
  return passed
    ? `The gate passes, with ${known}.`
    : `The gate fails: ${counted(red, "model")} not as expected, and ${known}.`;
}

export function gateSection({ surprises }: Gate): Section {
  return {
    title: "Not as expected",
    columns: ["Model", "What", "Expected", "Now"],
    rows: surprises.map(({ name, kind, expected, actual }) => [
      code(name),
      SURPRISE_WORDS[kind],
      expected ? code(verdictText(expected)) : "",
      actual ? code(verdictText(actual)) : "",
    ]),
  };
}

export function reportPage(report: GatedReport): Page {
  const { counts, cache, gate } = report;
  const others = (["failed", "fault", "cancelled", "pending"] as const).filter((outcome) => counts[outcome]);
  const rest = others.map(
    (outcome) => `; ${counts[outcome]} ${outcome === "fault" ? "met a machine fault" : OUTCOME_WORDS[outcome].text}`,
  );
  const total = `${counts.compiled} of ${counted(counts.total, "model")} compiled${rest.join("")}.`;
  const isGood = gate?.passed ?? counts.compiled === counts.total;
  const tone: Tone = isGood ? "good" : gate || counts.failed ? "bad" : "warn";
  const hitRate = cache.lookups
    ? `${cache.hits} of ${cache.lookups} (${Math.floor((100 * cache.hits) / cache.lookups)}%)`
    : "not used";
  const sections = [
    ...(gate ? [gateSection(gate)] : []),
    funnelSection(report),
    planSection(report),
    blockerSection(report),
    causeSection(report),
    failureSection(report),
    ...timeSections(report),
    modelSection(report),
  ];
  return {
    title: "Passmill report",
    subjects: [runText(report.run)],
    headline: gate ? `${total} ${gateHeadline(gate)}` : total,
    tone,
    figures: [
      { label: "Compiled", value: `${counts.compiled}`, tone: counts.compiled ? "good" : "plain" },
      { label: "Failed", value: `${counts.failed}`, tone: counts.failed ? "bad" : "plain" },
      { label: "Cache hits", value: hitRate, tone: "plain" },
      { label: "Sum of compile times", value: duration(report.milliseconds), tone: "plain" },
    ],
    sections: sections.filter(({ rows }) => rows.length).map(withoutEmptyColumns),
  };
}

function funnelSection({ funnel, counts }: Report): Section {
  return {
    title: "Funnel",
    note: "The models that passed each stage.",
    place: "half",
    columns: ["Stage", "Models#", "Lost#"],
    rows: funnel.map(({ stage, models }, i) => {
      const lost = i && funnel[i - 1].models - models;
      return [STAGE_TITLES[stage], bar(models, models, counts.total), lost ? { text: `${lost}`, style: "bad" } : ""];
    }),
  };
}

function planSection({ plan, counts }: Report): Section {
  return {
    title: "Order of fixes",
    note: "The order that unblocks models soonest, of those whose ops were all tried.",
    place: "half",
    columns: ["Step#", "Fix", "Unblocked so far#"],
    rows:
      plan.length > 1
        ? plan.map(({ blocker, unblocked }, i) => [`${i + 1}`, code(blocker), bar(unblocked, unblocked, counts.failed)])
        : [],
  };
}

function blockerSection({ blockers }: Report): Section {
  return {
    title: "Blockers",
    note: "Unblocks: it is the model's only blocker. Maybe: it is the only one known, but the model stopped early.",
    columns: ["Blocker", "Unblocks#", "Maybe#", "Models#", "Remedy"],
    rows: blockers.map(({ key, unblocks, mayUnblock, models, example }) => [
      code(key),
      bar(unblocks, unblocks, blockers[0].unblocks),
      `${mayUnblock || ""}`,
      `${models}`,
      example.remedy ?? example.message,
    ]),
  };
}

function causeSection({ causes }: Report): Section {
  return {
    title: "Failures by cause",
    columns: ["Cause", "Class", "Models#", "Which"],
    rows: causes.map((it) => [code(it.code), FAULT_WORDS[it.fault], `${it.models.length}`, code(some(it.models, 4))]),
  };
}

function failureNote({ outcome, stoppedEarly, cut, message = "" }: ModelResult): string {
  if (outcome !== "failed") return message;
  if (cut) return `The rest compiles with ${cut.join(" ")}`;
  return stoppedEarly ? `Stopped early: ${message}` : message;
}

function failureSection({ models }: Report): Section {
  return {
    title: "Models that did not compile",
    columns: ["Model", "Blockers", "Detail"],
    rows: models
      .filter(({ outcome }) => outcome === "failed" || outcome === "fault")
      .map((model) => [
        code(model.name),
        model.outcome === "failed" ? code(model.blockers.join(", ")) : OUTCOME_WORDS[model.outcome],
        failureNote(model),
      ]),
  };
}

function timeSections({ slowestModels, slowestPasses }: Report): Section[] {
  const time = ({ milliseconds }: { milliseconds: number }, [top]: readonly { milliseconds: number }[]): Styled =>
    bar(duration(milliseconds), milliseconds, top.milliseconds);
  return [
    {
      title: "Slowest models",
      place: "half",
      columns: ["Model", "Time#"],
      rows: slowestModels.map((model) => [code(model.name), time(model, slowestModels)]),
    },
    {
      title: "Slowest passes",
      place: "half",
      columns: ["Pass", "Time#", "Slowest in"],
      rows: slowestPasses.map((pass) => [code(pass.name), time(pass, slowestPasses), code(pass.slowestModel)]),
    },
  ];
}

function modelSection({ models }: Report): Section {
  return {
    title: "All models",
    place: "appendix",
    columns: ["Model", "Outcome", "Got as far as", "Ops in#", "Ops out#", "Time#", "Job"],
    rows: models.map(({ name, outcome, stage, opsBefore, opsAfter, cached, milliseconds, job }) => [
      code(name),
      OUTCOME_WORDS[outcome],
      STAGE_TITLES[stage],
      `${opsBefore || ""}`,
      outcome === "compiled" ? `${opsAfter}` : "",
      cached ? "cached" : milliseconds === undefined ? "" : duration(milliseconds),
      code(job),
    ]),
  };
}
