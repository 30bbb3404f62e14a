/** Where printed text goes. Weights arrive as handles, so that a sink decides when, and whether, to read them. */

import { writeSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { hexPieces, type WeightHandle } from "../weights.ts";

export interface Sink {
  /** The bytes are overwritten after the call. */
  bytes(bytes: Uint8Array): void;
  /** Stands for the weights' hex digits. */
  weights(handle: WeightHandle): void;
}

/** Writes to an open file. */
export class FileSink implements Sink {
  constructor(private readonly descriptor: number) {}

  text(text: string): void {
    this.bytes(Buffer.from(text));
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
  private readonly decoder = new StringDecoder();
  private text = "";

  bytes(bytes: Uint8Array): void {
    this.text += this.decoder.write(bytes);
  }

  weights(handle: WeightHandle): void {
    for (const piece of hexPieces(handle)) this.bytes(piece);
  }

  toString(): string {
    return this.text + this.decoder.end();
  }
}
