/** Puts a model in a form that is easy to cut: one entry, its control flow in regions, and its shapes stated. */

import { type Operation, opNamed, Rewriter, Trait, tensorType, UNKNOWN_LOCATION, verify } from "@passmill/ir";
import { opsIn } from "../analysis/nesting.ts";
import { failureOf } from "../blockers/survey.ts";
import type { Step } from "../manager/pipeline.ts";
import { Program } from "../manager/program.ts";
import { pipelineOf } from "../registry.ts";
import { shapeInference } from "../shape-inference/pass.ts";
import { copyOf } from "./search.ts";
import { tagOf } from "./symptom.ts";

/** The steps of a pipeline that only rearrange. A later step's result could hide the fault that is to be reported. */
export function rearranging(steps: readonly Step[]): readonly Step[] {
  return steps.slice(
    0,
    Math.max(
      0,
      steps.findIndex(({ pass }) => pass === shapeInference),
    ),
  );
}

/** Says whether all of the steps succeeded. */
export function advance(module: Operation, steps: readonly Step[]): boolean {
  return !failureOf(new Program(module), steps);
}

const MASK = "masked.";
const MAX_MASKINGS = 4;

/**
 * A graph states no shapes, so a cut through it would give inputs of unknown rank. The ops that contradict their
 * operands are hidden from shape inference. With `loosen`, their operands are cast to unknown ranks: the module then
 * verifies, and still fails once its shapes are inferred.
 */
export function stateShapes(module: Operation, loosen: boolean): boolean {
  const steps = pipelineOf(`${shapeInference.name}{specialize}`);
  for (let round = 0; ; round++) {
    const tags = new Set(failureOf(new Program(copyOf(module)), steps)?.errors.map(tagOf));
    if (!tags.size) break;
    if (round === MAX_MASKINGS || tags.has(undefined)) return false;
    for (const op of opsIn(module, (it) => tags.has(tagOf(it)) && !it.has(Trait.Terminator)))
      if (!op.name.startsWith(MASK)) op.become(opNamed(MASK + op.name), op.attributes);
  }
  if (!advance(module, steps)) return false;
  for (const op of opsIn(module, ({ name }) => name.startsWith(MASK))) {
    op.become(opNamed(op.name.slice(MASK.length)), op.attributes);
    if (loosen) hideOperands(op);
  }
  return true;
}

function hideOperands(op: Operation): void {
  const rewriter = new Rewriter().before(op);
  rewriter.location = UNKNOWN_LOCATION;
  op.setOperands(op.operands.map((it) => rewriter.cast(op.definition.dialect, it, tensorType(undefined, it.element))));
}

/**
 * In a graph it is shape inference that finds an op at odds with an input or a constant. In MLIR the verifier would be
 * first, with another error. Says whether the module had such ops.
 */
export function hideContradictions(module: Operation): boolean {
  const hidden = new Set<Operation>();
  for (;;) {
    const tags = new Set(verify(module).map(tagOf));
    const ops = opsIn(module, (op) => tagOf(op) !== undefined && tags.has(tagOf(op)) && !hidden.has(op));
    if (!ops.length) return hidden.size > 0;
    for (const op of ops) {
      hidden.add(op);
      hideOperands(op);
    }
  }
}
