/** Finds the variables of a SavedModel that nothing changes, and those that nothing uses. */

import { tf, tf_saved_model } from "@passmill/dialects";
import { isStatic, type Operation, shapeOf, signatureAttributes, symbolName, type Value } from "@passmill/ir";
import { UNKNOWN_ORIGIN } from "../analysis/aliases.ts";
import { eraseArguments } from "../calls/signatures.ts";
import { HandleUses, hasUse, OPAQUE, summarizeUses, type UseRule } from "../carry/handle-uses.ts";
import { modulePass } from "../manager/pass.ts";
import { boundSymbol, exportedNames } from "./convention.ts";

const { global_tensor } = tf_saved_model;

export const optimizeGlobalTensors = modulePass({
  name: "tf-saved-model-optimize-global-tensors",
  summary: "Marks a SavedModel's variables as immutable if they are only read, and removes the unused ones.",
  options: {},
  run(program) {
    const variables = program.module.body.ops().filter((op) => global_tensor.is(op));
    if (!variables.length) return;
    const summaries = summarizeUses(program, readOrOpaque);
    const graph = program.callGraph();
    const [bound, changed] = [new Set<string>(), new Set<string>()];
    for (const fn of program.ownFunctions().filter((it) => it.attributes.has("arg_attrs"))) {
      const uses = new HandleUses(fn, summaries, readOrOpaque);
      const { aliases } = uses;
      const returned = new Set(handlesReturnedBy(fn).flatMap((handle) => aliases.originsOf(handle)));
      const isFixed = graph.callers(symbolName(fn)).length > 0 || fn.regions[0].blocks.length > 1;
      const unused = new Set<number>();
      signatureAttributes(fn, "arg_attrs").forEach((attributes, index) => {
        const name = boundSymbol(attributes);
        const handle = fn.body.arguments[index];
        if (name === undefined || !global_tensor.is(program.symbols.lookup(name))) return;
        if (handle.useCount || isFixed) bound.add(name);
        else unused.add(index);
        const origins = handle.useCount ? [...aliases.originsOf(handle), UNKNOWN_ORIGIN] : [];
        if (origins.some((it) => returned.has(it) || hasUse(uses.all.get(it), "opaque"))) changed.add(name);
      });
      eraseArguments(fn, unused);
    }
    // Whoever loads the model may read and assign an exported variable.
    for (const variable of variables.filter((it) => !exportedNames(it).length)) {
      const name = symbolName(variable);
      const { is_mutable, value, type } = global_tensor.view(variable);
      if (!bound.has(name)) {
        program.symbols.erase(variable);
        program.count("removed");
      } else if (is_mutable && !changed.has(name) && value && isStatic(shapeOf(type))) {
        variable.setAttribute("is_mutable", undefined);
        program.count("immutable");
      }
    }
  },
});

function handlesReturnedBy(fn: Operation): Value[] {
  return fn.regions[0].blocks.flatMap(({ terminator }) => terminator.operands.filter((it) => tf.isResource(it.type)));
}

const readOrOpaque: UseRule = (op, handle) => {
  if (handle.op === op) return undefined;
  const effects = op.definition.rules.effects?.(op.definition.view(op), op) ?? [];
  const own = effects === "unknown" ? [] : effects.filter(({ on }) => on === handle);
  return own.length && own.every(({ action }) => action === "read") ? { kind: "read", detail: "" } : OPAQUE;
};
