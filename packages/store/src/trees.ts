/** A folder as one more blob, which lists its files' blobs. Equal folders have equal digests. */

import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { BlobStore } from "./blobs.ts";
import { type BlobRef, DIGEST } from "./digests.ts";
import type { LocalFile } from "./objects.ts";

export interface TreeFile extends BlobRef {
  /** Names joined by "/". */
  readonly path: string;
}

export const MAX_TREE_FILES = 10_000;
export const MAX_TREE_BYTES = 16 * 2 ** 20;
const MAX_PATH_BYTES = 1024;
const MAX_NAME_BYTES = 255;

/** The bytes are not a tree, or are one that could not be laid out inside a folder. */
export class BadTree extends Error {}

/** Whether the path names something inside the folder that it is joined to, on every system. */
export function staysInside(path: string): boolean {
  if (Buffer.byteLength(path) > MAX_PATH_BYTES || /[\\\0]|^[a-z]:/i.test(path)) return false;
  return path.split("/").every((name) => !["", ".", ".."].includes(name) && Buffer.byteLength(name) <= MAX_NAME_BYTES);
}

export function encodeTree(files: readonly TreeFile[]): Uint8Array {
  const sorted = files.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  return Buffer.from(JSON.stringify({ files: sorted.map(({ path, digest, size }) => ({ path, digest, size })) }));
}

export function decodeTree(bytes: Uint8Array): TreeFile[] {
  let files: unknown;
  try {
    ({ files } = JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    throw new BadTree("a tree is a JSON object");
  }
  if (!Array.isArray(files) || !files.every(isTreeFile)) {
    throw new BadTree("a tree has `files`, each with a `path`, a `digest` and a `size`");
  }
  if (files.length > MAX_TREE_FILES) throw new BadTree(`a tree has at most ${MAX_TREE_FILES} files`);
  const paths = new Set<string>();
  for (const { path } of files) {
    if (!staysInside(path)) throw new BadTree(`'${path}' is not a path inside the folder`);
    if (paths.has(path)) throw new BadTree(`'${path}' is there twice`);
    paths.add(path);
  }
  for (const path of paths) {
    for (const { index } of path.matchAll(/\//g)) {
      if (paths.has(path.slice(0, index))) throw new BadTree(`'${path.slice(0, index)}' is both a file and a folder`);
    }
  }
  return files;
}

function isTreeFile(file: Partial<TreeFile> | null): file is TreeFile {
  if (typeof file?.path !== "string" || typeof file.digest !== "string") return false;
  return DIGEST.test(file.digest) && Number.isSafeInteger(file.size);
}

/** The tree as a temporary folder of links to its blobs, so that nothing is copied. */
export async function checkOutTree(blobs: BlobStore, digest: string): Promise<LocalFile> {
  const files = decodeTree(await blobs.read({ digest }));
  const path = mkdtempSync(join(tmpdir(), "passmill-tree-"));
  const held: LocalFile[] = [];
  const release = async (): Promise<void> => {
    rmSync(path, { recursive: true, force: true });
    await Promise.all(held.map((blob) => blob.release()));
  };
  try {
    for (const file of files) {
      const blob = await blobs.checkOut(file.digest);
      held.push(blob);
      mkdirSync(dirname(join(path, file.path)), { recursive: true });
      symlinkSync(blob.path, join(path, file.path));
    }
  } catch (error) {
    await release();
    throw error;
  }
  return { path, release };
}
