/**
 * A job's output files in compact form. Each is a list of segments: bytes, or weights that stay where the input has
 * them. This file loads none of the compiler, so a server can stream a result without it.
 */

import { join } from "node:path";
import {
  type ByteSource,
  FileSource,
  hexPieces,
  MemorySource,
  rawPieces,
  type WeightHandle,
} from "@passmill/ir/weights";
import { compress, decompress, type Format, openContainer, packContainer } from "./container.ts";

const RESULT: Format = { name: "passmill-result", version: 1 };

/** What stands for an extension, for the one file of a reproducer. */
export const REPRODUCER = ".reproducer";

export interface WeightSegment extends Omit<WeightHandle, "source"> {
  /** A file by its path within the input ("." for the input itself), or the bytes of weights that the compiler made. */
  readonly source: string | Uint8Array;
  /** How the output spells them. */
  readonly as: "hex" | "raw";
}

export type Segment = Uint8Array | WeightSegment;
/** By file extension. */
export type OutputFiles = ReadonlyMap<string, readonly Segment[]>;

/** Bytes are a length within section 0, which is compressed. A source that is a number is that section. */
type StoredSegment = number | (Omit<WeightSegment, "source"> & { readonly source: string | number });

export function weightSegment({ source, ...place }: WeightHandle, as: WeightSegment["as"]): WeightSegment {
  return { source: source instanceof MemorySource ? source.bytes : source.name, ...place, as };
}

export function packResult(files: OutputFiles): Uint8Array {
  const texts: Uint8Array[] = [];
  const memory = new Map<Uint8Array, number>();
  const store = (segment: Segment): StoredSegment => {
    if (segment instanceof Uint8Array) return texts[texts.push(segment) - 1].length;
    const { source } = segment;
    if (typeof source === "string") return { ...segment, source };
    const section = memory.get(source) ?? memory.size + 1;
    memory.set(source, section);
    return { ...segment, source: section };
  };
  const header = [...files].map(([extension, segments]) => [extension, segments.map(store)]);
  return packContainer(RESULT, header, [compress(Buffer.concat(texts)), ...memory.keys()]);
}

/** A file's bytes, a piece at a time. A piece may be overwritten by the next. */
export function* filePieces(segments: readonly Segment[], inputPath: string): Generator<Uint8Array> {
  const files = new Map<string, FileSource>();
  const open = (source: string | Uint8Array): ByteSource => {
    if (typeof source !== "string") return new MemorySource(source);
    const file = files.get(source) ?? new FileSource(join(inputPath, source), source);
    files.set(source, file);
    return file;
  };
  try {
    for (const segment of segments) {
      if (segment instanceof Uint8Array) yield segment;
      else yield* (segment.as === "hex" ? hexPieces : rawPieces)({ ...segment, source: open(segment.source) });
    }
  } finally {
    for (const file of files.values()) file.close();
  }
}

export class CompactResult {
  private readonly files: ReadonlyMap<string, readonly StoredSegment[]>;
  private readonly sections: readonly Buffer[];

  constructor(bytes: Uint8Array) {
    const { header, sections } = openContainer<[string, StoredSegment[]][]>(RESULT, bytes);
    this.files = new Map(header);
    this.sections = sections;
  }

  /** ".mlir", and ".safetensors" if the model writes variables. */
  get extensions(): string[] {
    return [...this.files.keys()];
  }

  /** The paths, within the input, of the files that weights are read from. */
  get inputFiles(): string[] {
    const sources = [...this.files.values()].flat().map((it) => typeof it !== "number" && it.source);
    return [...new Set(sources.filter((source) => typeof source === "string"))];
  }

  byteLength(extension: string): number {
    const size = (it: StoredSegment): number =>
      typeof it === "number" ? it : it.byteLength * (it.as === "hex" ? 2 : 1);
    return (this.files.get(extension) ?? []).reduce<number>((sum, segment) => sum + size(segment), 0);
  }

  /** The file's bytes, in pieces that the caller may keep. */
  *stream(extension: string, inputPath: string): Generator<Uint8Array> {
    for (const piece of filePieces(this.unpack().get(extension) ?? [], inputPath)) yield Buffer.from(piece);
  }

  unpack(): OutputFiles {
    const text = decompress(this.sections[0]);
    let offset = 0;
    const load = (segment: StoredSegment): Segment => {
      if (typeof segment !== "number") {
        return {
          ...segment,
          source: typeof segment.source === "string" ? segment.source : this.sections[segment.source],
        };
      }
      offset += segment;
      return text.subarray(offset - segment, offset);
    };
    return new Map([...this.files].map(([name, segments]) => [name, segments.map(load)]));
  }
}
