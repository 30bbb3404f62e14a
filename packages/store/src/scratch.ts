/** A process's local copies of remote objects. Those in use stay; of the rest, the least recently used go first. */

import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { hostname, tmpdir } from "node:os";
import { join } from "node:path";
import { type LocalFile, StoreError } from "./objects.ts";

const DEFAULT_MEGABYTES = 4096;
/** What a file takes of a disk at least. */
const BLOCK_BYTES = 4096;

interface Copy {
  readonly path: string;
  /** Whether there is such an object. */
  readonly fetched: Promise<boolean>;
  size: number;
  users: number;
}

export class Scratch {
  private folder?: string;
  /** In the order of their last release. */
  private readonly copies = new Map<string, Copy>();
  private size = 0;

  constructor(
    private readonly limitBytes: number,
    private readonly parent = tmpdir(),
  ) {}

  static fromEnvironment({ PASSMILL_SCRATCH_MB: given }: NodeJS.ProcessEnv): Scratch {
    if (given && !/^\d+$/.test(given)) throw new StoreError("PASSMILL_SCRATCH_MB must be a whole number");
    return new Scratch((given ? Number(given) : DEFAULT_MEGABYTES) * 2 ** 20);
  }

  /** `fetch` fills the path and says whether it could. It runs once for all who ask for `name` while the copy lasts. */
  async checkOut(name: string, fetch: (path: string) => Promise<boolean>): Promise<LocalFile | undefined> {
    const known = this.copies.get(name);
    // The system's cleaner of temporary files may have been here.
    if (known?.users === 0 && !existsSync(known.path)) this.drop(name, known);
    const copy = this.copies.get(name) ?? this.add(name, fetch);
    copy.users++;
    if (!(await copy.fetched)) return undefined;
    let released = false;
    const release = async (): Promise<void> => {
      if (released) return;
      released = true;
      copy.users--;
      this.copies.delete(name);
      this.copies.set(name, copy);
      this.trim();
    };
    return { path: copy.path, release };
  }

  async withDraft(use: (path: string) => Promise<void>): Promise<void> {
    const path = this.newPath();
    await use(path).finally(() => rmSync(path, { force: true }));
  }

  private add(name: string, fetch: (path: string) => Promise<boolean>): Copy {
    const path = this.newPath();
    const fetched = fetch(path)
      .then((found) => {
        if (found) copy.size = Math.max(BLOCK_BYTES, statSync(path).size);
        this.size += copy.size;
        return found;
      })
      .finally(() => (copy.size ? this.trim() : this.drop(name, copy)));
    const copy: Copy = { path, fetched, size: 0, users: 0 };
    this.copies.set(name, copy);
    return copy;
  }

  private trim(): void {
    for (const [name, copy] of this.copies) {
      if (this.size <= this.limitBytes) return;
      if (copy.users === 0) this.drop(name, copy);
    }
  }

  private drop(name: string, { path, size }: Copy): void {
    this.copies.delete(name);
    this.size -= size;
    rmSync(path, { force: true });
  }

  private newPath(): string {
    this.folder ??= claimFolder(this.parent);
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    return join(this.folder, randomUUID());
  }
}

const ownFolders = new Set<string>();

/** Also clears what killed processes left. The host's name is in it because containers may share a folder. */
function claimFolder(parent: string): string {
  const stem = `passmill-scratch-${hostname()}@`;
  for (const name of readdirSync(parent)) {
    if (!name.startsWith(stem) || ownFolders.has(join(parent, name))) continue;
    const pid = Number.parseInt(name.slice(stem.length), 10);
    // A restarted container gives its process the same id.
    if (pid === process.pid || !isRunning(pid)) removeIfPermitted(join(parent, name));
  }
  const folder = mkdtempSync(join(parent, `${stem}${process.pid}-`));
  if (ownFolders.size === 0) process.once("exit", () => ownFolders.forEach(removeIfPermitted));
  ownFolders.add(folder);
  return folder;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !(error instanceof Error && "code" in error && error.code === "ESRCH");
  }
}

function removeIfPermitted(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // It is another user's.
  }
}
