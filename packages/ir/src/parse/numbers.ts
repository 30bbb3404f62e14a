/** Turns a number's literal into the bytes of a type, refusing what does not fit. */

import { type ScalarCodec, writeBits } from "../scalars.ts";
import type { Type } from "../types.ts";
import type { Scanner } from "./scanner.ts";

/** A number, `true` or `false`, as it is spelled. */
export function scanLiteral(scanner: Scanner): string {
  const number = scanner.optionalNumber();
  if (number) return number;
  return scanner.takeWord("true") ? "true" : scanner.takeWord("false") ? "false" : scanner.expected("a number");
}

export function isFloatLiteral(literal: string): boolean {
  return literal.includes(".");
}

/** The value of an integer literal of `type`. A signless type takes either reading of its bits. */
export function integerValue(scanner: Scanner, at: number, literal: string, type: Type): bigint {
  if (type.kind !== "integer" && type.kind !== "index") scanner.fail(`a number cannot have type ${type.text}`, at);
  const { width, signedness } = type.kind === "index" ? { width: 64, signedness: "signed" } : type;
  if (literal === "true" || literal === "false") {
    return width === 1 ? BigInt(literal === "true") : scanner.fail(`'${literal}' is not a value of ${type.text}`, at);
  }
  if (isFloatLiteral(literal)) scanner.fail(`expected an integer for ${type.text}, but found a float`, at);
  if (literal.length > width + 32) scanner.fail(`the integer is out of range for ${type.text}`, at);
  const value = literal.startsWith("-") ? -BigInt(literal.slice(1)) : BigInt(literal);
  const [signed, unsigned] = [BigInt.asIntN(width, value), BigInt.asUintN(width, value)];
  const fits = (signedness !== "unsigned" && signed === value) || (signedness !== "signed" && unsigned === value);
  if (!fits) scanner.fail(`${literal} is out of range for ${type.text}`, at);
  return signedness === "unsigned" || type.text === "i1" ? unsigned : signed;
}

/** Writes the literal at `at` as one number of `type`, which `codec` is for. */
export function writeLiteral(
  scanner: Scanner,
  at: number,
  literal: string,
  type: Type,
  codec: ScalarCodec,
  view: DataView,
  offset: number,
): void {
  if (type.kind !== "float") {
    codec.write(view, offset, integerValue(scanner, at, literal, type));
  } else if (isFloatLiteral(literal)) {
    codec.write(view, offset, Number(literal));
  } else if (literal.startsWith("0x") && literal.length < 64 && BigInt(literal) >> BigInt(type.width) === 0n) {
    writeBits(view, offset, codec.size, BigInt(literal));
  } else {
    scanner.fail(
      `expected a float with a decimal point, or the ${type.width} bits of one in hex, for ${type.text}`,
      at,
    );
  }
}
