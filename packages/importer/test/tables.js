import { BinaryWriter } from "@bufbuild/protobuf/wire";
import { crc32c } from "@node-rs/crc32";
import { masked } from "../src/checkpoint/table.ts";

/** A checkpoint's index with one data block. */
export function tableOf(stored, compression) {
  const sealed = (bytes, kind) => {
    const block = Buffer.concat([bytes, Buffer.of(kind, 0, 0, 0, 0)]);
    block.writeUInt32LE(masked(crc32c(block.subarray(0, -4))), bytes.length + 1);
    return block;
  };
  const handle = (start, size) => new BinaryWriter().uint64(start).uint64(size).finish();
  const data = handle(0, stored.length);
  const index = Buffer.of(0, 1, data.length, 0x7f, ...data, 0, 0, 0, 0, 1, 0, 0, 0);
  const footer = Buffer.alloc(48);
  footer.set([0, 0, ...handle(stored.length + 5, index.length)]);
  footer.writeBigUInt64LE(0xdb4775248b80fb57n, 40);
  return Buffer.concat([sealed(stored, compression), sealed(index, 0), footer]);
}
