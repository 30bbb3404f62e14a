/**
 * Compares the IR of two jobs. A value's name is an id that is counted per job, so one op more would rename all that
 * follow it. Names are therefore matched up before lines are compared.
 */

import { setImmediate as breathe } from "node:timers/promises";
import { oneSided, unifiedDiff } from "@passmill/worker/diff";
import { diffArrays } from "diff";
import type { Units } from "./units.ts";
import { alphabetical } from "./words.ts";

/** Strings are matched too, so that what looks like a value's name inside one is left alone. */
const STRING_OR_VALUE = /"(?:[^"\\\n]|\\.)*"|%[\w$.-]+/g;
const CONSTANT = /\bdense<[^>]*>/g;
/** This runs on a server's own thread, and the time goes with the square of it. Past it, a function is shown as replaced. */
const MAX_EDIT_LENGTH = 1500;

function renamed(text: string, rename: (name: string) => string): string {
  return text.replace(STRING_OR_VALUE, (match) => (match.startsWith("%") ? rename(match) : match));
}

function namesIn(text: string): string[] {
  return (text.match(STRING_OR_VALUE) ?? []).filter((match) => match.startsWith("%"));
}

/** With values numbered as they first appear. */
function canonical(text: string): string {
  const numbers = new Map<string, number>();
  return renamed(text, (name) => `%${numbers.get(name) ?? numbers.set(name, numbers.size).size - 1}`);
}

function differingUnits(a: Units, b: Units, essence: (text: string) => string): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].sort(alphabetical).filter((name) => {
    const [old = "", now = ""] = [a.get(name), b.get(name)];
    return old !== now && essence(old) !== essence(now);
  });
}

export function compareIr(a: Units, b: Units): "same" | "constants" | "ir" {
  if (!differingUnits(a, b, canonical).length) return "same";
  return differingUnits(a, b, (text) => canonical(text.replace(CONSTANT, "dense"))).length ? "ir" : "constants";
}

/** `now`, with each value under the name that its counterpart has in `old`. */
function withNamesOf(old: string, now: string): string {
  const [oldLines, newLines] = [old, now].map((text) => text.split("\n"));
  const [oldShapes, newShapes] = [old, now].map((text) => renamed(text, () => "%").split("\n"));
  const [oldNames, newNames] = [oldLines, newLines].map(introductions);
  const counterparts = new Map<string, string>();
  const pairUp = (from: number, to: number, count: number): void => {
    for (let line = 0; line < count; line++) {
      const names = oldNames[from + line];
      for (const [i, name] of newNames[to + line].slice(0, names.length).entries()) counterparts.set(name, names[i]);
    }
  };
  const changes = diffArrays(oldShapes, newShapes, { maxEditLength: MAX_EDIT_LENGTH + oneSided(oldShapes, newShapes) });
  if (!changes) return now;
  let [from, to] = [0, 0];
  for (const [i, { added, removed, count }] of changes.entries()) {
    // Where lines replace others, the last of each is likeliest to give the value that the rest goes on with.
    const paired = added ? Math.min(count, changes[i - 1]?.removed ? changes[i - 1].count : 0) : removed ? 0 : count;
    if (!added) from += count;
    if (!removed) to += count;
    pairUp(from - paired, to - paired, paired);
  }
  const taken = new Set(oldNames.flat());
  return renamed(now, (name) => counterparts.get(name) ?? (taken.has(name) ? `%new${name.slice(1)}` : name));
}

/** For each line, the names that no earlier line has. */
function introductions(lines: readonly string[]): string[][] {
  const seen = new Set<string>();
  return lines.map((line) => namesIn(line).filter((name) => !seen.has(name) && seen.add(name)));
}

/** A unified diff with a file for each function that differs. */
export async function diffIr(a: Units, b: Units): Promise<string> {
  const patches: string[] = [];
  for (const name of differingUnits(a, b, canonical)) {
    const [old = "", now = ""] = [a.get(name), b.get(name)];
    const before = { file: old ? `a/${name}` : "/dev/null", text: old };
    const after = { file: now ? `b/${name}` : "/dev/null", text: old && now ? withNamesOf(old, now) : now };
    patches.push(unifiedDiff(before, after, MAX_EDIT_LENGTH));
    await breathe();
  }
  return patches.join("");
}
