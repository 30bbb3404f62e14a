/** Where printed text goes. Weights arrive as handles, so that a sink decides when, and whether, to read them. */

import { writeSync } from "node:fs";
import { hexPieces, type WeightHandle } from "../weights.ts";

export interface Sink {
  /** One character per byte. */
  text(text: string): void;
  /** Stands for the weights' hex digits. */
  weights(handle: WeightHandle): void;
}

/** The printer's pieces fit here. A new buffer for each would be memory that the system has yet to map. */
const SCRATCH = Buffer.allocUnsafeSlow(1 << 16);

/** Writes to an open file. */
export class FileSink implements Sink {
  constructor(private readonly descriptor: number) {}

  text(text: string): void {
    this.bytes(
      text.length > SCRATCH.length ? Buffer.from(text, "latin1") : SCRATCH.subarray(0, SCRATCH.write(text, "latin1")),
    );
  }

  weights(handle: WeightHandle): void {
    for (const piece of hexPieces(handle)) this.bytes(piece);
  }

  bytes(bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length; ) {
      try {
        done += writeSync(this.descriptor, bytes, done);
      } catch (error) {
        // A pipe that Node made non-blocking is full: wait for its reader.
        if (!(error instanceof Error && "code" in error && error.code === "EAGAIN")) throw error;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
      }
    }
  }
}

/** Collects a string. For modules with few weights, or with them elided. */
export class StringSink implements Sink {
  private collected = "";

  text(text: string): void {
    this.collected += text;
  }

  weights(handle: WeightHandle): void {
    for (const piece of hexPieces(handle)) this.collected += Buffer.from(piece).toString("latin1");
  }

  toString(): string {
    return /[\x80-\xff]/.test(this.collected) ? Buffer.from(this.collected, "latin1").toString() : this.collected;
  }
}
