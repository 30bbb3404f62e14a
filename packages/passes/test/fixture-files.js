import { readdirSync } from "node:fs";
import { join } from "node:path";

export const FIXTURE_ROOT = join(import.meta.dirname, "fixtures");

/** The inputs, without the files of expected output. */
export const FIXTURES = readdirSync(FIXTURE_ROOT, { recursive: true })
  .filter((name) => /(?<!\.out)\.mlir$/.test(name))
  .sort();
