/** MLIR's types. They are interned, so `===` compares them, and each holds its own spelling as `text`. */

import { FLOAT_TYPES, type FloatFormat } from "./floats.ts";
import { packed } from "./lists.ts";
import { detached } from "./strings.ts";

/** The size of a dimension that is unknown until run time. */
export const DYNAMIC = -1;

export type Shape = readonly number[];

interface Interned {
  readonly text: string;
  readonly serial: number;
}

export interface IntegerType extends Interned {
  readonly kind: "integer";
  readonly width: number;
  readonly signedness: "signless" | "signed" | "unsigned";
}
export interface IndexType extends Interned {
  readonly kind: "index";
}
export interface FloatType extends Interned {
  readonly kind: "float";
  readonly width: number;
  readonly format: FloatFormat | undefined;
}
export interface ComplexType extends Interned {
  readonly kind: "complex";
  readonly part: Type;
}
export interface TensorType extends Interned {
  readonly kind: "tensor";
  /** Undefined when the rank is unknown. */
  readonly shape: Shape | undefined;
  readonly element: Type;
  /** The text of the encoding attribute, or "". */
  readonly encoding: string;
}
export interface VectorType extends Interned {
  readonly kind: "vector";
  readonly shape: Shape;
  readonly element: Type;
}
export interface TupleType extends Interned {
  readonly kind: "tuple";
  readonly members: readonly Type[];
}
export interface FunctionType extends Interned {
  readonly kind: "function";
  readonly inputs: readonly Type[];
  readonly results: readonly Type[];
}
/** `!dialect.name` or `!dialect.name<type, ...>`. */
export interface DialectType extends Interned {
  readonly kind: "dialect";
  readonly name: string;
  readonly parameters: readonly Type[];
}
/** A type that is only carried along: `none`, memrefs, and dialect types whose parameters are not types. */
export interface OpaqueType extends Interned {
  readonly kind: "opaque";
}

export type Type =
  | IntegerType
  | IndexType
  | FloatType
  | ComplexType
  | TensorType
  | VectorType
  | TupleType
  | FunctionType
  | DialectType
  | OpaqueType;

let serials = 0;

function interner<T extends Type>(): (text: string, make: (interned: Interned) => T) => T {
  const known = new Map<string, T>();
  return (text, make) => {
    let type = known.get(text);
    if (!type) {
      type = make({ text: detached(text), serial: ++serials });
      known.set(type.text, type);
    }
    return type;
  };
}

export function typeListText(types: readonly Type[]): string {
  let text = "";
  for (let i = 0; i < types.length; i++) text += i ? `, ${types[i].text}` : types[i].text;
  return text;
}

/** What follows `->` in a signature: one type bare, anything else in parentheses. */
export function resultListText(types: readonly Type[]): string {
  return types.length === 1 && types[0].kind !== "function" ? types[0].text : `(${typeListText(types)})`;
}

const integers = interner<IntegerType>();
const INTEGER_PREFIX = { signless: "i", signed: "si", unsigned: "ui" };
export function integerType(width: number, signedness: IntegerType["signedness"] = "signless"): IntegerType {
  return integers(INTEGER_PREFIX[signedness] + width, (own) => ({ kind: "integer", ...own, width, signedness }));
}

const floats = interner<FloatType>();
export function floatType(name: string): FloatType {
  return floats(name, (own) => {
    const layout = FLOAT_TYPES.get(name);
    if (!layout) throw new Error(`no float type is named ${name}`);
    return { kind: "float", ...own, width: layout.width, format: layout.format };
  });
}

const complexes = interner<ComplexType>();
export function complexType(part: Type): ComplexType {
  return complexes(`complex<${part.text}>`, (own) => ({ kind: "complex", ...own, part }));
}

const tuples = interner<TupleType>();
export function tupleType(members: readonly Type[]): TupleType {
  return tuples(`tuple<${typeListText(members)}>`, (own) => ({ kind: "tuple", ...own, members: [...members] }));
}

const functions = interner<FunctionType>();
export function functionType(inputs: readonly Type[], results: readonly Type[]): FunctionType {
  const text = `(${typeListText(inputs)}) -> ${resultListText(results)}`;
  return functions(text, (own) => ({ kind: "function", ...own, inputs: [...inputs], results: [...results] }));
}

