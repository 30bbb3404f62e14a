/**
 * Objects as files. Each is written to `drafts/` and then moved into place. Only streams, flushes and listings are
 * asynchronous: the other calls touch little but the page cache, and cost a fraction of a trip through libuv's threads.
 */

import { randomUUID } from "node:crypto";
import {
  closeSync,
  type Dirent,
  fsync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmdirSync,
  statSync,
  unlinkSync,
  writeFile,
  writeFileSync,
} from "node:fs";
import { readdir } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { promisify } from "node:util";
import { hashFile } from "./digests.ts";
import { GroupCommit } from "./group-commit.ts";
import { DamagedBlob, type LocalFile, type ObjectFacts, type ObjectStorage } from "./objects.ts";

const MAX_CHECKED = 1000;
/** Lines that are created at about the same time share one file, and so one flush. Each reader of one reads them all. */
const MAX_SHARERS = 16;
const MAX_SHARED_BYTES = 32 * 1024;
const SHARING_MS = 4;
/** A job has a record, an entry in the index and one in the cache. */
const NAMES_OF_ONE = 3;

interface Line {
  readonly path: string;
  readonly bytes: Uint8Array;
}

export class FolderStorage implements ObjectStorage {
  private readonly root: string;
  /** Files that had their digest, each with what a change to it would change. */
  private readonly checked = new Set<string>();
  /** Lines that share a file are mostly read one after the other. */
  private lastShared: { readonly state: string; readonly bytes: Uint8Array } | undefined;
  private readonly flushes = new GroupCommit<string, unknown>((folders) =>
    Promise.all([...new Set(folders)].map(flush)),
  );
  private readonly lines = new GroupCommit((all: readonly Line[]) => this.share(all), MAX_SHARERS, SHARING_MS);

  /**
   * With `durable`, a power cut tears no object and loses none that `create` made. Only `create` flushes its folder:
   * a journalling file system commits the earlier renames with it, and each flush costs milliseconds.
   */
  constructor(
    root: string,
    private readonly durable = false,
  ) {
    this.root = resolve(root);
  }

  async read(key: string): Promise<Uint8Array | undefined> {
    const path = this.pathOf(key);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    const state = `${stats.ino}:${stats.size}:${stats.mtimeMs}`;
    if (this.lastShared?.state === state) return this.lastShared.bytes;
    const bytes = unlessMissing(() => readFileSync(path));
    if (bytes && stats.nlink > NAMES_OF_ONE) this.lastShared = { state, bytes };
    return bytes;
  }

  async write(key: string, bytes: Uint8Array, worth?: "expendable"): Promise<void> {
    await this.place(holding(bytes), () => key, this.durable && !worth && bytes.length > 0);
  }

  async link(key: string, existing: string, bytes: Uint8Array): Promise<void> {
    const path = this.pathOf(key);
    try {
      inFolder(path, () => linkSync(this.pathOf(existing), path));
    } catch {
      // The key is taken, or this file system has no hard links.
      await this.write(key, bytes, "expendable");
    }
  }

  async create(key: string, bytes: Uint8Array, form?: "line"): Promise<boolean> {
    const line = { path: this.pathOf(key), bytes };
    const mayShare = form && this.durable && bytes.length <= MAX_SHARED_BYTES;
    const created = await (mayShare ? this.lines.join(line) : this.share([line]));
    if (this.durable) await this.flushes.join(dirname(line.path));
    return created.includes(line);
  }

  async writeStream(chunks: AsyncIterable<Uint8Array>, key: () => string): Promise<void> {
    const fill: Fill = async (draft) => {
      const descriptor = inFolder(draft, () => openSync(draft, "w"));
      try {
        for await (const chunk of chunks) await append(descriptor, chunk);
      } finally {
        closeSync(descriptor);
      }
    };
    await this.place(fill, key, this.durable);
  }

  async stat(key: string): Promise<ObjectFacts | undefined> {
    const stats = statSync(this.pathOf(key), { throwIfNoEntry: false });
    return stats && { size: stats.size, modifiedMs: stats.mtimeMs, inode: stats.ino };
  }

  async remove(key: string): Promise<void> {
    removeFile(this.pathOf(key));
  }

