/** A model's files, by their names within it. */

import { readdirSync, statSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { FileSource } from "@passmill/ir";
import { refuse } from "./errors.ts";

/** The name of a model that is a single file. */
export const ITSELF = ".";
/** No protocol buffer is larger. */
const MAX_MESSAGE_BYTES = 2 ** 31 - 1;

const KERAS_REMEDY = "Load it with Keras, and write a SavedModel with model.export(FOLDER).";
const ORIGINAL_REMEDY = "Compile the SavedModel or GraphDef that it was converted from.";
/** By a file's first bytes, or else by its extension. */
const OTHER_FORMATS: readonly [
  magic: RegExp | undefined,
  extensions: readonly string[],
  what: string,
  remedy: string,
][] = [
  [/^version https:\/\/git-lfs/, [], "a Git LFS pointer", "Fetch the real file with `git lfs pull`."],
  [/^\x89HDF\r\n/, [".h5", ".hdf5"], "a Keras HDF5 file", KERAS_REMEDY],
  [undefined, [".keras"], "a Keras archive", KERAS_REMEDY],
  [/^.{4}TFL3/s, [".tflite"], "a TensorFlow Lite model", ORIGINAL_REMEDY],
  [undefined, [".onnx"], "an ONNX model", ORIGINAL_REMEDY],
  [/^ML\xefR/, [".mlirbc"], "MLIR bytecode", "Convert it to text with `mlir-opt FILE -o FILE.mlir`."],
  [/^PK\cC\cD|^.\x8b\cH/s, [], "an archive", "Unpack it, and compile the folder."],
];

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
    return statSync(join(this.path, name), { throwIfNoEntry: false })?.isFile() ?? false;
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
    const head = this.head(name, 32);
    const extension = extname(this.labelOf(name)).toLowerCase();
    const format =
      OTHER_FORMATS.find(([magic]) => magic?.test(head)) ?? OTHER_FORMATS.find((it) => it[1].includes(extension));
    if (format) refuse("wrong-format", "input", `${this.labelOf(name)} is ${format[2]}`, format[3]);
  }

  close(): void {
    for (const source of this.sources.values()) source.close();
  }
}
