/** Turns a number's literal into the bytes of a type, refusing what does not fit. */

import { POWERS_OF_TEN } from "../floats.ts";
import { type ScalarCodec, writeBits } from "../scalars.ts";
import type { Type } from "../types.ts";
import { Char, isDigit } from "./characters.ts";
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

/**
 * Reads a float of at most 15 digits and a modest exponent, or returns NaN and reads nothing. Its digits and the power
 * of ten are then both exact in a double, so one operation rounds as `Number` does, in a fifth of the time.
 */
export function scanShortFloat(scanner: Scanner): number {
  const { codes } = scanner;
  const isNegative = scanner.peek() === Char.Minus;
  const start = isNegative ? scanner.pos + 1 : scanner.pos;
  let pos = start;
  let digits = 0;
  let point = -1;
  for (; isDigit(codes[pos]) || (codes[pos] === Char.Point && point < 0); pos++) {
    if (codes[pos] === Char.Point) point = pos;
    else digits = digits * 10 + (codes[pos] - 0x30);
  }
  if (point <= start || digits >= 1e15) return Number.NaN;
  let power = point + 1 - pos;
  if ((codes[pos] | 0x20) === 0x65) {
    const sign = codes[++pos] === Char.Minus ? -1 : 1;
    if (sign < 0 || codes[pos] === Char.Plus) pos++;
    if (!isDigit(codes[pos])) return Number.NaN;
    let exponent = 0;
    while (isDigit(codes[pos])) exponent = exponent * 10 + (codes[pos++] - 0x30);
    power += sign * exponent;
  }
  if (Math.abs(power) >= POWERS_OF_TEN.length) return Number.NaN;
  scanner.pos = pos;
  const magnitude = power < 0 ? digits / POWERS_OF_TEN[-power] : digits * POWERS_OF_TEN[power];
  return isNegative ? -magnitude : magnitude;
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
