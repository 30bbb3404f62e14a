export { TENSORFLOW_VERSION } from "./generated/signatures.ts";
export { importModel } from "./import.ts";
export * from "./known-ops.ts";
export { type Model, openModel } from "./model.ts";
