/** The grammar of types. */

import { FLOAT_TYPES } from "../floats.ts";
import { dialectNamed } from "../registry.ts";
import {
  complexType,
  DYNAMIC,
  dialectType,
  floatType,
  functionType,
  indexType,
  integerType,
  noneType,
  opaqueType,
  type Type,
  tensorType,
  tupleType,
  vectorType,
} from "../types.ts";
import { parseAttribute } from "./attributes.ts";
import { Char, isDigit } from "./characters.ts";
import type { Scanner } from "./scanner.ts";

const MAX_RANK = 254;
const MAX_INTEGER_WIDTH = 4096;

const named = new Map<string, Type>([
  ["index", indexType],
  ["none", noneType],
  ...[...FLOAT_TYPES.keys()].map((name): [string, Type] => [name, floatType(name)]),
]);

export function parseType(scanner: Scanner): Type {
  return parseOptionalType(scanner) ?? scanner.expected("a type");
}

export function parseOptionalType(scanner: Scanner): Type | undefined {
  scanner.enter();
  const code = scanner.peek();
  let type: Type | undefined;
  if (code === Char.Bang) type = parseDialectType(scanner);
  else if (code === Char.LeftParen) type = functionType(...parseSignature(scanner));
  else if (scanner.takeWord("tensor")) type = scanner.shared(scanner.tensorTypes, scanner.endOfItem(true), parseTensor);
  else type = parseBuiltinType(scanner);
  scanner.leave();
  return type;
}

/** `(type, ...) -> results`, not interned. */
export function parseSignature(scanner: Scanner): [inputs: Type[], results: Type[]] {
  scanner.expect("(");
  const inputs = scanner.list(")", () => parseType(scanner));
  scanner.expect("->");
  return [inputs, parseResultTypes(scanner)];
}

/** One type, or any number in parentheses. */
export function parseResultTypes(scanner: Scanner): Type[] {
  return scanner.takeChar(Char.LeftParen) ? scanner.list(")", () => parseType(scanner)) : [parseType(scanner)];
}

function parseBuiltinType(scanner: Scanner): Type | undefined {
  const start = scanner.pos;
  const word = scanner.optionalWord();
  switch (word) {
    case "vector":
      return parseVector(scanner);
    case "memref":
      return opaqueType(`memref<${scanner.balanced()}>`);
    case "tuple":
      scanner.expect("<");
      return tupleType(scanner.list(">", () => parseType(scanner)));
    case "complex": {
      scanner.expect("<");
      const part = parseType(scanner);
      if (part.kind !== "float" && part.kind !== "integer")
        scanner.fail(`${part.text} cannot be part of a complex`, start);
      scanner.expect(">");
      return complexType(part);
    }
  }
  const type = named.get(word);
  if (type) return type;
  const integer = /^([su]?)i(\d+)$/.exec(word);
  if (!integer) {
    scanner.pos = start;
    return undefined;
  }
  const width = Number(integer[2]);
  if (width > MAX_INTEGER_WIDTH)
    scanner.fail(`integers are at most ${MAX_INTEGER_WIDTH} bits wide`, start, "too-large");
  const made = integerType(width, integer[1] === "" ? "signless" : integer[1] === "s" ? "signed" : "unsigned");
  named.set(made.text, made);
  return made;
}

/** `2x?x`, up to the element type. */
function parseDimensions(scanner: Scanner): number[] {
  const { codes } = scanner;
  const shape: number[] = [];
  for (let code = scanner.peek(); isDigit(code) || code === 0x3f; code = scanner.peek()) {
    const start = scanner.pos;
    let size = 0;
    if (code === 0x3f) {
      size = DYNAMIC;
      scanner.pos++;
    } else {
      for (; isDigit(code); code = codes[++scanner.pos]) size = size * 10 + (code - 0x30);
      if (size > Number.MAX_SAFE_INTEGER) scanner.fail("a dimension must be below 2^53", start, "too-large");
    }
    if (shape.push(size) > MAX_RANK) scanner.fail(`a shape has at most ${MAX_RANK} dimensions`, start, "too-large");
    if (!scanner.takeChar(0x78)) scanner.expected("'x' after a dimension");
  }
  return shape;
}

function parseTensor(scanner: Scanner): Type {
  scanner.expect("<");
  let shape: number[] | undefined;
  if (scanner.takeChar(0x2a)) scanner.expect("x");
  else shape = parseDimensions(scanner);
  const at = scanner.mark();
  const element = parseType(scanner);
  if (element.kind === "tensor" || element.kind === "function" || element.kind === "tuple" || element === noneType) {
    scanner.fail(`${element.text} cannot be a tensor's element`, at);
  }
  const encoding = shape && scanner.takeChar(Char.Comma) ? parseAttribute(scanner).text : "";
  scanner.expect(">");
  return tensorType(shape, element, encoding);
}

function parseVector(scanner: Scanner): Type {
  const start = scanner.pos;
  scanner.expect("<");
  const shape = parseDimensions(scanner);
  // A scalable dimension, as in vector<[4]xf32>, has no fixed size.
  if (scanner.sees("[")) {
    scanner.pos = start;
    return opaqueType(`vector<${scanner.balanced()}>`);
  }
  if (shape.some((size) => size <= 0)) scanner.fail("a vector's dimensions must be positive", start);
  const at = scanner.mark();
  const element = parseType(scanner);
  if (!["integer", "index", "float", "dialect", "opaque"].includes(element.kind) || element === noneType) {
    scanner.fail(`${element.text} cannot be a vector's element`, at);
  }
  scanner.expect(">");
  return vectorType(shape, element);
}

function parseDialectType(scanner: Scanner): Type {
  const start = scanner.pos++;
  const name = scanner.suffix();
  const hasBody = scanner.codes[scanner.pos] === Char.Less;
  if (!hasBody && !name.includes(".")) {
    scanner.alias(`!${name}`);
    return scanner.typeAliases.get(`!${name}`) ?? scanner.fail(`the type alias !${name} is not defined`, start);
  }
  const dialect = dialectNamed(name.split(".", 1)[0]);
  if (hasBody && !dialect?.nestingTypes?.includes(name)) return opaqueType(`!${name}<${scanner.balanced()}>`);
  const type = dialectType(name, hasBody && scanner.take("<") ? scanner.list(">", () => parseType(scanner)) : []);
  const problem = dialect?.checkType?.(type);
  return problem ? scanner.fail(problem, start) : type;
}
