/** Makes functions of regions. */

import { func } from "@passmill/dialects";
import {
  Cloner,
  enclosing,
  functionType,
  Operation,
  type Region,
  type SymbolTable,
  Trait,
  typesOf,
  type Value,
} from "@passmill/ir";
import { usedFromOutside } from "../analysis/nesting.ts";

function isConstant({ op }: Value): boolean {
  return op?.has(Trait.Constant) ?? false;
}

/** What functions made of the op's regions need as arguments. They get their own copies of constants. */
export function capturesOf(op: Operation): Value[] {
  return usedFromOutside(op.regions).filter((value) => !isConstant(value));
}

/**
 * Moves a region of one block into a new private function, which takes the block's arguments and then `captures`.
 * Returns its name, which is `name` if that was free.
 */
export function outline(region: Region, captures: readonly Value[], name: string, symbols: SymbolTable): string {
  const { entry, op: owner } = region;
  const cloner = new Cloner();
  for (const value of captures) cloner.values.set(value, entry.addArgument(value.type));
  for (const value of usedFromOutside([region])) {
    if (value.op && !cloner.values.has(value)) entry.insert(cloner.op(value.op), entry.first);
  }
  entry.walk((op) => {
    for (const [index, operand] of op.operands.entries()) op.setOperand(index, cloner.lookup(operand));
  });
  const { terminator } = entry;
  terminator.become(func.Return, terminator.attributes);
  const function_type = functionType(typesOf(entry.arguments), typesOf(terminator.operands));
  const { attributes } = func.func.encode({ sym_name: name, function_type, sym_visibility: "private" });
  const fn = new Operation(func.func, [], [], attributes, owner?.location, [region.take()]);
  return symbols.insert(fn, enclosing(owner, Trait.Function));
}
