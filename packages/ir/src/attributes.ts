/** MLIR's attributes. They are immutable, and two are equal when their `text` is. */

import { type DenseAttr, nestedText } from "./dense.ts";
import { packed } from "./lists.ts";
import { type Location, locationText } from "./location.ts";
import { scalarCodec, viewOf } from "./scalars.ts";
import { nameText, quote } from "./strings.ts";
import { type FloatType, f32, i1, i64, type TensorType, type Type, type VectorType } from "./types.ts";

export type Attribute =
  | UnitAttr
  | IntegerAttr
  | FloatAttr
  | StringAttr
  | TypeAttr
  | SymbolAttr
  | ArrayAttr
  | DenseArrayAttr
  | DictionaryAttr
  | DenseAttr
  | DenseStringsAttr
  | LocationAttr
  | DialectAttr
  | OpaqueAttr;

export interface UnitAttr {
  readonly kind: "unit";
  readonly text: "unit";
}
export const UNIT: UnitAttr = { kind: "unit", text: "unit" };

/** Booleans are integers of type `i1`, holding 0 or 1. */
export interface IntegerAttr {
  readonly kind: "integer";
  readonly text: string;
  readonly value: bigint;
  readonly type: Type;
}
export function integerAttr(value: number | bigint, type: Type = i64): IntegerAttr {
  return type === i1
    ? boolAttr(Boolean(value))
    : { kind: "integer", text: `${value} : ${type.text}`, value: BigInt(value), type };
}

const TRUE: IntegerAttr = { kind: "integer", text: "true", value: 1n, type: i1 };
const FALSE: IntegerAttr = { kind: "integer", text: "false", value: 0n, type: i1 };
export function boolAttr(value: boolean): IntegerAttr {
  return value ? TRUE : FALSE;
}

export interface FloatAttr {
  readonly kind: "float";
  /** It keeps a NaN's payload, which `value` may not. */
  readonly text: string;
  readonly value: number;
  readonly type: FloatType;
}
export function floatAttr(value: number, type: FloatType = f32): FloatAttr {
  const bytes = new Uint8Array(8);
  scalarCodec(type)?.write(viewOf(bytes), 0, value);
  return floatAttrFromBytes(bytes, type);
}
export function floatAttrFromBytes(bytes: Uint8Array, type: FloatType): FloatAttr {
  const codec = scalarCodec(type);
  if (!codec) throw new Error(`${type.text} does not fit a double`);
  const view = viewOf(bytes);
  return { kind: "float", text: `${codec.literal(view, 0)} : ${type.text}`, value: codec.readNumber(view, 0), type };
}

export interface StringAttr {
  readonly kind: "string";
  readonly text: string;
  readonly value: string;
}
export function stringAttr(value: string, type?: Type): StringAttr {
  return { kind: "string", text: type ? `${quote(value)} : ${type.text}` : quote(value), value };
}

export interface TypeAttr {
  readonly kind: "type";
  readonly text: string;
  readonly value: Type;
}
export function typeAttr(value: Type): TypeAttr {
  return { kind: "type", text: value.text, value };
}

/** `@name`, or `@name::@nested`. */
export interface SymbolAttr {
  readonly kind: "symbol";
  readonly text: string;
  readonly name: string;
  readonly nested: readonly string[];
}
export function symbolAttr(name: string, nested: readonly string[] = []): SymbolAttr {
  let text = `@${nameText(name)}`;
  for (const part of nested) text += `::@${nameText(part)}`;
  return { kind: "symbol", text, name, nested };
}

export class ArrayAttr {
  readonly kind = "array";
  private spelled: string | undefined = undefined;

  constructor(readonly elements: readonly Attribute[]) {}

  /** Made on request: the longest arrays, of a function's argument attributes, are never printed whole. */
  get text(): string {
    this.spelled ??= `[${this.elements.map(elementText).join(", ")}]`;
    return this.spelled;
  }
}
export function arrayAttr(elements: readonly Attribute[]): ArrayAttr {
  return new ArrayAttr(elements);
}

function elementText(element: Attribute): string {
  return element.kind === "integer" && element.type === i64 ? `${element.value}` : element.text;
}

