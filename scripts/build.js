// Bundles the command and the pool's thread. Loading a few files starts several times sooner than loading the sources.

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const outdir = join(root, "packages/cli/dist");
// What the published package lists as a dependency is installed beside it, and stays out of the bundle.
const { dependencies } = JSON.parse(readFileSync(join(root, "packages/cli/package.json"), "utf8"));

rmSync(outdir, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: { main: "packages/cli/src/main.ts", thread: "packages/worker/src/thread.ts" },
  outdir,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys(dependencies),
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
  logLevel: "warning",
});
