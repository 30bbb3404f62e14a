/** Numbers, colours and tables for people to read. */

import { stripVTControlCharacters, styleText } from "node:util";

export { bytes, counted, duration, printable } from "@passmill/triage/words";

export type Style = Parameters<typeof styleText>[0];

/** Colours only for a terminal, and obeys NO_COLOR and FORCE_COLOR. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  return styleText(style, text, { stream });
}

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => string;
  /** Numbers are aligned to the right. */
  readonly numeric?: boolean;
}

export function table<Row>(columns: readonly Column<Row>[], rows: readonly Row[]): string {
  const header = columns.map(({ title }) => paint("bold", title));
  const lines = [header, ...rows.map((row) => columns.map(({ cell }) => cell(row)))];
  const widthOf = (cell: string): number => stripVTControlCharacters(cell).length;
  const widths = columns.map((_, i) => lines.reduce((widest, cells) => Math.max(widest, widthOf(cells[i])), 0));
  const aligned = (cell: string, i: number): string => {
    const padding = " ".repeat(widths[i] - widthOf(cell));
    return columns[i].numeric ? padding + cell : cell + padding;
  };
  return lines.map((cells) => `${cells.map(aligned).join("  ").trimEnd()}\n`).join("");
}
