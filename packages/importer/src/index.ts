import { extname } from "node:path";
import { ITSELF, type ModelFiles } from "./files.ts";
import {
  type Model,
  type OpenOptions,
  openGraphDef,
  openSavedModel,
  savedModelFile,
  type TextFormat,
} from "./model.ts";

export { type BoundaryOptions, graphBoundary } from "./boundary.ts";
export { importModel } from "./import.ts";
export type { Model, Port, SignatureDef } from "./model.ts";

/** Opens a SavedModel folder or a GraphDef file. Throws a DiagnosticError. */
export async function openModel(files: ModelFiles, options: Omit<OpenOptions, "textFormat">): Promise<Model> {
  const { isFolder } = files;
  const isText = extname(files.labelOf(isFolder ? savedModelFile(files) : ITSELF)).toLowerCase() === ".pbtxt";
  const textFormat: TextFormat | undefined = isText ? await import("./proto/text-format.ts") : undefined;
  return (isFolder ? openSavedModel : openGraphDef)(files, { ...options, textFormat });
}
export { TENSORFLOW_VERSION } from "./generated/signatures.ts";
export * from "./spellings.ts";
