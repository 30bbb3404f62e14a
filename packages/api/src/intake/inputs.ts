/** From what a client sends, or names, to a job's input in the store. */

import { posix } from "node:path";
import { folderOfGraph, isSavedModelPart, MODEL_EXTENSION, withoutVersion } from "@passmill/importer/layout";
import { foreignFormat } from "@passmill/ir/formats";
import {
  type BlobStore,
  decodeTree,
  encodeTree,
  MAX_TREE_BYTES,
  MAX_TREE_FILES,
  type StoredInput,
  staysInside,
  type TreeFile,
} from "@passmill/store";
import { treeInput } from "@passmill/worker";
import { refuse } from "../problem.ts";
import type { InputReference } from "../protocol.ts";
import { type ArchiveEntry, entriesOf } from "./archive-entries.ts";
import { archiveFormatOf, extensionOf, peek } from "./formats.ts";
import { limited, requireWithinLimit } from "./upload.ts";

export interface Received {
  readonly input: StoredInput;
  readonly label: string;
}

interface Unpacked {
  readonly input: StoredInput;
  /** What the label must end in for the compiler to read it rightly. Empty for a folder. */
  readonly extension: string;
}

export class Intake {
  constructor(
    private readonly blobs: BlobStore,
    /** For a model, both as it is sent and unpacked. */
    readonly maxBytes: number,
  ) {}

  /** Stores a model's file, or the model in an archive. */
  async receive(upload: AsyncIterable<Uint8Array>, label: string): Promise<Received> {
    const { input, extension } = await this.store(upload);
    return { input, label: labelOf(label, extension) };
  }

  /** Checks that the store holds all of an input that was sent as blobs. */
  async resolve(reference: InputReference, label: string): Promise<Received> {
    // Any extension is the sender's word on the format, and the compiler says so if it is one that it does not read.
    const isBare = reference.kind === "blob" && !posix.extname(label);
    return { input: await this.find(reference), label: isBare ? `${label}.mlir` : label };
  }

  private async store(upload: AsyncIterable<Uint8Array>): Promise<Unpacked> {
    const [head, chunks] = await peek(upload);
    if (!head) refuse("bad-request", "the body is empty; send the model in it: curl --data-binary @model.mlir");
    const format = archiveFormatOf(head);
    if (format) return this.unpack(entriesOf(format, chunks, (unpacked) => limited(unpacked, this.maxBytes)));
    return { input: { kind: "blob", ...(await this.blobs.putStream(chunks)) }, extension: extensionOf(head) };
  }

  private async find({ kind, digest }: InputReference): Promise<StoredInput> {
    const size = await this.sizeOf(digest);
    if (kind === "blob") return { kind, digest, size };
    if (size > MAX_TREE_BYTES) refuse("bad-request", `a tree's own JSON has at most ${MAX_TREE_BYTES} bytes`);
    const files = decodeTree(await this.blobs.read({ digest }));
    for (const file of files) {
      const stored = await this.sizeOf(file.digest);
      if (stored !== file.size) refuse("bad-request", `${file.path} has ${stored} bytes, not ${file.size}`);
    }
    const input = treeInput(digest, files);
    requireWithinLimit(input.size, this.maxBytes);
    return input;
  }

  private async sizeOf(digest: string): Promise<number> {
    return (await this.blobs.retain(digest)) ?? refuse("missing-blob", `send it first: PUT /v1/blobs/${digest}`);
  }

  private async unpack(entries: AsyncIterable<ArchiveEntry>): Promise<Unpacked> {
    // As in tar itself, the last entry of a name stands.
    const files = new Map<string, TreeFile>();
    let count = 0;
    let total = 0;
    let isKeras = false;
    for await (const entry of entries) {
      if (++count > MAX_TREE_FILES) refuse("too-large", `an archive may have up to ${MAX_TREE_FILES} entries`);
      total += entry.size;
      requireWithinLimit(total, this.maxBytes);
      const path = entry.path.replace(/(?<=^|\/)\.(\/|$)/g, "").replace(/(?<=.)\/$/, "");
      if (path === "" && entry.kind === "folder") continue;
      if (!staysInside(path)) refuse("bad-archive", `'${entry.path}' is not a path inside the archive`);
      if (entry.kind === "other") {
        const remedy = "pack the files themselves, as `tar --dereference --hard-dereference` does";
        refuse("bad-archive", `'${path}' is a link or a special file; ${remedy}`);
      }
      isKeras ||= path === "model.weights.h5";
      const isHidden = /(^|\/)(\.|__MACOSX\/)/.test(path);
      const isWanted = MODEL_EXTENSION.test(path) || isSavedModelPart(path.split("/").slice(-2).join("/"));
      if (entry.kind === "folder" || isHidden || !isWanted) continue;
      files.set(path, { path, ...(await this.blobs.putStream(entry.bytes())) });
    }
    if (isKeras && files.size === 0) {
      refuse("bad-archive", "this is a Keras archive; load it with Keras, and write a SavedModel with model.export");
    }
    return this.modelAmong([...files.values()]);
  }

  /** A SavedModel under any number of folders, or else a file on its own. */
  private async modelAmong(files: readonly TreeFile[]): Promise<Unpacked> {
    const folders = [...new Set(files.flatMap(({ path }) => folderOfGraph(path) ?? []).map(withoutVersion))];
    const models = folders.length
      ? folders
      : files.map(({ path }) => path).filter((path) => MODEL_EXTENSION.test(path));
    if (models.length === 0)
      refuse("bad-archive", "the archive holds no saved_model.pb, and no .pb, .pbtxt or .mlir file");
    if (models.length > 1) {
      const [first, second] = models.map((path) => path || "./");
      refuse(
        "bad-archive",
        `the archive holds ${models.length} models, such as ${first} and ${second}; send one a job`,
      );
    }
    const [model] = models;
    const file = files.find(({ path }) => path === model);
    if (file) return { input: { kind: "blob", digest: file.digest, size: file.size }, extension: posix.extname(model) };
    const parts = files
      .filter(({ path }) => path.startsWith(model))
      .map((part) => ({ ...part, path: part.path.slice(model.length) }))
      .filter(({ path }) => isSavedModelPart(path));
    return { input: treeInput((await this.blobs.put(encodeTree(parts))).digest, parts), extension: "" };
  }
}

/** The compiler tells a file's format by its label's extension. */
function labelOf(label: string, extension: string): string {
  // A file of another format keeps its name, by which it is refused for what it is.
  return MODEL_EXTENSION.test(label) || foreignFormat("", label) ? label : label + extension;
}