/** `array<i64: 1, 2>`. `values` is inexact above 2^53, and `text` is not. */
export interface DenseArrayAttr {
  readonly kind: "dense-array";
  readonly text: string;
  readonly element: Type;
  readonly values: readonly number[];
}
export function denseArrayAttr(element: Type, values: readonly number[], literals?: readonly string[]): DenseArrayAttr {
  const spelled = literals ?? (element === i1 ? values.map(Boolean) : values);
  const text = `array<${element.text}${values.length ? `: ${spelled.join(", ")}` : ""}>`;
  return { kind: "dense-array", text, element, values };
}

/** Dense elements of a type that holds no numbers. `values` has one string for a splat. */
export interface DenseStringsAttr {
  readonly kind: "dense-strings";
  readonly text: string;
  readonly type: TensorType | VectorType;
  readonly values: readonly string[];
}
export function denseStringsAttr(type: TensorType | VectorType, strings: readonly string[]): DenseStringsAttr {
  const values = strings.length > 1 && strings.every((value) => value === strings[0]) ? [strings[0]] : strings;
  const body = values.length > 1 ? nestedText(type.shape ?? [], (i) => quote(values[i])) : values.map(quote).join("");
  return { kind: "dense-strings", text: `dense<${body}> : ${type.text}`, type, values };
}

export interface LocationAttr {
  readonly kind: "location";
  readonly text: string;
  readonly value: Location;
}
export function locationAttr(value: Location): LocationAttr {
  // A file with debug information defines thousands of these as aliases, whose text nobody asks for.
  return {
    kind: "location",
    value,
    get text() {
      return `loc(${locationText(value)})`;
    },
  };
}

/** `#dialect.name<attribute, ...>`, for the names that a dialect lists in `nestingAttributes`. */
export interface DialectAttr {
  readonly kind: "dialect";
  readonly text: string;
  readonly name: string;
  readonly parameters: readonly Attribute[];
}
export function dialectAttr(name: string, parameters: readonly Attribute[]): DialectAttr {
  const text = `#${name}<${parameters.map((parameter) => parameter.text).join(", ")}>`;
  return { kind: "dialect", text, name, parameters };
}

/**
 * `name<body> : type`, kept as text: other dialect attributes (the name starts with `#`), affine maps, sparse
 * elements and resources. An op's attribute codec reads the body when it needs it.
 */
export interface OpaqueAttr {
  readonly kind: "opaque";
  readonly text: string;
  readonly name: string;
  readonly body: string | undefined;
  readonly type: Type | undefined;
}
export function opaqueAttr(name: string, body?: string, type?: Type): OpaqueAttr {
  const text = `${name}${body === undefined ? "" : `<${body}>`}${type ? ` : ${type.text}` : ""}`;
  return { kind: "opaque", text, name, body, type };
}

export type NamedAttribute = readonly [name: string, value: Attribute];

let dictionaries = 0;

/** Named attributes, sorted by name. An op's attributes and properties share one dictionary. */
export class DictionaryAttr {
  readonly kind = "dictionary";
  /** For hashing by identity. It wraps, so that it stays a small integer. */
  readonly serial: number = dictionaries++ & 0xfffffff;
  readonly entries: readonly NamedAttribute[];
  readonly size: number;
  private referenced: readonly string[] | undefined = undefined;
  private spelled: string | undefined = undefined;

  /** Use `dictionaryAttr`, which sorts. */
  constructor(
    entries: readonly NamedAttribute[],
    /** The names that the source wrote as properties. An op's definition adds its own. */
    readonly properties: readonly string[],
  ) {
    this.entries = packed(entries);
    this.size = entries.length;
  }

  get(name: string): Attribute | undefined {
    const { entries } = this;
    for (let i = 0; i < entries.length; i++) if (entries[i][0] === name) return entries[i][1];
    return undefined;
  }

  has(name: string): boolean {
    return this.get(name) !== undefined;
  }

  /** The symbols that it names, at any depth. Every call graph asks this of every op, and ops share dictionaries. */
  get symbols(): readonly string[] {
    this.referenced ??= symbolsIn(this);
    return this.referenced;
  }

  /** The value of a string attribute. */
  string(name: string): string | undefined {
    const value = this.get(name);
    return value?.kind === "string" ? value.value : undefined;
  }

  /** A copy with `name` set, or removed if `value` is undefined. */
  with(name: string, value: Attribute | undefined): DictionaryAttr {
    if (!value) return this.without([name]);
    if (this.get(name) === value) return this;
    return dictionaryAttr([...this.without([name]).entries, [name, value]], this.properties);
  }

