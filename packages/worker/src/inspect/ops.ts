/** The ops that a model may hold. */

import { importedAs, tensorFlowOps } from "@passmill/importer";
import { registeredOps } from "@passmill/ir";
import { type Support, supportOf } from "@passmill/passes";

export { TENSORFLOW_VERSION } from "@passmill/importer";

/** Only passes make it. */
const OWN = "tf._SameRows";

export interface SupportedOp {
  /** As a graph spells it, which is without the `tf.` of MLIR. */
  readonly name: string;
  /** "input": the importer makes it an argument. */
  readonly support: Support | { readonly how: "input" };
}

/** TensorFlow's ops, and those that only its MLIR dialect has, by name. */
export function supportedOps(): SupportedOp[] {
  const defined = registeredOps().flatMap(({ name, dialect }) =>
    dialect === "tf" && name !== OWN ? name.slice("tf.".length) : [],
  );
  return [...new Set([...tensorFlowOps(), ...defined])].sort().flatMap((name) => {
    const definition = importedAs(name);
    const support: SupportedOp["support"] | undefined = definition ? supportOf(definition) : { how: "input" };
    return support ? [{ name, support }] : [];
  });
}
