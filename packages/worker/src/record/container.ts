/**
 * The stored form of journals and results: a 32-bit little-endian length, a JSON header of that many bytes, and
 * binary sections. The header names the format, its version and the sections' lengths.
 */

import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import { wrongVersion } from "@passmill/store/versions";

export interface Format {
  readonly name: string;
  readonly version: number;
}

export function packContainer<Header>(format: Format, header: Header, sections: readonly Uint8Array[]): Uint8Array {
  const lengths = sections.map((section) => section.length);
  const json = Buffer.from(JSON.stringify({ format: format.name, version: format.version, lengths, header }));
  // A buffer of its own: posting a view to another thread would copy all that is behind it.
  const bytes = Buffer.allocUnsafeSlow(lengths.reduce((sum, length) => sum + length, 4 + json.length));
  let offset = bytes.writeUInt32LE(json.length);
  for (const section of [json, ...sections]) {
    bytes.set(section, offset);
    offset += section.length;
  }
  return bytes;
}

export function openContainer<Header>(format: Format, bytes: Uint8Array): { header: Header; sections: Buffer[] } {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  let offset = 4 + buffer.readUInt32LE();
  const stored: { format: string; version: number; lengths: number[]; header: Header } = JSON.parse(
    buffer.toString("utf8", 4, offset),
  );
  if (stored.format !== format.name) throw new Error(`expected a ${format.name}, but found a ${stored.format}`);
  if (stored.version !== format.version) throw wrongVersion(`the ${format.name}`, stored.version, format.version);
  const sections = stored.lengths.map((length) => {
    offset += length;
    return buffer.subarray(offset - length, offset);
  });
  if (offset !== buffer.length)
    throw new Error(`the ${format.name} has ${buffer.length} bytes, but should have ${offset}`);
  return { header: stored.header, sections };
}

/** Brotli's quality 1 packs IR to a seventh at 500 MB/s. Its default is 500 times slower. */
export function compress(bytes: Uint8Array): Buffer {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 1, [constants.BROTLI_PARAM_SIZE_HINT]: bytes.length };
  return brotliCompressSync(bytes, { params });
}

export function decompress(bytes: Uint8Array): Buffer {
  return brotliDecompressSync(bytes);
}
