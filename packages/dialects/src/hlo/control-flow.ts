/** HLO's branches and loops. */

import { type Operation, Trait, typesOf } from "@passmill/ir";
import { checkConsistent } from "../type-checks.ts";
import type { HloKit } from "./kit.ts";

function verifyBranches(_: unknown, { regions, results }: Operation): void {
  for (const { entry } of regions)
    checkConsistent("a branch that gives", typesOf(entry.terminator.operands), "its results are", typesOf(results));
}

export function controlFlowOps(kit: HloKit) {
  const common = { results: "variadic", traits: Trait.SingleBlock } as const;
  return {
    return: kit.op("return", { operands: ["...values"], results: 0, traits: Trait.Terminator }),
    if: kit.op("if", {
      operands: ["pred"],
      ...common,
      regions: 2,
      flow: { kind: "branch", selector: "predicate" },
      verify: verifyBranches,
    }),
    case: kit.op("case", {
      operands: ["index"],
      ...common,
      regions: "variadic",
      flow: { kind: "branch", selector: "index" },
      verify: verifyBranches,
    }),
    while: kit.op("while", {
      operands: ["...operand"],
      ...common,
      regions: 2,
      flow: { kind: "loop" },
      verify({ operand }, { regions: [condition, body], results }) {
        const types = typesOf(operand);
        checkConsistent("a condition that takes", typesOf(condition.entry.arguments), "its operands are", types);
        checkConsistent("a body that takes", typesOf(body.entry.arguments), "its operands are", types);
        checkConsistent("a body that gives", typesOf(body.entry.terminator.operands), "its operands are", types);
        checkConsistent("results", typesOf(results), "its operands are", types);
      },
    }),
    optimization_barrier: kit.op("optimization_barrier", {
      operands: ["...operand"],
      results: "variadic",
      infer: ({ operand }) => typesOf(operand),
    }),
  };
}
