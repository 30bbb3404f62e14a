/** Puts each line of a replaced run beside the line that it became. A plain diff only says that the run was replaced. */

import { diffArrays } from "diff";

export interface Line {
  readonly number: number;
  readonly text: string;
}

export interface Pair {
  readonly before?: Line;
  readonly after?: Line;
}

/** The work grows with its square. */
const MAX_EDIT_LENGTH = 1000;

const RESULT = /^\s*(%[\w$.-]+)/;
const OP = /^\s*(?:%\S+ = )?"?\w+\.(\w+)/;
/** A lowering makes these on its way to the result. */
const AUXILIARY = /^const|broadcast_in_dim/i;

/** TensorFlow's commonest ops whose lowerings are named otherwise. */
const LOWERED_AS = new Map(
  Object.entries({
    AddV2: "add",
    BiasAdd: "add",
    Mul: "multiply",
    Sub: "subtract",
    MatMul: "dot_general",
    BatchMatMulV2: "dot_general",
  }),
);

const opOf = (text: string): string => OP.exec(text)?.[1] ?? "";
const stemOf = (op: string): string => (LOWERED_AS.get(op) ?? op).slice(0, 4).toLowerCase();
const typeOf = (text: string): string => text.slice(text.lastIndexOf(" ") + 1);

/**
 * What two lines may share, the surest sign first. An op keeps its result's name through the passes. What replaces it
 * has its type, and often a name that starts alike, as `tf.Conv2D` and `mhlo.convolution` do.
 */
const KEYS: readonly ((text: string) => string | undefined)[] = [
  (text) => RESULT.exec(text)?.[1],
  (text) => (AUXILIARY.test(opOf(text)) ? undefined : `${stemOf(opOf(text))} ${typeOf(text)}`),
  (text) => (AUXILIARY.test(opOf(text)) ? undefined : typeOf(text)),
];

/** Whether the lines differ as two versions of one op do, so that it helps to mark the words. */
export function areAkin(a: string, b: string): boolean {
  return RESULT.exec(a)?.[1] === RESULT.exec(b)?.[1] || opOf(a) === opOf(b);
}

/** The places of lines that have the same key, in order on both sides. Of several candidates it prefers the last. */
function anchors(before: readonly Line[], after: readonly Line[], keyOf: (typeof KEYS)[number]): [number, number][] {
  const keyed = [before, after].map((lines) => lines.map(({ text }, place) => ({ key: keyOf(text), place })).reverse());
  const [old, now] = keyed.map((side, i) => {
    const others = new Set(keyed[1 - i].map(({ key }) => key));
    return side.filter(({ key }) => key !== undefined && others.has(key));
  });
  const runs = diffArrays(old, now, { comparator: (a, b) => a.key === b.key, maxEditLength: MAX_EDIT_LENGTH });
  const found: [number, number][] = [];
  let [from, to] = [0, 0];
  for (const { added, removed, count } of runs ?? []) {
    if (!added && !removed) for (let i = 0; i < count; i++) found.push([old[from + i].place, now[to + i].place]);
    if (!added) from += count;
    if (!removed) to += count;
  }
  return found.reverse();
}

export function align(before: readonly Line[], after: readonly Line[], keys = KEYS): Pair[] {
  if (!keys.length || !before.length || !after.length) {
    return Array.from({ length: Math.max(before.length, after.length) }, (_, i) => ({
      before: before[i],
      after: after[i],
    }));
  }
  const [keyOf, ...weaker] = keys;
  const pairs: Pair[] = [];
  let [from, to] = [0, 0];
  for (const [old, now] of [...anchors(before, after, keyOf), [before.length, after.length]]) {
    for (const pair of align(before.slice(from, old), after.slice(to, now), weaker)) pairs.push(pair);
    if (old < before.length) pairs.push({ before: before[old], after: after[now] });
    [from, to] = [old + 1, now + 1];
  }
  return pairs;
}
