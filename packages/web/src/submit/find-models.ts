/** The models among files that were dropped or chosen. */

import { folderOfGraph, isVersionPart, MODEL_EXTENSION } from "@passmill/importer/layout";
import { downloadZip } from "client-zip";

export interface PlacedFile {
  /** From what was dropped, with slashes. */
  readonly path: string;
  readonly file: File;
}

export interface FoundModel {
  readonly name: string;
  /** What diagnostics call it. A file's extension tells the server how to read it. */
  readonly label: string;
  readonly size: number;
  /** The file itself, or a SavedModel as a zip. */
  body(): Promise<Blob>;
}

const ARCHIVE = /\.(zip|tar|tgz|tar\.gz)$/i;

export function findModels(all: readonly PlacedFile[]): FoundModel[] {
  const files = all.filter(({ path }) => !/\/(\.|__MACOSX\/)/.test(path));
  const folders = new Set(files.flatMap(({ path }) => folderOfGraph(path) ?? []));
  const savedModels = [...folders].map((folder): FoundModel => {
    const parts = files
      .filter(({ path }) => path.startsWith(folder) && isVersionPart(path.slice(folder.length)))
      .map(({ path, file }) => ({ name: `model/${path.slice(folder.length)}`, input: file }));
    const name = folder.slice(0, -1) || "model";
    const size = parts.reduce((sum, { input }) => sum + input.size, 0);
    return { name, label: name, size, body: () => downloadZip(parts).blob() };
  });
  // A file that is dropped on its own is sent whatever its name, and the server says what it is.
  const singles = files
    .filter(({ path }) => ![...folders].some((folder) => path.startsWith(folder)))
    .filter(({ path }) => !path.includes("/") || MODEL_EXTENSION.test(path) || ARCHIVE.test(path))
    .map(({ path, file }): FoundModel => {
      const label = path.replace(ARCHIVE, "") || path;
      return { name: label.replace(MODEL_EXTENSION, "") || label, label, size: file.size, body: async () => file };
    });
  return [...savedModels, ...singles];
}
