/** Large constants stay out of the object graph: the IR holds a handle, and bytes are read to fold or to print. */

import { createHash } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import { hexSpeller } from "./hex.ts";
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

/** The hex digits of weights, a piece at a time. Each piece is overwritten by the next one that this thread makes. */
export function* hexPieces(handle: WeightHandle): Generator<Uint8Array> {
  const { source, offset, byteLength } = handle;
  const { bytes, digits, spell } = hexSpeller();
  const isSpelled = handle.encoding === "hex" && !handle.scale;
  const read = readerOf(handle);
  for (let done = 0; done < byteLength; done += bytes.length) {
    const count = Math.min(byteLength - done, bytes.length);
    const piece = digits.subarray(0, 2 * count);
    if (isSpelled) source.read(offset + 2 * done, piece);
    else {
      read(done, bytes.subarray(0, count));
      spell(count);
    }
    yield piece;
  }
}
