/** The kinds of element that an op accepts. */

import { elementOf, i1, invalid, type Type, type Value } from "@passmill/ir";
import { castCompatible, withoutRef } from "./types.ts";

/** Combine with `|`. */
export const Kind = { Bool: 1, Integer: 2, Float: 4, Complex: 8, Quantized: 16, Other: 32 } as const;
const KIND_NAMES = ["booleans", "integers", "floats", "complex numbers", "quantized integers", "other elements"];

export const REAL: number = Kind.Integer | Kind.Float;
export const INEXACT: number = Kind.Float | Kind.Complex;
export const NUMBER: number = REAL | Kind.Complex;
export const ANY_KIND: number = NUMBER | Kind.Bool | Kind.Quantized | Kind.Other;

function kindOf(element: Type): number {
  if (element.kind === "float") return Kind.Float;
  if (element.kind === "integer") return element === i1 ? Kind.Bool : Kind.Integer;
  if (element.kind === "complex") return Kind.Complex;
  return /^!(tf_type\.qu?int|quant\.)/.test(element.text) ? Kind.Quantized : Kind.Other;
}

/** The element type of a tensor, or of what a reference refers to. Refuses one that is not of `kinds`. */
export function elementAmong(value: Value, kinds: number, name = "its operands"): Type {
  if (value.type.kind !== "tensor") invalid(`needs tensors for ${name}, but got ${value.type.text}`);
  const element = elementOf(withoutRef(value.type));
  if (kindOf(element) & kinds) return element;
  const names = KIND_NAMES.filter((_, bit) => kinds & (1 << bit));
  return invalid(`needs ${names.join(" or ")} in ${name}, but got ${element.text}`);
}

/** The one element type, among `kinds`, that all the values have. */
export function commonElement(values: readonly Value[], kinds: number): Type {
  const element = elementAmong(values[0], kinds);
  for (let i = 1; i < values.length; i++) {
    const other = elementAmong(values[i], kinds);
    if (!castCompatible(element, other)) invalid(`needs one element type, but got ${element.text} and ${other.text}`);
  }
  return element;
}

/** The float type of a complex number's parts; any other type as it is. */
export function partOf(element: Type): Type {
  return element.kind === "complex" ? element.part : element;
}
