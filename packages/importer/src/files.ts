/** A model's files, by their names within it. */

import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { FileSource, FORMAT_BYTES, foreignFormat } from "@passmill/ir";
import { refuse } from "./errors.ts";

/** The name of a model that is a single file. */
export const ITSELF = ".";
/** No protocol buffer is larger. */
const MAX_MESSAGE_BYTES = 2 ** 31 - 1;

export class ModelFiles {
  private readonly sources = new Map<string, FileSource>();
  private readonly sizes = new Map<string, number>();

  /** `label` is what the user called the model. */
  constructor(
    readonly path: string,
    readonly label: string,
  ) {}

  get isFolder(): boolean {
    return statSync(this.path).isDirectory();
  }

  /** It stays open until `close`. */
  open(name: string): FileSource {
    const source = this.sources.get(name) ?? new FileSource(join(this.path, name), name);
    this.sources.set(name, source);
    return source;
  }

  has(name: string): boolean {
    try {
      return statSync(join(this.path, name), { throwIfNoEntry: false })?.isFile() ?? false;
    } catch (error) {
      // A file stands where the path has a folder.
      if (error instanceof Error && "code" in error && error.code === "ENOTDIR") return false;
      throw error;
    }
  }

  list(): string[] {
    return readdirSync(this.path);
  }

  size(name: string): number {
    let size = this.sizes.get(name);
    if (size === undefined) {
      if (!this.has(name))
        refuse("missing-file", "input", `the model has no file ${name}`, "Copy the model's whole folder.");
      size = statSync(join(this.path, name)).size;
      this.sizes.set(name, size);
    }
    return size;
  }

  /** The file's first bytes, as Latin-1. */
  head(name: string, count: number): string {
    const bytes = Buffer.allocUnsafe(Math.min(count, this.size(name)));
    this.open(name).read(0, bytes);
    return bytes.toString("latin1");
  }

  readAll(name: string): Buffer {
    this.refuseOtherFormats(name);
    const size = this.size(name);
    if (size > MAX_MESSAGE_BYTES) {
      refuse(
        "too-large",
        "input",
        `${this.labelOf(name)} is over 2 GB, which no protocol buffer is`,
        "Keep weights in variables.",
      );
    }
    const bytes = Buffer.allocUnsafeSlow(size);
    this.open(name).read(0, bytes);
    return bytes;
  }

  labelOf(name: string): string {
    return name === ITSELF ? basename(this.label) : name;
  }

  /** Names a file that is something else than a part of a TensorFlow model. */
  refuseOtherFormats(name: string): void {
    const format = foreignFormat(this.head(name, FORMAT_BYTES), this.labelOf(name));
    if (format) refuse("wrong-format", "input", `${this.labelOf(name)} is ${format.what}`, format.remedy);
  }

  close(): void {
    for (const source of this.sources.values()) source.close();
  }
}
