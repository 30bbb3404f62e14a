export type * from "./compile-task.ts";
export { CompilePool } from "./pool.ts";
export { CompactResult } from "./record/result.ts";
