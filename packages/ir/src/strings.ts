/**
 * MLIR strings are bytes. Valid UTF-8 is held as ordinary text; in any other string each byte above 0x7F is held
 * as the lone surrogate U+DC00 + byte, so that every string survives a round trip.
 */

import { isUtf8 } from "node:buffer";

const RAW_BYTE = /[\udc80-\udcff]/u;
const PLAIN = /^[ !#-[\]-~]*$/;
const IDENTIFIER = /^[A-Za-z_][\w$.]*$/;

export function stringFromBytes(bytes: Uint8Array): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (isUtf8(buffer)) return buffer.toString("utf8");
  return buffer.toString("latin1").replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));
}

export function stringToBytes(value: string): Buffer {
  // Latin-1 keeps the low byte of each code unit, which is the byte that a surrogate stands for.
  return Buffer.from(value, RAW_BYTE.test(value) ? "latin1" : "utf8");
}

const ESCAPED = Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  if (character === "\\") return "\\\\";
  return PLAIN.test(character) ? character : `\\${byte.toString(16).toUpperCase().padStart(2, "0")}`;
});

/** The string literal for `value`, in printable ASCII. */
export function quote(value: string): string {
  if (PLAIN.test(value)) return `"${value}"`;
  let text = '"';
  for (const byte of stringToBytes(value)) text += ESCAPED[byte];
  return `${text}"`;
}

/** A symbol's or an attribute's name: bare where MLIR allows that, else quoted. */
export function nameText(name: string): string {
  return IDENTIFIER.test(name) ? name : quote(name);
}

/** A copy that does not keep alive the source text that `text` was sliced from. */
export function detached(text: string): string {
  return text.length < 13 ? text : Buffer.from(text, "latin1").toString("latin1");
}
