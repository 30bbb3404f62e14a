/** The grammar of a file's `{-# section: { group: { name: value } } #-}`, which holds the blobs of `dense_resource`. */

import { nameText } from "../strings.ts";
import type { WeightHandle } from "../weights.ts";
import { Char } from "./characters.ts";
import { hexHandle } from "./dense.ts";
import { Scanner } from "./scanner.ts";

/** A blob starts with its alignment, as a 32-bit number. */
const ALIGNMENT_BYTES = 4;

export interface Metadata {
  readonly blobs: ReadonlyMap<string, WeightHandle>;
  /** All but the blobs, which the IR holds as plain constants. */
  readonly rest: string;
}

export function parseMetadata(scanner: Scanner): Metadata {
  const blobs = new Map<string, WeightHandle>();
  const entries = (close: string, path: string): string => {
    scanner.enter();
    const kept = scanner.list(close, () => {
      const name = scanner.peek() === Char.Quote ? scanner.string() : scanner.word("a name");
      scanner.expect(":");
      const value = path === "/dialect_resources/builtin" ? blob(name) : entry(`${path}/${name}`);
      return value && `${nameText(name)}: ${value}`;
    });
    scanner.leave();
    return kept.filter(Boolean).join(", ");
  };
  const entry = (path: string): string => {
    if (scanner.peek() === Char.Quote) return scanner.hexString();
    if (!scanner.take("{")) return scanner.word("a string, a boolean or '{'");
    const inner = entries("}", path);
    return inner && `{${inner}}`;
  };
  const blob = (name: string): string => {
    const at = scanner.mark();
    const handle = hexHandle(scanner);
    const byteLength = handle.byteLength - ALIGNMENT_BYTES;
    if (byteLength < 0) scanner.fail(`a blob starts with ${ALIGNMENT_BYTES} bytes that give its alignment`, at);
    blobs.set(name, {
      ...handle,
      byteLength,
      offset: handle.offset + ALIGNMENT_BYTES * (handle.encoding === "hex" ? 2 : 1),
    });
    return "";
  };
  scanner.expect("{-#");
  return { blobs, rest: entries("#-}", "") };
}

/** The blobs of the text that `scanner` reads. They come after their uses, so this looks ahead. */
export function blobsAhead({ source, pos }: Scanner): Metadata["blobs"] {
  const scanner = new Scanner(source);
  scanner.pos = pos;
  const landmark = /"|\/\/|\{-#/g;
  for (;;) {
    landmark.lastIndex = scanner.pos;
    const found = landmark.exec(source.text);
    if (!found) return new Map();
    scanner.pos = found.index;
    if (found[0] === "{-#") return parseMetadata(scanner).blobs;
    if (found[0] === '"') scanner.skipString();
    else scanner.peek();
  }
}
