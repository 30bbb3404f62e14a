/** Numbers and names for people to read. */

import type { Stage } from "./answers.ts";

export const STAGE_TITLES: Readonly<Record<Stage, string>> = {
  submitted: "Submitted",
  imported: "Imported",
  inferred: "Shapes inferred",
  decomposed: "Decomposed",
  legalized: "Legalized",
};

/** A name from a model or a request must not drive the terminal or forge lines of its own. */
export function printable(name: string): string {
  return name.replace(/\p{Cc}/gu, " ");
}

export function duration(milliseconds: number): string {
  if (milliseconds >= 999.5) return `${(milliseconds / 1000).toFixed(2)} s`;
  return `${milliseconds.toFixed(milliseconds < 9.95 ? 1 : 0)} ms`;
}

export function bytes(size: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor((`${size}`.length - 1) / 3), units.length - 1);
  return `${(size / 1000 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

export function signed(change: number): string {
  return change > 0 ? `+${change}` : change < 0 ? `${change}` : "";
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** An order that is the same in every locale. */
export const alphabetical = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);
