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
    const { reader } = this;
    for (let at = start; at < end; ) {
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
      at = payload + length;
      this.type = type;
      this.start = payload;
      this.end = at;
      if (visit(tag >>> 3) === true) return;
    }
  }

  /** Every message in one repeated field. */
  spans(message: Span, wanted: number): Span[] {
    const spans: Span[] = [];
    this.each(message, (field) => field === wanted && !spans.push(this.span()));
    return spans;
  }

  /** The message at a path of field numbers, which is empty if it was left out. */
  at(message: Span, ...path: number[]): Span {
    return path.reduce((span, field) => this.spans(span, field).at(-1) ?? EMPTY, message);
  }

  /** A map field with string keys. */
  map(message: Span, field: number): Map<string, Span> {
    return new Map(this.spans(message, field).map((entry) => [this.textOf(this.at(entry, 1)), this.at(entry, 2)]));
  }

  span(): Span {
    if (this.type !== WireType.LengthDelimited) this.broken(this.start);
    return { start: this.start, end: this.end };
  }

  text(): string {
    return this.buffer.toString("utf8", this.start, this.end);
  }

  textOf({ start, end }: Span): string {
    return this.buffer.toString("utf8", start, end);
  }

  bytesOf({ start, end }: Span): Buffer {
    return this.buffer.subarray(start, end);
  }

  int(): number {
    return Number(this.ints()[0]);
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
