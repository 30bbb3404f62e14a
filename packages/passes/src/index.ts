import "@passmill/dialects";

export { namingCustomOps } from "./blockers/causes.ts";
export * from "./blockers/cut.ts";
export * from "./blockers/support.ts";
export * from "./blockers/survey.ts";
export * from "./compile-pipeline.ts";
export {
  ENTRY,
  filterAttributes,
  INITIAL_VALUE,
  inputNames,
  RESOURCE_NAME,
  SAFETENSORS_TYPES,
} from "./entry/convention.ts";
export * from "./entry/input-specs.ts";
export * from "./manager/pass.ts";
export * from "./manager/pass-manager.ts";
export * from "./manager/pipeline.ts";
export * from "./manager/program.ts";
export * from "./opt.ts";
export * from "./registry.ts";
