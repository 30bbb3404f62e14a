/** Every pass. Exporting one here registers it. */

export { legalizeTf } from "./lower/legalize.ts";
export { hloToStablehlo } from "./lower/to-stablehlo.ts";
export { symbolDce } from "./symbol-dce.ts";
