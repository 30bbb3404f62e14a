/** Leaves weights out of IR that is kept only to be printed. Spelling them would be half the cost of keeping it. */

import { type Attribute, DictionaryAttr, type NamedAttribute } from "../attributes.ts";
import { DenseAttr } from "../dense.ts";
import type { ByteSource } from "../weights.ts";

/** Such IR must be printed with constants of more elements than this elided. Every handle has more. */
export const ELIDED_ABOVE = 16;

export const ELIDED_SOURCE: ByteSource = {
  name: "",
  read() {
    throw new Error("these weights were elided");
  },
};

const standIns = new Map<DenseAttr["type"], DenseAttr>();

/** Small tables of integers stay: an op's syntax may read them. */
function isWeights(attribute: Attribute): attribute is DenseAttr {
  if (attribute.kind !== "dense" || attribute.isSplat || attribute.count <= ELIDED_ABOVE) return false;
  return attribute.element.kind === "float" || attribute.handle !== undefined;
}

export function withoutWeights(dictionary: DictionaryAttr): DictionaryAttr {
  const { entries, properties } = dictionary;
  if (!entries.some((entry) => isWeights(entry[1]))) return dictionary;
  return new DictionaryAttr(entries.map(elided), properties);
}

function elided(entry: NamedAttribute): NamedAttribute {
  const value = entry[1];
  if (!isWeights(value)) return entry;
  let standIn = standIns.get(value.type);
  if (!standIn) {
    standIn = new DenseAttr(value.type, { source: ELIDED_SOURCE, offset: 0, byteLength: 0, encoding: "raw" }, false);
    standIns.set(value.type, standIn);
  }
  return [entry[0], standIn];
}
