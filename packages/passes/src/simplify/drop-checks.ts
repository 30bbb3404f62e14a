import { tf } from "@passmill/dialects";
import { type OpDefinition, type Operation, symbolName } from "@passmill/ir";
import { Effects } from "../analysis/effects.ts";
import { functionPass } from "../manager/pass.ts";
import { removeDeadCode } from "./dead-code.ts";
import { TypedRewriter } from "./typed-rewriter.ts";

/** What the compiled model will not do. Where these ops have a result, it is their first operand. */
export const DROPPED = new Map<OpDefinition, string>([
  [tf.Assert, "check the assertion"],
  [tf.CheckNumerics, "check for NaN and infinity"],
  [tf.CheckNumericsV2, "check for NaN and infinity"],
  [tf.Print, "print"],
  [tf.PrintV2, "print"],
]);

export const dropChecks = functionPass({
  name: "tf-drop-checks",
  summary: "Removes assertions, numeric checks and prints, with a note, and the strings that only they use.",
  options: {},
  run(fn, program) {
    if (![tf.NoOp, ...DROPPED.keys()].some(({ hasOccurred }) => hasOccurred)) return;
    const found = new Map<OpDefinition, Operation[]>();
    fn.walk((op) => {
      if (tf.NoOp.is(op)) op.erase();
      else if (DROPPED.has(op.definition)) found.get(op.definition)?.push(op) ?? found.set(op.definition, [op]);
    });
    if (!found.size) return;
    const rewriter = new TypedRewriter();
    for (const [definition, ops] of found) {
      const { name, location } = ops[0];
      const others = ops.length > 1 ? `, with ${ops.length - 1} more in @${symbolName(fn)}` : "";
      const message = `'${name}' op was dropped${others}: the compiled model does not ${DROPPED.get(definition)}`;
      program.report({ severity: "note", code: "dropped-check", message, location, op: name });
      program.count("dropped", ops.length);
      for (const op of ops) rewriter.replace(op, op.operands.slice(0, op.results.length));
    }
    const effects = new Effects(fn);
    removeDeadCode(fn, { isRemovable: (op) => effects.isRemovable(op) || onlyMakesText(op) });
  },
});

/** String ops have no definitions here. One that calls nothing and takes no handle is taken to have no effect. */
function onlyMakesText({ definition, results, operands, regions, attributes }: Operation): boolean {
  if (definition.isRegistered || regions.length || !results.length) return false;
  if (attributes.entries.some(([, value]) => value.kind === "symbol")) return false;
  const isPlain = operands.every(({ type }) => !tf.isResource(type) && tf.withoutRef(type) === type);
  return isPlain && results.every(({ element }) => element === tf.stringType);
}
