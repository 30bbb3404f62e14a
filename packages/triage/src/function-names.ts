/**
 * TensorFlow numbers a function by how much its process had traced before, and a specialised copy's name has a digest of
 * that name. So a model that is exported again has the same functions under other names.
 */

import type { Units } from "./units.ts";

const SYMBOL = /@(?:"(?:[^"\\\n]|\\.)*"|[\w$.-]+)/g;
const SERIAL = /\.[0-9a-f]{12}|\d+(?=[."]|$)/g;

/** The functions that `other` lacks, by their names without serials, as the calls from the shared ones reach them. */
function unshared(units: Units, other: Units): Map<string, string[]> {
  const reached = new Set([...units.keys()].filter((name) => other.has(name)));
  // A set's iterator goes on to what is added meanwhile.
  for (const name of reached) for (const symbol of units.get(name)?.match(SYMBOL) ?? []) reached.add(symbol);
  const byStem = new Map<string, string[]>();
  for (const name of new Set([...reached, ...units.keys()])) {
    if (!units.has(name) || other.has(name)) continue;
    const stem = name.replace(SERIAL, "");
    byStem.get(stem)?.push(name) ?? byStem.set(stem, [name]);
  }
  return byStem;
}

/** `now`, with each function under the name that its counterpart has in `old`. It is `now` itself if none has another. */
export function withFunctionNamesOf(old: Units, now: Units): Units {
  if ([...now.keys()].every((name) => old.has(name))) return now;
  const candidates = unshared(old, now);
  const counterparts = new Map<string, string>();
  for (const [stem, names] of unshared(now, old)) {
    for (const [i, name] of (candidates.get(stem) ?? []).slice(0, names.length).entries())
      counterparts.set(names[i], name);
  }
  if (!counterparts.size) return now;
  const rename = (name: string): string => counterparts.get(name) ?? name;
  return new Map([...now].map(([name, text]) => [rename(name), text.replace(SYMBOL, rename)]));
}
