/** The printer's buffer. Writing bytes into it takes a third of the time of joining strings and flattening them. */

import type { Sink } from "./sink.ts";

const FLUSH_BYTES = 1 << 18;
/** Node copies a string sooner than a loop does from about this length on. */
const LONG_TEXT = 48;

/** The buffer of the last printer that finished. A new one for each would be memory that the system has yet to map. */
let spare: Buffer | undefined;

export class Output {
  length = 0;
  private buffer = spare ?? Buffer.allocUnsafeSlow(2 * FLUSH_BYTES);

  constructor(private readonly sink: Sink) {
    spare = undefined;
  }

  /** One character per byte. */
  text(text: string): void {
    const count = text.length;
    const at = this.claim(count);
    const { buffer } = this;
    if (count >= LONG_TEXT) buffer.write(text, at, "latin1");
    else for (let i = 0; i < count; i++) buffer[at + i] = text.charCodeAt(i);
  }

  byte(code: number): void {
    const at = this.claim(1);
    this.buffer[at] = code;
  }

  comma(): void {
    const at = this.claim(2);
    this.buffer[at] = 0x2c;
    this.buffer[at + 1] = 0x20;
  }

  bytes(bytes: Uint8Array): void {
    const at = this.claim(bytes.length);
    this.buffer.set(bytes, at);
  }

  /** A copy of what was written since `length` was `start`, with no flush in between. */
  since(start: number): Uint8Array {
    return Buffer.from(this.buffer.subarray(start, this.length));
  }

  flushIfFull(): void {
    if (this.length > FLUSH_BYTES) this.flush();
  }

  flush(): void {
    this.sink.bytes(this.buffer.subarray(0, this.length));
    this.length = 0;
  }

  close(): void {
    this.flush();
    if (this.buffer.length === 2 * FLUSH_BYTES) spare = this.buffer;
  }

  /** Makes room for `count` more bytes, and returns where they go. */
  private claim(count: number): number {
    const at = this.length;
    this.length = at + count;
    if (at + count > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * this.length);
    return at;
  }
}
