/** A job's input: where it lies on this machine, or the blobs that hold it. */

import { existsSync, readdirSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { isSavedModelPart, mayHoldParts } from "@passmill/importer/layout";
import {
  type BlobRef,
  type BlobStore,
  checkOutTree,
  digestOf,
  encodeTree,
  type FileInput,
  feedFile,
  hashFile,
  type JobInput,
  type LocalFile,
  type StoredInput,
  type TreeFile,
} from "@passmill/store";

function partsOf(folder: string): string[] {
  const inside = (prefix: string): string[] => {
    // `resolve` drops the trailing slash, with which `statSync` would throw on a file.
    const isFolder = statSync(resolve(folder, prefix), { throwIfNoEntry: false })?.isDirectory();
    const paths = isFolder ? readdirSync(join(folder, prefix)).map((name) => prefix + name) : [];
    return paths.flatMap((path) => (mayHoldParts(path) ? inside(`${path}/`) : path));
  };
  const isFile = (path: string) => statSync(join(folder, path), { throwIfNoEntry: false })?.isFile();
  return inside("").filter((path) => isSavedModelPart(path) && isFile(path));
}

export function fileInput(path: string): FileInput {
  return { kind: "file", path: resolve(path), ...measureInput(path) };
}

/** A folder has the size of all its parts, and the time of the newest. */
export function measureInput(path: string): Pick<FileInput, "isFolder" | "size" | "modifiedMs"> {
  const own = statSync(path);
  const files = own.isDirectory() ? partsOf(path).map((part) => statSync(join(path, part))) : [own];
  return {
    isFolder: own.isDirectory(),
    size: files.reduce((sum, { size }) => sum + size, 0),
    modifiedMs: files.reduce((newest, { mtimeMs }) => Math.max(newest, mtimeMs), 0),
  };
}

export interface LocalBlob extends BlobRef {
  /** A file's path, or the bytes themselves. */
  readonly source: string | Uint8Array;
}

export interface HashedInput {
  readonly input: StoredInput;
  /** All that a store must hold for `input`. */
  readonly blobs: readonly LocalBlob[];
}

/** The model as a store would know it. */
export async function hashInput(path: string): Promise<HashedInput> {
  if (!statSync(path).isDirectory()) {
    const blob = await hashFile(path);
    return { input: { kind: "blob", ...blob }, blobs: [{ ...blob, source: path }] };
  }
  const files: (TreeFile & LocalBlob)[] = [];
  for (const part of partsOf(path)) {
    const source = join(path, part);
    files.push({ path: part, source, ...(await hashFile(source)) });
  }
  const tree = encodeTree(files);
  const digest = digestOf(tree);
  return { input: treeInput(digest, files), blobs: [...files, { digest, size: tree.length, source: tree }] };
}

/** From this size on, hashing an input takes longer than starting a thread or loading a library for it. */
export const LARGE_INPUT_BYTES = 16 * 2 ** 20;

/**
 * What a local cache knows an input by. For a small one that is a farm's digest. SHA-256 would add a fifth to the time
 * that a large one takes to compile, and BLAKE3 is as safe at up to five times the speed.
 */
export async function localDigestOf({ path, size, isFolder }: FileInput): Promise<string> {
  if (size < LARGE_INPUT_BYTES) return (await hashInput(path)).input.digest;
  // A script that starts from cached bytecode has no `import()`.
  const { Blake3Hasher }: typeof import("@napi-rs/blake-hash") = createRequire(import.meta.url)("@napi-rs/blake-hash");
  const parts: [path: string, digest: string][] = [];
  for (const part of isFolder ? partsOf(path).sort() : [""]) {
    const hash = new Blake3Hasher();
    await feedFile(join(path, part), hash);
    parts.push([part, hash.digest("hex")]);
  }
  return `blake3:${new Blake3Hasher().update(JSON.stringify(parts)).digest("hex")}`;
}

export function treeInput(digest: string, files: readonly TreeFile[]): StoredInput {
  return { kind: "tree", digest, size: files.reduce((sum, { size }) => sum + size, 0) };
}

/** A file input is no longer what the job read. */
export class InputChanged extends Error {}

/** The job's input as a file or a folder on this machine. */
export async function checkOutInput(blobs: BlobStore, input: JobInput): Promise<LocalFile> {
  if (input.kind !== "file")
    return input.kind === "tree" ? checkOutTree(blobs, input.digest) : blobs.checkOut(input.digest);
  requireUnchanged(input);
  return { path: input.path, release: async () => {} };
}

export function isUnchanged({ path, size, modifiedMs }: FileInput): boolean {
  const now = existsSync(path) ? measureInput(path) : undefined;
  return now?.size === size && now.modifiedMs === modifiedMs;
}

export function requireUnchanged(input: JobInput): void {
  if (input.kind !== "file" || isUnchanged(input)) return;
  const fate = existsSync(input.path) ? "changed" : "been moved or deleted";
  throw new InputChanged(`${input.path} has ${fate} since the job began`);
}
