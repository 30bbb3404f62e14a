/** Reads MLIR's tokens straight from the text. Every method skips white space and comments first. */

import type { Attribute, NamedAttribute } from "../attributes.ts";
import { DiagnosticError } from "../diagnostics.ts";
import { detached, stringFromBytes } from "../strings.ts";
import type { Type } from "../types.ts";
import type { ByteSource, WeightHandle } from "../weights.ts";
import {
  Char,
  CLASSES,
  DIGIT,
  HEX_DIGIT,
  IN_SUFFIX,
  IN_WORD,
  isDigit,
  LETTER,
  PLAIN,
  STRUCTURE,
} from "./characters.ts";
import { Source } from "./source.ts";
import type { Spellings } from "./spellings.ts";

/** Regions, types and attributes may nest this deep. Parsing, printing and walking recurse. */
export const MAX_NESTING = 512;

const CLOSERS: Readonly<Record<string, string>> = { "<": ">", "(": ")", "[": "]", "{": "}" };
const SIMPLE_ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", '"': '"', "\\": "\\" };
const MAX_ALIAS_TEXT = 2 ** 24;
/** Longer text seldom repeats. */
export const MAX_SHARED = 4096;
const MAX_TOKENS = 2 ** 14;
const MAX_ITEM = 200;

export class Scanner {
  readonly codes: Uint8Array;
  pos = 0;
  readonly end: number;
  /** The tensor types, tokens and dictionary entries that were read so far. Only a whole module repeats enough to keep them. */
  tensorTypes: Spellings<Type> | undefined = undefined;
  tokens: Spellings<string> | undefined = undefined;
  entries: Spellings<NamedAttribute> | undefined = undefined;
  /** Keyed with their `!` and `#`. */
  readonly typeAliases = new Map<string, Type>();
  readonly attributeAliases = new Map<string, Attribute>();
  /** Set only for the flat encoding, whose attributes name their weights. Users' text never can. */
  weightSource: ((name: string) => ByteSource) | undefined = undefined;
  private depth = 0;
  private deepest = 0;
  private readonly aliasCosts = new Map<string, { readonly size: number; readonly depth: number }>();
  private expanded = 0;

  constructor(readonly source: Source) {
    this.codes = source.codes;
    this.end = source.length;
  }

  /** The bytes of a `dense_resource`, which only a whole module can hold. */
  blob(_name: string): WeightHandle | undefined {
    return undefined;
  }

  fail(message: string, at: number = this.pos, code = "syntax", remedy?: string): never {
    const location = this.source.locate(at);
    throw new DiagnosticError([
      this.source.withExcerpt({ severity: "error", code, fault: "input", message, remedy, location }),
    ]);
  }

  /** Fails with "expected ...", pointing just after the last token if the next one is on a later line. */
  expected(what: string): never {
    const next = this.peek();
    let at = this.pos;
    while (at > 0 && this.codes[at - 1] <= 0x20) at--;
    const lastLine = this.source.slice(this.codes.lastIndexOf(0x0a, at - 1) + 1, at);
    const isLater = this.source.slice(at, this.pos).includes("\n") && at > 0 && !lastLine.includes("//");
    this.fail(`expected ${what}${next < 0 ? ", but the text ends" : ""}`, isLater ? at : this.pos);
  }

  /** The next token's first character, or -1 at the end. Leaves `pos` on it. */
  peek(): number {
    const code = this.codes[this.pos];
    // Kept this short so that V8 inlines it.
    return code > 0x20 && code !== 0x2f ? code : this.skipSpace();
  }

  /** Where the next token starts. */
  mark(): number {
    this.peek();
    return this.pos;
  }

  /** Whether punctuation comes next. */
  sees(token: string): boolean {
    if (this.peek() !== token.charCodeAt(0)) return false;
    for (let i = 1; i < token.length; i++) if (this.codes[this.pos + i] !== token.charCodeAt(i)) return false;
    return true;
  }

  /** Takes punctuation if it comes next. */
  take(token: string): boolean {
    if (!this.sees(token)) return false;
    this.pos += token.length;
    return true;
  }