const dialectTypes = interner<DialectType>();
export function dialectType(name: string, parameters: readonly Type[] = []): DialectType {
  const text = parameters.length ? `!${name}<${typeListText(parameters)}>` : `!${name}`;
  return dialectTypes(text, (own) => ({ kind: "dialect", ...own, name: detached(name), parameters: [...parameters] }));
}

const opaques = interner<OpaqueType>();
export function opaqueType(text: string): OpaqueType {
  return opaques(text, (own) => ({ kind: "opaque", ...own }));
}

function dimensionsText(shape: Shape | undefined): string {
  return shape ? shape.map((size) => (size === DYNAMIC ? "?x" : `${size}x`)).join("") : "*x";
}

const vectors = interner<VectorType>();
export function vectorType(shape: Shape, element: Type): VectorType {
  const text = `vector<${dimensionsText(shape)}${element.text}>`;
  return vectors(text, (own) => ({ kind: "vector", ...own, shape: [...shape], element }));
}

// Every shape rule and lowering makes tensor types, so they are found by a numeric hash and not by their text.
const tensors = new Map<number, TensorType[]>();
export function tensorType(shape: Shape | undefined, element: Type, encoding = ""): TensorType {
  let hash = element.serial;
  if (shape) for (let i = 0; i < shape.length; i++) hash = (Math.imul(hash, 1000003) + shape[i] + 2) & 0x3fffffff;
  const bucket = tensors.get(hash);
  if (bucket) {
    for (const type of bucket) {
      if (type.element === element && type.encoding === encoding && sameShape(type.shape, shape)) return type;
    }
  }
  if (shape?.some((size) => !Number.isSafeInteger(size) || size < DYNAMIC)) {
    throw new Error(`[${shape.join(", ")}] is not a shape`);
  }
  const type: TensorType = {
    kind: "tensor",
    text: detached(`tensor<${dimensionsText(shape)}${element.text}${encoding && `, ${encoding}`}>`),
    serial: ++serials,
    shape: shape && packed(shape.map((size) => (size < 2 ** 30 ? size | 0 : size))),
    element,
    encoding: detached(encoding),
  };
  if (bucket) bucket.push(type);
  else tensors.set(hash, [type]);
  return type;
}

export function sameShape(a: Shape | undefined, b: Shape | undefined): boolean {
  if (!a || !b || a.length !== b.length) return a === b;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

export const i1: IntegerType = integerType(1);
export const i8: IntegerType = integerType(8);
export const i16: IntegerType = integerType(16);
export const i32: IntegerType = integerType(32);
export const i64: IntegerType = integerType(64);
export const ui8: IntegerType = integerType(8, "unsigned");
export const ui16: IntegerType = integerType(16, "unsigned");
export const ui32: IntegerType = integerType(32, "unsigned");
export const ui64: IntegerType = integerType(64, "unsigned");
export const bf16: FloatType = floatType("bf16");
export const f16: FloatType = floatType("f16");
export const f32: FloatType = floatType("f32");
export const f64: FloatType = floatType("f64");
export const indexType: IndexType = { kind: "index", text: "index", serial: ++serials };
export const noneType: OpaqueType = opaqueType("none");

/** The shape of a tensor or vector; undefined for an unranked tensor or any other type. */
export function shapeOf(type: Type): Shape | undefined {
  return type.kind === "tensor" || type.kind === "vector" ? type.shape : undefined;
}

/** The element type of a tensor or vector; any other type is its own element. */
export function elementOf(type: Type): Type {
  return type.kind === "tensor" || type.kind === "vector" ? type.element : type;
}

/** Whether the rank and every dimension are known. It does not narrow: false says nothing of the rank. */
export function isStatic(shape: Shape | undefined): boolean {
  return shape !== undefined && !shape.includes(DYNAMIC);
}

/** The product of the dimensions, or DYNAMIC if that is unknown. */
export function elementCount(shape: Shape | undefined): number {
  if (!shape) return DYNAMIC;
  let count = 1;
  for (let i = 0; i < shape.length; i++) {
    if (shape[i] === 0) return 0;
    count = count < 0 || shape[i] === DYNAMIC ? DYNAMIC : count * shape[i];
  }
  return count;
}

/** `[2, ?, 3]`, for messages. */
export function shapeText(shape: Shape | undefined): string {
  return shape ? `[${shape.map((size) => (size === DYNAMIC ? "?" : size)).join(", ")}]` : "[unknown rank]";
}
