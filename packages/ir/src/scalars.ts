/** Reads and writes single numbers of any element type in little-endian bytes. */

import { decodeFloat, encodeFloat, floatLiteral } from "./floats.ts";
import type { Type } from "./types.ts";

export type Scalar = number | bigint | boolean;

export interface ScalarCodec {
  /** Bytes per number. A complex element is two numbers, and an `i1` takes a whole byte. */
  readonly size: number;
  readNumber(view: DataView, offset: number): number;
  /** An integer's value, or a float's bits. */
  readBigInt(view: DataView, offset: number): bigint;
  /** Integers wrap, and floats round to nearest. */
  write(view: DataView, offset: number, value: Scalar): void;
  literal(view: DataView, offset: number): string;
}

const codecs = new Map<Type, ScalarCodec | undefined>();

/** The codec for an element type, or for each part of a complex one. Undefined if the type holds no numbers. */
export function scalarCodec(element: Type): ScalarCodec | undefined {
  let codec = codecs.get(element);
  if (!codec) {
    codec = makeCodec(element.kind === "complex" ? element.part : element);
    codecs.set(element, codec);
  }
  return codec;
}

/** Bytes per element, or 0 if the type holds no numbers. */
export function elementSize(element: Type): number {
  return (scalarCodec(element)?.size ?? 0) * (element.kind === "complex" ? 2 : 1);
}

function readBits(view: DataView, offset: number, size: number): bigint {
  if (size === 8) return view.getBigUint64(offset, true);
  let bits = 0n;
  for (let i = size - 1; i >= 0; i--) bits = (bits << 8n) | BigInt(view.getUint8(offset + i));
  return bits;
}

export function writeBits(view: DataView, offset: number, size: number, bits: bigint): void {
  if (size === 8) view.setBigUint64(offset, bits, true);
  else for (let i = 0; i < size; i++) view.setUint8(offset + i, Number(BigInt.asUintN(8, bits >> BigInt(8 * i))));
}

function makeCodec(type: Type): ScalarCodec | undefined {
  if (type.kind === "index") return integerCodec(64, true);
  if (type.kind === "integer") return integerCodec(type.width, type.signedness !== "unsigned" && type.text !== "i1");
  if (type.kind !== "float") return undefined;
  const { format, width } = type;
  const size = width === 19 ? 4 : Math.ceil(width / 8);
  const readBigInt = (view: DataView, offset: number): bigint => readBits(view, offset, size);
  let readNumber: ScalarCodec["readNumber"];
  let write: ScalarCodec["write"];
  if (width === 32) {
    readNumber = (view, offset) => view.getFloat32(offset, true);
    write = (view, offset, value) => view.setFloat32(offset, Number(value), true);
  } else if (width === 64) {
    readNumber = (view, offset) => view.getFloat64(offset, true);
    write = (view, offset, value) => view.setFloat64(offset, Number(value), true);
  } else if (!format) {
    return undefined;
  } else if (size === 2) {
    readNumber = (view, offset) => decodeFloat(view.getUint16(offset, true), format);
    write = (view, offset, value) => view.setUint16(offset, encodeFloat(Number(value), format), true);
  } else {
    readNumber = (view, offset) => decodeFloat(Number(readBigInt(view, offset)), format);
    write = (view, offset, value) => writeBits(view, offset, size, BigInt(encodeFloat(Number(value), format)));
  }
  const literal = (view: DataView, offset: number): string => {
    const value = readNumber(view, offset);
    if (format && Number.isFinite(value)) return floatLiteral(value, format);
    const digits = readBigInt(view, offset).toString(16).toUpperCase();
    return `0x${digits.padStart(Math.ceil(width / 4), "0")}`;
  };
  return { size, readNumber, readBigInt, write, literal };
}

function integerCodec(width: number, signed: boolean): ScalarCodec {
  const size = Math.max(1, Math.ceil(width / 8));
  const wrap = signed ? BigInt.asIntN : BigInt.asUintN;
  const whole = (value: Scalar): bigint => BigInt(typeof value === "number" ? Math.trunc(value) : value);
  if (width === 32) {
    const readNumber: ScalarCodec["readNumber"] = signed
      ? (view, offset) => view.getInt32(offset, true)
      : (view, offset) => view.getUint32(offset, true);
    return {
      size,
      readNumber,
      readBigInt: (view, offset) => BigInt(readNumber(view, offset)),
      write: (view, offset, value) =>
        view.setInt32(offset, Number(typeof value === "bigint" ? wrap(32, value) : value), true),
      literal: (view, offset) => `${readNumber(view, offset)}`,
    };
  }
  const readBigInt = (view: DataView, offset: number): bigint => wrap(width, readBits(view, offset, size));
  return {
    size,
    readBigInt,
    readNumber: (view, offset) => Number(readBigInt(view, offset)),
    write: (view, offset, value) => writeBits(view, offset, size, BigInt.asUintN(width, whole(value))),
    literal: (view, offset) => `${width === 1 && !signed ? view.getUint8(offset) !== 0 : readBigInt(view, offset)}`,
  };
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