  /** `take` for one character, on the hot paths. */
  takeChar(code: number): boolean {
    if (this.peek() !== code) return false;
    this.pos++;
    return true;
  }

  expect(token: string): void {
    if (!this.take(token)) this.expected(`'${token}'`);
  }

  /** A bare identifier, or "" if none comes next. */
  optionalWord(): string {
    const code = this.peek();
    return code >= 0 && CLASSES[code] & LETTER ? this.run(IN_WORD) : "";
  }

  word(what = "a keyword"): string {
    return this.optionalWord() || this.expected(what);
  }

  takeWord(word: string): boolean {
    if (!this.sees(word) || CLASSES[this.codes[this.pos + word.length]] & IN_WORD) return false;
    this.pos += word.length;
    return true;
  }

  expectWord(word: string): void {
    if (!this.takeWord(word)) this.expected(`'${word}'`);
  }

  /** The name right after `%`, `^`, `#` or `!`. */
  suffix(): string {
    const start = this.pos;
    return this.interned(start, this.skipSuffix());
  }

  /** As `suffix`, but returns only where the name ends. */
  skipSuffix(): number {
    const start = this.pos;
    this.pos = this.endOfRun(start, isDigit(this.codes[start]) ? DIGIT : IN_SUFFIX);
    return this.pos > start ? this.pos : this.fail("expected a name");
  }

  /** `@name` or `@"name"`. */
  symbol(): string {
    if (!this.takeChar(Char.At)) this.expected("a symbol such as @name");
    const code = this.codes[this.pos];
    if (code === Char.Quote) return this.string();
    return CLASSES[code] & LETTER ? this.run(IN_WORD) : this.fail("expected a symbol's name after '@'");
  }

  /** An integer or float literal, with its sign, or "" if none comes next. */
  optionalNumber(): string {
    const { codes, source } = this;
    const start = this.mark();
    let first = start;
    if (codes[first] === Char.Minus) {
      do first++;
      while (codes[first] === 0x20 || codes[first] === 0x09);
    }
    let end = this.endOfRun(first, DIGIT);
    if (end === first) return "";
    if (codes[first] === 0x30 && codes[first + 1] === 0x78 && CLASSES[codes[first + 2]] & HEX_DIGIT) {
      end = this.endOfRun(first + 2, HEX_DIGIT);
    } else if (codes[end] === Char.Point) {
      end = this.endOfRun(end + 1, DIGIT);
      const exponent = end + (codes[end + 1] === Char.Minus || codes[end + 1] === Char.Plus ? 2 : 1);
      if ((codes[end] | 0x20) === 0x65 && isDigit(codes[exponent])) end = this.endOfRun(exponent, DIGIT);
    }
    this.pos = end;
    return first > start + 1 ? `-${source.slice(first, end)}` : this.interned(start, end);
  }

  integer(): number {
    const at = this.mark();
    const literal = this.optionalNumber() || this.expected("an integer");
    const value = literal.startsWith("-") ? 0 - Number(literal.slice(1)) : Number(literal);
    if (literal.includes(".") || !Number.isSafeInteger(value)) this.fail("expected an integer below 2^53", at);
    return value;
  }

  string(): string {
    if (this.peek() !== Char.Quote) this.expected("a string");
    const start = this.pos + 1;
    if (this.codes[start] === 0x30 && this.source.gapAt(start + 2)) {
      return new Scanner(Source.fromSpelling(this.hexString())).string();
    }
    const end = this.endOfRun(start, PLAIN);
    if (this.codes[end] === Char.Quote) {
      this.pos = end + 1;
      return this.source.slice(start, end);
    }
    this.skipString();
    const unescaped = this.source
      .slice(start, this.pos - 1)
      .replace(/\\([\da-fA-F]{2}|.)/gs, (_, body: string, at: number) => {
        if (body.length === 2) return String.fromCharCode(Number.parseInt(body, 16));
        return SIMPLE_ESCAPES[body] ?? this.fail("unknown escape in a string", start + at);
      });
    return stringFromBytes(Buffer.from(unescaped, "latin1"));
  }

