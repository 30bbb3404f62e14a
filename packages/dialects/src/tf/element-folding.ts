/** Folds elementwise ops on small constants, splats and partly known shapes. */

import {
  type DenseAttr,
  denseOf,
  elementCount,
  type IntegerType,
  i1,
  type Knowledge,
  MemorySource,
  type PartialInts,
  type Scalar,
  type Shape,
  scalarCodec,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { broadcastIndices, tryBroadcast } from "./broadcast.ts";

/** A folder reads no larger constant from a file, splats aside. It covers a normalization's vectors. */
export const MAX_FOLDED_ELEMENTS = 4096;
/** A table of floats that folders compute, such as a bank of mel filters, may be larger. */
const MAX_TABLE_ELEMENTS = 32768;

/** The most elements that a folder makes of this type. */
export function foldLimit(element: Type): number {
  return element.kind === "float" ? MAX_TABLE_ELEMENTS : MAX_FOLDED_ELEMENTS;
}

export function isCheapToRead({ count, element, handle }: DenseAttr): boolean {
  return count <= (!handle || handle.source instanceof MemorySource ? foldLimit(element) : MAX_FOLDED_ELEMENTS);
}

/**
 * An op on single elements. Undefined declines. Integers (and booleans, as 0 or 1) wrap afterwards and floats are
 * rounded once, so `float` is only for operations that IEEE 754 rounds exactly, on which back ends agree,
 * and for the few functions that say why they are an exception.
 */
export interface Kernel {
  int?(x: bigint, y: bigint, z: bigint, type: IntegerType): bigint | boolean | undefined;
  float?(x: number, y: number, z: number): number | boolean | undefined;
}

export const larger = (x: bigint, y: bigint): bigint => (x - y > 0n ? x : y);
export const smaller = (x: bigint, y: bigint): bigint => (x - y < 0n ? x : y);

/** The value's constant, if it is real and cheap to read. */
export function smallConstant(value: Value, known: Knowledge): DenseAttr | undefined {
  const constant = known.constant(value);
  if (!constant || constant.element.kind === "complex") return undefined;
  return scalarCodec(constant.element) && (constant.isSplat || isCheapToRead(constant)) ? constant : undefined;
}

/** Whether every element of the value is known to be `number`. */
export function isSplatOf(value: Value, number: number, known: Knowledge): boolean {
  const constant = known.constant(value);
  if (constant?.splatNumber() !== number) return false;
  return constant.element.kind !== "complex" || constant.reshaped([]).numbers()[1] === 0;
}

/** The constant with a splat cut down to one element. */
export function compact(constant: DenseAttr): DenseAttr {
  return constant.isSplat ? constant.reshaped([]) : constant;
}

/** Back ends differ on whether they flush subnormal numbers to zero, so those are left to run time. */
export function isSubnormal(value: Scalar, type: Type): boolean {
  return typeof value === "number" && value !== 0 && Math.abs(value) < smallestNormal(type);
}

function smallestNormal(type: Type): number {
  return (type.kind === "float" && type.format?.smallestNormal) || 0;
}

function hasSubnormal(values: Float64Array, type: Type): boolean {
  const least = smallestNormal(type);
  for (let i = 0; i < values.length; i++) if (values[i] < least && values[i] > -least && values[i] !== 0) return true;
  return false;
}

/** The kernel over constant operands, broadcast against each other. The last operand's type picks the kernel. */
export function foldElements(
  kernel: Kernel,
  operands: readonly Value[],
  element: Type,
  known: Knowledge,
): DenseAttr | undefined {
  const constants: DenseAttr[] = [];
  let shape: Shape | undefined = [];
  for (const operand of operands) {
    const constant = smallConstant(operand, known);
    shape = constant && tryBroadcast(shape, constant.shape);
    if (!constant || !shape) return undefined;
    constants.push(constant);
  }
  const type = tensorType(shape, element);
  if (elementCount(shape) === 0) return denseOf(type, []);
  const computed = constants.every((constant) => constant.isSplat) ? [] : shape;
  const count = elementCount(computed);
  if (count > foldLimit(element)) return undefined;

  const source = constants[constants.length - 1].element;
  const { int, float } = kernel;
  if (source.kind === "integer" && int) {
    const [x, y = x, z = x] = constants.map(compact).map((constant) => {
      const values = constant.bigints();
      return values.length === count ? values : broadcastIndices(constant.shape, computed).map((at) => values[at]);
    });
    const results = x.map((_, i) => int(x[i], y[i], z[i], source));
    return results.every((value) => value !== undefined) ? denseOf(type, results) : undefined;
  }
  if (source.kind !== "float" || !float) return undefined;
  const columns = constants.map(compact).map((constant) => {
    const values = constant.doubles();
    if (values.length === count) return values;
    if (values.length === 1) return new Float64Array(count).fill(values[0]);
    return new Float64Array(broadcastIndices(constant.shape, computed).map((at) => values[at]));
  });
  if (columns.some((column) => hasSubnormal(column, source))) return undefined;
  const [x, y = x, z = x] = columns;
  const results = mapFloats(float, x, y, z);
  return results && !hasSubnormal(results, element) ? denseOf(type, results) : undefined;
}

/** A small function of its own, which V8 optimises soon: a network's normalizations fold a million elements. */
function mapFloats(
  float: NonNullable<Kernel["float"]>,
  x: Float64Array,
  y: Float64Array,
  z: Float64Array,
): Float64Array | undefined {
  const results = new Float64Array(x.length);
  for (let i = 0; i < x.length; i++) {
    const result = float(x[i], y[i], z[i]);
    if (result === undefined) return undefined;
    results[i] = +result;
  }
  return results;
}

/** `value` as the type would hold it, if a JavaScript number holds that exactly. */
export function wrappedInt(value: bigint | boolean | undefined, type: IntegerType): number | undefined {
  if (value === undefined) return undefined;
  const wrap = type === i1 || type.signedness === "unsigned" ? BigInt.asUintN : BigInt.asIntN;
  const wrapped = Number(wrap(type.width, BigInt(value)));
  return Number.isSafeInteger(wrapped) ? wrapped : undefined;
}

/** Combines what is known of scalars and vectors, place by place. A vector of one element is broadcast. */
export function zipInts(
  operands: readonly Value[],
  known: Knowledge,
  combine: (elements: PartialInts) => number | undefined,
): PartialInts | undefined {
  const lists: PartialInts[] = [];
  let length = 1;
  for (const operand of operands) {
    const list = known.ints(operand);
    if (!list || (list.length !== 1 && length !== 1 && list.length !== length)) return undefined;
    if (list.length !== 1) length = list.length;
    lists.push(list);
  }
  return Array.from({ length }, (_, i) => combine(lists.map((list) => list[list.length === 1 ? 0 : i])));
}

/** Whether the element is known, and was read without loss. */
export function isExactInt(element: number | undefined): element is number {
  return Number.isSafeInteger(element);
}

/** The kernel over partly known integers. */
export function foldPartial(
  { int }: Kernel,
  operands: readonly Value[],
  element: Type,
  known: Knowledge,
): PartialInts | undefined {
  const source = operands[0].element;
  if (!int || source.kind !== "integer" || element.kind !== "integer") return undefined;
  return zipInts(operands, known, (elements) => {
    if (!elements.every(isExactInt)) return undefined;
    const [x, y = x, z = x] = elements.map(BigInt);
    return wrappedInt(int(x, y, z, source), element);
  });
}
