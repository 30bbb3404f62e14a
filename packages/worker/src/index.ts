export type * from "./compile-task.ts";
export * from "./job-cache.ts";
export * from "./job-input.ts";
export * from "./job-reader.ts";
export * from "./job-runner.ts";
export * from "./job-state.ts";
export * from "./option-specs.ts";
export { CompilePool } from "./pool.ts";
export { CompactResult } from "./record/result.ts";
