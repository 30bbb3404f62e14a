import { tf_saved_model } from "@passmill/dialects";
import { Cloner, type Operation, renameReferences, setPublic, unsupported } from "@passmill/ir";
import { modulePass } from "../manager/pass.ts";

/** A call graph whose functions each call the next twice has exponentially many copies. */
const MAX_COPIED_OPS = 1_000_000;

export const guaranteeOneUse = modulePass({
  name: "tf-guarantee-all-funcs-one-use",
  summary: "Copies functions until each has at most one use.",
  options: {},
  run(program) {
    const { symbols } = program;
    const recursive = [...program.callGraph().recursive()].sort();
    if (recursive.length) {
      const cause = `holds functions that call themselves, so no copying gives each one use: @${recursive.join(", @")}`;
      unsupported("recursion", cause, "Write the recursion as a loop.");
    }
    const used = new Set<string>();
    const functions = symbols.functions();
    let ops = 0;
    const ownCopy = (name: string): string | undefined => {
      const fn = symbols.function(name);
      const isFirstUse = !used.has(name);
      used.add(name);
      if (!fn || isFirstUse) return undefined;
      const copy = new Cloner().op(fn);
      copy.walk(() => ops++);
      if (ops > MAX_COPIED_OPS) {
        const cause = `would grow by more than ${MAX_COPIED_OPS} ops if each call had its own function`;
        unsupported("too-many-copies", cause, "Leave this pass out: the other passes copy a callee when they must.");
      }
      setPublic(copy, false);
      copy.setAttribute(tf_saved_model.EXPORTED_NAMES, undefined);
      functions.push(copy);
      program.count("copied");
      const copyName = symbols.insert(copy);
      used.add(copyName);
      return copyName;
    };
    const separate = (op: Operation): void => renameReferences(op, ownCopy);
    for (const fn of functions) fn.walk(separate);
  },
});
