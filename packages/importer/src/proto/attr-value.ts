/** AttrValue. */

import { tf } from "@passmill/dialects";
import {
  type Attribute,
  arrayAttr,
  type ByteSource,
  boolAttr,
  floatAttr,
  integerAttr,
  stringAttr,
  stringFromBytes,
  symbolAttr,
  typeAttr,
} from "@passmill/ir";
import { refuse } from "../errors.ts";
import { optionalElementType, readShape } from "./dtypes.ts";
import { readTensor } from "./tensor.ts";
import type { Span, Wire } from "./wire.ts";

const Field = {
  List: 1,
  String: 2,
  Int: 3,
  Float: 4,
  Bool: 5,
  Type: 6,
  Shape: 7,
  Tensor: 8,
  Placeholder: 9,
  Function: 10,
} as const;
/** Within a list, functions have this number. */
const LISTED_FUNCTION = 9;

/** Undefined for a value that is not set. `file` is as for `readTensor`. */
export function readAttrValue(wire: Wire, message: Span, file?: ByteSource): Attribute | undefined {
  let value: Attribute | undefined;
  wire.each(message, (field) => {
    if (field === Field.Placeholder) {
      const remedy = "Export the model with tf.function, which makes a function for each type.";
      refuse(
        "generic-function",
        "unsupported",
        `a function leaves its attribute '${wire.text()}' to its caller`,
        remedy,
      );
    }
    if (field !== Field.List) [value] = readValues(wire, field, file);
    else {
      const lists: Attribute[][] = [];
      wire.each(
        wire.span(),
        (inner) => void lists.push(readValues(wire, inner === LISTED_FUNCTION ? Field.Function : inner, file)),
      );
      value = arrayAttr(lists.flat());
    }
  });
  return value;
}

/** The functions that a value names, without decoding anything else. */
export function functionsIn(wire: Wire, message: Span): string[] {
  const functions = [
    ...wire.spans(message, Field.Function),
    ...wire.spans(wire.at(message, Field.List), LISTED_FUNCTION),
  ];
  return functions.map((span) => wire.textOf(wire.at(span, 1))).filter(Boolean);
}

function readValues(wire: Wire, field: number, file: ByteSource | undefined): Attribute[] {
  switch (field) {
    case Field.String:
      return [stringAttr(stringFromBytes(wire.bytesOf(wire.span())))];
    case Field.Int:
      return wire.ints().map((value) => integerAttr(value));
    case Field.Float:
      return wire.floats().map((value) => floatAttr(value));
    case Field.Bool:
      return wire.ints().map((value) => boolAttr(value !== 0n));
    case Field.Type:
      return wire
        .ints()
        .flatMap((value) => optionalElementType(Number(value)) ?? [])
        .map(typeAttr);
    case Field.Shape:
      return [tf.shapeAttribute.encode({ dimensions: readShape(wire, wire.span()) }) ?? []].flat();
    case Field.Tensor:
      return [readTensor(wire, wire.span(), file)];
    case Field.Function: {
      const name = wire.textOf(wire.at(wire.span(), 1));
      return name ? [symbolAttr(name)] : [];
    }
    default:
      return [];
  }
}
