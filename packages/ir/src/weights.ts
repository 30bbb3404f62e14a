/** Large constants stay out of the object graph: the IR holds a handle, and bytes are read to fold or to print. */

import { createHash } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import { scalerOf, type WeightScale } from "./weight-scale.ts";

/** Constants of more bytes than this are handles. */
export const INLINE_BYTES = 1024;

export interface ByteSource {
  /** The same on every thread and machine: an input's name within its job, or the digest of bytes in memory. */
  readonly name: string;
  /** Fills `target` from `offset`, or throws. */
  read(offset: number, target: Uint8Array): void;
}

export class MemorySource implements ByteSource {
  constructor(
    public bytes: Uint8Array,
    private digest?: string,
  ) {}

  /** Its bytes in shared memory, where other threads see them without a copy. */
  share(): Uint8Array {
    if (!(this.bytes.buffer instanceof SharedArrayBuffer)) {
      const shared = new Uint8Array(new SharedArrayBuffer(this.bytes.length));
      shared.set(this.bytes);
      this.bytes = shared;
    }
    return this.bytes;
  }

  get name(): string {
    this.digest ??= `sha256:${createHash("sha256").update(this.bytes).digest("hex")}`;
    return this.digest;
  }

  read(offset: number, target: Uint8Array): void {
    target.set(this.bytes.subarray(offset, offset + target.length));
  }
}

/** A file that is opened at the first read. Whoever makes one closes it. */
export class FileSource implements ByteSource {
  private descriptor: number | undefined;

  constructor(
    readonly path: string,
    readonly name: string = path,
  ) {}

  read(offset: number, target: Uint8Array): void {
    this.descriptor ??= openSync(this.path, "r");
    for (let done = 0; done < target.length; ) {
      const count = readSync(this.descriptor, target, done, Math.min(target.length - done, 2 ** 30), offset + done);
      if (count === 0) throw new Error(`${this.path} ends at byte ${offset + done}: it changed while it was in use`);
      done += count;
    }
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }
}

/** `byteLength` bytes of little-endian elements. In the "hex" encoding the source holds two digits for each. */
export interface WeightHandle {
  readonly source: ByteSource;
  readonly offset: number;
  readonly byteLength: number;
  readonly encoding: "raw" | "hex";
  /** Applied to the source's elements as they are read. */
  readonly scale?: WeightScale;
}

// Node's hex codec is three times as fast on pieces that fit the CPU's cache as on a whole tensor.
const PIECE_BYTES = 32 * 1024;

/** Fills `target`, which is aligned, with the weights' bytes from `start`, which is where an element starts. */
type Reader = (start: number, target: Uint8Array) => void;

function readerOf({ source, offset, byteLength, encoding, scale }: WeightHandle): Reader {
  const applyScale = scale && scalerOf(scale);
  const digits = Buffer.allocUnsafe(encoding === "hex" ? 2 * Math.min(byteLength, PIECE_BYTES) : 0);
  return (start, target) => {
    if (encoding === "raw") source.read(offset + start, target);
    else {
      const bytes = Buffer.from(target.buffer, target.byteOffset, target.length);
      for (let done = 0; done < target.length; done += PIECE_BYTES) {
        const piece = digits.subarray(0, 2 * Math.min(target.length - done, PIECE_BYTES));
        source.read(offset + 2 * (start + done), piece);
        bytes.write(piece.toString("latin1"), done, "hex");
      }
    }
    applyScale?.(start / 4, new Float32Array(target.buffer, target.byteOffset, target.length / 4));
  };
}

export function readWeights(handle: WeightHandle): Uint8Array {
  const { source, offset, byteLength, encoding, scale } = handle;
  if (encoding === "raw" && !scale && source instanceof MemorySource)
    return source.bytes.subarray(offset, offset + byteLength);
  const bytes = Buffer.allocUnsafeSlow(byteLength);
  readerOf(handle)(0, bytes);
  return bytes;
}

/** The bytes of weights, a piece at a time. Each piece is overwritten by the next. */
export function* rawPieces(handle: WeightHandle): Generator<Uint8Array> {
  const { byteLength } = handle;
  const bytes = new Uint8Array(Math.min(byteLength, 32 * PIECE_BYTES));
  const read = readerOf(handle);
  for (let done = 0; done < byteLength; done += bytes.length) {
    const piece = bytes.subarray(0, byteLength - done);
    read(done, piece);
    yield piece;
  }
}

const HEX_PAIRS = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).toUpperCase().padStart(2, "0")).readUInt16LE(),
);
let hexQuads: Uint32Array | undefined;

/** The hex digits of weights, a piece at a time. Each piece is overwritten by the next. */
export function* hexPieces(handle: WeightHandle): Generator<Uint8Array> {
  const { source, offset, byteLength } = handle;
  const isSpelled = handle.encoding === "hex" && !handle.scale;
  const read = readerOf(handle);
  const step = Math.min(byteLength + (byteLength & 1), 8 * PIECE_BYTES);
  const digits = new Uint8Array(2 * step);
  const bytes = new Uint8Array(isSpelled ? 0 : step);
  for (let done = 0; done < byteLength; done += step) {
    const count = Math.min(byteLength - done, step);
    if (isSpelled) {
      source.read(offset + 2 * done, digits.subarray(0, 2 * count));
    } else {
      read(done, bytes.subarray(0, count));
      spellHex(new Uint16Array(bytes.buffer, 0, Math.ceil(count / 2)), new Uint32Array(digits.buffer));
    }
    yield digits.subarray(0, 2 * count);
  }
}

function spellHex(pairs: Uint16Array, digits: Uint32Array): void {
  if (!hexQuads) {
    hexQuads = new Uint32Array(65536);
    for (let pair = 0; pair < 65536; pair++) hexQuads[pair] = HEX_PAIRS[pair & 255] | (HEX_PAIRS[pair >> 8] << 16);
  }
  const table = hexQuads;
  for (let i = 0; i < pairs.length; i++) digits[i] = table[pairs[i]];
}
