/** Reads MLIR's tokens straight from the text. Every method skips white space and comments first. */

import type { Attribute } from "../attributes.ts";
import { DiagnosticError } from "../diagnostics.ts";
import { stringFromBytes } from "../strings.ts";
import { detached, type Type } from "../types.ts";
import type { ByteSource, WeightHandle } from "../weights.ts";
import { Source, type Span } from "./source.ts";

/** Regions, types and attributes may nest this deep. Parsing, printing and walking recurse. */
export const MAX_NESTING = 512;

export const Char = {
  Quote: 0x22,
  Hash: 0x23,
  Percent: 0x25,
  LeftParen: 0x28,
  RightParen: 0x29,
  Comma: 0x2c,
  Minus: 0x2d,
  Colon: 0x3a,
  Less: 0x3c,
  Equal: 0x3d,
  Greater: 0x3e,
  At: 0x40,
  LeftSquare: 0x5b,
  RightSquare: 0x5d,
  Caret: 0x5e,
  LeftBrace: 0x7b,
  RightBrace: 0x7d,
  Bang: 0x21,
} as const;

const LETTER = 1;
const DIGIT = 2;
const IN_WORD = 4;
const IN_SUFFIX = 8;
const CLASSES = Uint8Array.from({ length: 256 }, (_, code) => {
  const is = (pattern: RegExp, flag: number): number => (pattern.test(String.fromCharCode(code)) ? flag : 0);
  return is(/[A-Za-z_]/, LETTER) | is(/\d/, DIGIT) | is(/[\w$.]/, IN_WORD) | is(/[\w$.-]/, IN_SUFFIX);
});

