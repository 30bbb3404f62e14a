// Runs a pipeline over a module's text, on one thread or on a simulated team.

import { hasBody, parseModule, printToString, renderDiagnostic, Source, symbolName } from "@passmill/ir";
import { expect } from "vitest";
import { Program, pipelineOf, runPipeline, transform } from "../src/index.ts";

export function run(text, pipeline) {
  const { module, diagnostics } = transform(Source.fromText(text, "test.mlir"), pipelineOf(pipeline), {
    verifyEach: true,
  });
  expect(diagnostics.filter(({ severity }) => severity === "error").map((it) => renderDiagnostic(it))).toEqual([]);
  return module;
}

/** Each function's text after a team has run the pipeline. Members take turns, and start over when they must wait. */
export function runOnTeam(text, pipeline, size) {
  const rounds = [];
  const runMember = (member) => {
    const module = parseModule(text);
    const ownerOf = (fn, place) => (symbolName(fn) === "main" ? 0 : place % size);
    const others = module.body.ops().filter((fn, place) => ownerOf(fn, place) !== member);
    for (const fn of others) fn.regions[0].clear();
    let round = 0;
    const exchange = (message) => {
      rounds[round] ??= new Map();
      const messages = rounds[round++].set(member, structuredClone(message));
      if (messages.size < size) throw new Error("waiting");
      return Array.from({ length: size }, (_, other) => structuredClone(messages.get(other)));
    };
    const program = new Program(module, { member, size, exchange }, others.map(symbolName));
    try {
      if (runPipeline(program, pipelineOf(pipeline))) return module.body.ops().filter(hasBody);
      expect(program.diagnostics.at(-1).message).toContain("waiting");
    } catch (error) {
      if (error.message !== "waiting") throw error;
    }
  };
  for (;;) {
    const parts = Array.from({ length: size }, (_, member) => runMember(member));
    if (parts.every(Boolean)) return Object.fromEntries(parts.flat().map((fn) => [symbolName(fn), printToString(fn)]));
  }
}
