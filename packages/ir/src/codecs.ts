/** How an op's definition declares an attribute: the plain value that rules see, and its spelling in the IR. */

import {
  type Attribute,
  arrayAttr,
  boolAttr,
  type DictionaryAttr,
  denseArrayAttr,
  floatAttr,
  integerAttr,
  stringAttr,
  symbolAttr,
  typeAttr,
  UNIT,
} from "./attributes.ts";
import type { DenseAttr } from "./dense.ts";
import { type FloatType, f32, i1, i32, i64, type Type } from "./types.ts";

/** `Optional` says that the attribute may be left out, and then reads as `fallback`. */
export interface AttributeCodec<T, Optional extends boolean = boolean> {
  /** Completes "attribute 'x' must be ...". */
  readonly expects: string;
  readonly isOptional: Optional;
  readonly fallback: T | undefined;
  /** Undefined if the attribute is of another kind. */
  decode(attribute: Attribute): T | undefined;
  /** Undefined leaves the attribute out. */
  encode(value: T): Attribute | undefined;
}

export interface RequiredCodec<T> extends AttributeCodec<T, false> {
  /** The attribute has a default. */
  or(fallback: T): AttributeCodec<T, true>;
  readonly optional: AttributeCodec<T | undefined, true>;
}

export function attributeCodec<T>(
  expects: string,
  decode: (attribute: Attribute) => T | undefined,
  encode: (value: T) => Attribute | undefined,
): RequiredCodec<T> {
  const encodeIfSet = (value: T | undefined): Attribute | undefined =>
    value === undefined ? undefined : encode(value);
  return {
    expects,
    isOptional: false,
    fallback: undefined,
    decode,
    encode,
    or: (fallback) => ({ expects, isOptional: true, fallback, decode, encode }),
    optional: { expects, isOptional: true, fallback: undefined, decode, encode: encodeIfSet },
  };
}

function intOf(type: Type): RequiredCodec<number> {
  return attributeCodec(
    "an integer",
    (attribute) => (attribute.kind === "integer" && attribute.type !== i1 ? Number(attribute.value) : undefined),
    (value) => integerAttr(value, type),
  );
}

function floatOf(type: FloatType): RequiredCodec<number> {
  return attributeCodec(
    "a float",
    (attribute) => (attribute.kind === "float" ? attribute.value : undefined),
    (value) => floatAttr(value, type),
  );
}

/** `[a, b]`. */
function listOf<T>(item: AttributeCodec<T>): RequiredCodec<readonly T[]> {
  return attributeCodec<readonly T[]>(
    `an array whose elements are each ${item.expects}`,
    (attribute) => {
      if (attribute.kind !== "array") return undefined;
      const values: T[] = [];
      for (const element of attribute.elements) {
        const value = item.decode(element);
        if (value === undefined) return undefined;
        values.push(value);
      }
      return values;
    },
    (values) => arrayAttr(values.map((value) => item.encode(value) ?? UNIT)),
  );
}

/** `array<i64: 1, 2>`. */
function denseArrayOf(element: Type): RequiredCodec<readonly number[]> {
  return attributeCodec<readonly number[]>(
    `an array<${element.text}>`,
    (attribute) => (attribute.kind === "dense-array" && attribute.element === element ? attribute.values : undefined),
    (values) => denseArrayAttr(element, values),
  );
}

/** A string with a fixed set of values. */
function oneOf<const T extends string>(...choices: readonly T[]): RequiredCodec<T> {
  return attributeCodec<T>(
    `one of ${choices.map((choice) => `"${choice}"`).join(", ")}`,
    (attribute) => choices.find((choice) => attribute.kind === "string" && attribute.value === choice),
    stringAttr,
  );
}

const int = intOf(i64);
const float = floatOf(f32);
const string = attributeCodec("a string", (it) => (it.kind === "string" ? it.value : undefined), stringAttr);
const symbol = attributeCodec("a symbol", (it) => (it.kind === "symbol" ? it.name : undefined), symbolAttr);
const type = attributeCodec("a type", (it) => (it.kind === "type" ? it.value : undefined), typeAttr);
const same = <T>(value: T): T => value;

/** The codecs for builtin attributes. */
export const attr = {
  any: attributeCodec<Attribute>("an attribute", same, same),
  bool: attributeCodec<boolean>(
    "a boolean",
    (it) => (it.kind === "integer" && it.type === i1 ? it.value !== 0n : undefined),
    boolAttr,
  ),
  /** A unit attribute: true when present. */
  flag: attributeCodec<boolean>(
    "a unit attribute",
    (it) => it.kind === "unit" || undefined,
    (value) => (value ? UNIT : undefined),
  ).or(false),
  int,
  int32: intOf(i32),
  /** A 64-bit integer that must stay exact, such as a seed. */
  bigint: attributeCodec<bigint>("an integer", (it) => (it.kind === "integer" ? it.value : undefined), integerAttr),
  float,
  string,
  symbol,
  type,
  dense: attributeCodec<DenseAttr>("dense elements", (it) => (it.kind === "dense" ? it : undefined), same),
  dictionary: attributeCodec<DictionaryAttr>("a dictionary", (it) => (it.kind === "dictionary" ? it : undefined), same),
  ints: listOf(int),
  floats: listOf(float),
  strings: listOf(string),
  symbols: listOf(symbol),
  types: listOf(type),
  intOf,
  floatOf,
  listOf,
  denseArrayOf,
  oneOf,
};
