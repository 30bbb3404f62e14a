/** From `--plugin` to scripts that are known to load. */

import { join } from "node:path";
import type { Plugin } from "@passmill/worker";
import { loadCached } from "@passmill/worker/cached-script";
import { bundlePlugins, PluginError } from "@passmill/worker/plugin-bundle";

export type InProcessCompiler = typeof import("./library/in-process.ts");

const compilers = new Map<string, InProcessCompiler>();

/** A copy of the compiler on this thread that has these plugins and no others. */
export function inProcessCompiler(plugins: readonly Plugin[]): InProcessCompiler {
  const key = plugins.map(({ digest }) => digest).join();
  let compiler = compilers.get(key);
  if (!compiler) {
    compiler = loadCached<InProcessCompiler>(join(import.meta.dirname, "in-process.cjs")).exports;
    try {
      compiler.installPlugins(plugins);
    } catch (error) {
      throw error instanceof Error ? new PluginError(error.message) : error;
    }
    compilers.set(key, compiler);
  }
  return compiler;
}

/** They are tried here first, so that a broken one is one message, and not a failure of every thread. */
export function loadPlugins(files: readonly string[] = []): Plugin[] {
  const plugins = bundlePlugins(files);
  if (plugins.length) inProcessCompiler(plugins);
  return plugins;
}
