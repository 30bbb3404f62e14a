/** Every pass. Exporting one here registers it. */

export { legalizeTf } from "./lower/legalize.ts";
export { hloToStablehlo } from "./lower/to-stablehlo.ts";
export { inline } from "./calls/inline.ts";
export { guaranteeOneUse } from "./calls/one-use.ts";
export { pruneSignatures } from "./calls/prune-signatures.ts";
export { hoistLoopInvariant, loopInvariantCodeMotion } from "./control-flow/hoist.ts";
export { functionalToRegions } from "./control-flow/to-regions.ts";
export { canonicalize } from "./simplify/canonicalize.ts";
export { cse } from "./simplify/cse.ts";
export { dropChecks } from "./simplify/drop-checks.ts";
export { symbolDce } from "./symbol-dce.ts";
