/** The grammar of attributes. */

import {
  type Attribute,
  arrayAttr,
  boolAttr,
  type DictionaryAttr,
  dialectAttr,
  dictionaryAttr,
  floatAttrFromBytes,
  integerAttr,
  locationAttr,
  type NamedAttribute,
  opaqueAttr,
  stringAttr,
  symbolAttr,
  typeAttr,
  UNIT,
} from "../attributes.ts";
import { dialectNamed } from "../registry.ts";
import { scalarCodec, viewOf } from "../scalars.ts";
import { f64, i64, type Type } from "../types.ts";
import { Char } from "./characters.ts";
import { parseDense, parseDenseArray, parseDenseHandle, parseDenseResource } from "./dense.ts";
import { parseLocation } from "./locations.ts";
import { integerValue, isFloatLiteral, writeLiteral } from "./numbers.ts";
import type { Scanner } from "./scanner.ts";
import { parseOptionalType, parseType } from "./types.ts";

export function parseAttribute(scanner: Scanner): Attribute {
  scanner.enter();
  const attribute = parseOne(scanner);
  scanner.leave();
  return attribute;
}

/** `{name = value, flag}`. */
export function parseDictionary(scanner: Scanner): DictionaryAttr {
  const start = scanner.mark();
  scanner.expect("{");
  const dictionary = dictionaryAttr(scanner.list("}", () => sharedEntry(scanner)));
  const repeated = repeatedName(dictionary);
  return repeated ? scanner.fail(`the attribute '${repeated}' is given twice`, start) : dictionary;
}

/** `<{properties}>` and `{attributes}` as one dictionary. */
export function joinProperties(
  scanner: Scanner,
  properties: DictionaryAttr,
  attributes: DictionaryAttr,
): DictionaryAttr {
  if (!properties.size) return attributes;
  const names = properties.entries.map((entry) => entry[0]);
  const joined = dictionaryAttr(properties.entries.concat(attributes.entries), names);
  const repeated = repeatedName(joined);
  return repeated ? scanner.fail(`'${repeated}' is given both as a property and as an attribute`) : joined;
}

function repeatedName({ entries }: DictionaryAttr): string | undefined {
  for (let i = 1; i < entries.length; i++) if (entries[i][0] === entries[i - 1][0]) return entries[i][0];
  return undefined;
}

function sharedEntry(scanner: Scanner): NamedAttribute {
  scanner.peek();
  return scanner.shared(scanner.entries, scanner.endOfItem(false), parseEntry);
}

function parseEntry(scanner: Scanner): NamedAttribute {
  const name = scanner.peek() === Char.Quote ? scanner.string() : scanner.optionalWord();
  if (!name) scanner.expected("an attribute's name");
  return [name, scanner.takeChar(Char.Equal) ? parseAttribute(scanner) : UNIT];
}

function trailingType(scanner: Scanner): Type | undefined {
  return scanner.takeChar(Char.Colon) ? parseType(scanner) : undefined;
}

function parseOne(scanner: Scanner): Attribute {
  switch (scanner.peek()) {
    case Char.Quote:
      return stringAttr(scanner.string(), trailingType(scanner));
    case Char.LeftSquare:
      scanner.pos++;
      return arrayAttr(scanner.list("]", () => parseAttribute(scanner)));
    case Char.LeftBrace:
      return parseDictionary(scanner);
    case Char.Hash:
      return parseDialectAttribute(scanner);
    case Char.At: {
      const name = scanner.symbol();
      const nested: string[] = [];
      while (scanner.take("::")) nested.push(scanner.symbol());
      return symbolAttr(name, nested);
    }
  }
  const start = scanner.pos;
  const literal = scanner.optionalNumber();
  if (literal) return parseNumber(scanner, start, literal);
  const word = scanner.optionalWord();
  switch (word) {
    case "true":
    case "false":
      return boolAttr(word === "true");
    case "unit":
      return UNIT;
    case "dense":
      return parseDense(scanner);
    case "dense_handle":
      return parseDenseHandle(scanner);
    case "array":
      return parseDenseArray(scanner);
    case "affine_map":
    case "affine_set":
    case "strided":
      return opaqueAttr(word, scanner.balanced());
    case "dense_resource":
      return parseDenseResource(scanner);
    case "sparse":
      return opaqueAttr(word, scanner.balanced(), trailingType(scanner) ?? scanner.expected("':' and a type"));
    case "distinct": {
      scanner.expect("[");
      const id = scanner.integer();
      scanner.expect("]");
      return opaqueAttr(`distinct[${id}]`, scanner.balanced());
    }
    case "loc": {
      scanner.expect("(");
      const location = parseLocation(scanner);
      scanner.expect(")");
      return locationAttr(location);
    }
  }
  scanner.pos = start;
  return typeAttr(parseOptionalType(scanner) ?? scanner.expected("an attribute"));
}

function parseNumber(scanner: Scanner, at: number, literal: string): Attribute {
  const type = trailingType(scanner) ?? (isFloatLiteral(literal) ? f64 : i64);
  if (type.kind !== "float") return integerAttr(integerValue(scanner, at, literal, type), type);
  const codec = scalarCodec(type);
  if (!codec) return opaqueAttr(literal, undefined, type);
  const bytes = Buffer.allocUnsafe(codec.size);
  writeLiteral(scanner, at, literal, type, codec, viewOf(bytes), 0);
  return floatAttrFromBytes(bytes, type);
}

function parseDialectAttribute(scanner: Scanner): Attribute {
  const start = scanner.pos++;
  const name = scanner.suffix();
  const hasBody = scanner.codes[scanner.pos] === Char.Less;
  if (!hasBody && !name.includes(".")) {
    scanner.alias(`#${name}`);
    return scanner.attributeAliases.get(`#${name}`) ?? scanner.fail(`the alias #${name} is not defined`, start);
  }
  if (hasBody && dialectNamed(name.split(".", 1)[0])?.nestingAttributes?.includes(name)) {
    scanner.pos++;
    return dialectAttr(
      name,
      scanner.list(">", () => parseAttribute(scanner)),
    );
  }
  return opaqueAttr(`#${name}`, hasBody ? scanner.balanced() : undefined, trailingType(scanner));
}
