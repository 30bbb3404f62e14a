import { func } from "@passmill/dialects";
import type { Block, Operation } from "@passmill/ir";
import { functionPass } from "../manager/pass.ts";
import { Effects, summarizeEffects } from "./effects.ts";
import { Ordering } from "./ordering.ts";

export const effectRemarks = functionPass({
  name: "tf-test-side-effect-analysis",
  summary: "Numbers the ops, and remarks on each which ops its effects must follow and precede.",
  options: {},
  prepare: (program) => summarizeEffects(program),
  run(fn, program, _, callees) {
    const effects = new Effects(fn, callees);
    const ids = new Map<Operation, number>();
    const orderings = new Map<Block | undefined, Ordering>();
    const number = (op: Operation): void => {
      for (const block of op.regions.flatMap(({ blocks }) => blocks)) {
        orderings.set(block, new Ordering(block, effects));
        for (const inner of block.ops()) number(inner);
      }
      ids.set(op, ids.size);
    };
    number(fn);
    const list = (ops: readonly Operation[]): string => `{${ops.map((op) => ids.get(op)).join(",")}}`;
    for (const [op, id] of ids) {
      const remark = (message: string): void =>
        program.report({ severity: "remark", code: "effect-order", message, location: op.location, op: op.name });
      const ordering = orderings.get(op.block);
      remark(`ID: ${id}`);
      if (ordering?.predecessors(op).length) remark(`Predecessors: ${list(ordering.predecessors(op))}`);
      if (ordering?.successors(op).length) remark(`Successors: ${list(ordering.successors(op))}`);
      if (ordering && func.Return.is(op)) remark(`Sinks: ${list(ordering.sinks())}`);
    }
  },
});
