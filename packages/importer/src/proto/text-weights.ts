/**
 * Takes the weights out of a `.pbtxt` before it is parsed, and puts them into the parsed message. The parser holds a
 * string as an array of numbers, in a text that is one JavaScript string: 32 MB of weights took it 9 s and 1.4 GB.
 */

import { randomUUID } from "node:crypto";
import { INLINE_BYTES } from "@passmill/ir";

const code = (char: string): number => char.charCodeAt(0);
const [QUOTE, APOSTROPHE, HASH, BACKSLASH, NEWLINE, ZERO] = [..."\"'#\\\n0"].map(code);
/** The escapes that TensorFlow writes, besides octal ones. */
const ESCAPES = new Map([..."nrt\"'\\"].map((char, i) => [code(char), code("\n\r\t\"'\\"[i])]));
/** How much text on either side of a string is looked at. */
const NEAR = 64;

export class TextWeights {
  /** The text, with a short marker in place of each long `tensor_content`. */
  readonly rest: Buffer;
  private readonly byMarker = new Map<string, Uint8Array>();

  constructor(text: Buffer) {
    const [pieces, prefix]: [Uint8Array[], string] = [[], randomUUID()];
    let kept = 0;
    for (let at = 0; at < text.length; at++) {
      const byte = text[at];
      if (byte === HASH) while (at < text.length && text[at] !== NEWLINE) at++;
      if (byte !== QUOTE && byte !== APOSTROPHE) continue;
      const start = ++at;
      while (at < text.length && text[at] !== byte) at += text[at] === BACKSLASH ? 2 : 1;
      const weights = at - start > INLINE_BYTES && isContent(text, start, at) && unescaped(text.subarray(start, at));
      if (!weights) continue;
      const marker = `${prefix}${this.byMarker.size}`;
      this.byMarker.set(marker, weights);
      pieces.push(text.subarray(kept, start), Buffer.from(marker));
      kept = at;
    }
    this.rest = kept ? Buffer.concat([...pieces, text.subarray(kept)]) : text;
  }

  /** Replaces the markers in a message that was parsed from `rest`. */
  restore(message: unknown): void {
    if (!this.byMarker.size || typeof message !== "object" || !message || message instanceof Uint8Array) return;
    if ("tensorContent" in message && message.tensorContent instanceof Uint8Array)
      message.tensorContent = this.byMarker.get(Buffer.from(message.tensorContent).toString()) ?? message.tensorContent;
    for (const field of Object.values(message)) this.restore(field);
  }
}

/** Whether the string is the whole value of such a field. Strings that stand side by side are one value. */
function isContent(text: Buffer, start: number, end: number): boolean {
  const before = text.toString("latin1", Math.max(0, start - NEAR), start - 1);
  return /[\s{]tensor_content *: *$/.test(before) && /^\s*[}\w]/.test(text.toString("latin1", end + 1, end + NEAR));
}

/** Undefined if the string has anything but ASCII and the usual escapes, which leaves it to the parser. */
function unescaped(text: Uint8Array): Uint8Array | undefined {
  const bytes = Buffer.allocUnsafeSlow(text.length);
  let length = 0;
  for (let at = 0; at < text.length; ) {
    let byte: number | undefined = text[at++];
    if (byte === NEWLINE || byte === 0 || byte > 127) return undefined;
    if (byte === BACKSLASH) {
      const high = text[at] ^ ZERO;
      if (high < 4 && at + 2 < text.length && ((text[at + 1] ^ ZERO) | (text[at + 2] ^ ZERO)) < 8) {
        byte = (high << 6) | ((text[at + 1] & 7) << 3) | (text[at + 2] & 7);
        at += 3;
      } else byte = ESCAPES.get(text[at++]);
      if (byte === undefined) return undefined;
    }
    bytes[length++] = byte;
  }
  return bytes.subarray(0, length);
}
