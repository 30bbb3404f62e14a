/** A comparison, in words and tables. */

import {
  CHANGE_KINDS,
  type ChangeKind,
  type ExplainedComparison,
  hasVerdict,
  type ModelChange,
  type ModelDifference,
  type ModelResult,
  type Totals,
} from "../answers.ts";
import { duration } from "../words.ts";
import { code, type Page, type Section, type Styled, some, withoutEmptyColumns } from "./page.ts";
import { OUTCOME_WORDS, runText, verdictText } from "./report-page.ts";

export const CHANGE_WORDS: Readonly<Record<ChangeKind, Styled>> = {
  broke: { text: "broke", style: "bad" },
  undecided: { text: "undecided", style: "warn" },
  fixed: { text: "fixed", style: "good" },
  blockers: { text: "other blockers", style: "warn" },
  output: { text: "output changed", style: "warn" },
  added: { text: "added", style: "plain" },
  removed: { text: "removed", style: "plain" },
  slower: { text: "slower", style: "warn" },
  faster: { text: "faster", style: "good" },
};

const COUNT_WORDS: Readonly<Partial<Record<ChangeKind, string>>> = {
  blockers: "with other blockers",
  output: "with another output",
};

const OPS_SHOWN = 12;

function fromTo({ before, after }: Totals, show: (value: number) => string = String): string {
  return before === after ? show(after) : `${show(before)} → ${show(after)}`;
}

const stateText = (model: ModelResult): string =>
  hasVerdict(model) ? verdictText(model.blockers) : OUTCOME_WORDS[model.outcome].text;

export function changeDetail({ kind, before, after }: ModelChange): string {
  const states = [before, after].flatMap((model) => (model ? stateText(model) : []));
  if (before?.outcome !== "compiled" || after?.outcome !== "compiled") return states.join(" → ");
  return kind === "undecided" ? "same size; --no-cache keeps no checksum" : "";
}

function changeRow(change: ModelChange): Section["rows"][number] {
  const { name, kind, before, after, differing, time } = change;
  const totals = (field: "opsAfter" | "milliseconds"): Totals => ({
    before: before?.[field] ?? 0,
    after: after?.[field] ?? 0,
  });
  const areCompiled = before?.outcome === "compiled" && after?.outcome === "compiled";
  return [
    code(name),
    CHANGE_WORDS[kind],
    differing.join(", "),
    areCompiled ? fromTo(totals("opsAfter")) : "",
    time ? fromTo(totals("milliseconds"), duration) : "",
    code(changeDetail(change)),
  ];
}

export function differenceSection({ name, summary, diff, ops }: ModelDifference): Section {
  const gravest = ops.toSorted((a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before));
  const counts = some(
    gravest.map((it) => `${it.op} ${fromTo(it)}`),
    OPS_SHOWN,
  );
  return { title: name, note: counts ? `${summary} Op counts: ${counts}.` : summary, columns: [], rows: [], diff };
}

export function comparisonPage(comparison: ExplainedComparison): Page {
  const { before, after, counts, changes, differences } = comparison;
  const parts = CHANGE_KINDS.filter((kind) => counts[kind]).map(
    (kind) => `${counts[kind]} ${COUNT_WORDS[kind] ?? CHANGE_WORDS[kind].text}`,
  );
  const table: Section = {
    title: "Changes",
    columns: ["Model", "Change", "Differs in", "Ops#", "Time#", "Detail"],
    rows: changes.map(changeRow),
  };
  return {
    title: "Passmill comparison",
    subjects: [`before  ${runText(before)}`, `after   ${runText(after)}`],
    headline: changes.length ? `${[...parts, `${counts.unchanged} unchanged`].join(", ")}.` : "Nothing changed.",
    tone: counts.broke ? "bad" : changes.some(({ kind }) => CHANGE_WORDS[kind].style === "warn") ? "warn" : "good",
    figures: [
      { label: "Broke", value: `${counts.broke}`, tone: counts.broke ? "bad" : "plain" },
      { label: "Fixed", value: `${counts.fixed}`, tone: counts.fixed ? "good" : "plain" },
      { label: "Unchanged", value: `${counts.unchanged}`, tone: "plain" },
      { label: "Ops in the outputs", value: fromTo(comparison.ops), tone: "plain" },
      { label: "Time, noise included", value: fromTo(comparison.milliseconds, duration), tone: "plain" },
    ],
    sections: [...(changes.length ? [withoutEmptyColumns(table)] : []), ...differences.map(differenceSection)],
  };
}
