/** Bit layouts of MLIR's floating-point types, and exact conversion between bits and JavaScript numbers. */

export interface FloatFormat {
  readonly exponentBits: number;
  readonly mantissaBits: number;
  readonly bias: number;
  readonly smallestNormal: number;
  /** How the format spells values that are not finite. */
  readonly special: "ieee" | "nan-all-ones" | "nan-negative-zero" | "none";
}

function format(
  exponentBits: number,
  mantissaBits: number,
  special: FloatFormat["special"],
  bias: number = 2 ** (exponentBits - 1) - 1,
): FloatFormat {
  return { exponentBits, mantissaBits, special, bias, smallestNormal: 2 ** (1 - bias) };
}

/** Every float type and its width. Those with no format do not fit a double, or have no sign or zero. */
export const FLOAT_TYPES: ReadonlyMap<string, { width: number; format?: FloatFormat }> = new Map([
  ["f4E2M1FN", { width: 4, format: format(2, 1, "none") }],
  ["f6E2M3FN", { width: 6, format: format(2, 3, "none") }],
  ["f6E3M2FN", { width: 6, format: format(3, 2, "none") }],
  ["f8E3M4", { width: 8, format: format(3, 4, "ieee") }],
  ["f8E4M3", { width: 8, format: format(4, 3, "ieee") }],
  ["f8E4M3FN", { width: 8, format: format(4, 3, "nan-all-ones") }],
  ["f8E4M3FNUZ", { width: 8, format: format(4, 3, "nan-negative-zero", 8) }],
  ["f8E4M3B11FNUZ", { width: 8, format: format(4, 3, "nan-negative-zero", 11) }],
  ["f8E5M2", { width: 8, format: format(5, 2, "ieee") }],
  ["f8E5M2FNUZ", { width: 8, format: format(5, 2, "nan-negative-zero", 16) }],
  ["f8E8M0FNU", { width: 8 }],
  ["bf16", { width: 16, format: format(8, 7, "ieee") }],
  ["f16", { width: 16, format: format(5, 10, "ieee") }],
  ["tf32", { width: 19, format: format(8, 10, "ieee") }],
  ["f32", { width: 32, format: format(8, 23, "ieee") }],
  ["f64", { width: 64, format: format(11, 52, "ieee") }],
  ["f80", { width: 80 }],
  ["f128", { width: 128 }],
]);

/** The value of `bits`, in a format of at most 32 bits. */
export function decodeFloat(bits: number, { exponentBits, mantissaBits, bias, special }: FloatFormat): number {
  const magnitudeBits = exponentBits + mantissaBits;
  const sign = (bits >>> magnitudeBits) & 1 ? -1 : 1;
  const exponentMask = 2 ** exponentBits - 1;
  const mantissaMask = 2 ** mantissaBits - 1;
  const exponent = (bits >>> mantissaBits) & exponentMask;
  const mantissa = bits & mantissaMask;
  if (exponent === exponentMask) {
    if (special === "ieee") return mantissa ? Number.NaN : sign * Number.POSITIVE_INFINITY;
    if (special === "nan-all-ones" && mantissa === mantissaMask) return Number.NaN;
  }
  if (exponent > 0) return sign * (mantissaMask + 1 + mantissa) * 2 ** (exponent - bias - mantissaBits);
  if (special === "nan-negative-zero" && mantissa === 0 && sign < 0) return Number.NaN;
  return sign * mantissa * 2 ** (1 - bias - mantissaBits);
}

/** The bits nearest to `value`, ties to even, in a format of at most 32 bits. */
export function encodeFloat(value: number, { exponentBits, mantissaBits, bias, special }: FloatFormat): number {
  const signBit = 2 ** (exponentBits + mantissaBits);
  const unit = 2 ** mantissaBits;
  const sign = value < 0 || Object.is(value, -0) ? signBit : 0;
  const infinity = signBit - unit;
  if (Number.isNaN(value)) {
    if (special === "ieee") return infinity + unit / 2;
    return special === "nan-negative-zero" ? signBit : signBit - 1;
  }
  const magnitude = Math.abs(value);
  let bits = signBit;
  if (magnitude !== Number.POSITIVE_INFINITY) {
    let exponent = Math.floor(Math.log2(magnitude));
    if (2 ** exponent > magnitude) exponent--;
    exponent = Math.max(exponent, 1 - bias);
    // A mantissa that rounds up to the next power of two carries into the exponent by itself.
    bits = (exponent + bias - 1) * unit + roundHalfToEven(magnitude / 2 ** (exponent - mantissaBits));
  }
  switch (special) {
    case "ieee":
      return sign + Math.min(bits, infinity);
    case "nan-negative-zero":
      return bits >= signBit ? signBit : bits === 0 ? 0 : sign + bits;
    case "nan-all-ones":
    case "none":
      return sign + Math.min(bits, signBit - 1);
  }
}

