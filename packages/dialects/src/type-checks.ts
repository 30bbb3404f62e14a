/** The checks of types and callees that the verifiers of several dialects share. */

import {
  type FunctionType,
  invalid,
  meetTypes,
  type Operation,
  type SymbolTable,
  signatureOf,
  type Type,
  typeListText,
  type Value,
} from "@passmill/ir";

export function haveTypes(values: readonly Value[], types: readonly Type[]): boolean {
  return values.length === types.length && values.every((value, i) => value.type === types[i]);
}

/** `whose` leads up to the second list: "has operands (i1), but @f takes (i32)". */
type TypesCheck = (what: string, types: readonly Type[], whose: string, others: readonly Type[]) => void;

/** A check that two lists have one length, and that each pair passes `agree`. */
export function typesCheck(agree: (a: Type, b: Type) => unknown): TypesCheck {
  return (what, types, whose, others) => {
    if (types.length === others.length && types.every((type, i) => agree(type, others[i]))) return;
    invalid(`has ${what} (${typeListText(types)}), but ${whose} (${typeListText(others)})`);
  };
}

export const checkEqual: TypesCheck = typesCheck((a, b) => a === b);
/** Either side may say more than the other. */
export const checkConsistent: TypesCheck = typesCheck(meetTypes);

/** The signature of the function that an op names. `verb` says what the op does with it. */
export function calleeSignature(symbols: SymbolTable, name: string, verb = "calls"): FunctionType {
  return signatureOf(calleeNamed(symbols, name, verb));
}

export function calleeNamed(symbols: SymbolTable, name: string, verb = "calls"): Operation {
  return symbols.function(name) ?? invalid(`${verb} @${name}, which is no function`);
}

export function checkTensors(values: readonly Value[]): void {
  const other = values.find(({ type }) => type.kind !== "tensor");
  if (other) invalid(`works on tensors, not on ${other.type.text}`);
}
