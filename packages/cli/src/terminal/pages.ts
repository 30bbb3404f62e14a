/** Reports and comparisons, for a terminal. */

import { type BriefSection, briefly, headingOf, type Page, styled, type Tone } from "@passmill/triage";
import { colouredDiff } from "./passes.ts";
import { paint, printable, type Style, table } from "./text.ts";

const STYLES: Readonly<Partial<Record<Tone | "code", Style>>> = { good: "green", bad: "red", warn: "yellow" };

export function toned(tone: Tone | "code", text: string): string {
  const style = STYLES[tone];
  return style ? paint(style, printable(text)) : printable(text);
}

export function sectionText({ title, note, columns, rows, diff, omitted }: BriefSection): string {
  const cells = columns.map((column, i) => ({
    ...headingOf(column),
    cell: (row: BriefSection["rows"][number]) => toned(styled(row[i]).style, styled(row[i]).text),
  }));
  return [
    `${paint("bold", printable(title))}\n`,
    note ? `${printable(note)}\n` : "",
    rows.length ? table(cells, rows) : "",
    diff ? colouredDiff(diff) : "",
    omitted ? `${omitted}\n` : "",
  ].join("");
}

export function pageText(page: Page): string {
  const figures = page.figures.map(({ label, value }) => `${label}: ${value}`).join("   ");
  const top = [...page.subjects.map(printable), toned(page.tone, page.headline), figures];
  return [`${top.join("\n")}\n`, ...briefly(page.sections).map(sectionText)].join("\n");
}
