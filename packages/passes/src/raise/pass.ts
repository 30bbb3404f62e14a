/** Turns HLO ops into TensorFlow ops, last op first, and leaves those that TensorFlow cannot say exactly. */

import { mhlo, stablehlo } from "@passmill/dialects";
import {
  type Block,
  type Diagnostic,
  type Operation,
  Rewriter,
  refusalOf,
  symbolName,
  Trait,
  type Value,
} from "@passmill/ir";
import { modulePass, option } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import { Tf } from "./builder.ts";
import { addContraction } from "./contraction.ts";
import { addControlFlow } from "./control-flow.ts";
import { addConvolution } from "./convolution.ts";
import { addCustomCalls } from "./custom-calls.ts";
import { classOf } from "./elements.ts";
import { addChlo, addElementwise } from "./elementwise.ts";
import { addIndexing } from "./indexing.ts";
import { addMovement } from "./movement.ts";
import { addRanking, type Order, orderOf } from "./ranking.ts";
import { addReductions } from "./reductions.ts";
import { Rules, rankedShape } from "./rules.ts";
import { addWindows } from "./windows.ts";

export const legalizeHlo = modulePass({
  name: "tf-legalize-hlo",
  summary: "Turns MHLO, StableHLO and CHLO ops into TensorFlow ops, and leaves those that TensorFlow cannot express.",
  options: { complete: option.flag("an op that is left is an error, which says why") },
  run(program, { complete }) {
    const functions = [...program.ownFunctions()];
    const raiser = new Raiser(rulesFor(functions), program);
    for (const fn of functions.toReversed()) program.work(fn, () => raiser.regions(fn));
    if (complete) for (const diagnostic of raiser.left.reverse()) program.report(diagnostic);
  },
});

const SOURCE_DIALECTS: readonly string[] = ["mhlo", "stablehlo", "chlo"];

function rulesFor(functions: readonly Operation[]): Rules {
  // Comparators are read now, while they are HLO.
  const orders = new Map<string, Order>();
  for (const fn of functions) {
    const order = orderOf(fn.body);
    if (order) orders.set(symbolName(fn), order);
  }
  const rules = new Rules();
  addChlo(rules);
  for (const hlo of [mhlo, stablehlo]) {
    addElementwise(rules, hlo);
    addMovement(rules, hlo);
    addIndexing(rules, hlo);
    addContraction(rules, hlo);
    addConvolution(rules, hlo);
    addReductions(rules, hlo);
    addWindows(rules, hlo);
    addRanking(rules, hlo);
    addControlFlow(rules, hlo);
    addCustomCalls(rules, hlo, orders);
  }
  return rules;
}

function isDead(op: Operation): boolean {
  if (!op.results.length || !op.isUnused || op.definition.flow) return false;
  let isPure = true;
  op.walk(({ definition }) => {
    isPure &&= !definition.rules.effects && !definition.flow;
  });
  return isPure;
}

class Raiser {
  /** Why each op that is still HLO is so, last op first. */
  readonly left: Diagnostic[] = [];
  private readonly built = new Set<Operation>();
  private readonly rewriter = new Rewriter({ inserted: (op) => this.built.add(op), erasing() {}, replacing() {} });
  private readonly b = new Tf(this.rewriter);

  constructor(
    private readonly rules: Rules,
    private readonly program: Program,
  ) {}

  regions(op: Operation): void {
    for (const { blocks } of op.regions) for (const block of blocks.toReversed()) this.block(block);
  }

  private block(block: Block): void {
    for (const op of block.ops().reverse()) {
      const isSource = SOURCE_DIALECTS.includes(op.definition.dialect);
      // The regions of other HLO ops are scalar computations, which stay HLO for as long as their op does.
      if (!isSource || op.definition.flow) this.regions(op);
      if (!isSource || op.has(Trait.Terminator)) continue;
      const refusal = refusalOf(() => (isDead(op) ? op.erase() : this.raise(op)));
      if (refusal) this.left.push(refusal.at(op));
    }
  }

  private raise(op: Operation): void {
    for (const value of [...op.operands, ...op.results]) {
      rankedShape(value);
      classOf(value);
    }
    this.built.clear();
    this.rewriter.before(op);
    try {
      const values = this.rules.apply(op, this.b);
      this.rewriter.replace(
        op,
        values.map((value, i) => this.conform(value, op.results[i])),
      );
      this.program.count("raised", 1);
    } catch (error) {
      for (const it of [...this.built].reverse()) it.erase();
      throw error;
    }
  }

  /** `value` with the type of the result that it replaces. */
  private conform(value: Value, { type }: Value): Value {
    if (value.op && this.built.has(value.op) && !value.op.has(Trait.Constant)) value.setType(type);
    return this.rewriter.cast("tf", value, type);
  }
}
