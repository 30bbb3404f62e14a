/**
 * Myers's search takes the square of the number of edits, and a pass may move every line of a function. But nearly every
 * line of IR is unique, and those are matched in n log n. The search is left with the repeated lines between them.
 */

import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from "diff";

export interface DiffSide {
  readonly file: string;
  readonly text: string;
}

/** Past this many edits among repeated lines, the search takes seconds. The text is then shown as replaced. */
const MAX_EDIT_LENGTH = 8000;

const linesOf = ({ text }: DiffSide): string[] => text.split("\n").slice(0, -1);

/** Empty if the texts are the same. Each ends with a line break. */
export function unifiedDiff(before: DiffSide, after: DiffSide, maxEditLength = MAX_EDIT_LENGTH): string {
  if (before.text === after.text) return "";
  const [old, now] = [linesOf(before), linesOf(after)];
  const hunks = (old.length && now.length && hunksOf(old, now, maxEditLength)) || [
    {
      oldStart: 1,
      oldLines: old.length,
      newStart: 1,
      newLines: now.length,
      lines: [...old.map((line) => `-${line}`), ...now.map((line) => `+${line}`)],
    },
  ];
  const names = { oldFileName: before.file, newFileName: after.file, oldHeader: undefined, newHeader: undefined };
  return formatPatch({ ...names, hunks }, FILE_HEADERS_ONLY);
}

function hunksOf(old: readonly string[], now: readonly string[], maxEditLength: number) {
  // The search sees a number for each line, which is the same only for equal lines between the same anchors.
  const lines: string[] = [];
  const [oldKeys, newKeys]: number[][] = [[], []];
  const number = (oldEnd: number, newEnd: number): void => {
    const keys = new Map<string, number>();
    const keyOf = (line: string): number => {
      const key = keys.get(line) ?? lines.push(line) - 1;
      keys.set(line, key);
      return key;
    };
    while (oldKeys.length < oldEnd) oldKeys.push(keyOf(old[oldKeys.length]));
    while (newKeys.length < newEnd) newKeys.push(keyOf(now[newKeys.length]));
  };
  for (const [from, to] of anchorsOf(old, now)) number(from, to);
  number(old.length, now.length);
  const settings = { context: 3, maxEditLength: maxEditLength + oneSided(oldKeys, newKeys) };
  const [a, b] = [oldKeys, newKeys].map((keys) => `${keys.join("\n")}\n`);
  return structuredPatch("", "", a, b, undefined, undefined, settings)?.hunks.map((hunk) => ({
    ...hunk,
    lines: hunk.lines.map((line) => line[0] + lines[Number(line.slice(1))]),
  }));
}

/** How many items have no equal on the other side. The search drops them at no cost, but counts them as edits. */
export function oneSided<T>(a: readonly T[], b: readonly T[]): number {
  const missing = (items: readonly T[], others: ReadonlySet<T>): number => items.filter((it) => !others.has(it)).length;
  return missing(a, new Set(b)) + missing(b, new Set(a));
}

/** Of the lines that each side has exactly once, the most that keep their order: their places on both sides. */
function anchorsOf(old: readonly string[], now: readonly string[]): (readonly [number, number])[] {
  const [oldPlaces, newPlaces] = [old, now].map((lines) => {
    const places = new Map<string, number>();
    for (const [i, line] of lines.entries()) places.set(line, places.has(line) ? -1 : i);
    return places;
  });
  interface Chain {
    readonly from: number;
    readonly to: number;
    readonly rest: Chain | undefined;
  }
  // Patience sorting: ends[k] is the chain of k + 1 anchors that ends earliest.
  const ends: Chain[] = [];
  for (const [line, from] of oldPlaces) {
    const to = newPlaces.get(line) ?? -1;
    if (from < 0 || to < 0) continue;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle].to < to) low = middle + 1;
      else high = middle;
    }
    ends[low] = { from, to, rest: low ? ends[low - 1] : undefined };
  }
  const anchors: [number, number][] = [];
  for (let chain = ends.at(-1); chain; chain = chain.rest) anchors.push([chain.from, chain.to]);
  return anchors.reverse();
}
