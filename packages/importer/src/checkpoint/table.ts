/** A checkpoint's index: a sorted table in LevelDB's format. */

import { BinaryReader } from "@bufbuild/protobuf/wire";
import { crc32c } from "@node-rs/crc32";
import { DiagnosticError } from "@passmill/ir";
import { uncompress } from "snappyjs";
import { corrupt } from "../errors.ts";

const FOOTER_BYTES = 48;
const MAGIC = 0xdb4775248b80fb57n;
const Compression = { None: 0, Snappy: 1 } as const;
/** Snappy cannot expand its input by more than this. */
const MAX_EXPANSION = 32;

/** The checksum as it is stored: rotated and offset, so that a checksum of checksums is still a good one. */
export function masked(crc: number): number {
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0;
}

/** Every entry, by its key as Latin-1. */
export function readTable(file: Buffer, label: string): Map<string, Buffer> {
  if (file.length < FOOTER_BYTES || file.readBigUInt64LE(file.length - 8) !== MAGIC) {
    corrupt(`${label} is cut short, or is not a checkpoint's index`);
  }
  const blockAt = (handle: BinaryReader): Buffer => {
    const [start, size] = [Number(handle.uint64()), Number(handle.uint64())];
    const end = start + size;
    if (masked(crc32c(file.subarray(start, end + 1))) !== file.readUInt32LE(end + 1)) {
      corrupt(`${label} is corrupt: the block at byte ${start} does not match its checksum`);
    }
    const stored = file.subarray(start, end);
    if (file[end] === Compression.None) return stored;
    return file[end] === Compression.Snappy
      ? uncompress(stored, MAX_EXPANSION * size)
      : corrupt(`${label} has an unknown compression`);
  };
  try {
    const footer = new BinaryReader(file.subarray(-FOOTER_BYTES));
    // The first handle is that of the filters, which a checkpoint has none of.
    footer.uint64();
    footer.uint64();
    const entries = new Map<string, Buffer>();
    let end = 0;
    for (const [, handle] of blockEntries(blockAt(footer))) {
      const start = Number(new BinaryReader(handle).uint64());
      if (start < end) corrupt(`${label} is corrupt: its blocks are out of order`);
      end = start + 1;
      for (const [key, value] of blockEntries(blockAt(new BinaryReader(handle)))) entries.set(key, value);
    }
    return entries;
  } catch (error) {
    if (error instanceof DiagnosticError) throw error;
    return corrupt(`${label} is corrupt: ${error instanceof Error ? error.message : error}`);
  }
}

/** Each key is stored as how much it shares with the one before, and the rest. A list of restart points follows. */
function* blockEntries(block: Buffer): Generator<[string, Buffer]> {
  const end = block.length - 4 * (block.readUInt32LE(block.length - 4) + 1);
  const reader = new BinaryReader(block);
  for (let key = ""; reader.pos < end; ) {
    const [shared, own, length] = [reader.uint32(), reader.uint32(), reader.uint32()];
    const valueStart = reader.pos + own;
    key = key.slice(0, shared) + block.toString("latin1", reader.pos, valueStart);
    reader.pos = valueStart + length;
    if (reader.pos > end) throw new RangeError("an entry runs past its block");
    yield [key, block.subarray(valueStart, reader.pos)];
  }
}
