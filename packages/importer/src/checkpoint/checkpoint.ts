/** A SavedModel's variables: an index, and shards that hold the tensors' bytes. Only what is asked for is read. */

import { crc32c } from "@node-rs/crc32";
import {
  type Attribute,
  denseFromBytes,
  denseFromHandle,
  elementCount,
  elementSize,
  opaqueAttr,
  readWeights,
  type Shape,
  type Type,
  tensorType,
  type WeightHandle,
} from "@passmill/ir";
import { corrupt, refuse } from "../errors.ts";
import type { ModelFiles } from "../files.ts";
import { elementType, readShape } from "../proto/dtypes.ts";
import { Wire } from "../proto/wire.ts";
import { copyOverlap, readSlice, type Slice, sliceKey, within } from "./slices.ts";
import { masked, readTable } from "./table.ts";

interface Entry {
  readonly element: Type;
  readonly shape: Shape;
  readonly shard: number;
  readonly offset: number;
  readonly size: number;
  readonly checksum: number;
  /** If there are any, the tensor's data is stored under each of these. */
  readonly slices: readonly Slice[];
}

/** Pieces of this size stay in the CPU's cache between the read and the checksum. */
const scratch = Buffer.allocUnsafeSlow(256 * 1024);

export class Checkpoint {
  private readonly entries: ReadonlyMap<string, Buffer>;
  private readonly label: string;
  private shards = 1;

  /** `prefix` is the files' common start, within the model. With `verify`, weights are checked against their checksums. */
  constructor(
    private readonly files: ModelFiles,
    private readonly prefix: string,
    private readonly verify: boolean,
  ) {
    this.label = `${prefix}.index`;
    this.entries = readTable(files.readAll(this.label), this.label);
    const header = new Wire(this.entries.get("") ?? corrupt(`${this.label} has no header`), this.label);
    header.each(header.whole, (field) => {
      if (field === 1) this.shards = header.int();
      if (field === 2 && header.int()) {
        refuse(
          "wrong-format",
          "unsupported",
          "the checkpoint was written on a big-endian machine",
          "Save the model again on a little-endian one.",
        );
      }
    });
  }

  /** The tensor stored under `key`, or one slice of it. */
  read(key: string, slice?: Slice): Attribute {
    const name = Buffer.from(key).toString("latin1");
    const entry = this.entry(name, key);
    const { element, shape } = entry;
    const whole = shape.map((size) => [0, size] as const);
    const wanted = slice ? within(slice, shape) : whole;
    const type = tensorType(
      wanted.map(([, length]) => length),
      element,
    );
    if (!elementSize(element)) return opaqueAttr("dense_resource", "__elided__", type);
    const parts = entry.slices.length
      ? entry.slices.map((part) => ({ slice: within(part, shape), entry: this.entry(sliceKey(name, part), key) }))
      : [{ slice: whole, entry }];
    const same = parts.find((part) => `${part.slice}` === `${wanted}`);
    if (same) return denseFromHandle(type, this.handle(same.entry, same.slice, key));

    const handles = parts.map((part) => this.handle(part.entry, part.slice, key));
    const [size, count] = [elementSize(element), elementCount(type.shape)];
    const isCovered = count * size <= handles.reduce((sum, { byteLength }) => sum + byteLength, 0);
    const bytes = Buffer.allocUnsafeSlow(isCovered ? count * size : 0);
    const copied =
      isCovered &&
      parts.reduce((sum, part, i) => sum + copyOverlap(part.slice, readWeights(handles[i]), wanted, bytes, size), 0);
    return copied === count ? denseFromBytes(type, bytes) : corrupt(`the checkpoint does not hold all of '${key}'`);
  }

  private entry(name: string, key: string): Entry {
    const wire = new Wire(
      this.entries.get(name) ?? corrupt(`${this.label} has no entry for the variable '${key}'`),
      this.label,
    );
    const numbers = [0, 0, 0, 0, 0, 0, 0];
    wire.each(wire.whole, (field) => {
      if (field === 6 && wire.end - wire.start === 4) numbers[field] = wire.buffer.readUInt32LE(wire.start);
      else if (field < 6 && field !== 2) numbers[field] = wire.int();
    });
    const [, dtype, , shard, offset, size, checksum] = numbers;
    const shape = readShape(wire, wire.at(wire.whole, 2));
    if (!shape || elementCount(shape) < 0) corrupt(`${this.label} gives '${key}' no shape`);
    const slices = wire.spans(wire.whole, 7).map((span) => readSlice(wire, span));
    return { element: elementType(dtype), shape, shard, offset, size, checksum, slices };
  }

  private handle({ element, shard, offset, size, checksum }: Entry, slice: Slice, key: string): WeightHandle {
    const name = `${this.prefix}.data-${`${shard}`.padStart(5, "0")}-of-${`${this.shards}`.padStart(5, "0")}`;
    const needed = elementCount(slice.map(([, length]) => length)) * elementSize(element);
    if (size !== needed || offset < 0)
      corrupt(`the checkpoint holds ${size} bytes for '${key}', whose shape needs ${needed}`);
    const available = this.files.size(name);
    if (offset + size > available) {
      this.files.refuseOtherFormats(name);
      corrupt(`${name} is cut short: it has ${available} bytes, and '${key}' ends at byte ${offset + size}`);
    }
    const source = this.files.open(name);
    if (this.verify) {
      let crc = 0;
      for (let done = 0; done < size; done += scratch.length) {
        const piece = scratch.subarray(0, Math.min(scratch.length, size - done));
        source.read(offset + done, piece);
        crc = crc32c(piece, crc);
      }
      if (masked(crc) !== checksum) {
        this.files.refuseOtherFormats(name);
        corrupt(`${name} is corrupt: '${key}' does not match its checksum`);
      }
    }
    return { source, offset, byteLength: size, encoding: "raw" };
  }
}
