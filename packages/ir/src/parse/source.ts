/**
 * A module's text, without its weights. Loading streams the file once and leaves out every long hex literal, so
 * memory follows the ops and not the file. What remains is held as a Latin-1 string, one character per byte.
 */

import { closeSync, openSync, readSync } from "node:fs";
import { type Diagnostic, DiagnosticError } from "../diagnostics.ts";
import { type FileLocation, filePosition } from "../location.ts";
import { type ByteSource, type FileSource, MemorySource } from "../weights.ts";

/** Hex digits that were left out at `at` in the text. They are at `offset` in the file. */
export interface Gap {
  readonly at: number;
  readonly offset: number;
  readonly length: number;
}

/** A part of the text: see `Source.chunks`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** The most text that a module may have besides its weights. V8's strings end just above it. */
export const MAX_TEXT_BYTES = 500 * 2 ** 20;
const BLOCK_BYTES = 2 ** 20;
const HEX_OPENING = Buffer.from('"0x');
/** What stands before the opening quote of weights: `dense<"0x` and `blob: "0x`. After anything else it may not open a string. */
const BEFORE_HEX = [0x3c, 0x20];
/** Shorter literals stay in the text. */
const GAP_DIGITS = 2048;
const EXCERPT_REACH = 100;

export class Source {
  // The line that was asked about last. Parsing moves forward, so finding the next is cheap.
  private line = 1;
  private lineStart = 0;
  private lineEnd: number;

  private constructor(
    /** The file's name in diagnostics. */
    readonly name: string,
    readonly text: string,
    /** Where the gaps' digits are read from. */
    readonly bytes: ByteSource,
    private readonly gaps: readonly Gap[],
  ) {
    this.lineEnd = this.endOfLine(0);
  }

  /** Reads a regular file. Its weights stay there: the caller closes `file` when the module is done with. */
  static fromFile(file: FileSource, name: string = file.path): Source {
    const descriptor = openSync(file.path, "r");
    try {
      return Source.load(name, file, (target, offset) => readSync(descriptor, target, 0, target.length, offset));
    } finally {
      closeSync(descriptor);
    }
  }

  static fromText(text: string | Uint8Array, name = "<input>"): Source {
    const bytes = typeof text === "string" ? Buffer.from(text) : Buffer.from(text.buffer, text.byteOffset, text.length);
    return Source.load(name, new MemorySource(bytes), (target, offset) => bytes.copy(target, 0, offset));
  }

  /** Text that the printer wrote for one type or attribute, which is ASCII and holds no weights. */
  static fromSpelling(text: string): Source {
    return new Source("<encoded>", text, new MemorySource(new Uint8Array(0)), []);
  }

  private static load(name: string, bytes: ByteSource, read: (target: Buffer, offset: number) => number): Source {
    const block = Buffer.allocUnsafeSlow(BLOCK_BYTES);
    const pieces: string[] = [];
    const gaps: Gap[] = [];
    let size = 0;
    let offset = 0;
    let filled = block.subarray(0, 0);
    let filledFrom = 0;
    let previous = 0;
    /** The bytes from `offset` on: at least `count` of them, short of the file's end. */
    const ahead = (count: number): Buffer => {
      if (filledFrom + filled.length - offset < count) {
        filled = block.subarray(0, read(block, offset));
        filledFrom = offset;
      }
      return filled.subarray(offset - filledFrom);
    };
    for (let rest = ahead(1); rest.length; rest = ahead(2 * HEX_OPENING.length)) {
      const found = rest.indexOf(HEX_OPENING);
      // An opening may straddle two blocks, so a block's last bytes are searched again with the next.
      const unmatched = rest.length < 2 * HEX_OPENING.length ? rest.length : rest.length - HEX_OPENING.length;
      const count = found < 0 ? unmatched : found + HEX_OPENING.length;
      const opensLiteral = found >= 0 && BEFORE_HEX.includes(found ? rest[found - 1] : previous);
      previous = rest[count - 1];
      pieces.push(rest.toString("latin1", 0, count));
      size += count;
      offset += count;
      if (size > MAX_TEXT_BYTES) throw tooMuchText(name);
      if (!opensLiteral || countHexDigits(ahead(GAP_DIGITS).subarray(0, GAP_DIGITS)) < GAP_DIGITS) continue;
      const start = offset;
      for (let more = true; more; ) {
        const piece = ahead(2).subarray(0, hexScratch.length * 2);
        const digits = countHexDigits(piece);
        offset += digits;
        more = digits > 0 && digits >= piece.length - 1;
      }
      gaps.push({ at: size, offset: start, length: offset - start });
    }
    return new Source(name, pieces.join(""), bytes, gaps);
  }

