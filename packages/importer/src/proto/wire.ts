/**
 * Protocol buffers, read in place. A message is a span of its file, and is decoded only when it is asked for: most of
 * a SavedModel is functions and attributes that the signature never reaches.
 */

import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { corrupt } from "../errors.ts";

export interface Span {
  readonly start: number;
  readonly end: number;
}

export const EMPTY: Span = { start: 0, end: 0 };

export class Wire {
  private readonly reader: BinaryReader;
  private readonly words = new Map<number, string>();
  // The field that is being visited: its wire type, and its payload.
  private type: number = WireType.Varint;
  start = 0;
  end = 0;

  /** `label` names the file in messages. */
  constructor(
    readonly buffer: Buffer,
    readonly label: string,
  ) {
    this.reader = new BinaryReader(buffer);
  }

  get whole(): Span {
    return { start: 0, end: this.buffer.length };
  }

  /** Visits each field of a message, until `visit` returns true. The methods below read the field that is visited. */
  each({ start, end }: Span, visit: (field: number) => unknown): void {
    for (let at = start; at < end; ) {
      const field = this.enter(at, end);
      at = this.end;
      if (visit(field) === true) return;
    }
  }

  /** Visits the field at `at`, in a message that stops at `end`, and returns its number. The next starts at `this.end`. */
  enter(at: number, end: number): number {
    const { buffer } = this;
    const tag = buffer[at];
    const length = buffer[at + 1];
    // Most fields are short strings or messages, with one byte each of tag and length.
    if ((tag & 0x87) !== WireType.LengthDelimited || tag < 8 || !(length < 0x80 && at + 2 + length <= end)) {
      return this.enterAny(at, end);
    }
    this.type = WireType.LengthDelimited;
    this.start = at + 2;
    this.end = at + 2 + length;
    return tag >>> 3;
  }

  private enterAny(at: number, end: number): number {
    const { reader } = this;
    reader.pos = at;
    const tag = this.varint();
    const type = tag & 7;
    let length = type === WireType.Bit32 ? 4 : 8;
    if (type === WireType.LengthDelimited) length = this.varint();
    const payload = reader.pos;
    if (type === WireType.Varint) {
      this.varint();
      length = reader.pos - payload;
    }
    if (tag < 8 || (type > WireType.LengthDelimited && type !== WireType.Bit32) || payload + length > end)
      this.broken(at);
    this.type = type;
    this.start = payload;
    this.end = payload + length;
    return tag >>> 3;
  }

  /** Every message in one repeated field. */
  spans({ start, end }: Span, wanted: number): Span[] {
    const spans: Span[] = [];
    for (let at = start; at < end; at = this.end) if (this.enter(at, end) === wanted) spans.push(this.span());
    return spans;
  }

  /** The message in a field, which is empty if it was left out. */
  at({ start, end }: Span, wanted: number): Span {
    let span = EMPTY;
    for (let at = start; at < end; at = this.end) if (this.enter(at, end) === wanted) span = this.span();
    return span;
  }

  /** As `at`, for a field that writers put once, near the start of a large message. */
  first({ start, end }: Span, wanted: number): Span {
    for (let at = start; at < end; at = this.end) if (this.enter(at, end) === wanted) return this.span();
    return EMPTY;
  }

  /** A map field with string keys. */
  map(message: Span, field: number): Map<string, Span> {
    const map = new Map<string, Span>();
    for (const entry of this.spans(message, field)) map.set(this.textOf(this.at(entry, 1)), this.at(entry, 2));
    return map;
  }

  /** One value of a map field, by a key in ASCII. */
  lookUp(message: Span, field: number, key: string): Span | undefined {
    const entry = this.spans(message, field).findLast((it) => {
      const { start, end } = this.at(it, 1);
      return this.spells(start, end, key);
    });
    return entry && this.at(entry, 2);
  }

  private spells(start: number, end: number, ascii: string): boolean {
    if (end - start !== ascii.length) return false;
    for (let i = 0; i < ascii.length; i++) if (this.buffer[start + i] !== ascii.charCodeAt(i)) return false;
    return true;
  }

  span(): Span {
    if (this.type !== WireType.LengthDelimited) this.broken(this.start);
    return { start: this.start, end: this.end };
  }

  text(): string {
    return this.buffer.toString("utf8", this.start, this.end);
  }

  /** As `text`, for the few words that a file repeats. Decoding and hashing one costs more than finding it again. */
  word(): string {
    const { buffer, start, end } = this;
    const hash = (end - start) ^ (buffer[start] << 6) ^ (buffer[(start + end) >>> 1] << 13) ^ (buffer[end - 1] << 20);
    const known = this.words.get(hash);
    if (known !== undefined && this.spells(start, end, known)) return known;
    const word = this.text();
    if (Buffer.byteLength(word) === word.length) this.words.set(hash, word);
    return word;
  }

  textOf({ start, end }: Span): string {
    return this.buffer.toString("utf8", start, end);
  }

  bytesOf({ start, end }: Span): Buffer {
    return this.buffer.subarray(start, end);
  }

  int(): number {
    const { reader, start, end } = this;
    // Four bytes of a varint hold 28 bits, which need no bigint.
    if (this.type !== WireType.Varint || end - start > 4) return Number(this.ints()[0]);
    reader.pos = start;
    return reader.uint32();
  }

  /** A scalar, or the elements of a packed list, as signed 64-bit numbers. */
  ints(): bigint[] {
    return this.packed(WireType.Varint, (reader) => BigInt(reader.int64()));
  }

  floats(): number[] {
    return this.packed(WireType.Bit32, (reader) => reader.float());
  }

  private packed<T>(type: WireType, read: (reader: BinaryReader) => T): T[] {
    const { reader, start, end } = this;
    const values: T[] = [];
    try {
      for (reader.pos = start; reader.pos < end; ) values.push(read(reader));
    } catch {
      this.broken(start);
    }
    if (reader.pos !== end || (this.type !== type && this.type !== WireType.LengthDelimited)) this.broken(start);
    return values;
  }

  private varint(): number {
    const { reader } = this;
    const at = reader.pos;
    try {
      return reader.uint32();
    } catch {
      return this.broken(at);
    }
  }

  private broken(at: number): never {
    return corrupt(
      `${this.label} is cut short or corrupt: no valid protocol buffer field starts at byte ${at} of ${this.buffer.length}`,
    );
  }
}