  without(names: readonly string[]): DictionaryAttr {
    return this.filter((name) => !names.includes(name));
  }

  filter(keep: (name: string, value: Attribute) => boolean): DictionaryAttr {
    const entries = this.entries.filter(([name, value]) => keep(name, value));
    return entries.length === this.entries.length ? this : new DictionaryAttr(entries, this.properties);
  }

  /** Both dictionaries' entries; `other` wins. */
  merged(other: DictionaryAttr): DictionaryAttr {
    if (!other.size) return this;
    if (this === NO_ATTRIBUTES && !other.properties.length) return other;
    return dictionaryAttr(this.entries.filter((entry) => !other.has(entry[0])).concat(other.entries), this.properties);
  }

  get text(): string {
    this.spelled ??= `{${this.entries.map(entryText).join(", ")}}`;
    return this.spelled;
  }
}

/** The symbols that an attribute names, at any depth. */
export function symbolsIn(attribute: Attribute): readonly string[] {
  const names: string[] = [];
  visitAttributes(attribute, (it) => it.kind === "symbol" && names.push(it.name));
  return names.length ? names : NO_NAMES;
}

function entryText([name, value]: NamedAttribute): string {
  return value.kind === "unit" ? nameText(name) : `${nameText(name)} = ${value.text}`;
}

const NO_NAMES: readonly string[] = [];
export const NO_ATTRIBUTES: DictionaryAttr = new DictionaryAttr([], NO_NAMES);

/** `sort` allocates a kilobyte before it starts, so up to this many are sorted by insertion. */
const FEW_ENTRIES = 16;

/** Takes over `entries`, whose names must differ. */
export function dictionaryAttr(entries: NamedAttribute[], properties: readonly string[] = NO_NAMES): DictionaryAttr {
  if (!entries.length) return NO_ATTRIBUTES;
  if (entries.length > FEW_ENTRIES) entries.sort((a, b) => (a[0] < b[0] ? -1 : 1));
  else {
    for (let i = 1; i < entries.length; i++) {
      const entry = entries[i];
      let place = i;
      for (; place > 0 && entry[0] < entries[place - 1][0]; place--) entries[place] = entries[place - 1];
      entries[place] = entry;
    }
  }
  return new DictionaryAttr(entries, properties);
}

export function sameAttribute(a: Attribute | undefined, b: Attribute | undefined): boolean {
  return a === b || a?.text === b?.text;
}

/** Calls `visit` on the attribute and on all that are nested in it. */
export function visitAttributes(attribute: Attribute, visit: (attribute: Attribute) => void): void {
  visit(attribute);
  if (attribute.kind === "dictionary") for (const entry of attribute.entries) visitAttributes(entry[1], visit);
  else if (attribute.kind === "array") for (const element of attribute.elements) visitAttributes(element, visit);
  else if (attribute.kind === "dialect") for (const nested of attribute.parameters) visitAttributes(nested, visit);
}

type Leaf = Exclude<Attribute, ArrayAttr | DictionaryAttr | DialectAttr>;

/** The dictionary with each attribute that holds no others replaced, at any depth; itself if none changed. */
export function mapAttributes(dictionary: DictionaryAttr, replace: (leaf: Leaf) => Attribute): DictionaryAttr {
  const mapList = (list: readonly Attribute[]): readonly Attribute[] => {
    const mapped = list.map(mapOne);
    return mapped.some((element, i) => element !== list[i]) ? mapped : list;
  };
  const mapOne = (attribute: Attribute): Attribute => {
    if (attribute.kind === "dictionary") return mapAttributes(attribute, replace);
    if (attribute.kind !== "array" && attribute.kind !== "dialect") return replace(attribute);
    const list = attribute.kind === "array" ? attribute.elements : attribute.parameters;
    const mapped = mapList(list);
    if (mapped === list) return attribute;
    return attribute.kind === "array" ? arrayAttr(mapped) : dialectAttr(attribute.name, mapped);
  };
  const values = dictionary.entries.map((entry) => entry[1]);
  const mapped = mapList(values);
  if (mapped === values) return dictionary;
  const entries = dictionary.entries.map(([name], i): NamedAttribute => [name, mapped[i]]);
  return new DictionaryAttr(entries, dictionary.properties);
}
