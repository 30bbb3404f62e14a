/** The characters of MLIR's text, by code and by class. */

export enum Char {
  Bang = 0x21,
  Quote = 0x22,
  Hash = 0x23,
  Percent = 0x25,
  LeftParen = 0x28,
  RightParen = 0x29,
  Plus = 0x2b,
  Comma = 0x2c,
  Minus = 0x2d,
  Point = 0x2e,
  Colon = 0x3a,
  Less = 0x3c,
  Equal = 0x3d,
  Greater = 0x3e,
  At = 0x40,
  LeftSquare = 0x5b,
  RightSquare = 0x5d,
  Caret = 0x5e,
  LeftBrace = 0x7b,
  RightBrace = 0x7d,
}

export const LETTER = 1;
export const DIGIT = 2;
export const IN_WORD = 4;
export const IN_SUFFIX = 8;
export const HEX_DIGIT = 16;
export const PLAIN = 32;
export const STRUCTURE = 64;
/** For each byte, which of the classes above it is in. */
export const CLASSES = Uint8Array.from({ length: 256 }, (_, code) => {
  const is = (pattern: RegExp, flag: number): number => (pattern.test(String.fromCharCode(code)) ? flag : 0);
  const inNames = is(/[A-Za-z_]/, LETTER) | is(/\d/, DIGIT) | is(/[\w$.]/, IN_WORD) | is(/[\w$.-]/, IN_SUFFIX);
  return inNames | is(/[\da-f]/i, HEX_DIGIT) | is(/[ !#-[\]-~]/, PLAIN) | is(/[<>()[\]{}",]/, STRUCTURE);
});

export function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}