  async *list(folder: string, after = ""): AsyncIterable<string> {
    const entries = await this.entriesOf(folder);
    const keys = entries.map((entry) => `${folder}/${entry.name}${entry.isDirectory() ? "/" : ""}`);
    for (const key of keys.sort()) {
      if (!key.endsWith("/")) {
        if (key > after) yield key;
      } else if (key > after || after.startsWith(key)) {
        yield* this.list(key.slice(0, -1), after);
      }
    }
  }

  async prune(folder: string, beforeMs: number): Promise<void> {
    for (const { name } of (await this.entriesOf(folder)).filter((entry) => entry.isDirectory())) {
      const path = this.pathOf(`${folder}/${name}`);
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats) continue;
      await this.prune(`${folder}/${name}`, beforeMs);
      if (stats.mtimeMs >= beforeMs) continue;
      try {
        unlessMissing(() => rmdirSync(path));
      } catch (error) {
        ignoring("ENOTEMPTY")(error);
      }
    }
  }

  async checkOut(key: string, digest?: string): Promise<LocalFile | undefined> {
    const path = this.pathOf(key);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    const state = `${digest}:${stats.ino}:${stats.size}:${stats.ctimeMs}`;
    if (digest && !this.checked.has(state)) {
      if ((await hashFile(path)).digest !== digest) throw new DamagedBlob(digest);
      if (this.checked.size >= MAX_CHECKED) this.checked.clear();
      this.checked.add(state);
    }
    return { path, release: async () => {} };
  }

  /** Writes one file, and gives it each of the paths that is free. Returns the lines that got theirs. */
  private share(lines: readonly Line[]): Promise<Line[]> {
    const take = (draft: string, path: string): boolean => {
      try {
        inFolder(path, () => linkSync(draft, path));
        return true;
      } catch (error) {
        return ignoring("EEXIST")(error) ?? false;
      }
    };
    const fill = holding(Buffer.concat(lines.map(({ bytes }) => bytes)));
    return this.withDraft(fill, this.durable, (draft) => lines.filter(({ path }) => take(draft, path)));
  }

  private async entriesOf(folder: string): Promise<Dirent[]> {
    return (await readdir(this.pathOf(folder), { withFileTypes: true }).catch(ignoring("ENOENT"))) ?? [];
  }

  private pathOf(key: string): string {
    return `${this.root}/${key}`;
  }

  private place(fill: Fill, key: () => string, durable: boolean): Promise<void> {
    return this.withDraft(fill, durable, (draft) => {
      const path = this.pathOf(key());
      inFolder(path, () => renameSync(draft, path));
    });
  }

  private async withDraft<T>(fill: Fill, durable: boolean, use: (draft: string) => T): Promise<T> {
    const draft = this.pathOf(`drafts/${randomUUID()}`);
    try {
      await fill(draft);
      if (durable) await flush(draft);
      return use(draft);
    } finally {
      removeFile(draft);
    }
  }
}

/** Writes the draft at this path. */
type Fill = (draft: string) => void | Promise<void>;

function holding(bytes: Uint8Array): Fill {
  return (draft) => inFolder(draft, () => writeFileSync(draft, bytes));
}

/** Given a descriptor, `writeFile` goes on from where the last write ended. */
const append = promisify(writeFile);
const flushDescriptor = promisify(fsync);

function flush(path: string): Promise<void> {
  const descriptor = openSync(path, "r");
  return flushDescriptor(descriptor).finally(() => closeSync(descriptor));
}

/** Makes `path`'s folder only once `action` has found it missing. */
function inFolder<T>(path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    ignoring("ENOENT")(error);
    mkdirSync(dirname(path), { recursive: true });
    return action();
  }
}

/** Most keys that are read or removed are absent, and asking costs a fraction of an exception. */
function isThere(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false }) !== undefined;
}

function removeFile(path: string): void {
  if (isThere(path)) unlessMissing(() => unlinkSync(path));
}

function unlessMissing<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    return ignoring("ENOENT")(error);
  }
}

function ignoring(code: string): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof Error && "code" in error && error.code === code)) throw error;
  };
}
