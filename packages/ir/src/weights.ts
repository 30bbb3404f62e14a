/** Large constants stay out of the object graph: the IR holds a handle, and bytes are read to fold or to print. */

import { createHash } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";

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
}

// Node's hex codec is three times as fast on pieces that fit the CPU's cache as on a whole tensor.
const PIECE_BYTES = 32 * 1024;

export function readWeights({ source, offset, byteLength, encoding }: WeightHandle): Uint8Array {
  if (encoding === "raw" && source instanceof MemorySource) return source.bytes.subarray(offset, offset + byteLength);
  const bytes = Buffer.allocUnsafeSlow(byteLength);
  if (encoding === "raw") {
    source.read(offset, bytes);
    return bytes;
  }
  const digits = Buffer.allocUnsafe(2 * Math.min(byteLength, PIECE_BYTES));
  for (let done = 0; done < byteLength; done += PIECE_BYTES) {
    const piece = digits.subarray(0, 2 * Math.min(byteLength - done, PIECE_BYTES));
    source.read(offset + 2 * done, piece);
    bytes.write(piece.toString("latin1"), done, "hex");
  }
  return bytes;
}

const HEX_PAIRS = Uint16Array.from({ length: 256 }, (_, byte) =>
  Buffer.from(byte.toString(16).toUpperCase().padStart(2, "0")).readUInt16LE(),
);
let hexQuads: Uint32Array | undefined;

/** The hex digits of weights, a piece at a time. Each piece is overwritten by the next. */
export function* hexPieces({ source, offset, byteLength, encoding }: WeightHandle): Generator<Uint8Array> {
  const step = Math.min(byteLength + (byteLength & 1), 8 * PIECE_BYTES);
  const digits = new Uint8Array(2 * step);
  const bytes = new Uint8Array(encoding === "raw" ? step : 0);
  for (let done = 0; done < byteLength; done += step) {
    const count = Math.min(byteLength - done, step);
    if (encoding === "hex") {
      source.read(offset + 2 * done, digits.subarray(0, 2 * count));
    } else {
      source.read(offset + done, bytes.subarray(0, count));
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
