import type { Attribute, DictionaryAttr } from "@passmill/ir";

/** Numbers attribute dictionaries, equal ones alike. It never reads weights, nor spells a constant's elements. */
export class AttributeNumbers {
  private readonly byObject = new Map<DictionaryAttr, number>();
  private readonly byKey = new Map<string, number>();

  of(attributes: DictionaryAttr): number {
    let number = this.byObject.get(attributes);
    if (number !== undefined) return number;
    let key = "";
    for (const [name, value] of attributes.entries) {
      // An empty device is no device.
      if (name !== "device" || value.text !== '""') key += `${name.length}:${name}=${keyOf(value)},`;
    }
    number = this.byKey.get(key) ?? this.byKey.size;
    this.byKey.set(key, number);
    this.byObject.set(attributes, number);
    return number;
  }
}

function keyOf(value: Attribute): string {
  if (value.kind !== "dense" || value.handle) return value.text;
  const { buffer, byteOffset, length } = value.storedBytes();
  return `${value.type.serial}#${length}#${Buffer.from(buffer, byteOffset, length).toString("latin1")}`;
}
