/**
 * Loads a CommonJS bundle with the bytecode that V8 made of it at build time. Every thread loads the compiler, and
 * parsing it would take longer than compiling a small model. Node 20 has such a cache for scripts, but not for modules.
 */

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { Script } from "node:vm";

export interface CachedScript<Exports> {
  readonly exports: Exports;
  /** Keeps the bytecode of every function that has run so far. */
  saveCache(): void;
}

/**
 * The file is in ASCII, and is a function of `module`, `require`, `__filename` and `__dirname`.
 * V8 ignores a cache that another release of it wrote, or one with other flags.
 */
export function loadCached<Exports>(path: string): CachedScript<Exports> {
  const cache = `${path}.cache`;
  const script = new Script(readFileSync(path, "latin1"), {
    filename: path,
    cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
  });
  const module: { exports?: Exports } = {};
  script.runInThisContext()(module, createRequire(path), path, dirname(path));
  if (!module.exports) throw new Error(`${path} exports nothing`);
  return { exports: module.exports, saveCache: () => writeFileSync(cache, script.createCachedData()) };
}
