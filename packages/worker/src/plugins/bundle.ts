/**
 * A plugin and all that it imports, as one script. Threads run that very text and cache keys hold its digest, so a file
 * that is edited while a worker runs changes neither.
 */

import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { BuildFailure, Message } from "esbuild";
import type { Plugin } from "../compile-task.ts";

export const PLUGIN_API = "passmill/plugin";
/** Node's modules that read nothing outside the process. What any other gave could not be in a cache key. */
export const PURE_MODULES = /^(node:)?(assert(\/strict)?|buffer|util)$/;

/** A plugin cannot be loaded. */
export class PluginError extends Error {
  override readonly name = "PluginError";
}

/** In the order given, each once. */
export function bundlePlugins(files: readonly string[]): Plugin[] {
  return [...new Map(files.map(bundle).map((plugin) => [plugin.digest, plugin])).values()];
}

function bundle(file: string): Plugin {
  const refuse = (cause: string): never => {
    throw new PluginError(`the plugin ${file} cannot be loaded: ${cause}`);
  };
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) refuse("there is no such file");
  const shown = (path: string): string => join(dirname(file), path);
  try {
    const { outputFiles, metafile } = build(resolve(file));
    for (const [importer, { imports }] of Object.entries(metafile.inputs)) {
      const { path } = imports.find(({ path, external }) => external && !isProvided(path)) ?? {};
      if (path?.startsWith("passmill"))
        refuse(`${shown(importer)} imports "${path}"; a plugin's API is "${PLUGIN_API}"`);
      if (path)
        refuse(`${shown(importer)} imports "${path}", whose answers no cache key can hold. Import data as JSON`);
    }
    const [sourceMap, code] = outputFiles.map(({ text }) => text);
    return { file, code, sourceMap, digest: createHash("sha256").update(code).digest("hex") };
  } catch (error) {
    if (!isBuildFailure(error)) throw error;
    const explain = ({ location: at, text }: Message): string =>
      at ? `${shown(at.file)}:${at.line}:${at.column + 1}: ${text}` : text;
    return refuse(error.errors.map(explain).join("\n"));
  }
}

/** esbuild lists its own helpers as an import. */
const isProvided = (path: string): boolean => path === PLUGIN_API || path === "<runtime>" || PURE_MODULES.test(path);

const isBuildFailure = (error: unknown): error is BuildFailure => error instanceof Error && "errors" in error;

function build(path: string) {
  // Required here, so that a run with no plugin never loads it.
  const { buildSync }: typeof import("esbuild") = require("esbuild");
  return buildSync({
    entryPoints: [path],
    // The script names its files relative to this, so the digest is the same wherever the folder lies.
    absWorkingDir: dirname(path),
    outfile: "plugin.cjs",
    bundle: true,
    platform: "node",
    target: "node20",
    format: "cjs",
    external: ["passmill"],
    define: { "process.env.NODE_ENV": '"production"' },
    supported: { "dynamic-import": false },
    logLevel: "silent",
    logOverride: {
      "empty-import-meta": "error",
      "unsupported-dynamic-import": "error",
      "unsupported-require-call": "error",
    },
    sourcemap: "external",
    sourcesContent: false,
    metafile: true,
    write: false,
  });
}
