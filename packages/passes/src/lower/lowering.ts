/** The table of lowerings. Importing a file of them, in all-lowerings.ts, fills it. */

import type { OpDefinition, Operation, Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";

/**
 * Builds the op's results, or refuses. The operands are already HLO values, of numeric element types, and their
 * types may say more than the op's declared ones. The op has passed its shape rule, and could not be folded.
 */
export type Lowering<View> = (view: View, hlo: Hlo, op: Operation) => Value | readonly Value[];

type OpLowering = (op: Operation, hlo: Hlo) => Value | readonly Value[];

const lowerings = new Map<OpDefinition, OpLowering>();

/** Gives one op its lowering, or several whose views are alike. */
export function lower<View>(
  definitions: OpDefinition<View, never> | readonly OpDefinition<View, never>[],
  lowering: Lowering<NoInfer<View>>,
): void {
  for (const definition of "name" in definitions ? [definitions] : definitions) {
    if (lowerings.has(definition)) throw new Error(`${definition.name} has two lowerings`);
    lowerings.set(definition, (op, hlo) => lowering(definition.view(op), hlo, op));
  }
}

/** What another TensorFlow op lowers to, for an op that is defined in terms of it. Its shape rule gives its types. */
export function lowerAs<Input>(hlo: Hlo, definition: OpDefinition<unknown, Input>, input: NoInfer<Input>): Value {
  const op = hlo.rewriter.create(definition, input);
  try {
    const [first] = [lowerings.get(definition)?.(op, hlo) ?? []].flat();
    if (!first) throw new Error(`${definition.name} has no lowering`);
    return first;
  } finally {
    op.erase();
  }
}

export function loweringOf(definition: OpDefinition): OpLowering | undefined {
  return lowerings.get(definition);
}

const partialLowerings = new Map<OpDefinition, OpLowering>();

/** A lowering whose results depend on the back end, the host or other devices. A complete legalization refuses the op. */
export function lowerUnlessComplete<View>(
  definition: OpDefinition<View, never>,
  lowering: Lowering<NoInfer<View>>,
): void {
  partialLowerings.set(definition, (op, hlo) => lowering(definition.view(op), hlo, op));
}

export function partialLoweringOf(definition: OpDefinition): OpLowering | undefined {
  return partialLowerings.get(definition);
}
