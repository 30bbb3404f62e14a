/** Moves on calls, branches and loops, which they know by their `flow`. */

import { type Block, Cloner, calleesOf, hasBody, type Operation, SymbolTable, type Value } from "@passmill/ir";
import { firstPassed } from "../analysis/flow.ts";
import { opsIn } from "../analysis/nesting.ts";
import type { Edit, Move, Surgery } from "./move.ts";
import { asInput, type StandIn } from "./stand-ins.ts";

/** Its regions, or else its callees. */
function bodiesOf(op: Operation, symbols: SymbolTable): Block[] {
  const callees = calleesOf(op).flatMap((name) => symbols.function(name) ?? []);
  const regions = [...op.regions, ...callees.filter(hasBody).map((fn) => fn.regions[0])];
  return regions.every(({ blocks }) => blocks.length === 1 && blocks[0].last) ? regions.map((it) => it.entry) : [];
}

const flowsOf = (module: Operation): Operation[] => opsIn(module, ({ definition }) => definition.flow);

/** Replaces the op by one run of one of its bodies. */
export const unwrap: Move = (module, culprits) => {
  const symbols = new SymbolTable(module);
  return flowsOf(module).flatMap((op) => {
    const bodies = bodiesOf(op, symbols);
    const holds = (body: Block): boolean => culprits.some((it) => body.ops().some((inner) => inner.contains(it)));
    // The last edit is made first, and leaves the others nothing to do.
    const ordered = bodies.toSorted((a, b) => +holds(a) - +holds(b));
    return ordered.map((body) => (surgery) => op.block && runOnce(op, body, surgery));
  });
};

function runOnce(op: Operation, body: Block, surgery: Surgery): void {
  const cloner = new Cloner();
  for (const argument of body.arguments) cloner.values.set(argument, op.operands[firstPassed(op) + argument.index]);
  const yielded = body.terminator.operands;
  for (const inner of body.ops().slice(0, -1)) cloner.op(inner).moveBefore(op);
  const values = yielded.map((value) => cloner.lookup(value));
  const asYielded: StandIn = (result, ...place) =>
    values[result.index]?.element === result.element ? values[result.index] : asInput(result, ...place);
  surgery.spare(values);
  surgery.remove(op, asYielded);
}

/** Takes one value out of those that go into or come out of the bodies. A callee that has other callers will not fit. */
export const narrow: Move = (module) => {
  const symbols = new SymbolTable(module);
  return flowsOf(module).flatMap((op) => {
    const bodies = [...new Set(bodiesOf(op, symbols))];
    if (!bodies.length) return [];
    if (op.definition.flow?.kind === "loop") return op.results.map((result) => dropCarried(op, bodies, result));
    const unread = bodies[0].arguments.filter(({ index }) => bodies.every((it) => !it.arguments[index]?.useCount));
    const dropArgument =
      ({ index }: Value): Edit =>
      (surgery) => {
        surgery.dropOperand(op, firstPassed(op) + index);
        for (const body of bodies) dropInput(body, index, surgery);
      };
    const dropResult =
      (result: Value): Edit =>
      (surgery) => {
        for (const { terminator } of bodies) surgery.dropOperand(terminator, result.index);
        op.eraseResults((it) => it === result);
      };
    const unused = op.results.filter(({ useCount, type }) => !useCount && type.kind !== "dialect");
    return [...unread.map(dropArgument), ...unused.map(dropResult)];
  });
};

function dropInput({ parent, arguments: inputs }: Block, index: number, surgery: Surgery): void {
  if (parent) surgery.dropInput(parent, inputs[index]);
}

/** The value stays what it was before the loop. */
function dropCarried(loop: Operation, bodies: readonly Block[], result: Value): Edit {
  return (surgery) => {
    const { index } = result;
    const initial = loop.operands[index];
    for (const body of bodies) {
      // A condition gives its predicate, and may then pass the values on.
      const { terminator } = body;
      const place = body === bodies[0] ? index + 1 : index;
      if (place < terminator.operands.length) surgery.dropOperand(terminator, place);
      if (loop.regions.length) body.arguments[index].replaceUsesWith(initial);
      dropInput(body, index, surgery);
    }
    result.replaceUsesWith(initial);
    loop.eraseResults((it) => it === result);
    surgery.dropOperand(loop, index);
  };
}
