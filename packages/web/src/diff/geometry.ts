/** The sizes of rows, worked out and not measured: the font is monospaced. */

import { isLines, type Row, sidesOf } from "./rows.ts";
import { breaksOf } from "./wrap.ts";

export const HEIGHTS = { unit: 34, gap: 26, line: 19 };
/** What a pane has besides its text and the digits of its line numbers, in characters. */
const MARGINS = 5;
/** Browsers cut off an element that is much taller than this. */
const MAX_HEIGHT = 16_000_000;

export interface Geometry {
  /** Of the highest line number. */
  readonly digits: number;
  /** How many characters of a line are in view. */
  readonly columns: number;
  readonly longest: number;
  readonly wraps: boolean;
  readonly heights: readonly number[];
}

/** `room` is a pane's width in characters. */
export function geometryOf(rows: readonly Row[], room: number, wraps: boolean): Geometry {
  let [highest, longest] = [10, 0];
  for (const row of rows) {
    if (!isLines(row)) continue;
    highest = Math.max(highest, row.before?.number ?? 0, row.after?.number ?? 0);
    longest = Math.max(longest, row.before?.text.length ?? 0, row.after?.text.length ?? 0);
  }
  const digits = `${highest}`.length;
  const columns = Math.max(12, room - digits - MARGINS);
  const heights = rows.map((row) => {
    if (!isLines(row)) return HEIGHTS[row.kind];
    const breaks = wraps ? Math.max(...sidesOf(row).map((side) => breaksOf(row[side]?.text ?? "", columns).length)) : 0;
    return HEIGHTS.line * (1 + breaks);
  });
  if (wraps && heights.reduce((sum, height) => sum + height, 0) > MAX_HEIGHT) return geometryOf(rows, room, false);
  return { digits, columns, longest, wraps, heights };
}
