/** A module's text, without its weights: see `Loader`. */

import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import type { Diagnostic } from "../diagnostics.ts";
import { type FileLocation, filePosition } from "../location.ts";
import { viewOf } from "../scalars.ts";
import { type ByteSource, FileSource, MemorySource } from "../weights.ts";
import { type Gap, Loader, type LoadOptions, PADDING, type Part, type Read } from "./loader.ts";

const EXCERPT_REACH = 100;
const NO_BYTES = new MemorySource(new Uint8Array(0));
const ZEROS = "\0".repeat(PADDING);

export class Source {
  /** The text's bytes, and a few zeros. */
  readonly codes: Buffer;
  readonly length: number;
  private dataView: DataView | undefined = undefined;
  private readonly gaps: readonly Gap[];
  private readonly offset: number;
  // The line that was asked about last. Parsing moves forward, so finding the next is cheap.
  private line: number;
  private lineStart = 0;
  private lineEnd: number;

  private constructor(
    /** The file's name in diagnostics. */
    readonly name: string,
    /** Where the gaps' digits are read from. */
    readonly bytes: ByteSource,
    { codes, gaps, offset }: Part,
    private readonly firstLine = 1,
    private whole: string | undefined = undefined,
  ) {
    this.codes = codes;
    this.length = codes.length - PADDING;
    this.gaps = gaps;
    this.offset = offset;
    this.line = firstLine;
    this.lineEnd = whole?.includes("\n") === false ? this.length : this.endOfLine(0);
  }

  /** Reads a regular file. Its weights stay there: the caller closes `file` when the module is done with. */
  static fromFile(file: FileSource, name: string = file.path): Source {
    const [whole] = Source.parts(file, name, { splits: false });
    return whole;
  }

  static fromText(text: string | Uint8Array, name = "<input>"): Source {
    const [whole] = Source.parts(text, name, { splits: false });
    return whole;
  }

  /** Text that the printer wrote for one type or attribute, which is ASCII and holds no weights. */
  static fromSpelling(text: string): Source {
    return new Source(
      "<encoded>",
      NO_BYTES,
      { codes: Buffer.from(text + ZEROS, "latin1"), gaps: [], offset: 0 },
      1,
      text,
    );
  }

  /** The parts between `// -----` lines, or else the whole. Each is read when it is asked for. */
  static *parts(
    input: FileSource | string | Uint8Array,
    name: string,
    options: LoadOptions = { splits: true },
  ): Generator<Source> {
    if (input instanceof FileSource) {
      const descriptor = openSync(input.path, "r");
      try {
        const read: Read = (target, offset) => readSync(descriptor, target, 0, target.length, offset);
        yield* Source.load(name, input, new Loader(name, fstatSync(descriptor).size, read, options));
      } finally {
        closeSync(descriptor);
      }
    } else {
      const bytes =
        typeof input === "string" ? Buffer.from(input) : Buffer.from(input.buffer, input.byteOffset, input.length);
      const read: Read = (target, offset) => bytes.copy(target, 0, offset);
      yield* Source.load(name, new MemorySource(bytes), new Loader(name, bytes.length, read, options));
    }
  }

  private static *load(name: string, bytes: ByteSource, loader: Loader): Generator<Source> {
    let source = new Source(name, bytes, loader.next(true));
    yield source;
    while (!loader.isDone) {
      // The lines are counted before the next part may overwrite them.
      const { line } = source.locate(source.length);
      source = new Source(name, bytes, loader.next(false), line);
      yield source;
    }
  }

  /** All of it, one character per byte. Parsing does without, since a string would double the memory. */
  get text(): string {
    this.whole ??= this.slice(0, this.length);
    return this.whole;
  }

  /** The codes, for reading four at a time. */
  get view(): DataView {
    this.dataView ??= viewOf(this.codes);
    return this.dataView;
  }

  /** One character per byte. */
  slice(start: number, end: number): string {
    return this.whole?.slice(start, end) ?? this.codes.toString("latin1", start, Math.min(end, this.length));
  }

  gapAt(at: number): Gap | undefined {
    const gap = this.gaps[this.gapsBefore(at)];
    return gap?.at === at ? gap : undefined;
  }

  hasGapIn(start: number, end: number): boolean {
    return this.gaps.length > 0 && this.gapsBefore(start) !== this.gapsBefore(end);
  }

  /** Where the line that holds `at` ends. */
  lineEndAt(at: number): number {
    if (at > this.lineEnd || at < this.lineStart) this.seek(at);
    return this.lineEnd;
  }

  locate(at: number): FileLocation {
    this.seek(at);
    const column = this.gaps.length ? this.fileOffset(at) - this.fileOffset(this.lineStart) : at - this.lineStart;
    return { kind: "file", file: this.name, line: this.line, column: column + 1 };
  }

  /** The diagnostic with the line that it points at, if that is in this source. */
  withExcerpt(diagnostic: Diagnostic): Diagnostic {
    const position = filePosition(diagnostic.location);
    if (diagnostic.excerpt || position?.file !== this.name) return diagnostic;
    while (this.line > Math.max(this.firstLine, position.line)) this.seek(this.lineStart - 1);
    while (this.line < position.line && this.lineEnd < this.length) this.seek(this.lineEnd + 1);
    if (this.line !== position.line) return diagnostic;
    const { lineStart, lineEnd } = this;
    let at = lineStart + position.column - 1;
    for (let i = this.gapsBefore(lineStart); i < this.gaps.length && this.gaps[i].at < at; i++) {
      at = Math.max(this.gaps[i].at, at - this.gaps[i].length);
    }
    at = Math.max(lineStart, Math.min(at, lineEnd));
    const [from, to] = [Math.max(lineStart, at - EXCERPT_REACH), Math.min(lineEnd, at + EXCERPT_REACH)];
    const decode = (start: number, end: number): string => this.codes.toString("utf8", start, end);
    const before = (from > lineStart ? "..." : "") + decode(from, at).replace(/^\ufeff/, "");
    const text = `${before}${decode(at, to).trimEnd()}${to < lineEnd ? "..." : ""}`;
    return { ...diagnostic, excerpt: { text, caret: before.length } };
  }

  private seek(at: number): void {
    while (at > this.lineEnd && this.lineEnd < this.length) {
      this.line++;
      this.lineStart = this.lineEnd + 1;
      this.lineEnd = this.endOfLine(this.lineStart);
    }
    while (at < this.lineStart) {
      this.line--;
      this.lineEnd = this.lineStart - 1;
      this.lineStart = this.lineEnd === 0 ? 0 : this.codes.lastIndexOf(0x0a, this.lineEnd - 1) + 1;
    }
  }

  private endOfLine(from: number): number {
    const { view, codes, length } = this;
    let at = from;
    // Four bytes at a time, which beats a call into Node on lines of usual length. The test finds a zero byte.
    for (; at < length; at += 4) {
      const word = view.getInt32(at, true) ^ 0x0a0a0a0a;
      if (((word - 0x01010101) & ~word & 0x80808080) !== 0) break;
    }
    while (at < length && codes[at] !== 0x0a) at++;
    return Math.min(at, length);
  }

  /** How many gaps lie before `at`. */
  private gapsBefore(at: number): number {
    let [low, high] = [0, this.gaps.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.gaps[middle].at < at) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private fileOffset(at: number): number {
    const gap = this.gaps[this.gapsBefore(at + 1) - 1];
    return gap ? gap.offset + gap.length + at - gap.at : this.offset + at;
  }
}
