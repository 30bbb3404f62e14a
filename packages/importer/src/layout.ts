/**
 * Which paths are models, and which files make up a SavedModel. It imports nothing, so that the command, the server and
 * the dashboard can tell without loading the importer. Paths have "/" between their names.
 */

export const GRAPH_FILES: readonly string[] = ["saved_model.pb", "saved_model.pbtxt"];

/** Of a model that is a single file. */
export const MODEL_EXTENSION = /\.(mlir|pb|pbtxt)$/i;

/** TensorFlow Serving keeps each version of a model in a numbered folder. */
export const isVersionName = (name: string): boolean => /^\d+$/.test(name);

/** The folder, with its slash or else empty, if `path` is a SavedModel's graph. */
export function folderOfGraph(path: string): string | undefined {
  const folder = path.slice(0, path.lastIndexOf("/") + 1);
  return GRAPH_FILES.includes(path.slice(folder.length)) ? folder : undefined;
}

/** The folder that holds all the versions, if this is one of them. */
export const withoutVersion = (folder: string): string => folder.replace(/(?<=^|\/)\d+\/$/, "");

/** Whether the compiler can read this file of one version's folder. */
export const isVersionPart = (path: string): boolean =>
  GRAPH_FILES.includes(path) || /^variables\/variables\.[^/]+$/.test(path);

/** The same for a folder that may hold versions. Nothing else is sent to a farm, or has a say in a digest. */
export const isSavedModelPart = (path: string): boolean => isVersionPart(path.replace(/^\d+\//, ""));

/** Whether a folder of this path, within a SavedModel's, can have parts in it. */
export const mayHoldParts = (path: string): boolean => /^(\d+|(\d+\/)?variables)$/.test(path);
