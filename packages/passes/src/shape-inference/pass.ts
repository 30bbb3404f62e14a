import { fixArgumentShapes } from "../entry/fix-inputs.ts";
import { ignoredOptions, modulePass, option } from "../manager/pass.ts";
import { specialize } from "../manager/specialize.ts";
import { Callees } from "./callees.ts";
import { inferFunction } from "./function.ts";
import type { Key, Summary } from "./protocol.ts";
import { giveHostsConstants } from "./stated-values.ts";

export const shapeInference = modulePass({
  name: "tf-shape-inference",
  summary: "Refines types by the ops' shape rules, through control flow, calls, lists and resources.",
  options: {
    specialize: option.flag(
      "Copy a callee for each set of argument types and small constants, prove loops' types, take branches on " +
        "constants, and report contradictions.",
    ),
    "input-arg-shapes": option.text("Shapes for the arguments of @main, with colons between them: `1,?,3::4`."),
    ...ignoredOptions("max-iterations"),
  },
  splits: (options) => options.specialize,
  run(program, options) {
    // TensorFlow's shape functions depend on the graph's version, so it leaves a module without one alone.
    if (!options.specialize && !program.module.attributes.has("tf.versions")) return;
    if (options["input-arg-shapes"]) fixArgumentShapes(program, options["input-arg-shapes"]);
    if (!options.specialize) giveHostsConstants(program);
    const callees = new Callees(program, options.specialize);
    if (callees.isOpen) specialize<Key, Summary>(program, (fn, key) => inferFunction(fn, key, callees, program));
  },
});
