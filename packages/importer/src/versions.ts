/** A SavedModel folder holds the model itself or, as TensorFlow Serving lays it out, a numbered folder for each version. */

import { type Diagnostic, UNKNOWN_LOCATION } from "@passmill/ir";
import { refuse } from "./errors.ts";
import type { ModelFiles } from "./files.ts";
import { GRAPH_FILES, isVersionName } from "./layout.ts";

/** The folder's own `saved_model.pb` or `.pbtxt`, or else its highest version's, with a note if there was a choice. */
export function chooseVersion(files: ModelFiles): { name: string; notes: Diagnostic[] } {
  const modelIn = (prefix: string): string | undefined =>
    GRAPH_FILES.map((name) => prefix + name).find((name) => files.has(name));
  const own = modelIn("");
  if (own) return { name: own, notes: [] };
  const [highest, ...others] = files
    .list()
    .filter((folder) => isVersionName(folder) && modelIn(`${folder}/`))
    .sort((a, b) => Number(b) - Number(a));
  const name =
    (highest && modelIn(`${highest}/`)) ??
    refuse(
      "missing-file",
      "input",
      "the folder has no saved_model.pb",
      "Pass the folder that tf.saved_model.save wrote.",
    );
  return { name, notes: others.length ? [versionNote(highest, others)] : [] };
}

/** It is cached with the result, which is the same wherever the folder lies, so it must not hold the folder's path. */
function versionNote(highest: string, others: readonly string[]): Diagnostic {
  return {
    severity: "note",
    code: "model-version",
    message: `the folder holds ${others.length + 1} numbered versions, and only the highest, ${highest}, was taken`,
    remedy: `To compile another, pass its own folder: add /${others[0]} to the path.`,
    location: UNKNOWN_LOCATION,
  };
}
