/** A page as GitHub's Markdown, short enough for a pull request's comment. */

import { printable } from "../words.ts";
import { type BriefSection, briefly, type Cell, clipped, headingOf, type Page, styled, type Tone } from "./page.ts";

/** GitHub refuses a comment of more than 65,536 characters. */
const MAX_LENGTH = 60_000;
const MAX_LINE = 1000;
const MARKS: Readonly<Record<Tone, string>> = { good: "✅ ", bad: "❌ ", warn: "⚠️ ", plain: "" };

/** Backticks that are more than any run of them in the text. */
function fence(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

function codeSpan(raw: string): string {
  const text = printable(raw);
  const padding = /^[` ]|[` ]$/.test(text) ? " " : "";
  return text && `${fence(text, 1)}${padding}${text}${padding}${fence(text, 1)}`;
}

/** GitHub finds mentions, issues, emoji and links even in escaped text, so a word that could be one is set as code. */
function prose(text: string): string {
  return printable(clipped(text, MAX_LINE)).replace(/\S+/g, (word) =>
    /[@#]\w|:\w+:|:\/\/|www\./i.test(word) ? codeSpan(word) : word.replace(/[\\`*_[\]<>&~$]/g, "\\$&"),
  );
}

function cellText(cell: Cell): string {
  const { text, style } = styled(cell);
  const inline = style === "code" ? codeSpan(text) : style === "bad" ? `**${prose(text)}**` : prose(text);
  // Renderers disagree on whether a backslash of the text's own undoes the escape, so the two are kept apart.
  return inline.replaceAll("\\|", "\\\u200b|").replaceAll("|", "\\|");
}

function sectionText({ title, note, columns, rows, diff, omitted }: BriefSection): string {
  const headings = columns.map(headingOf);
  const table = [
    headings.map((it) => it.title),
    headings.map(({ numeric }) => (numeric ? "--:" : "---")),
    ...rows.map((row) => row.map(cellText)),
  ];
  const blocks = [
    `### ${columns.length ? title : codeSpan(clipped(title, MAX_LINE))}`,
    note && prose(note),
    rows.length && table.map((cells) => `| ${cells.join(" | ")} |`).join("\n"),
    diff && `<details><summary>Diff</summary>\n\n${fence(diff, 3)}diff\n${diff}${fence(diff, 3)}\n\n</details>`,
    omitted,
  ];
  return `\n${blocks.filter(Boolean).join("\n\n")}\n`;
}

export function markdownOf(page: Page): string {
  const figures = page.figures.map(({ label, value }) => `${label}: **${value}**`).join(" · ");
  const subjects = page.subjects.map((subject) => codeSpan(clipped(subject, MAX_LINE))).join("<br>\n");
  let text = `## ${page.title}\n\n${MARKS[page.tone]}${page.headline}\n\n${figures}\n\n${subjects}\n`;
  for (const section of briefly(page.sections).map(sectionText)) {
    if (text.length + section.length > MAX_LENGTH) return `${text}\nThe rest does not fit in a comment.\n`;
    text += section;
  }
  return text;
}
