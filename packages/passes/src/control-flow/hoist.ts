/** Moves what is the same on every trip out of loops in region form. */

import { tf } from "@passmill/dialects";
import {
  type Block,
  constantOf,
  elementCount,
  elementSize,
  isStatic,
  type Operation,
  Trait,
  type Value,
} from "@passmill/ir";
import { Action, CHANGES, effectsPass, type Footprint, mayDo } from "../analysis/effects.ts";
import { isRegionLoop } from "../analysis/flow.ts";
import { opsIn } from "../analysis/nesting.ts";
import { option } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";

export const hoistLoopInvariant = effectsPass({
  name: "tf-hoist-loop-invariant",
  summary: "Moves invariant ops, and reads of variables that are not written, out of loops.",
  options: {
    safe: option.flag(
      "Hoist in every function, and from conditions too, but nothing that could fail or that takes more memory.",
    ),
  },
  run(fn, program, { safe }, effects) {
    // TensorFlow leaves these alone, since it cannot tell which variables the arguments are.
    if (!safe && fn.body.arguments.some(({ type }) => tf.isResource(type))) return;
    for (const loop of loopsIn(fn)) {
      const writer = (): Footprint => (safe ? effects.of(loop) : effects.ofFunction());
      const isUndisturbed = (op: Operation): boolean => {
        if (effects.isPure(op)) return true;
        const footprint = effects.of(op);
        return !mayDo(footprint, CHANGES | Action.allocate) && !effects.mayDisturb(writer(), footprint);
      };
      const [condition, body] = loop.regions.map(({ entry }) => entry);
      // The condition runs at least once.
      if (safe) hoist(loop, condition, program, (op) => isCompact(op) && isUndisturbed(op));
      hoist(loop, body, program, (op) => (!safe || (isCompact(op) && cannotFail(op))) && isUndisturbed(op));
    }
  },
});

export const loopInvariantCodeMotion = effectsPass({
  name: "loop-invariant-code-motion",
  summary: "Moves invariant ops that have no effects out of the bodies of loops.",
  options: {},
  run(fn, program, _, effects) {
    for (const loop of loopsIn(fn)) hoist(loop, loop.regions[1].entry, program, (op) => effects.isPure(op));
  },
});

/** Inner loops first, so that what leaves one may leave the next. */
function loopsIn(fn: Operation): Operation[] {
  return opsIn(fn, isRegionLoop).reverse();
}

function hoist(loop: Operation, block: Block, program: Program, mayMove: (op: Operation) => boolean): void {
  const varies = ({ operands }: Operation): boolean => operands.some((operand) => operand.block === block);
  for (const op of block.ops()) {
    if (op === block.last || !op.definition.isRegistered || varies(op)) continue;
    let captures = false;
    op.walk((inner) => {
      captures ||= varies(inner);
    });
    if (captures || !mayMove(op)) continue;
    op.moveBefore(loop);
    program.count("hoisted");
  }
}

/** Results this small are worth keeping alive through a loop, whatever they were made from. */
const SMALL_BYTES = 4096;

function bytesIn(values: readonly Value[]): number {
  return values.reduce((sum, { shape, element }) => sum + elementCount(shape) * elementSize(element), 0);
}

/** Whether its results are known to take no more room than its operands. A broadcast stays by its user, to be fused. */
function isCompact(op: Operation): boolean {
  if (op.has(Trait.Constant)) return true;
  const tensors = op.operands.filter(({ type }) => !tf.isResource(type));
  if (![...tensors, ...op.results].every(({ shape, element }) => isStatic(shape) && elementSize(element))) return false;
  const isRead = tensors.length === 0 && op.operands.length > 0;
  return isRead || bytesIn(op.results) <= Math.max(bytesIn(tensors), SMALL_BYTES);
}

/**
 * With static shapes, what is left to fail on is an integer that is out of range, as an index or a divisor is, and a
 * loop or a callee that does not end.
 */
function cannotFail(op: Operation): boolean {
  if (op.definition.flow || op.regions.length) return false;
  const integers = op.operands.filter(({ element }) => element.kind === "integer" && element.width > 1);
  if (!op.has(Trait.Elementwise)) return op.has(Trait.Identity) || integers.every(constantOf);
  return integers.length < 2 || op.has(Trait.Commutative);
}
