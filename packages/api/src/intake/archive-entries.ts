/** The entries of a tar or a zip, one after another. Nothing is written under a name that an archive chose. */

import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { crc32 } from "@node-rs/crc32";
import { Parser, type ReadEntry } from "tar";
import yauzl from "yauzl";
import { ProblemError, refuse } from "../problem.ts";
import { type ArchiveFormat, archiveFormatOf, peek } from "./formats.ts";

export interface ArchiveEntry {
  readonly path: string;
  readonly kind: "file" | "folder" | "other";
  /** As the archive states it. The bytes are never more. */
  readonly size: number;
  /** To be read before the next entry is asked for, or not at all. */
  bytes(): AsyncIterable<Uint8Array>;
}

type Chunks = AsyncIterable<Uint8Array>;

/** `bounded` is put round what gzip unpacks, since that may hold any amount between and after the entries. */
export function entriesOf(format: ArchiveFormat, chunks: Chunks, bounded: (chunks: Chunks) => Chunks) {
  if (format === "zip") return zipEntries(chunks);
  return tarEntries(format === "tar" ? chunks : bounded(gunzipped(chunks)));
}

function unreadable(error: unknown): never {
  if (error instanceof ProblemError) throw error;
  return refuse(
    "bad-archive",
    `the archive is cut short or corrupt: ${error instanceof Error ? error.message : error}`,
  );
}

async function* gunzipped(chunks: Chunks): Chunks {
  try {
    // An error on either side comes out of the reading.
    const [head, whole] = await peek(pipeline(chunks, createGunzip({ chunkSize: 2 ** 18 }), () => {}));
    if (archiveFormatOf(head) !== "tar") refuse("bad-archive", "the gzip holds no tar; send a single file as it is");
    yield* whole;
  } catch (error) {
    unreadable(error);
  }
}

const TAR_KINDS: Readonly<Record<string, ArchiveEntry["kind"]>> = {
  File: "file",
  OldFile: "file",
  ContiguousFile: "file",
  Directory: "folder",
};

/** The parser is fed only when more is asked for, so that no more than a chunk is ever held. */
async function* tarEntries(chunks: Chunks): AsyncIterable<ArchiveEntry> {
  const events: (ReadEntry | Buffer)[] = [];
  let failure: unknown;
  let complete = false;
  const parser = new Parser({ strict: true, brotli: false, zstd: false })
    .on("entry", (entry: ReadEntry) => {
      events.push(entry);
      entry.on("data", (data) => events.push(data));
    })
    .on("ignoredEntry", (entry: ReadEntry) => events.push(entry))
    .on("eof", () => (complete = true))
    .on("error", (error: unknown) => (failure ??= error));
  const source = chunks[Symbol.asyncIterator]();
  const next = async (): Promise<ReadEntry | Buffer | undefined> => {
    while (events.length === 0) {
      const { done, value } = await source.next();
      if (done) return complete ? undefined : unreadable("it has no end marker");
      if (!complete) parser.write(Buffer.from(value.buffer, value.byteOffset, value.length));
      if (failure) unreadable(failure);
    }
    return events.shift();
  };
  async function* bytes(size: number): Chunks {
    for (let left = size; left > 0; ) {
      const data = await next();
      if (!Buffer.isBuffer(data)) return unreadable("a file is shorter than its header says");
      left -= data.length;
      yield data;
    }
  }
  for (let event = await next(); event; event = await next()) {
    if (Buffer.isBuffer(event)) continue;
    const { path, type, size } = event;
    yield { path, kind: TAR_KINDS[type] ?? "other", size, bytes: () => bytes(size) };
  }
}

/** The file type bits of a Unix mode. Other systems leave them 0. */
const ZIP_KINDS: Readonly<Record<number, ArchiveEntry["kind"]>> = { 0: "file", 4: "folder", 8: "file" };

/** A zip's table of contents is at its end, so it goes through a temporary file. */
async function* zipEntries(chunks: Chunks): AsyncIterable<ArchiveEntry> {
  const folder = await mkdtemp(join(tmpdir(), "passmill-zip-"));
  let zip: yauzl.ZipFile | undefined;
  try {
    await writeFile(join(folder, "upload"), chunks);
    zip = await yauzl.openPromise(join(folder, "upload"), { autoClose: false }).catch(unreadable);
    yield* entriesOfZip(zip);
  } finally {
    zip?.close();
    await rm(folder, { recursive: true, force: true });
  }
}

async function* entriesOfZip(zip: yauzl.ZipFile): AsyncIterable<ArchiveEntry> {
  async function* bytes(entry: yauzl.Entry): Chunks {
    let checksum = 0;
    try {
      for await (const chunk of await zip.openReadStreamPromise(entry)) {
        checksum = crc32(chunk, checksum);
        yield chunk;
      }
    } catch (error) {
      unreadable(error);
    }
    if (checksum !== entry.crc32) unreadable(`${entry.fileName} does not match its checksum`);
  }
  try {
    for await (const entry of zip.eachEntry()) {
      const { fileName: path, externalFileAttributes, uncompressedSize: size } = entry;
      const kind = path.endsWith("/") ? "folder" : (ZIP_KINDS[externalFileAttributes >>> 28] ?? "other");
      yield { path, kind, size, bytes: () => bytes(entry) };
    }
  } catch (error) {
    unreadable(error);
  }
}
