export * from "./control-flow.ts";
export * from "./core.ts";
export * from "./types.ts";
export * from "./variables.ts";
