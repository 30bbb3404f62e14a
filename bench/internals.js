// The parts of the compiler that the benchmark calls in its own process, bundled from the sources.

import { createRequire } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";

export const ROOT = join(import.meta.dirname, "..");

const contents = `
export { printTo, verify } from "@passmill/ir";
export { compilePipeline, Program, runPipeline } from "@passmill/passes";
export { masked } from "./packages/importer/src/checkpoint/table.ts";
export { FILE_DESCRIPTOR_SET } from "./packages/importer/src/generated/schemas.ts";
export { builtinSignature } from "./packages/importer/src/graph/signatures.ts";
export { Input } from "./packages/worker/src/job/input.ts";
export { compile } from "./packages/worker/src/job/compile.ts";
export { Journal } from "./packages/worker/src/record/journal.ts";
export { Recorder } from "./packages/worker/src/record/recorder.ts";`;

// Within the checkout, so that it finds the native module that is left out.
const outfile = join(ROOT, "node_modules/.cache/bench/internals.cjs");
const external = ["@node-rs/crc32"];
await build({
  stdin: { contents, resolveDir: ROOT },
  bundle: true,
  platform: "node",
  format: "cjs",
  external,
  outfile,
});

export const internals = createRequire(import.meta.url)(outfile);
