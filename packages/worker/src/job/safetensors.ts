/** The saved values of the variables that a model writes, and of external weights, as a `.safetensors` file. */

import { type DenseAttr, elementSize, type Operation, signatureAttributes, unsupported } from "@passmill/ir";
import { filterAttributes, INITIAL_VALUE, RESOURCE_NAME, SAFETENSORS_TYPES } from "@passmill/passes";
import { type Segment, weightSegment } from "../record/result.ts";

const REPEAT_BYTES = 1 << 20;

/** Takes the values off the entry's arguments. Undefined if it has none. Refuses a type that the format lacks. */
export function takeVariables(entry: Operation): Segment[] | undefined {
  const variables = signatureAttributes(entry, "arg_attrs").flatMap((attributes): [string, DenseAttr][] => {
    const [key, value] = [attributes.string(RESOURCE_NAME), attributes.get(INITIAL_VALUE)];
    if (key === undefined || !value) return [];
    if (value.kind === "dense" && SAFETENSORS_TYPES[value.element.text] && key !== "__metadata__")
      return [[key, value]];
    return unsupported(
      "unsupported-type",
      `writes the variable '${key}', which safetensors cannot hold`,
      "Keep the variable's value in real numbers or integers.",
    );
  });
  if (!variables.length) return undefined;
  filterAttributes(entry, (name) => name !== INITIAL_VALUE);
  // Widest elements first keeps every tensor aligned, as the format allows no padding between them.
  variables.sort(([, a], [, b]) => elementSize(b.element) - elementSize(a.element));
  let end = 0;
  const entries = variables.map(([key, { element, shape, count }]) => {
    const start = end;
    end += count * elementSize(element);
    return [key, { dtype: SAFETENSORS_TYPES[element.text], shape, data_offsets: [start, end] }];
  });
  const json = Buffer.from(JSON.stringify(Object.fromEntries(entries)));
  const header = Buffer.alloc(8 + 8 * Math.ceil(json.length / 8), " ");
  header.writeBigUInt64LE(BigInt(header.length - 8));
  header.set(json, 8);
  return [header, ...variables.flatMap(([, value]) => segmentsOf(value))];
}

function segmentsOf(value: DenseAttr): Segment[] {
  if (value.handle) return [weightSegment(value.handle, "raw")];
  const length = value.count * elementSize(value.element);
  if (!value.isSplat || length <= REPEAT_BYTES) return [value.bytes()];
  // An optimizer's state starts as a large splat. One block of it, repeated, stands for the whole.
  const source = Buffer.alloc(REPEAT_BYTES, value.storedBytes());
  return Array.from({ length: Math.ceil(length / REPEAT_BYTES) }, (_, i) => {
    return {
      source,
      offset: 0,
      byteLength: Math.min(REPEAT_BYTES, length - i * REPEAT_BYTES),
      encoding: "raw",
      as: "raw",
    };
  });
}
