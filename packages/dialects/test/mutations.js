// Breaks valid text a token at a time. Most results still get past the scanner, so they reach the ops' own rules.

import { DiagnosticError, parseModule, printToString, verify } from "@passmill/ir";
import fc from "fast-check";

const TOKEN = /\s+|"(?:[^"\\\n]|\\.)*"|tensor<[^<>]*>|[%^@#!]?[\w.$]+(?:#\d+)?|->|./gs;
const NUMBERS = ["0", "1", "-1", "2", "7", "4294967296", "9007199254740991", "-9223372036854775808"];
const TYPES = [
  "tensor<*xf32>",
  "tensor<?xi32>",
  "tensor<0xi64>",
  "tensor<i1>",
  "tensor<4294967296x3xi32>",
  "i32",
  "none",
  "tuple<>",
  "(() -> ())",
];

export const mutations = fc.array(fc.tuple(fc.noBias(fc.nat(6)), fc.noBias(fc.nat()), fc.noBias(fc.nat())), {
  minLength: 1,
  maxLength: 3,
});

export function mutated(text, changes) {
  let result = text;
  for (const [kind, where, what] of changes) {
    const tokens = result.match(TOKEN) ?? [""];
    const at = where % tokens.length;
    const token = tokens[at];
    const pick = (items) => items[what % items.length];
    const everywhere = (replacement) => tokens.map((it) => (it === token ? replacement : it));
    const alike = tokens.filter((it) => it[0] === token[0]);
    result = [
      () => tokens.toSpliced(at, 1 + (what % 4)),
      () => tokens.toSpliced(at, 0, pick(tokens)),
      () => tokens.with(at, pick(alike)),
      () => tokens.with(at, token.replace(/\d+/, pick(NUMBERS))),
      () => everywhere(token.startsWith("tensor<") ? pick(TYPES) : pick(alike)),
      () => tokens.toSpliced(at, 0, ...tokens.slice(at, at + (what % 8))),
      () =>
        result
          .split("\n")
          .toSpliced(where % result.split("\n").length, 1)
          .map((line) => `${line}\n`),
    ]
      [kind]()
      .join("");
  }
  return result;
}

/** "refused" or "accepted". Throws if the text draws anything but a diagnostic, or does not survive being printed. */
export function outcomeOf(text) {
  let module;
  try {
    module = parseModule(text, { allowUnregistered: true });
  } catch (error) {
    if (error instanceof DiagnosticError) return "refused";
    throw error;
  }
  const generic = printToString(module, { generic: true });
  if (verify(module).length) return "refused";
  const custom = printToString(module);
  for (const printed of [custom, generic]) {
    const again = parseModule(printed, { allowUnregistered: true });
    if (verify(again).length || printToString(again) !== custom)
      throw new Error(`this does not read back:\n${printed}`);
  }
  return "accepted";
}
