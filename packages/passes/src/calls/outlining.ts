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

/** The values from outside that ops in `regions` use, by first use. As in MLIR, an op follows those inside it. */
export function usedFromOutside(regions: readonly Region[]): Value[] {
  const inside = new Set<unknown>();
  const used = new Set<Value>();
  const search = ({ blocks }: Region): void => {
    for (const block of blocks) inside.add(block);
    for (const block of blocks) {
      for (let op = block.first; op; op = op.next) {
        op.regions.forEach(search);
        for (const operand of op.operands) if (!inside.has(operand.block)) used.add(operand);
      }
    }
  };
  regions.forEach(search);
  return [...used];
}

function isConstant({ op }: Value): boolean {
  return op?.has(Trait.Constant) ?? false;
}

/** What functions made of the op's regions need as arguments. They get their own copies of constants. */
export function capturesOf(op: Operation): Value[] {
  return usedFromOutside(op.regions).filter((value) => !isConstant(value));
}

/** The ops nested in `root` that pass `test`, each after those inside it. */
export function innermostFirst(root: Operation, test: (op: Operation) => boolean): Operation[] {
  const found: Operation[] = [];
  const search = (parent: Operation): void => {
    for (const block of parent.regions.flatMap(({ blocks }) => blocks)) {
      for (let op = block.first; op; op = op.next) {
        if (op.regions.length) search(op);
        if (test(op)) found.push(op);
      }
    }
  };
  search(root);
  return found;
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
