/** Every pass. Exporting one here registers it. */

export { symbolDce } from "./symbol-dce.ts";
