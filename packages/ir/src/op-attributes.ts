/**
 * Between the attributes of one kind of op and their plain values. A model repeats a few sets of them thousands of
 * times, so ops that are built alike share one dictionary, and all that is worked out from it.
 */

import { type Attribute, type DictionaryAttr, dictionaryAttr, type NamedAttribute } from "./attributes.ts";
import type { AttributeCodec } from "./codecs.ts";
import { invalid } from "./diagnostics.ts";

interface Pair {
  readonly dictionary: DictionaryAttr;
  /** In the order of the names. */
  readonly values: readonly unknown[];
}

/** How many of the latest dictionaries are remembered, each way. */
const REMEMBERED = 8;

export class OpAttributes {
  private readonly encoded: Pair[] = [];
  private readonly decoded: Pair[] = [];

  constructor(
    private readonly names: readonly string[],
    private readonly codecs: readonly AttributeCodec<unknown>[],
  ) {}

  /** An undefined value is left out. */
  encode(values: readonly unknown[]): DictionaryAttr {
    const { encoded, names, codecs } = this;
    for (let i = 0; i < encoded.length; i++) if (sameData(encoded[i].values, values)) return encoded[i].dictionary;
    const entries: NamedAttribute[] = [];
    for (let i = 0; i < names.length; i++) {
      const attribute = values[i] === undefined ? undefined : codecs[i].encode(values[i]);
      if (attribute) entries.push([names[i], attribute]);
    }
    const dictionary = dictionaryAttr(entries);
    if (isData(values)) remember(encoded, { dictionary, values: values.map(copyOf) });
    return dictionary;
  }

  /** Refuses an attribute that is missing or of the wrong kind. */
  decode(dictionary: DictionaryAttr): readonly unknown[] {
    const { decoded, codecs } = this;
    for (let i = 0; i < decoded.length; i++) if (decoded[i].dictionary === dictionary) return decoded[i].values;
    const values = this.names.map((name, i) => decodeAttribute(name, codecs[i], dictionary.get(name)));
    remember(decoded, { dictionary, values });
    return values;
  }
}

export function decodeAttribute<T>(
  name: string,
  codec: AttributeCodec<T>,
  attribute: Attribute | undefined,
): T | undefined {
  if (!attribute) return codec.isOptional ? codec.fallback : invalid(`requires attribute '${name}'`);
  const value = codec.decode(attribute);
  if (value === undefined)
    invalid(`attribute '${name}' must be ${codec.expects}, but is ${attribute.text.slice(0, 80)}`);
  return value;
}

function remember(pairs: Pair[], pair: Pair): void {
  if (pairs.unshift(pair) > REMEMBERED) pairs.pop();
}

/** An object literal that is not an attribute or a type. */
function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value?.constructor === Object && !("kind" in value);
}

/** Whether it is made of lists, records and primitives alone. */
function isData(value: unknown): boolean {
  if (typeof value !== "object") return true;
  return Array.isArray(value) ? value.every(isData) : isRecord(value) && Object.values(value).every(isData);
}

/** The caller may change its lists later. */
function copyOf(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(copyOf);
  return isRecord(data) ? Object.fromEntries(Object.entries(data).map(([key, it]) => [key, copyOf(it)])) : data;
}

function sameData(data: unknown, other: unknown): boolean {
  if (typeof data !== "object") return Object.is(data, other);
  if (Array.isArray(data)) {
    if (!Array.isArray(other) || data.length !== other.length) return false;
    for (let i = 0; i < data.length; i++) if (!sameData(data[i], other[i])) return false;
    return true;
  }
  if (!isRecord(data) || !isRecord(other)) return false;
  for (const key in data) if (!sameData(data[key], other[key])) return false;
  for (const key in other) if (!(key in data)) return false;
  return true;
}
