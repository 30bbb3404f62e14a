/** Ops that change an element's type or replace its value, and keep the shape. */

import {
  attr,
  DYNAMIC,
  defineOp,
  denseFromBytes,
  elementSize,
  i1,
  invalid,
  isStatic,
  meetTypes,
  type Shape,
  scalarCodec,
  shapeText,
  splatOf,
  Trait,
  type Type,
  tensorType,
} from "@passmill/ir";
import {
  foldElements,
  foldPartial,
  type Kernel,
  MAX_FOLDED_ELEMENTS,
  smallConstant,
  wrappedInt,
} from "./element-folding.ts";
import { withoutRef } from "./types.ts";

function converting(to: Type): Kernel {
  if (to === i1) return { int: (x) => x !== 0n, float: (x) => x !== 0 };
  if (to.kind === "integer") {
    // A float that the integer type cannot hold converts differently on each back end.
    const fits = (x: number): boolean => Number.isFinite(x) && wrappedInt(BigInt(x), to) === x;
    return { int: (x) => x, float: (x) => (fits(Math.trunc(x)) ? Math.trunc(x) : undefined) };
  }
  if (to.kind !== "float" || to.format?.special !== "ieee") return {};
  // Back ends may reach a narrow float through f32, which rounds twice.
  const roundsOnce = (x: number): boolean => to.width >= 32 || Object.is(Math.fround(x), x);
  return {
    int: (x) => (Number.isSafeInteger(Number(x)) && roundsOnce(Number(x)) ? x : undefined),
    float: (x) => (roundsOnce(x) ? x : undefined),
  };
}

/** Also the cast between two types that say more or less about one value. `Truncate` rounds floats towards zero. */
export const Cast = defineOp("tf.Cast", {
  operands: ["x"],
  attributes: { Truncate: attr.bool.or(false) },
  traits: Trait.Elementwise,
  infer: ({ x }, op) => tensorType(x.shape, meetTypes(x.element, op.result.element) ?? op.result.element),
  fold({ x, Truncate }, { result }, known) {
    if (x.type === result.type) return x;
    if (x.element === result.element) return known.constant(x);
    if (!known.constant(x) || result.element.kind === "complex" || !scalarCodec(result.element)) return undefined;
    if (Truncate && x.element.kind === "float" && result.element.kind === "float") return undefined;
    return foldElements(converting(result.element), [x], result.element, known);
  },
  foldInts: ({ x }, { result }, known) => foldPartial(converting(result.element), [x], result.element, known),
});

/** A wider element takes up the last axis, and a narrower one adds an axis. */
function bitcastShape(shape: Shape, from: Type, to: Type): Shape | undefined {
  const ratio = elementSize(to) / elementSize(from);
  if (!ratio || !Number.isFinite(ratio)) return undefined;
  if (ratio <= 1) return ratio === 1 ? shape : [...shape, 1 / ratio];
  if (shape.at(-1) !== ratio && shape.at(-1) !== DYNAMIC) {
    invalid(`needs a last axis of ${ratio} to make ${to.text} from ${from.text}, but got ${shapeText(shape)}`);
  }
  return shape.slice(0, -1);
}

export const Bitcast = defineOp("tf.Bitcast", {
  operands: ["x"],
  infer: ({ x }, { result: { element } }) => tensorType(x.shape && bitcastShape(x.shape, x.element, element), element),
  fold({ x }, { result }, known) {
    if (x.type === result.type) return x;
    const constant = smallConstant(x, known);
    if (!constant || constant.count > MAX_FOLDED_ELEMENTS || result.element === i1) return undefined;
    const shape = bitcastShape(constant.shape, constant.element, result.element);
    return shape && denseFromBytes(tensorType(shape, result.element), constant.bytes());
  },
  canonicalize({ x }, op): boolean {
    if (x.op?.definition !== op.definition) return false;
    // Narrowing twice adds two axes, where narrowing once adds one.
    const [source] = x.op.operands;
    const [from, through, to] = [source, x, op.result].map(({ element }) => elementSize(element));
    if (from !== through && through !== to && from !== to) return false;
    op.setOperand(0, source);
    return true;
  },
});

function filledLike(name: string, value: number) {
  return defineOp(name, {
    operands: ["x"],
    traits: Trait.Elementwise,
    infer: ({ x }) => withoutRef(x.type),
    fold: ({ x: { type } }) =>
      type.kind === "tensor" && isStatic(type.shape) && scalarCodec(type.element) ? splatOf(type, value) : undefined,
  });
}

export const ZerosLike = filledLike("tf.ZerosLike", 0);
export const OnesLike = filledLike("tf.OnesLike", 1);
