/** HLO's branches and loops. */

import { invalid, meetTypes, type Operation, Trait, type Type, typeListText, typesOf, type Value } from "@passmill/ir";
import type { HloKit } from "./kit.ts";

function checkFlow(what: string, values: readonly Value[], whose: string, types: readonly Type[]): void {
  if (values.length !== types.length || values.some((value, i) => !meetTypes(value.type, types[i]))) {
    invalid(`has ${what} (${typeListText(typesOf(values))}), but ${whose} (${typeListText(types)})`);
  }
}

function verifyBranches(_: unknown, { regions, results }: Operation): void {
  for (const { entry } of regions)
    checkFlow("a branch that gives", entry.terminator.operands, "its results are", typesOf(results));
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
        checkFlow("a condition that takes", condition.entry.arguments, "its operands are", types);
        checkFlow("a body that takes", body.entry.arguments, "its operands are", types);
        checkFlow("a body that gives", body.entry.terminator.operands, "its operands are", types);
        checkFlow("results", results, "its operands are", types);
      },
    }),
    optimization_barrier: kit.op("optimization_barrier", {
      operands: ["...operand"],
      results: "variadic",
      infer: ({ operand }) => typesOf(operand),
    }),
  };
}