  gapAt(at: number): Gap | undefined {
    const gap = this.gaps[this.gapsBefore(at)];
    return gap?.at === at ? gap : undefined;
  }

  hasGapIn(start: number, end: number): boolean {
    return this.gaps.length > 0 && this.gapsBefore(start) !== this.gapsBefore(end);
  }

  /** The parts between `// -----` lines. */
  chunks(): Span[] {
    const spans: Span[] = [];
    let start = 0;
    for (const marker of this.text.matchAll(/\/\/ -----[ \t]*\r?$/gm)) {
      spans.push({ start, end: marker.index });
      start = marker.index + marker[0].length;
    }
    return [...spans, { start, end: this.text.length }];
  }

  /** Where the line that holds `at` ends. */
  lineEndAt(at: number): number {
    this.seek(at);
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
    while (this.line > Math.max(1, position.line)) this.seek(this.lineStart - 1);
    while (this.line < position.line && this.lineEnd < this.text.length) this.seek(this.lineEnd + 1);
    if (this.line !== position.line) return diagnostic;
    const { lineStart, lineEnd } = this;
    let at = lineStart + position.column - 1;
    for (let i = this.gapsBefore(lineStart); i < this.gaps.length && this.gaps[i].at < at; i++) {
      at = Math.max(this.gaps[i].at, at - this.gaps[i].length);
    }
    at = Math.max(lineStart, Math.min(at, lineEnd));
    const [from, to] = [Math.max(lineStart, at - EXCERPT_REACH), Math.min(lineEnd, at + EXCERPT_REACH)];
    const decode = (start: number, end: number): string =>
      Buffer.from(this.text.slice(start, end), "latin1").toString();
    const before = (from > lineStart ? "..." : "") + decode(from, at).replace(/^\ufeff/, "");
    const text = `${before}${decode(at, to).trimEnd()}${to < lineEnd ? "..." : ""}`;
    return { ...diagnostic, excerpt: { text, caret: before.length } };
  }

  private seek(at: number): void {
    while (at > this.lineEnd && this.lineEnd < this.text.length) {
      this.line++;
      this.lineStart = this.lineEnd + 1;
      this.lineEnd = this.endOfLine(this.lineStart);
    }
    while (at < this.lineStart) {
      this.line--;
      this.lineEnd = this.lineStart - 1;
      this.lineStart = this.lineEnd === 0 ? 0 : this.text.lastIndexOf("\n", this.lineEnd - 1) + 1;
    }
  }

  private endOfLine(from: number): number {
    const end = this.text.indexOf("\n", from);
    return end < 0 ? this.text.length : end;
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
    return gap ? gap.offset + gap.length + at - gap.at : at;
  }
}

const hexScratch = Buffer.allocUnsafeSlow(32 * 1024);

/** How many of the leading bytes are pairs of hex digits. Node's decoder stops at the first pair that is not. */
function countHexDigits(bytes: Buffer): number {
  return 2 * hexScratch.write(bytes.toString("latin1"), "hex");
}

function tooMuchText(file: string): DiagnosticError {
  const message = `the module has more than ${MAX_TEXT_BYTES / 2 ** 20} MB of text besides its hex constants`;
  const remedy = 'Write large constants in hex, as dense<"0x...">, or split the module.';
  const location: FileLocation = { kind: "file", file, line: 1, column: 1 };
  return new DiagnosticError([{ severity: "error", code: "too-large", fault: "input", message, remedy, location }]);
}
