/** One op, packed for another thread. */

import { Cloner } from "../clone.ts";
import type { Operation } from "../operation.ts";
import { type ByteSource, MemorySource } from "../weights.ts";
import { FlatDecoder } from "./decoder.ts";
import { FlatEncoder, IdSpace } from "./encoder.ts";
import type { FlatIr } from "./format.ts";

export interface Parcel {
  readonly flat: FlatIr;
  /** The weights that are in memory, by their source's name. Those in files stay there. */
  readonly memory: ReadonlyMap<string, Uint8Array>;
}

/** `op` must use no value from outside itself. It is copied first, so that its own ids stay as they are. */
export function pack(op: Operation): Parcel {
  const encoder = new FlatEncoder(true);
  encoder.snapshot(new Cloner().op(op), new IdSpace());
  const inMemory = [...encoder.sources].filter((source) => source instanceof MemorySource);
  return { flat: encoder.finish(), memory: new Map(inMemory.map((source) => [source.name, source.share()])) };
}

/** `file` opens the job's input of that name. */
export function unpack({ flat, memory }: Parcel, file: (name: string) => ByteSource): Operation {
  const source = (name: string): ByteSource => {
    const bytes = memory.get(name);
    return bytes ? new MemorySource(bytes, name) : file(name);
  };
  return new FlatDecoder(flat, source).decode([0]);
}
