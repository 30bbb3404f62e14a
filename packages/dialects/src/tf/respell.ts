/** Replaces an op by another spelling of it. */

import type { Attribute, DictionaryAttr, OpDefinition, Operation, Rewriter, Type } from "@passmill/ir";

/** The device and the internal attributes, which ops that take its place keep. */
export function placementOf(op: Operation): DictionaryAttr {
  return op.attributes.filter((name) => name === "device" || name.startsWith("_"));
}

/**
 * The new op keeps the result types, the device and the internal attributes, and leaves out the defaults that the old
 * one did. `extra` types its further results.
 */
export function respell<Input>(
  op: Operation,
  rewriter: Rewriter,
  definition: OpDefinition<unknown, Input>,
  input: NoInfer<Input>,
  extra: readonly Type[] = [],
): true {
  const { operands, attributes } = definition.encode(input);
  const kept = placementOf(op);
  const types = [...op.results.map((result) => result.type), ...extra];
  const own = op.definition.attributeNames;
  const isImplied = (name: string, value: Attribute): boolean => {
    const codec = definition.spec?.attributes?.[name];
    return own.includes(name) && !op.attributes.has(name) && codec?.decode(value) === codec?.fallback;
  };
  const spelled = attributes.filter((name, value) => !isImplied(name, value));
  const { results } = rewriter.createRaw(definition, operands, types, spelled.merged(kept));
  rewriter.replace(op, results.slice(0, op.results.length));
  return true;
}
