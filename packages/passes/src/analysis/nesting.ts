/** Which ops and values lie inside an op. */

import type { Operation, Region, Value } from "@passmill/ir";

/** The op that gives the value, or that has it as an argument of a region. */
export function ownerOf({ op, argumentOf }: Value): Operation | undefined {
  return op ?? argumentOf?.parent;
}

/** The ops nested in `root` that pass `test`, each before those inside it. */
export function opsIn(root: Pick<Operation, "walk">, test: (op: Operation) => unknown): Operation[] {
  const found: Operation[] = [];
  root.walk((op) => {
    if (test(op)) found.push(op);
  });
  return found;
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

/** Whether any op nested in `parent` passes `test`. */
export function holdsOp(parent: Operation, test: (op: Operation) => boolean): boolean {
  for (const region of parent.regions) {
    for (const block of region.blocks) {
      for (let op = block.first; op; op = op.next)
        if (test(op) || (op.regions.length && holdsOp(op, test))) return true;
    }
  }
  return false;
}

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

/** Whether `value` is at hand before `op`. A placeholder stands for an argument of a body around it. */
export function isDefinedOutside(value: Value, op: Operation): boolean {
  return !op.contains(ownerOf(value));
}

/** The values of the op's own block that it, or an op inside it, uses. One may come twice. */
export function inputsOf(op: Operation): Value[] {
  const inputs: Value[] = [];
  const collect = ({ operands }: Operation): void => {
    for (const operand of operands) if (operand.block === op.block) inputs.push(operand);
  };
  collect(op);
  op.walk(collect);
  return inputs;
}
