/** TensorFlow's DataType numbers and TensorShapeProto. */

import { DYNAMIC, type Shape, type Type, typeFromText } from "@passmill/ir";
import { corrupt } from "../errors.ts";
import type { Span, Wire } from "./wire.ts";

export const DataType = { String: 7, Variant: 21 } as const;

/** A quantized type, such as qint8, is the plain integer that it holds: its range travels in tensors beside it. */
const ELEMENTS: readonly (string | undefined)[] = [
  undefined,
  ...["f32", "f64", "i32", "ui8", "i16", "i8", "!tf_type.string", "complex<f32>", "i64", "i1"],
  ...["i8", "ui8", "i32", "bf16", "i16", "ui16", "ui16"],
  ...["complex<f64>", "f16", "!tf_type.resource", "!tf_type.variant", "ui32", "ui64", "f8E5M2", "f8E4M3FN"],
  ...["f8E4M3FNUZ", "f8E4M3B11FNUZ", "f8E5M2FNUZ", "i4", "ui4"],
];
/** Added to a type's number for a TensorFlow 1 reference to it. */
const REFERENCE = 100;
const MAX_RANK = 254;

/** The element type of a DataType, or of what a reference refers to. Undefined for DT_INVALID. */
export function optionalElementType(dtype: number): Type | undefined {
  const text = ELEMENTS[dtype > REFERENCE ? dtype - REFERENCE : dtype];
  return text === undefined ? undefined : typeFromText(text);
}

export function elementType(dtype: number): Type {
  return optionalElementType(dtype) ?? corrupt(`${dtype} is not one of TensorFlow's data types`);
}

export function readShape(wire: Wire, message: Span): Shape | undefined {
  let shape: number[] | undefined = [];
  wire.each(message, (field) => {
    if (field === 3 && wire.int()) shape = undefined;
    if (field !== 2) return;
    let size = 0;
    wire.each(wire.span(), (inner) => {
      if (inner === 1) size = wire.int();
    });
    if (!Number.isSafeInteger(size) || shape?.length === MAX_RANK)
      corrupt(`${wire.label} has a shape that no tensor can have`);
    shape?.push(size < 0 ? DYNAMIC : size);
  });
  return shape;
}