const NUMBER = /(?:-[ \t]*)?(?:0x[\da-fA-F]+|\d+(?:\.\d*(?:[eE][-+]?\d+)?)?)/y;
const PLAIN_STRING = /[ !#-[\]-~]*"/y;
const CLOSERS: Readonly<Record<string, string>> = { "<": ">", "(": ")", "[": "]", "{": "}" };
const SIMPLE_ESCAPES: Readonly<Record<string, string>> = { n: "\n", t: "\t", '"': '"', "\\": "\\" };
const MAX_ALIAS_TEXT = 2 ** 24;

export function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

export class Scanner {
  readonly text: string;
  pos: number;
  readonly end: number;
  /** Keyed with their `!` and `#`. */
  readonly typeAliases = new Map<string, Type>();
  readonly attributeAliases = new Map<string, Attribute>();
  /** Set only for the flat encoding, whose attributes name their weights. Users' text never can. */
  weightSource: ((name: string) => ByteSource) | undefined = undefined;
  /** Finds the bytes of a `dense_resource`. */
  blob: ((name: string) => WeightHandle | undefined) | undefined = undefined;
  private depth = 0;
  private deepest = 0;
  private readonly aliasCosts = new Map<string, { readonly size: number; readonly depth: number }>();
  protected expanded = 0;

  constructor(
    readonly source: Source,
    span: Span = { start: 0, end: source.text.length },
  ) {
    this.text = source.text;
    this.pos = span.start;
    this.end = span.end;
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
    while (at > 0 && this.text.charCodeAt(at - 1) <= 0x20) at--;
    const lastLine = this.text.slice(this.text.lastIndexOf("\n", at - 1) + 1, at);
    const isLater = this.text.slice(at, this.pos).includes("\n") && at > 0 && !lastLine.includes("//");
    this.fail(`expected ${what}${next < 0 ? ", but the text ends" : ""}`, isLater ? at : this.pos);
  }

  /** The next token's first character, or -1 at the end. Leaves `pos` on it. */
  peek(): number {
    const { text, end } = this;
    let { pos } = this;
    while (pos < end) {
      const code = text.charCodeAt(pos);
      if (code === 0x20 || code === 0x0a || code === 0x09 || code === 0x0d) pos++;
      else if (code === 0x2f && text.charCodeAt(pos + 1) === 0x2f) pos = this.source.lineEndAt(pos);
      else {
        this.pos = pos;
        return code;
      }
    }
    this.pos = end;
    return -1;
  }

  /** Where the next token starts. */
  mark(): number {
    this.peek();
    return this.pos;
  }

  /** Whether punctuation comes next. */
  sees(token: string): boolean {
    return this.peek() === token.charCodeAt(0) && (token.length === 1 || this.text.startsWith(token, this.pos));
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
    if (!this.sees(word) || CLASSES[this.text.charCodeAt(this.pos + word.length)] & IN_WORD) return false;
    this.pos += word.length;
    return true;
  }

  expectWord(word: string): void {
    if (!this.takeWord(word)) this.expected(`'${word}'`);
  }

  /** The name right after `%`, `^`, `#` or `!`. A name of digits is a number, which is quicker to look up. */
  suffix(): string | number {
    const { text } = this;
    const start = this.pos;
    let pos = start;
    let number = 0;
    for (let code = text.charCodeAt(pos); isDigit(code); code = text.charCodeAt(++pos))
      number = number * 10 + code - 0x30;
    if (pos === start) return this.run(IN_SUFFIX) || this.fail("expected a name");
    this.pos = pos;
    return pos - start > 9 || (text.charCodeAt(start) === 0x30 && pos - start > 1) ? text.slice(start, pos) : number;
  }

  /** `@name` or `@"name"`. */
  symbol(): string {
    if (!this.takeChar(Char.At)) this.expected("a symbol such as @name");
    const code = this.text.charCodeAt(this.pos);
    if (code === Char.Quote) return this.string();
    return CLASSES[code] & LETTER ? this.run(IN_WORD) : this.fail("expected a symbol's name after '@'");
  }

  /** An integer or float literal, with its sign, or "" if none comes next. */
  optionalNumber(): string {
    NUMBER.lastIndex = this.mark();
    if (!NUMBER.test(this.text)) return "";
    const start = this.pos;
    this.pos = NUMBER.lastIndex;
    const literal = this.text.slice(start, this.pos);
    return literal.charCodeAt(1) <= 0x20 ? literal.replace(/\s+/, "") : literal;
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
    if (this.text.charCodeAt(start) === 0x30 && this.source.gapAt(start + 2)) {
      return new Scanner(Source.fromSpelling(this.hexString())).string();
    }
    PLAIN_STRING.lastIndex = start;
    if (PLAIN_STRING.test(this.text)) {
      this.pos = PLAIN_STRING.lastIndex;
      return this.text.slice(start, this.pos - 1);
    }
    this.skipString();
    const unescaped = this.text
      .slice(start, this.pos - 1)
      .replace(/\\([\da-fA-F]{2}|.)/gs, (_, body: string, at: number) => {
        if (body.length === 2) return String.fromCharCode(Number.parseInt(body, 16));
        return SIMPLE_ESCAPES[body] ?? this.fail("unknown escape in a string", start + at);
      });
    return stringFromBytes(Buffer.from(unescaped, "latin1"));
  }

  /** From an opening quote to just after its closing one. */
  skipString(): void {
    const { text, end } = this;
    for (let pos = this.pos + 1; pos < end; pos++) {
      const code = text.charCodeAt(pos);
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
    const items: T[] = [];
    if (this.take(close)) return items;
    do items.push(item());
    while (this.takeChar(Char.Comma));
    if (!this.take(close)) this.expected(`',' or '${close}'`);
    return items;
  }

  /** The text inside the `<...>` that comes next, with aliases written out and line breaks made spaces. */
  balanced(): string {
    const { text } = this;
    this.expect("<");
    const opened = this.pos - 1;
    const closers = [">"];
    let body = "";
    let from = this.pos;
    const substitute = (start: number, replacement: string): void => {
      body += text.slice(from, start) + replacement;
      from = this.pos;
    };
    while (closers.length) {
      const start = this.pos;
      const character = start < this.end ? text[start] : this.fail("'<' is never closed", opened);
      if (character === '"') {
        if (this.source.gapAt(start + 3)) substitute(start, this.hexString());
        else this.skipString();
      } else if (character === "\n" || character === "\r" || text.startsWith("//", start)) {
        this.peek();
        substitute(start, " ");
      } else if (character === "#" || character === "!") {
        this.pos++;
        const name = character + this.run(IN_SUFFIX);
        const meaning = text[this.pos] === "<" ? undefined : this.alias(name);
        if (meaning) substitute(start, meaning.text);
      } else if (text.startsWith("->", start) || (text.startsWith(">=", start) && closers.at(-1) !== ">")) {
        this.pos += 2;
      } else {
        if (Object.hasOwn(CLOSERS, character)) closers.push(CLOSERS[character]);
        else if (">)]}".includes(character) && closers.pop() !== character) this.fail(`unbalanced '${character}'`);
        this.pos++;
      }
    }
    return detached(body + text.slice(from, this.pos - 1));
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
    if (this.expanded > MAX_ALIAS_TEXT + 64 * this.text.length) {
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
    const gap = this.text.startsWith('"0x', start) ? this.source.gapAt(start + 3) : undefined;
    const digits = Buffer.alloc(gap?.length ?? 0);
    if (gap) this.source.bytes.read(gap.offset, digits);
    this.skipString();
    const literal = this.text.slice(start, this.pos);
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

  private run(characters: number): string {
    const { text } = this;
    const start = this.pos;
    let pos = start;
    while (pos < this.end && CLASSES[text.charCodeAt(pos)] & characters) pos++;
    this.pos = pos;
    return text.slice(start, pos);
  }
}
