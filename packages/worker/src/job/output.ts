/** From the final module to the output files. */

import { closeSync, mkdirSync, openSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { crc32 } from "@node-rs/crc32";
import { FileSink, type Operation, printTo, type Sink, symbolName, Trait, type WeightHandle } from "@passmill/ir";
import { ENTRY, type Program } from "@passmill/passes";
import { filePieces, type OutputFiles, type Segment, weightSegment } from "../record/result.ts";

class SegmentSink implements Sink {
  readonly segments: Segment[] = [];

  bytes(bytes: Uint8Array): void {
    const copy = Buffer.allocUnsafeSlow(bytes.length);
    copy.set(bytes);
    this.segments.push(copy);
  }

  weights(handle: WeightHandle): void {
    this.segments.push(weightSegment(handle, "hex"));
  }
}

export function print(op: Operation, depth: number): Segment[] {
  const sink = new SegmentSink();
  printTo(sink, op, { depth });
  return sink.segments;
}

export type PrintedFunctions = [name: string, segments: Segment[]][];

/** The text of this member's functions. */
export function printFunctions(program: Program): PrintedFunctions {
  return program.ownFunctions().map((fn) => [symbolName(fn), print(fn, 1)]);
}

/**
 * The whole module's text, on member 0, whose module it empties. The entry comes first and the other functions follow
 * by name, because their order in the module depends on the schedule.
 */
export function assemble({ module, symbols }: Program, printed: PrintedFunctions): Segment[] {
  const functions = new Map(printed);
  for (const op of module.body.ops().filter((it) => it.has(Trait.Function))) {
    if (!functions.has(symbolName(op))) functions.set(symbolName(op), print(op, 1));
    op.detach();
  }
  const rest = print(symbols.module, 0);
  const last = rest.pop();
  if (!(last instanceof Uint8Array)) throw new Error("a module's text ends in weights");
  const close = Buffer.from(last).lastIndexOf("\n}") + 1;
  const names = [...functions.keys()].sort((a, b) => +(b === ENTRY) - +(a === ENTRY) || (a < b ? -1 : 1));
  return [
    ...rest,
    last.subarray(0, close),
    ...names.flatMap((name) => functions.get(name) ?? []),
    last.subarray(close),
  ];
}

/** By extension, the CRC-32 of each file, by which two runs' outputs are compared once their inputs are gone. */
export class Checksums {
  readonly values: Record<string, number> = {};

  add(extension: string, piece: Uint8Array): void {
    this.values[extension] = crc32(piece, this.values[extension]);
  }

  /** For files that are not written. */
  addFiles(files: OutputFiles, inputPath: string): void {
    for (const [extension, segments] of files)
      for (const piece of filePieces(segments, inputPath)) this.add(extension, piece);
  }
}

/** Each file appears whole or not at all, and the module last, so that it never stands without its variables. */
export function writeFiles(files: OutputFiles, stem: string, inputPath: string, checksums?: Checksums): void {
  mkdirSync(dirname(stem), { recursive: true });
  for (const [extension, segments] of [...files].reverse()) {
    const draft = `${stem}${extension}.${process.pid}.tmp`;
    const descriptor = openSync(draft, "w");
    try {
      const sink = new FileSink(descriptor);
      for (const piece of filePieces(segments, inputPath)) {
        checksums?.add(extension, piece);
        sink.bytes(piece);
      }
      renameSync(draft, stem + extension);
    } catch (error) {
      rmSync(draft, { force: true });
      throw error;
    } finally {
      closeSync(descriptor);
    }
  }
}

/** Throws what writing the files would, for a result that is written only when it is asked for. */
export function checkScales(files: OutputFiles, inputPath: string): void {
  const scaled = [...files.values()]
    .flat()
    .flatMap((it): Segment[] => (it instanceof Uint8Array || !it.scale ? [] : [{ ...it, as: "raw" }]));
  for (const _ of filePieces(scaled, inputPath));
}
