/** A page as one HTML file that loads nothing. */

import { createHash } from "node:crypto";
import { printable } from "../words.ts";
import { STYLE } from "./html-style.ts";
import { escaped } from "./markup.ts";
import { type Cell, clipped, headingOf, type Page, type Section, styled } from "./page.ts";

const MAX_CELL = 2000;
const MAX_DIFF_LINES = 2000;
/** A longer table gets a box to filter it. */
const FILTER_ABOVE = 20;

const SCRIPT = `
for (const box of document.querySelectorAll("input")) {
  const rows = [...box.closest("section").querySelectorAll("tbody tr")];
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
  box.hidden = false;
  box.addEventListener("input", () => {
    const words = box.value.toLowerCase().split(/\\s+/);
    rows.forEach((row, i) => { row.hidden = !words.every((word) => texts[i].includes(word)); });
  });
}
`;

const line = (text: string): string => escaped(printable(text));

function cellHtml(cell: Cell, numeric: boolean): string {
  const { text, style, share } = styled(cell);
  const words = line(clipped(text, MAX_CELL));
  if (share !== undefined)
    return `<td class="share"><div><i><b style="width:${(100 * share).toFixed(1)}%"></b></i><span>${words}</span></div></td>`;
  const inner =
    style === "plain" || !words
      ? words
      : style === "code"
        ? `<code>${words}</code>`
        : `<span class="tag ${style}">${words}</span>`;
  return numeric ? `<td class="number">${inner}</td>` : `<td>${inner}</td>`;
}

function tableHtml({ columns, rows }: Section): string {
  const headings = columns.map(headingOf);
  const head = headings.map(({ title, numeric }) => `<th scope="col"${numeric ? ' class="number"' : ""}>${title}</th>`);
  const body = rows.map((row) => `<tr>${row.map((cell, i) => cellHtml(cell, headings[i].numeric)).join("")}</tr>\n`);
  return `<div class="scroll" tabindex="0"><table><thead><tr>${head.join("")}</tr></thead><tbody>\n${body.join("")}</tbody></table></div>`;
}

function diffHtml(diff: string): string {
  const lines = diff.split("\n").slice(0, -1);
  const shown = lines.slice(0, MAX_DIFF_LINES).map((text) => {
    const kind = /^(---|\+\+\+|@@) /.test(text)
      ? "place"
      : text[0] === "+"
        ? "added"
        : text[0] === "-"
          ? "removed"
          : "kept";
    return `<span class="${kind}">${line(clipped(text, MAX_CELL))}</span>`;
  });
  if (lines.length > shown.length)
    shown.push(`<span class="place">… and ${lines.length - shown.length} more lines</span>`);
  return `<div class="scroll" tabindex="0"><pre>${shown.join("")}</pre></div>`;
}

function sectionHtml(section: Section, isHalf: boolean): string {
  const { title, note, rows, diff } = section;
  const filter =
    rows.length > FILTER_ABOVE
      ? `<input type="search" placeholder="Filter" aria-label="Filter: ${line(title)}" hidden>`
      : "";
  const heading = `<header><div><h2>${line(title)}</h2>${note ? `<p>${line(note)}</p>` : ""}</div>${filter}</header>`;
  return `<section${isHalf ? ' class="half"' : ""}>${heading}${rows.length ? tableHtml(section) : ""}${diff ? diffHtml(diff) : ""}</section>\n`;
}

export function htmlOf({ title, subjects, headline, tone, figures, sections }: Page): string {
  const script = createHash("sha256").update(SCRIPT).digest("base64");
  const tiles = figures.map((it) => `<div><dt>${it.label}</dt><dd class="${it.tone}">${line(it.value)}</dd></div>`);
  const halves = new Set<Section>();
  for (const [i, section] of sections.entries()) {
    if (section.place === "half" && sections[i + 1]?.place === "half" && !halves.has(section))
      halves.add(section).add(sections[i + 1]);
  }
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${script}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}: ${line(headline)}</title>
<style>${STYLE}</style>
</head>
<body>
<header class="top ${tone}"><p>${title}</p><h1>${line(headline)}</h1>${subjects.map((it) => `<code>${line(it)}</code>`).join("")}</header>
<dl>${tiles.join("")}</dl>
<main>
${sections.map((section) => sectionHtml(section, halves.has(section))).join("")}</main>
<script>${SCRIPT}</script>
</body>
</html>
`;
}
