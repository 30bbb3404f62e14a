/** The ops that a graph may name, and what each is in the IR. */

import { builtinSignature } from "./graph/signatures.ts";

/** False for a custom op. */
export function isTensorFlowOp(name: string): boolean {
  return builtinSignature(name) !== undefined;
}
