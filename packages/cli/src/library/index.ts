/** What `import ... from "passmill"` gives: see docs/library.md. */

export {
  type Batch,
  type BatchSubmission,
  ConnectionError,
  PassmillClient,
  type Problem,
  ProblemError,
  type Submission,
} from "@passmill/api/client";
export type { Attribute, Block, Diagnostic, Operation, Region, Type, Value } from "@passmill/ir";
export { renderDiagnostic } from "@passmill/ir/diagnostics";
export type { CompileOptions, Job, PassStats } from "@passmill/worker";
export { PluginError } from "@passmill/worker/plugin-bundle";
export { COMPILER as version } from "../version.ts";
export { type CompileResult, compile, compileAll, type OutputExtension } from "./compile.ts";
export { CompileError } from "./compile-error.ts";
export { type ParseSettings, type PrintSettings, parse, print, runPipeline } from "./modules.ts";
export type { CompileSettings } from "./settings.ts";
