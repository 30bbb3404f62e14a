export type { Support } from "@passmill/passes";
export * from "./model.ts";
export * from "./ops.ts";
