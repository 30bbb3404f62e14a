/** Changes the operands, arguments and results of ops and bodies by position, in the same way for each. */

import {
  type Block,
  NO_ATTRIBUTES,
  type Operation,
  setSignatureAttributes,
  signatureAttributes,
  type Type,
  updateSignature,
  type Value,
} from "@passmill/ir";

/** For each position, what replaces it, or undefined where it stays. */
export type PartLists<T> = readonly (readonly T[] | undefined)[];

/** The first of each position's replacements takes its place, and the others go at the end in order. */
function spread<T>(originals: readonly T[], replacements: PartLists<T>): T[] {
  const all: T[] = [];
  originals.forEach((original, i) => {
    const parts = replacements[i];
    if (!parts) all.push(original);
    else if (parts.length) all.push(parts[0]);
  });
  replacements.forEach((parts, i) => {
    if (parts) all.push(...parts.slice(i < originals.length ? 1 : 0));
  });
  return all;
}

/** `spread`, on the operands that follow the first `skipped`. */
export function spreadOperands(op: Operation, skipped: number, parts: PartLists<Value>): void {
  if (!parts.some(Boolean)) return;
  op.setOperands([...op.operands.slice(0, skipped), ...spread(op.operands.slice(skipped), parts)]);
}

/** `spread`, on values that are retyped in place. Returns the values that now hold each position's parts. */
function spreadValues(
  values: readonly Value[],
  types: PartLists<Type>,
  add: (type: Type) => Value,
  erase: (drop: (value: Value) => boolean) => void,
): Value[][] {
  const originals = [...values];
  const parts = Array.from(types, (list, i) =>
    (list ?? []).map((type, part) => {
      if (part > 0 || i >= originals.length) return add(type);
      originals[i].setType(type);
      return originals[i];
    }),
  );
  erase(({ index }) => index < originals.length && types[index]?.length === 0);
  return parts;
}

export function spreadArguments(block: Block, types: PartLists<Type>): Value[][] {
  return spreadValues(
    block.arguments,
    types,
    (type) => block.addArgument(type),
    (drop) => block.eraseArguments(drop),
  );
}

/** Attributes that describe an op's operands or results by position. */
const POSITIONAL = ["T", "Tin", "Tout", "output_shapes", "_num_original_outputs", "_read_only_resource_inputs"];

export function spreadResults(op: Operation, types: PartLists<Type>): Value[][] {
  op.setAttributes(op.attributes.without(POSITIONAL));
  return spreadValues(
    op.results,
    types,
    (type) => op.addResult(type),
    (drop) => op.eraseResults(drop),
  );
}

/** Brings a function's signature up to date with its body, whose arguments and return were spread like this. */
export function spreadSignature(fn: Operation, inputs: PartLists<Type>, outputs: PartLists<Type>): void {
  for (const [side, types] of [
    ["arg_attrs", inputs],
    ["res_attrs", outputs],
  ] as const) {
    if (!fn.attributes.has(side)) continue;
    const old = signatureAttributes(fn, side);
    const parts = Array.from(types, (list, i) => list?.map((_, part) => (part === 0 && old[i]) || NO_ATTRIBUTES));
    setSignatureAttributes(fn, side, spread(old, parts));
  }
  if (inputs.some(Boolean)) fn.setAttribute("tf._input_shapes", undefined);
  updateSignature(fn);
}
