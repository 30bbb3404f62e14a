import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import "../src/index.ts";

const root = join(import.meta.dirname, "fixtures");

/** The text of each valid module, by its file's name without `.mlir`. Those of the HLO dialects are as jaxlib 0.10 prints them. */
export const SAMPLES = Object.fromEntries(
  readdirSync(root).map((name) => [name.replace(/\.mlir$/, ""), readFileSync(join(root, name), "utf8")]),
);
