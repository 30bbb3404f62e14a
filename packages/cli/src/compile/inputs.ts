/** What counts as a model, and what it is called. */

import { type BigIntStats, closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { GRAPH_FILES, isVersionName, MODEL_EXTENSION } from "@passmill/importer/layout";
import { FORMAT_BYTES, foreignFormat } from "@passmill/ir/formats";
import { measureInput } from "@passmill/worker";
import { CommandError } from "../command-error.ts";

export interface Model {
  /** As the user wrote it, or under the folder that they wrote. */
  readonly path: string;
  /** Its outputs' path in the output folder, without an extension. */
  readonly name: string;
  readonly size: number;
  /** The same for every path to one file. */
  readonly identity: string;
}

const MODEL_KINDS = "a SavedModel folder, or a .pb, .pbtxt or .mlir file";

function isSavedModel(path: string): boolean {
  return GRAPH_FILES.some((name) => statOf(join(path, name)));
}

function isModel(path: string, stats: BigIntStats): boolean {
  if (!stats.isDirectory()) return stats.isFile() && MODEL_EXTENSION.test(extname(path));
  return (
    isSavedModel(path) ||
    readdirSync(path).some(
      (name) => isVersionName(name) && statOf(join(path, name))?.isDirectory() && isSavedModel(join(path, name)),
    )
  );
}

/** A model in a format that is not read. It becomes a job all the same, which fails with what to do about it. */
function isForeign(path: string): boolean {
  return foreignFormat(headOf(path, FORMAT_BYTES), path) !== undefined;
}

/** A file's first bytes, as Latin-1. */
export function headOf(path: string, bytes: number): string {
  const descriptor = openSync(path, "r");
  try {
    const head = Buffer.allocUnsafe(bytes);
    return head.toString("latin1", 0, readSync(descriptor, head));
  } finally {
    closeSync(descriptor);
  }
}

/** The models that the arguments name, in order. A search leaves out hidden entries and the `skipped` folders. */
export function findModels(inputs: readonly string[], skipped: readonly string[]): Model[] {
  const skippedIdentities = skipped.flatMap((path) => identityAt(path) ?? []);
  const models = inputs.flatMap((input) => {
    const stats = statOf(input);
    if (!stats) throw new CommandError(`${input} does not exist`);
    if (isModel(input, stats) || (stats.isFile() && isForeign(input))) return [modelAt(input, basename(input), stats)];
    if (!stats.isDirectory()) throw new CommandError(`${input} is not ${MODEL_KINDS} or a folder`);
    const found = search(input, "", [identityOf(stats), ...skippedIdentities]);
    if (found.length === 0) throw new CommandError(`${input} holds no model: a model is ${MODEL_KINDS}`);
    return found;
  });
  return [...new Map(models.map((model) => [`${model.identity}/${model.name}`, model])).values()];
}

/** `closed` holds the folders above this one too, so that a link back to one is not followed for ever. */
function search(folder: string, prefix: string, closed: readonly string[]): Model[] {
  const entries = readdirSync(folder).filter((entry) => !entry.startsWith(".") && entry !== "node_modules");
  return entries.sort().flatMap((entry) => {
    const path = join(folder, entry);
    const stats = statOf(path);
    if (!stats) return [];
    if (isModel(path, stats)) return [modelAt(path, prefix + entry, stats)];
    if (!stats.isDirectory() || closed.includes(identityOf(stats))) return [];
    return search(path, `${prefix}${entry}/`, [...closed, identityOf(stats)]);
  });
}

function modelAt(path: string, relativePath: string, stats: BigIntStats): Model {
  const name = stats.isFile()
    ? relativePath.slice(0, relativePath.length - extname(relativePath).length)
    : relativePath;
  return {
    path,
    name,
    size: measureInput(path).size,
    identity: identityOf(stats),
  };
}

const statOf = (path: string) => statSync(path, { bigint: true, throwIfNoEntry: false });
const identityOf = ({ dev, ino }: BigIntStats): string => `${dev}:${ino}`;

export function identityAt(path: string): string | undefined {
  const stats = statOf(path);
  return stats && identityOf(stats);
}

/** The order to compile in: a batch ends soonest when its longest jobs start first. */
export function largestFirst<M extends Model>(models: readonly M[]): M[] {
  return models.toSorted((a, b) => b.size - a.size);
}
