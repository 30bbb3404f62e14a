export type * from "./compile-task.ts";