  /** From an opening quote to just after its closing one. */
  skipString(): void {
    const { codes, end } = this;
    for (let pos = this.pos + 1; pos < end; pos++) {
      const code = codes[pos];
      if (code === Char.Quote) {
        this.pos = pos + 1;
        return;
      }
      if (code === 0x0a) break;
      if (code === 0x5c) pos++;
    }
    this.fail("the string has no closing quote");
  }

  /** `item, item` up to `close`, after its opener was taken. */
  list<T>(close: string, item: () => T): T[] {
    if (this.take(close)) return [];
    // An array grows to 17 slots at its first push, and most lists are shorter than three.
    const first = item();
    const items = this.takeChar(Char.Comma) ? [first, item()] : [first];
    while (this.takeChar(Char.Comma)) items.push(item());
    if (!this.take(close)) this.expected(`',' or '${close}'`);
    return items;
  }

  /** The text inside the `<...>` that comes next, with aliases written out and line breaks made spaces. */
  balanced(): string {
    const { codes, source } = this;
    this.expect("<");
    const opened = this.pos - 1;
    const closers = [">"];
    let body = "";
    let from = this.pos;
    const substitute = (start: number, replacement: string): void => {
      body += source.slice(from, start) + replacement;
      from = this.pos;
    };
    while (closers.length) {
      const start = this.pos;
      const character = start < this.end ? String.fromCharCode(codes[start]) : this.fail("'<' is never closed", opened);
      const next = codes[start + 1];
      if (character === '"') {
        if (this.source.gapAt(start + 3)) substitute(start, this.hexString());
        else this.skipString();
      } else if (character === "\n" || character === "\r" || (character === "/" && next === 0x2f)) {
        this.peek();
        substitute(start, " ");
      } else if (character === "#" || character === "!") {
        this.pos++;
        const name = character + this.run(IN_SUFFIX);
        const meaning = codes[this.pos] === Char.Less ? undefined : this.alias(name);
        if (meaning) substitute(start, meaning.text);
      } else if (
        (character === "-" && next === Char.Greater) ||
        (character === ">" && next === Char.Equal && closers.at(-1) !== ">")
      ) {
        this.pos += 2;
      } else {
        if (Object.hasOwn(CLOSERS, character)) closers.push(CLOSERS[character]);
        else if (">)]}".includes(character) && closers.pop() !== character) this.fail(`unbalanced '${character}'`);
        this.pos++;
      }
    }
    return detached(body + source.slice(from, this.pos - 1));
  }

  /**
   * What `parse` reads next. `end` is a guess at where it will stop. If that holds, the result is kept in `known`, and
   * serves for the same text later on: models repeat themselves, and a lookup is several times quicker than parsing.
   * What follows `end` must not be able to change the result.
   */
  shared<T>(known: Spellings<T> | undefined, end: number, parse: (scanner: this) => T): T {
    const { pos: start, expanded } = this;
    if (known === undefined || !this.isShareable(start, end)) return parse(this);
    const repeated = known.get(start, end);
    if (repeated !== undefined) {
      this.pos = end;
      return repeated;
    }
    const parsed = parse(this);
    // Each use of an alias must be counted.
    return this.pos === end && this.expanded === expanded ? known.add(start, end, parsed) : parsed;
  }

  /** Two literals with the same text can stand for different weights, since their digits were left out. */
  protected isShareable(start: number, end: number): boolean {
    return end > start && end - start <= MAX_SHARED && !this.source.hasGapIn(start, end);
  }

  /**
   * A guess for `shared`: where the next comma or closing bracket outside all brackets is, or with `isGroup`, where the
   * first pair of brackets ends. It is -1 if that is far off.
   */
  endOfItem(isGroup: boolean): number {
    const { codes } = this;
    const limit = Math.min(this.pos + MAX_ITEM, this.end);
    let depth = 0;
    for (let pos = this.pos; pos < limit; pos++) {
      const code = codes[pos];
      if ((CLASSES[code] & STRUCTURE) === 0) continue;
      if (code === Char.Quote) {
        do pos++;
        while (pos < limit && codes[pos] !== Char.Quote);
      } else if (code === Char.Less || code === Char.LeftParen || code === Char.LeftSquare || code === Char.LeftBrace) {
        depth++;
      } else if (depth === 0) return pos;
      else if (code !== Char.Comma && --depth === 0 && isGroup) return pos + 1;
    }
    return -1;
  }

