/** Every pass. Exporting one here registers it. */

export { inline } from "./calls/inline.ts";
export { guaranteeOneUse } from "./calls/one-use.ts";
export { pruneSignatures } from "./calls/prune-signatures.ts";
export { tensorListOpsDecomposition } from "./carry/lists/decomposition.ts";
export { tensorArrayOpsDecomposition } from "./carry/stores/arrays.ts";
export { stackOpsDecomposition } from "./carry/stores/stacks.ts";
export { resourceOpLifting } from "./carry/variables/lifting.ts";
export { hoistLoopInvariant, loopInvariantCodeMotion } from "./control-flow/hoist.ts";
export { functionalToRegions } from "./control-flow/to-regions.ts";
export { finish } from "./entry/finish.ts";
export { fixInputs } from "./entry/fix-inputs.ts";
export { freezeGlobalTensors } from "./entry/freeze.ts";
export { promoteResourcesToArgs } from "./entry/promote.ts";
export { selectEntry } from "./entry/select.ts";
export { graphPruning } from "./executor/pruning.ts";
export { structureControlFlow } from "./executor/structure.ts";
export { executorToFunctional } from "./executor/to-functional.ts";
export { legalizeTf } from "./lower/legalize.ts";
export { outlineExpansions } from "./lower/outline.ts";
export { hloToStablehlo, stablehloToHlo } from "./lower/respell.ts";
export { shapeInference } from "./shape-inference/pass.ts";
export { canonicalize } from "./simplify/canonicalize.ts";
export { cse } from "./simplify/cse.ts";
export { dropChecks } from "./simplify/drop-checks.ts";
export { symbolDce } from "./symbol-dce.ts";
export { decomposeResourceOps } from "./variable-updates/decompose.ts";
