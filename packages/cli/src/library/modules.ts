/** MLIR text to IR and back, and passes over it, on the calling thread: what `passmill opt` does. */

import type { Diagnostic, Operation, PrintOptions as PrinterOptions, Source } from "@passmill/ir";
import { bundlePlugins } from "@passmill/worker/plugin-bundle";
import { type InProcessCompiler, inProcessCompiler } from "../plugins.ts";
import { CompileError } from "./compile-error.ts";

export interface ParseSettings {
  /** What diagnostics and locations call the text. Default `<input>`. */
  readonly name?: string;
  /** Accept ops that no dialect defines. */
  readonly allowUnregistered?: boolean;
  /** Files whose ops and passes the module may use. */
  readonly plugins?: readonly string[];
}

export type PrintSettings = Pick<PrinterOptions, "generic" | "locations" | "elideAbove">;

/** IR can be worked on only by the copy of the compiler that made it. */
const origins = new WeakMap<Operation, { readonly compiler: InProcessCompiler; readonly source: Source }>();

function originOf(op: Operation) {
  let root = op;
  while (root?.parent) root = root.parent;
  const origin = origins.get(root);
  if (!origin) throw new TypeError("expected a module that parse() returned, or an op that is in one");
  return origin;
}

/** The verified module. Throws a `CompileError`. */
export function parse(text: string | Uint8Array, settings: ParseSettings = {}): Operation {
  const { name = "<input>", allowUnregistered, plugins = [] } = settings;
  const compiler = inProcessCompiler(bundlePlugins(plugins));
  const source = compiler.Source.fromText(text, name);
  const { module, diagnostics } = compiler.transform(source, [], { allowUnregistered });
  if (!module) throw new CompileError(diagnostics, name);
  origins.set(module, { compiler, source });
  return module;
}

/** The text of a module, or of any op in one. */
export function print(op: Operation, { generic, locations, elideAbove }: PrintSettings = {}): string {
  return originOf(op).compiler.printToString(op, { generic, locations, elideAbove });
}

/**
 * Changes the module by a textual pipeline, such as `canonicalize,cse`, and returns the warnings and remarks. Throws a
 * `CompileError`, and may then leave the module half changed.
 */
export function runPipeline(module: Operation, pipeline: string): readonly Diagnostic[] {
  const { compiler, source } = originOf(module);
  if (module.name !== "builtin.module") throw new TypeError(`a pipeline runs on a module, and not on a ${module.name}`);
  const diagnostics = compiler.runPasses(module, source, pipeline);
  if (diagnostics.some(({ severity }) => severity === "error")) throw new CompileError(diagnostics, source.name);
  return diagnostics;
}
