/** Streams a file once, and keeps all but its long hex literals, so that memory follows the ops and not the file. */

import { DiagnosticError } from "../diagnostics.ts";
import type { FileLocation } from "../location.ts";

/** Hex digits that were left out at `at` in the text. They are at `offset` in the file. */
export interface Gap {
  readonly at: number;
  readonly offset: number;
  readonly length: number;
}

export interface Part {
  /** The text, and then `PADDING` zeros. */
  readonly codes: Buffer;
  readonly gaps: readonly Gap[];
  /** Where it starts in the file. */
  readonly offset: number;
}

export interface LoadOptions {
  /** Whether a part ends before each `// -----` that ends a line. */
  readonly splits: boolean;
  /** Reads each part over the last, which must be done with. New memory for each costs a twentieth of `opt`'s time. */
  readonly overwrites?: boolean;
}

/** Fills `target` from `offset`, short of the file's end, and returns the count. */
export type Read = (target: Buffer, offset: number) => number;

/** The most text that a module may have besides its weights. V8's strings end just above it. */
const MAX_TEXT_BYTES = 500 * 2 ** 20;
/** Zeros after the text, which end every token, so that the scanner's loops need not look out for the end. */
export const PADDING = 4;
const BLOCK_BYTES = 2 ** 20;
/** Shorter literals stay in the text. */
const GAP_DIGITS = 2048;
/** What stands before weights: `dense<"0x` and `blob: "0x`. After anything else the quote may not open a string. */
const HEX_OPENING = /[< ]"0x/;
const OPENING_BYTES = 4;
/** An opening or a marker that starts this near to a block's end is left for the next block. */
const OVERLAP = GAP_DIGITS + OPENING_BYTES;
const MARKER = "// -----";
const MARKER_END = /^[ \t]*(?:\r|\n|$)/;
const IS_HEX = Uint8Array.from({ length: 256 }, (_, code) => +/[\da-f]/i.test(String.fromCharCode(code)));

export class Loader {
  isDone = false;
  private offset = 0;
  private readonly block: Buffer;
  private filled: Buffer;
  private filledFrom = 0;
  private kept: Buffer;

  constructor(
    private readonly name: string,
    private readonly fileBytes: number,
    private readonly read: Read,
    private readonly options: LoadOptions,
  ) {
    this.block = Buffer.allocUnsafe(Math.min(fileBytes + OVERLAP, BLOCK_BYTES));
    this.filled = this.block.subarray(0, 0);
    // Pages that are never written cost nothing.
    this.kept = Buffer.allocUnsafe(Math.min(fileBytes, 8 * BLOCK_BYTES) + PADDING);
  }

  /** The next part. Each but the first starts with its marker, which reads as a comment. */
  next(isFirst: boolean): Part {
    const { offset } = this;
    const gaps: Gap[] = [];
    let size = 0;
    for (let skip = isFirst ? 0 : 1; ; skip = 0) {
      const rest = this.ahead(2 * OVERLAP);
      const isLast = rest.length < 2 * OVERLAP;
      const safe = isLast ? rest.length : rest.length - OVERLAP;
      const digits = longHexIn(rest);
      const plain = digits < 0 ? safe : digits;
      const marker = this.options.splits ? markerIn(rest, skip, plain) : -1;
      size = this.keep(rest.subarray(0, marker < 0 ? plain : marker), size);
      if (marker < 0 && digits >= 0) gaps.push(this.skipDigits(size));
      else if (marker >= 0 || isLast) {
        this.isDone = marker < 0;
        const codes = this.kept.fill(0, size, size + PADDING).subarray(0, size + PADDING);
        return { codes: this.isDone || this.options.overwrites ? codes : Buffer.from(codes), gaps, offset };
      }
    }
  }

  /** The bytes from `offset` on: at least `count` of them, short of the file's end. */
  private ahead(count: number): Buffer {
    const end = this.filledFrom + this.filled.length;
    if (end - this.offset < count && end < this.fileBytes) {
      this.filled = this.block.subarray(0, this.read(this.block, this.offset));
      this.filledFrom = this.offset;
    }
    return this.filled.subarray(this.offset - this.filledFrom);
  }

  /** Appends to the `size` bytes that were kept, and returns the new size. */
  private keep(bytes: Buffer, size: number): number {
    const needed = size + bytes.length;
    if (needed > MAX_TEXT_BYTES) throw tooMuchText(this.name);
    if (needed + PADDING > this.kept.length) {
      const larger = Buffer.allocUnsafeSlow(Math.min(4 * needed, MAX_TEXT_BYTES) + PADDING);
      this.kept.copy(larger, 0, 0, size);
      this.kept = larger;
    }
    this.kept.set(bytes, size);
    this.offset += bytes.length;
    return needed;
  }

  private skipDigits(at: number): Gap {
    const { offset } = this;
    for (let more = true; more; ) {
      const piece = this.ahead(2).subarray(0, hexScratch.length * 2);
      const digits = countHexDigits(piece);
      this.offset += digits;
      more = digits > 0 && digits >= piece.length - 1;
    }
    return { at, offset, length: this.offset - offset };
  }
}

/** Where the first marker that starts in [from, to) does, or -1. */
function markerIn(bytes: Buffer, from: number, to: number): number {
  const searched = bytes.subarray(0, to + MARKER.length - 1);
  for (let at = searched.indexOf(MARKER, from); at >= 0; at = searched.indexOf(MARKER, at + 1)) {
    if (MARKER_END.test(bytes.toString("latin1", at + MARKER.length, at + OVERLAP))) return at;
  }
  return -1;
}

/** Where the digits of the first long hex literal start, or -1. Looking at one byte in GAP_DIGITS cannot miss one. */
function longHexIn(bytes: Buffer): number {
  for (let probe = GAP_DIGITS; probe < bytes.length; probe += GAP_DIGITS) {
    let start = probe + 1;
    while (start > probe - GAP_DIGITS && IS_HEX[bytes[start - 1]]) start--;
    if (start > probe || start < OPENING_BYTES || bytes[start - 1] !== 0x78) continue;
    if (!HEX_OPENING.test(bytes.toString("latin1", start - OPENING_BYTES, start))) continue;
    if (countHexDigits(bytes.subarray(start, start + GAP_DIGITS)) === GAP_DIGITS) return start;
  }
  return -1;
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
