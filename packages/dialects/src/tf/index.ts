export * from "./arrays.ts";
export * from "./control-flow.ts";
export * from "./core.ts";
export * from "./lists.ts";
export * from "./stacks.ts";
export * from "./types.ts";
export * from "./variables.ts";