export function roundHalfToEven(value: number): number {
  const rounded = Math.round(value);
  return Math.abs(value % 1) === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/** `value` as the format would hold it. */
export function roundFloat(value: number, format: FloatFormat): number {
  if (format.mantissaBits === 52) return value;
  return format.mantissaBits === 23 ? Math.fround(value) : decodeFloat(encodeFloat(value, format), format);
}

/** The powers of ten that a double holds exactly. */
export const POWERS_OF_TEN: readonly number[] = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

/** round(magnitude * 10^power), or NaN near a tie. Below 10^9 the product errs by less than 10^-6. */
function scaledDigits(magnitude: number, power: number): number {
  const scaled = magnitude * POWERS_OF_TEN[power];
  const rounded = Math.round(scaled);
  return Math.abs(scaled - rounded) < 0.499999 ? rounded : Number.NaN;
}

/** The characters of a literal, to be filled in: with seven digits and with nine, each positive and negative. */
const FORMS = ["0.000000e+00", "-0.000000e+00", "0.00000000e+00", "-0.00000000e+00"].map((it) => [...Buffer.from(it)]);

/** `floatLiteral` for narrow formats and the usual magnitudes, in a quarter of the time of `toExponential`. */
function quickLiteral(value: number, format: FloatFormat): string | undefined {
  const magnitude = Math.abs(value);
  if (magnitude < 1e-14 || magnitude >= 1e7) return undefined;
  let exponent = 0;
  while (exponent >= 0 && magnitude >= POWERS_OF_TEN[exponent + 1]) exponent++;
  while (exponent <= 0 && exponent > -14 && magnitude * POWERS_OF_TEN[0 - exponent] < 1) exponent--;
  const seven = scaledDigits(magnitude, 6 - exponent);
  const nine = scaledDigits(magnitude, 8 - exponent);
  if (!(seven >= 1e6 && seven < 1e7 && nine >= 1e8 && nine < 1e9)) return undefined;
  const isShort = roundFloat(seven / POWERS_OF_TEN[6 - exponent], format) === magnitude;
  const first = value < 0 ? 1 : 0;
  const codes = FORMS[first + (isShort ? 0 : 2)];
  let digits = (isShort ? seven : nine) | 0;
  const last = codes.length - 1;
  for (let i = last - 4; i > first + 1; i--, digits = (digits / 10) | 0) codes[i] = 0x30 + (digits % 10);
  codes[first] = 0x30 + digits;
  codes[last - 2] = exponent < 0 ? 0x2d : 0x2b;
  codes[last - 1] = exponent < -9 ? 0x31 : 0x30;
  codes[last] = 0x30 + (Math.abs(exponent) % 10);
  return String.fromCharCode(...codes);
}

/** A decimal literal that reads back as exactly this finite value. MLIR requires the point. */
export function floatLiteral(value: number, format: FloatFormat): string {
  if (value === 0) return Object.is(value, -0) ? "-0.000000e+00" : "0.000000e+00";
  const quick = format.mantissaBits === 52 ? undefined : quickLiteral(value, format);
  if (quick !== undefined) return quick;
  let text = value.toExponential(6);
  if (roundFloat(Number(text), format) !== value) {
    text = format.mantissaBits === 52 ? value.toExponential() : value.toExponential(8);
  }
  const sign = text.length - 2;
  return text.charCodeAt(sign - 1) === 0x65 ? `${text.slice(0, sign + 1)}0${text.slice(sign + 1)}` : text;
}
