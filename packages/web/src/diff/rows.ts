/** From a unified diff, or a text, to the rows that are drawn. */

import { parsePatch } from "diff";
import { align, type Line, type Pair } from "./align.ts";

export type Side = keyof Pair;

export interface UnitRow {
  readonly kind: "unit";
  /** A function, as in `@main`, or `module`. */
  readonly unit: string;
  readonly note: string;
  readonly added: number;
  readonly removed: number;
}

/** Unchanged lines that the diff leaves out. */
export interface GapRow {
  readonly kind: "gap";
  readonly unit: string;
  /** The first line's number on each side. */
  readonly start: Readonly<Record<Side, number>>;
  /** Unknown for the lines up to the function's end. */
  readonly count?: number;
}

export interface LineRow extends Pair {
  readonly kind: "same" | "changed";
  readonly unit: string;
  /** In one column, the line that this row shows. The other is what it is compared with. */
  readonly only?: Side;
}

export type Row = UnitRow | GapRow | LineRow;

export const isLines = (row: Row): row is LineRow => row.kind === "same" || row.kind === "changed";
export const gapKey = ({ unit, start }: GapRow): string => `${start.after}${unit}`;

export function sidesOf(row: LineRow): Side[] {
  return row.only ? [row.only] : ["before", "after"];
}

const unitOf = (file = "/dev/null"): string | undefined => (file === "/dev/null" ? undefined : file.slice(2));

export function diffRows(diff: string): Row[] {
  return (diff ? parsePatch(diff) : []).flatMap(({ oldFileName, newFileName, hunks }) => {
    const [old, now] = [unitOf(oldFileName), unitOf(newFileName)];
    const unit = now ?? old ?? "";
    const rows: Row[] = [];
    const next = { before: 1, after: 1 };
    const counts = { added: 0, removed: 0 };
    const run: Record<Side, Line[]> = { before: [], after: [] };
    const take = (side: Side, line: string): Line => ({ number: next[side]++, text: line.slice(1) });
    const endRun = (): void => {
      for (const { before, after } of align(run.before.splice(0), run.after.splice(0))) {
        // The server gives a function with very many changes as replaced whole, with the lines that stayed.
        const isSame = before?.text === after?.text;
        if (before && !isSame) counts.removed++;
        if (after && !isSame) counts.added++;
        rows.push({ kind: isSame ? "same" : "changed", unit, before, after });
      }
    };
    for (const { oldStart, newStart, lines } of hunks) {
      if (newStart > next.after) rows.push({ kind: "gap", unit, start: { ...next }, count: newStart - next.after });
      [next.before, next.after] = [oldStart, newStart];
      for (const line of lines) {
        if (line[0] === "-") run.before.push(take("before", line));
        else if (line[0] === "+") run.after.push(take("after", line));
        else if (line[0] === " ") {
          endRun();
          rows.push({ kind: "same", unit, before: take("before", line), after: take("after", line) });
        }
      }
      endRun();
    }
    // Only a function's last line starts with a closing brace.
    const last = hunks.at(-1)?.lines.at(-1) ?? "";
    if (last[0] === " " && last[1] !== "}") rows.push({ kind: "gap", unit, start: next });
    const note = !old ? "new" : !now ? "removed" : old === now ? "" : `was ${old}`;
    return [{ kind: "unit", unit, note, ...counts } satisfies Row, ...rows];
  });
}

export function textRows(text: string): Row[] {
  const lines = text.split("\n").slice(0, -1);
  return lines.map((line, i) => ({ kind: "same", unit: "", only: "after", after: { number: i + 1, text: line } }));
}

/** `units` has each function's text after the change. */
export function withGapsFilled(
  rows: readonly Row[],
  units: ReadonlyMap<string, string>,
  isOpen: (gap: GapRow) => boolean,
): Row[] {
  const split = new Map<string, string[] | undefined>();
  return rows.flatMap((row): Row | Row[] => {
    if (row.kind !== "gap" || !isOpen(row)) return row;
    const { unit, start, count } = row;
    if (!split.has(unit)) split.set(unit, units.get(unit)?.split("\n"));
    const texts = split.get(unit)?.slice(start.after - 1, count ? start.after - 1 + count : -1);
    const line = (side: Side, text: string, i: number): Line => ({ number: start[side] + i, text });
    return (
      texts?.map((text, i) => ({
        kind: "same",
        unit,
        before: line("before", text, i),
        after: line("after", text, i),
      })) ?? row
    );
  });
}

/** Each run of changes becomes its old lines, and then its new ones. */
export function inOneColumn(rows: readonly Row[]): Row[] {
  const column: Row[] = [];
  const added: Row[] = [];
  const endRun = (): void => {
    for (const row of added.splice(0)) column.push(row);
  };
  for (const row of rows) {
    if (row.kind === "changed") {
      if (row.before) column.push({ ...row, only: "before" });
      if (row.after) added.push({ ...row, only: "after" });
    } else {
      endRun();
      column.push(row.kind === "same" ? { ...row, only: "after" } : row);
    }
  }
  endRun();
  return column;
}
