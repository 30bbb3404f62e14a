import "@passmill/dialects";

export { namingCustomOps, refusalFor, withoutCut } from "./blockers/causes.ts";
export * from "./blockers/cut.ts";
export * from "./blockers/support.ts";
export * from "./blockers/survey.ts";
export * from "./compile-pipeline.ts";
export {
  boundSymbol,
  ENTRY,
  filterAttributes,
  INITIAL_VALUE,
  inputNames,
  RESOURCE_NAME,
  SAFETENSORS_TYPES,
  TENSOR,
} from "./entry/convention.ts";
export * from "./entry/input-specs.ts";
export { exportedNames, initializerNames, signatureName } from "./entry/select.ts";
export * from "./manager/pass.ts";
export * from "./manager/pass-manager.ts";
export * from "./manager/pipeline.ts";
export * from "./manager/program.ts";
export * from "./opt.ts";
export * from "./registry.ts";
