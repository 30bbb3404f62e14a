// Each fixtures/**/NAME.mlir starts with `// pipeline: ...`, and may hold several cases between `// -----` lines.
// What it gives, diagnostics included, is NAME.out.mlir. `npx vitest run fixtures -u` rewrites those: read the diff.

import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { printToString, renderDiagnostic, Source } from "@passmill/ir";
import { expect, test } from "vitest";
import { pipelineOf, transform } from "../src/index.ts";
import { FIXTURE_ROOT, FIXTURES } from "./fixture-files.js";

test.each(FIXTURES)("%s", async (name) => {
  const text = readFileSync(join(FIXTURE_ROOT, name), "utf8");
  const steps = pipelineOf(/^\/\/ pipeline:(.*)/.exec(text)[1]);
  const outputs = [...Source.parts(text, basename(name))].map((source) => {
    const { module, diagnostics } = transform(source, steps, { verifyEach: true, allowUnregistered: true });
    expect(diagnostics.filter(({ fault }) => fault === "internal")).toEqual([]);
    const said = diagnostics.map((it) => `${renderDiagnostic({ ...it, excerpt: undefined }).replace(/^/gm, "// ")}\n`);
    return said.join("") + (module ? printToString(module) : "");
  });
  await expect(outputs.join("// -----\n")).toMatchFileSnapshot(
    join(FIXTURE_ROOT, name.replace(/\.mlir$/, ".out.mlir")),
  );
});
