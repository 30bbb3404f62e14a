/** TensorFlow Lite's file format holds a loop's condition and body as functions. */

import { func, tfl } from "@passmill/dialects";
import { nodeName, type Operation, Rewriter, type SymbolTable, typesOf } from "@passmill/ir";
import { innermostFirst, usedFromOutside } from "../analysis/nesting.ts";
import { capturesOf, outline } from "../calls/outlining.ts";
import { modulePass } from "../manager/pass.ts";

const LITE_CONSTANT = /^tfl\.(pseudo_(sparse_)?q?const|no_value)$/;

export const tflWhileOutline = modulePass({
  name: "tfl-while-loop-outline",
  summary: "Moves the regions of each tfl.while into functions, and passes what they capture through the loop.",
  options: {},
  run(program) {
    for (const loop of innermostFirst(program.module, (op) => tfl.While.is(op) && !isOutlined(op))) {
      outlineLoop(loop, program.symbols);
      program.count("outlined");
    }
  },
});

function isOutlined({ regions }: Operation): boolean {
  const onlyCalls = regions.every(({ entry }) => func.call.is(entry.first) && entry.first?.next === entry.last);
  return onlyCalls && !usedFromOutside(regions).length;
}

function outlineLoop(loop: Operation, symbols: SymbolTable): void {
  const captures = capturesOf(loop).filter(({ op }) => !LITE_CONSTANT.test(op?.name ?? ""));
  const [condition, body] = loop.regions;
  const { terminator, arguments: carried } = body.entry;
  const rewriter = new Rewriter().before(terminator);
  const next = terminator.operands.map((input, i) =>
    input.type === carried[i].type ? input : rewriter.value(tfl.cast, { input }, carried[i].type),
  );
  terminator.setOperands([...next, ...captures]);
  const name = nodeName(loop.location) ?? loop.name;
  // Each function goes right after the loop's own, so the condition ends up first.
  for (const region of [body, condition]) {
    const inputs = typesOf([...region.entry.arguments, ...captures]);
    const results = typesOf(region.entry.terminator.operands);
    const callee = outline(region, captures, `${name}_${region === body ? "body" : "cond"}`, symbols);
    const calling = rewriter.region(inputs, (args) => {
      rewriter.create(tfl.Yield, { values: rewriter.create(func.call, { callee, args }, results).results });
    });
    region.takeBlocksOf(calling);
  }
  loop.setOperands([...loop.operands, ...captures]);
  for (const type of typesOf(captures)) loop.addResult(type);
}
