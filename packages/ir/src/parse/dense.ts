/** The grammar of `dense<...> : type` and `array<type: ...>`. */

import { type Attribute, denseArrayAttr, denseStringsAttr, opaqueAttr } from "../attributes.ts";
import { DenseAttr, denseFromBytes, denseFromHandle } from "../dense.ts";
import { elementSize, scalarCodec, viewOf } from "../scalars.ts";
import { nameText } from "../strings.ts";
import { elementCount, isStatic, sameShape, shapeText, type TensorType, type VectorType } from "../types.ts";
import type { WeightScale } from "../weight-scale.ts";
import { MemorySource, readWeights, type WeightHandle } from "../weights.ts";
import { Char } from "./characters.ts";
import { scanLiteral, scanShortFloat, writeLiteral } from "./numbers.ts";
import type { Scanner } from "./scanner.ts";
import { parseType } from "./types.ts";

type Shaped = TensorType | VectorType;

const NUMERIC_KINDS = ["integer", "index", "float", "complex"];

/** After the word `dense`. The type comes last, so the elements are first skipped, and read once it is known. */
export function parseDense(scanner: Scanner): Attribute {
  const opening = scanner.pos;
  scanner.expect("<");
  const start = scanner.mark();
  skipElements(scanner);
  const length = scanner.pos - start;
  scanner.expect(">");
  const type = parseShapedType(scanner);
  const end = scanner.pos;
  const isNumeric = NUMERIC_KINDS.includes(type.element.kind);
  scanner.pos = start;
  let attribute: Attribute;
  if (!isNumeric) attribute = parseStrings(scanner, type);
  else if (!scalarCodec(type.element)) {
    scanner.pos = opening;
    attribute = opaqueAttr("dense", scanner.balanced(), type);
  } else attribute = scanner.peek() === Char.Quote ? parseHex(scanner, type) : parseNumbers(scanner, type, length);
  scanner.pos = end;
  return attribute;
}

/** After `dense_handle`: the flat encoding's spelling of weights. */
export function parseDenseHandle(scanner: Scanner): Attribute {
  const resolve = scanner.weightSource ?? scanner.fail("expected an attribute");
  scanner.expect("<");
  const source = resolve(scanner.string());
  scanner.expect(",");
  const offset = scanner.integer();
  scanner.expect(",");
  const encoding = scanner.word() === "hex" ? "hex" : "raw";
  const scale = scanner.take(",") ? parseWeightScale(scanner) : undefined;
  scanner.expect(">");
  const type = parseShapedType(scanner);
  const byteLength = elementCount(type.shape) * elementSize(type.element);
  return new DenseAttr(type, { source, offset, byteLength, encoding, scale }, false);
}

function parseWeightScale(scanner: Scanner): WeightScale {
  const run = scanner.integer();
  scanner.expect(",");
  return { run, factors: scanner.string() };
}

/** After the word `array`. */
export function parseDenseArray(scanner: Scanner): Attribute {
  scanner.expect("<");
  const at = scanner.mark();
  const element = parseType(scanner);
  const codec = element.kind === "integer" || element.kind === "float" ? scalarCodec(element) : undefined;
  if (!codec) scanner.fail(`an array cannot hold ${element.text}`, at);
  const view = new DataView(new ArrayBuffer(codec.size));
  const literals: string[] = [];
  const value = (): number => {
    writeLiteral(scanner, scanner.mark(), scanLiteral(scanner), element, codec, view, 0);
    literals.push(codec.literal(view, 0));
    return codec.readNumber(view, 0);
  };
  if (scanner.take(":")) return denseArrayAttr(element, scanner.list(">", value), literals);
  scanner.expect(">");
  return denseArrayAttr(element, []);
}

const ENDS_ELEMENTS = Uint8Array.from({ length: 256 }, (_, code) => +'">/{}:'.includes(String.fromCharCode(code)));

function skipElements(scanner: Scanner): void {
  const { codes, end } = scanner;
  for (let isComment = true; isComment || scanner.peek() === Char.Quote; ) {
    if (scanner.peek() === Char.Quote) scanner.skipString();
    let { pos } = scanner;
    while (pos < end && ENDS_ELEMENTS[codes[pos]] === 0) pos++;
    scanner.pos = pos;
    isComment = codes[pos] === 0x2f && codes[pos + 1] === 0x2f;
  }
}

function parseShapedType(scanner: Scanner): Shaped {
  scanner.expect(":");
  const at = scanner.mark();
  const type = parseType(scanner);
  if ((type.kind !== "tensor" && type.kind !== "vector") || !isStatic(type.shape)) {
    scanner.fail(`dense elements need a tensor or vector type of static shape, not ${type.text}`, at);
  }
  return type;
}

/** Calls `element` for each one in nested lists, or once for a splat, and checks the lists against the type. */
function parseElements(scanner: Scanner, type: Shaped, element: () => void): void {
  const start = scanner.pos;
  const level = (): number[] => {
    if (!scanner.takeChar(Char.LeftSquare)) {
      element();
      return SCALAR;
    }
    scanner.enter();
    let inner: number[] | undefined;
    let count = 0;
    if (!scanner.takeChar(Char.RightSquare)) {
      do {
        const at = scanner.mark();
        const shape = level();
        if (inner && inner !== shape && !sameShape(inner, shape))
          scanner.fail("the lists of a dense literal differ in shape", at);
        inner = shape;
        count++;
      } while (scanner.takeChar(Char.Comma));
      if (!scanner.takeChar(Char.RightSquare)) scanner.expected("',' or ']'");
    }
    scanner.leave();
    return [count, ...(inner ?? [])];
  };
  if (scanner.sees(">")) {
    if (elementCount(type.shape) !== 0) scanner.fail(`${type.text} needs elements, but there are none`, start);
    return;
  }
  const shape = level();
  if (shape.length && !sameShape(shape, type.shape)) {
    scanner.fail(`the elements have shape ${shapeText(shape)}, but the type is ${type.text}`, start);
  }
  scanner.expect(">");
}
const SCALAR: number[] = [];

