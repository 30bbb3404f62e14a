/** Makes functions of what is grouped to run on a device. */

import { tf_device } from "@passmill/dialects";
import { type OpDefinition, Rewriter, symbolAttr, typesOf } from "@passmill/ir";
import { innermostFirst, usedFromOutside } from "../analysis/nesting.ts";
import { outline } from "../calls/outlining.ts";
import { modulePass } from "../manager/pass.ts";

const FUNCTION_NAME = "_cluster_outlined_function_name";

function outliningPass(name: string, scope: OpDefinition, call: OpDefinition) {
  return modulePass({
    name,
    summary: `Moves the region of each ${scope.name} into a function that a ${call.name} calls.`,
    options: {},
    run(program) {
      for (const op of innermostFirst(program.module, (it) => scope.is(it))) {
        const args = usedFromOutside(op.regions);
        const callee = outline(op.regions[0], args, op.attributes.string(FUNCTION_NAME) || "_func", program.symbols);
        const attributes = op.attributes.without([FUNCTION_NAME]).with("func", symbolAttr(callee));
        const rewriter = new Rewriter().before(op);
        rewriter.replace(op, rewriter.createRaw(call, args, typesOf(op.results), attributes).results);
        program.count("outlined");
      }
    },
  });
}

export const clusterOutlining = outliningPass("tf-device-cluster-outlining", tf_device.cluster, tf_device.cluster_func);
export const launchOutlining = outliningPass("tf-device-launch-outlining", tf_device.launch, tf_device.launch_func);
