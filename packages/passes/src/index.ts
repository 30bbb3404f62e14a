import "@passmill/dialects";

export { namingCustomOps, refusalFor, withoutCut } from "./blockers/causes.ts";
export { type Cut, findCut } from "./blockers/cut.ts";
export { type Support, supportOf } from "./blockers/support.ts";
export { allBlockers, type Failure, failureOf } from "./blockers/survey.ts";
export { filterAttributes } from "./calls/signatures.ts";
export { compilePipeline } from "./compile-pipeline.ts";
export {
  boundSymbol,
  ENTRY,
  exportedNames,
  INITIAL_VALUE,
  inputNames,
  RESOURCE_NAME,
  SAFETENSORS_TYPES,
  signatureName,
  TENSOR,
} from "./entry/convention.ts";
export { badOption, commandText, inputText, parseBindings, parseInputs, splitList } from "./entry/input-specs.ts";
export { initializerNames } from "./entry/select.ts";
export { canSplit, type PassHooks, type PassRun, runPipeline } from "./manager/pass-manager.ts";
export { PipelineError, type Step } from "./manager/pipeline.ts";
export { ALONE, Program } from "./manager/program.ts";
export { transform } from "./opt.ts";
export { PASSES, pipelineOf } from "./registry.ts";