  /** What `!name` or `#name` stands for. Aliases of aliases can double or nest at each step, so both are bounded. */
  alias(name: string): Type | Attribute | undefined {
    const cost = this.aliasCosts.get(name);
    if (cost) {
      this.countExpansion(cost.size);
      this.reach(this.depth - 1 + cost.depth);
    }
    return this.typeAliases.get(name) ?? this.attributeAliases.get(name);
  }

  /** Notes what each use will cost of the alias that `define` parses. */
  measureAlias(name: string, define: () => Type | Attribute): void {
    const { expanded } = this;
    this.deepest = 0;
    const meaning = define();
    // A location is shared and seldom spelled out, so it is measured in parts. Its `loc(` is no level of its own.
    const cost =
      meaning.kind === "location"
        ? { size: this.expanded - expanded, depth: this.deepest - 1 }
        : { size: meaning.text.length, depth: this.deepest };
    this.aliasCosts.set(name, cost);
  }

  countExpansion(characters: number): void {
    this.expanded += characters;
    if (this.expanded > MAX_ALIAS_TEXT + 64 * this.end) {
      this.fail(
        "aliases and short forms expand to more than 64 times the text",
        this.pos,
        "too-large",
        "Write them out in full.",
      );
    }
  }

  /** A string literal as it is spelled, with the digits of a gap read back. For the rare ones that are not weights. */
  hexString(): string {
    const start = this.pos;
    const gap = this.source.gapAt(start + 3);
    const digits = Buffer.alloc(gap?.length ?? 0);
    if (gap) this.source.bytes.read(gap.offset, digits);
    this.skipString();
    const literal = this.source.slice(start, this.pos);
    return literal.slice(0, 3) + digits.toString("latin1") + literal.slice(3);
  }

  enter(): void {
    if (++this.depth > this.deepest) this.reach(this.depth);
  }

  leave(): void {
    this.depth--;
  }

  private reach(depth: number): void {
    this.deepest = Math.max(this.deepest, depth);
    if (depth <= MAX_NESTING) return;
    this.fail(
      `nesting is deeper than ${MAX_NESTING} levels`,
      this.pos,
      "too-deep",
      "Move inner regions into functions.",
    );
  }

  private skipSpace(): number {
    const { codes } = this;
    for (let { pos } = this; ; ) {
      const code = codes[pos];
      if (code === 0x20 || code === 0x0a || code === 0x09 || code === 0x0d) pos++;
      else if (code === 0x2f && codes[pos + 1] === 0x2f) pos = this.endOfComment(pos);
      else {
        this.pos = Math.min(pos, this.end);
        return pos < this.end ? code : -1;
      }
    }
  }

  /** As in MLIR, a lone carriage return ends a comment too. */
  private endOfComment(start: number): number {
    const lineEnd = this.source.lineEndAt(start);
    const length = this.codes.subarray(start, lineEnd).indexOf(0x0d);
    return length < 0 ? lineEnd : start + length;
  }

  private run(characters: number): string {
    const start = this.pos;
    this.pos = this.endOfRun(start, characters);
    return this.interned(start, this.pos);
  }

  /** Making a string takes a call into Node, and most tokens repeat. */
  private interned(start: number, end: number): string {
    const { tokens } = this;
    if (start === end) return "";
    if (tokens === undefined) return this.source.slice(start, end);
    const known = tokens.get(start, end);
    if (known !== undefined) return known;
    const token = this.source.slice(start, end);
    return tokens.size < MAX_TOKENS ? tokens.add(start, end, token) : token;
  }

  private endOfRun(start: number, characters: number): number {
    const { codes } = this;
    let pos = start;
    while ((CLASSES[codes[pos]] & characters) !== 0) pos++;
    return pos;
  }
}
