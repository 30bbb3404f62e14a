/** An answer as headings and tables. It is worded once, and a terminal, Markdown and HTML each lay it out. */

export type Tone = "good" | "bad" | "warn" | "plain";

export interface Styled {
  readonly text: string;
  /** Names and keys are `code`. */
  readonly style: Tone | "code";
  /** From 0 to 1, for a bar beside the text. */
  readonly share?: number;
}

export type Cell = string | Styled;

export interface Section {
  readonly title: string;
  readonly note?: string;
  /** A title that ends in "#" heads numbers; the mark is not shown. */
  readonly columns: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
  readonly diff?: string;
  /** `half` may stand beside another; an `appendix` is only for a page with room for every row. */
  readonly place?: "half" | "appendix";
}

export interface Page {
  readonly title: string;
  /** Which runs it is about. */
  readonly subjects: readonly string[];
  readonly headline: string;
  readonly tone: Tone;
  readonly figures: readonly { readonly label: string; readonly value: string; readonly tone: Tone }[];
  readonly sections: readonly Section[];
}

export const code = (text: string): Styled => ({ text, style: "code" });
export const styled = (cell: Cell): Styled => (typeof cell === "string" ? { text: cell, style: "plain" } : cell);

export function headingOf(column: string): { title: string; numeric: boolean } {
  return { title: column.replace(/#$/, ""), numeric: column.endsWith("#") };
}

export function withoutEmptyColumns(section: Section): Section {
  const isFilled = section.columns.map((_, i) => section.rows.some((row) => styled(row[i]).text));
  const filled = <T>(cells: readonly T[]): T[] => cells.filter((_, i) => isFilled[i]);
  return { ...section, columns: filled(section.columns), rows: section.rows.map(filled) };
}

/** The first few, and how many more there are. */
export function some(items: readonly string[], shown: number): string {
  const more = items.length - shown;
  return more > 1 ? `${items.slice(0, shown).join(", ")}, and ${more} more` : items.join(", ");
}

export function clipped(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

const BRIEF = { rows: 25, cell: 160, diffLines: 40, diffLine: 200 };

export interface BriefSection extends Section {
  /** What was left out, in words. */
  readonly omitted?: string;
}

/** The sections, cut down to what a terminal or a pull request has room for. */
export function briefly(sections: readonly Section[]): BriefSection[] {
  return sections
    .filter(({ place }) => place !== "appendix")
    .map((section) => {
      const lines = section.diff?.split("\n").slice(0, -1) ?? [];
      const excess = [
        [section.rows.length - BRIEF.rows, "rows"],
        [lines.length - BRIEF.diffLines, "lines of the diff"],
      ] as const;
      const omitted = excess.flatMap(([count, what]) => (count > 0 ? `${count} more ${what}` : [])).join(" and ");
      const clip = (cell: Cell): Styled => ({ ...styled(cell), text: clipped(styled(cell).text, BRIEF.cell) });
      return {
        ...section,
        rows: section.rows.slice(0, BRIEF.rows).map((row) => row.map(clip)),
        diff: lines
          .slice(0, BRIEF.diffLines)
          .map((line) => `${clipped(line, BRIEF.diffLine)}\n`)
          .join(""),
        omitted: omitted ? `… and ${omitted}` : undefined,
      };
    });
}
