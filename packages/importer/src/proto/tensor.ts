/** TensorProto. */

import {
  type Attribute,
  type ByteSource,
  denseFromBytes,
  denseFromHandle,
  denseStringsAttr,
  elementCount,
  elementSize,
  INLINE_BYTES,
  opaqueAttr,
  stringFromBytes,
  tensorType,
  viewOf,
  writeBits,
} from "@passmill/ir";
import { corrupt, refuse } from "../errors.ts";
import { DataType, elementType, readShape } from "./dtypes.ts";
import { EMPTY, type Span, type Wire } from "./wire.ts";

const Field = { DataType: 1, Shape: 2, Content: 4, Strings: 8 } as const;
/** Fields whose payload already is the elements' little-endian bytes: floats, doubles, their complexes, and float8. */
const RAW_FIELDS: readonly number[] = [5, 6, 9, 12, 18];
/** Fields of varints: integers, booleans, and the bits of 16-bit floats. */
const VARINT_FIELDS: readonly number[] = [7, 10, 11, 13, 16, 17];
/** A few stored values may stand for a whole tensor, whose last value repeats. Writing that out is bounded. */
const MAX_PADDED_BYTES = 2 ** 30;
const MAX_PADDED_STRINGS = 2 ** 20;

/** With `file`, which must hold the wire's very bytes, weights stay there. */
export function readTensor(wire: Wire, message: Span, file: ByteSource | undefined): Attribute {
  let dtype = 0;
  let shapeSpan = EMPTY;
  const raw: Span[] = [];
  const varints: bigint[][] = [];
  const strings: string[] = [];
  wire.each(message, (field) => {
    if (field === Field.DataType) dtype = wire.int();
    else if (field === Field.Shape) shapeSpan = wire.span();
    else if (field === Field.Strings) strings.push(stringFromBytes(wire.bytesOf(wire.span())));
    else if (field === Field.Content || RAW_FIELDS.includes(field)) raw.push({ start: wire.start, end: wire.end });
    else if (VARINT_FIELDS.includes(field)) varints.push(wire.ints());
  });
  const type = tensorType(readShape(wire, shapeSpan), elementType(dtype));
  const count = elementCount(type.shape);
  if (count < 0) corrupt(`a constant has the shape of ${type.text}`);
  if (dtype === DataType.String && !raw.length && count <= Math.max(strings.length, MAX_PADDED_STRINGS)) {
    const length = strings.length <= 1 ? Math.min(count, 1) : count;
    return denseStringsAttr(
      type,
      Array.from({ length }, (_, i) => strings[i] ?? strings.at(-1) ?? ""),
    );
  }
  const size = elementSize(type.element);
  if (!size) return opaqueAttr("dense_resource", "__elided__", type);

  const [only] = raw;
  if (file && raw.length === 1 && only.end - only.start === count * size && count * size > INLINE_BYTES) {
    return denseFromHandle(type, { source: file, offset: only.start, byteLength: count * size, encoding: "raw" });
  }
  const stored = raw.length ? Buffer.concat(raw.map((span) => wire.bytesOf(span))) : bytesOfInts(varints.flat(), size);
  if (stored.length % size || (stored.length > count * size && count > 0)) {
    corrupt(`a constant of ${type.text} holds ${stored.length} bytes`);
  }
  if (stored.length <= size || count === 0)
    return denseFromBytes(type, stored.length === size ? stored : new Uint8Array(size));
  if (stored.length === count * size) return denseFromBytes(type, stored);
  if (count * size > MAX_PADDED_BYTES) {
    refuse(
      "too-large",
      "input",
      `a constant of ${type.text} would unpack to more than 1 GB`,
      "Store it in a variable.",
    );
  }
  const padded = Buffer.alloc(count * size, stored.subarray(-size));
  padded.set(stored);
  return denseFromBytes(type, padded);
}

function bytesOfInts(values: readonly bigint[], size: number): Buffer {
  const bytes = Buffer.allocUnsafe(values.length * size);
  const view = viewOf(bytes);
  values.forEach((value, i) => {
    writeBits(view, i * size, size, BigInt.asUintN(64, value));
  });
  return bytes;
}
