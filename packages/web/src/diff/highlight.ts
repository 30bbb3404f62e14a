/** A line of MLIR in pieces, by its syntax, by what differs from its counterpart, and by what a search found. */

import { diffArrays } from "diff";
import Prism, { type Grammar } from "prismjs";
import { areAkin } from "./align.ts";

export interface Piece {
  readonly start: number;
  readonly text: string;
  readonly classes: string;
}

type Span = readonly [start: number, end: number, name: string];

/** A longer line is neither coloured nor compared word by word. */
const MAX_LENGTH = 10_000;
const MAX_EDITS = 60;
const WORD = /[%@]?[\w$]+|./g;

const MLIR: Grammar = {
  string: { pattern: /@?"(?:[^"\\]|\\.)*"/, greedy: true },
  value: /[%^][\w$.-]+/,
  symbol: /@[\w$.-]+/,
  type: /\b(?:tensor|tuple|memref|vector)<(?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)*>|![\w.]+|\b(?:[su]?i|b?f)\d+\b|\bindex\b/,
  attribute: /#[\w.]+|\b[a-zA-Z_][\w.]*(?= = )/,
  op: /\b[a-z_]\w*\.[\w.]+|\b(?:module|return|call)\b/,
  number: /-?\b(?:0x[\dA-F]+|\d+(?:\.\d*)?(?:e[+-]?\d+)?)\b|\b(?:true|false)\b/i,
};

function syntaxSpans(text: string): Span[] {
  const spans: Span[] = [];
  let start = 0;
  for (const token of Prism.tokenize(text, MLIR)) {
    const end = start + token.length;
    if (typeof token !== "string") {
      // An op in the generic form has its name in quotes, before its operands.
      const quoted = text[start] === "@" ? "symbol" : text[end] === "(" ? "op" : "string";
      spans.push([start, end, token.type === "string" ? quoted : token.type]);
    }
    start = end;
  }
  return spans;
}

/** None if the lines have so little in common that marks would only be noise. */
function editSpans(text: string, counterpart: string, isOld: boolean): Span[] {
  if (!areAkin(text, counterpart)) return [];
  const [own, other] = [text, counterpart].map((line) => line.match(WORD) ?? []);
  // Both sides ask the same question, so that their marks agree.
  const runs = diffArrays(isOld ? own : other, isOld ? other : own, { maxEditLength: MAX_EDITS });
  const spans: Span[] = [];
  let [start, shared] = [0, 0];
  for (const { added, removed, value } of runs ?? []) {
    if (isOld ? added : removed) continue;
    const end = start + value.join("").length;
    if (added || removed) spans.push([start, end, "edit"]);
    else shared += end - start;
    start = end;
  }
  return shared >= Math.max(text.length, counterpart.length) / 2 ? spans : [];
}

/** Ignores case. A value's name matches only whole, so that `%1` does not find `%12`. */
export function searchPattern(query: string): RegExp {
  const literal = query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(/^%\w+$/.test(query) ? `${literal}\\b` : literal, "gi");
}

interface Surroundings {
  readonly counterpart?: string;
  readonly isOld: boolean;
  readonly search?: RegExp;
  /** Places where a piece has to start. */
  readonly breaks: readonly number[];
}

export function piecesOf(text: string, { counterpart, isOld, search, breaks }: Surroundings): Piece[] {
  const isShort = text.length <= MAX_LENGTH;
  const layers = [
    isShort ? syntaxSpans(text) : [],
    isShort && counterpart && counterpart.length <= MAX_LENGTH ? editSpans(text, counterpart, isOld) : [],
    search
      ? Array.from(text.matchAll(search), ({ index, 0: { length } }): Span => [index, index + length, "match"])
      : [],
  ];
  const cuts = [...new Set([0, text.length, ...breaks, ...layers.flat().flatMap((span) => [span[0], span[1]])])].sort(
    (a, b) => a - b,
  );
  const reached = layers.map(() => 0);
  return cuts.slice(0, -1).map((start, i) => {
    const names = layers.flatMap((spans, layer) => {
      while (spans[reached[layer]]?.[1] <= start) reached[layer]++;
      const span = spans[reached[layer]];
      return span && span[0] <= start ? span[2] : [];
    });
    return { start, text: text.slice(start, cuts[i + 1]), classes: names.join(" ") };
  });
}