function parseStrings(scanner: Scanner, type: Shaped): Attribute {
  const values: string[] = [];
  parseElements(scanner, type, () => values.push(scanner.string()));
  return denseStringsAttr(type, elementCount(type.shape) ? values : []);
}

function parseNumbers(scanner: Scanner, type: Shaped, characters: number): Attribute {
  const { element } = type;
  const part = element.kind === "complex" ? element.part : element;
  const codec = scalarCodec(element) ?? scanner.fail(`${element.text} holds no numbers`);
  // The type may claim any size, but the literal cannot hold more elements than characters.
  const capacity = scanner.sees("[") ? Math.min(elementCount(type.shape), characters) : 1;
  const bytes = Buffer.allocUnsafe(capacity * elementSize(element));
  const view = viewOf(bytes);
  let offset = 0;
  const number = (): void => {
    const at = scanner.mark();
    const short = part.kind === "float" && offset < bytes.length ? scanShortFloat(scanner) : Number.NaN;
    if (!Number.isNaN(short)) codec.write(view, offset, short);
    else if (offset < bytes.length) writeLiteral(scanner, at, scanLiteral(scanner), part, codec, view, offset);
    else scanLiteral(scanner);
    offset += codec.size;
  };
  const pair = (): void => {
    scanner.expect("(");
    number();
    scanner.expect(",");
    number();
    scanner.expect(")");
  };
  parseElements(scanner, type, element.kind === "complex" ? pair : number);
  return denseFromBytes(type, bytes);
}

function parseHex(scanner: Scanner, type: Shaped): Attribute {
  const at = scanner.pos;
  const handle = hexHandle(scanner);
  scanner.expect(">");
  return denseFromLiteral(scanner, at, type, handle);
}

/** After the word `dense_resource`. One whose blob the file holds becomes a plain constant. */
export function parseDenseResource(scanner: Scanner): Attribute {
  const at = scanner.mark();
  scanner.expect("<");
  const name = scanner.peek() === Char.Quote ? scanner.string() : scanner.word("a blob's name");
  scanner.expect(">");
  const type = parseShapedType(scanner);
  const handle = scanner.blob(name);
  if (!handle) return opaqueAttr("dense_resource", nameText(name), type);
  const needed = elementCount(type.shape) * elementSize(type.element);
  if (!elementSize(type.element)) scanner.fail(`a blob cannot hold elements of ${type.element.text}`, at);
  if (handle.byteLength !== needed)
    scanner.fail(`the blob holds ${handle.byteLength} bytes, but ${type.text} needs ${needed}`, at);
  return denseFromLiteral(scanner, at, type, handle);
}

function denseFromLiteral(scanner: Scanner, at: number, type: Shaped, handle: WeightHandle): Attribute {
  const count = elementCount(type.shape);
  const size = elementSize(type.element);
  if (type.element.kind === "integer" && type.element.width === 1) {
    return denseFromBytes(type, unpackBooleans(readWeights(handle), count) ?? wrongLength());
  }
  if (handle.byteLength === size) return denseFromBytes(type, readWeights(handle));
  if (handle.byteLength !== count * size) wrongLength();
  return handle.encoding === "hex" ? denseFromHandle(type, handle) : denseFromBytes(type, readWeights(handle));

  function wrongLength(): never {
    scanner.fail(`the hex literal holds ${handle.byteLength} bytes, but ${type.text} needs ${count * size}`, at);
  }
}

/** The bytes of a literal `"0x..."`, which are not read if they are a gap. */
export function hexHandle(scanner: Scanner): WeightHandle {
  if (scanner.peek() !== Char.Quote) scanner.expected("a string of hex digits");
  const at = scanner.pos;
  const gap = scanner.source.gapAt(at + 3);
  scanner.skipString();
  const literal = scanner.source.slice(at + 1, scanner.pos - 1);
  const bytes = Buffer.from(literal.slice(2), "hex");
  if (!literal.startsWith("0x") || 2 * bytes.length + 2 !== literal.length) {
    scanner.fail('expected "0x" and pairs of hex digits', literal.startsWith("0x") ? at + 3 + 2 * bytes.length : at);
  }
  if (gap) return { source: scanner.source.bytes, offset: gap.offset, byteLength: gap.length / 2, encoding: "hex" };
  return { source: new MemorySource(bytes), offset: 0, byteLength: bytes.length, encoding: "raw" };
}

/** TensorFlow's MLIR packs eight `i1` to a byte; current MLIR gives each a byte. */
function unpackBooleans(bytes: Uint8Array, count: number): Uint8Array | undefined {
  if (bytes.length === 1 && (bytes[0] === 0 || bytes[0] === 0xff)) return Uint8Array.of(bytes[0] & 1);
  if (bytes.length === count) return bytes.map((byte) => byte & 1);
  if (bytes.length !== Math.ceil(count / 8)) return undefined;
  return Uint8Array.from({ length: count }, (_, i) => (bytes[i >> 3] >> (i & 7)) & 1);
}
