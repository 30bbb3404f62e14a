/** Dissolves `tf_device.launch` into attributes of the ops that it held. */

import { tf_device } from "@passmill/dialects";
import { invalid, type Operation, Rewriter, stringAttr } from "@passmill/ir";
import { innermostFirst } from "../analysis/nesting.ts";
import { functionPass } from "../manager/pass.ts";
import { EXPORT_OPTIONS, PARALLEL_IDS, splitIslands } from "./graph-export.ts";

export const launchToDeviceAttribute = functionPass({
  name: "tf-launch-to-device-attribute",
  summary: "Replaces each tf_device.launch by its ops, each with the launch's device as an attribute.",
  options: EXPORT_OPTIONS,
  run(fn, program, options) {
    for (const launch of innermostFirst(fn, (op) => tf_device.launch.is(op))) {
      if (program.attempt(launch, () => dissolve(launch))) program.count("launches");
    }
    if (!options["legacy-graph-export"]) splitIslands(fn);
  },
});

function dissolve(launch: Operation): void {
  const { device } = tf_device.launch.view(launch);
  const ids = launch.attributes.get(PARALLEL_IDS);
  launch.walk((op) => {
    if (op.definition.dialect !== "tf") return;
    const own = op.attributes.get("device");
    if (own && own.kind !== "string") invalid(`holds a '${op.name}' whose device is ${own.text}, which is no string`);
    if (own?.value && own.value !== device) {
      invalid(`runs on "${device}", but holds a '${op.name}' that is placed on ${own.text}`);
    }
    op.setAttribute("device", stringAttr(device));
    if (ids) op.setAttribute(PARALLEL_IDS, ids);
  });
  const rewriter = new Rewriter().before(launch);
  const values = rewriter.splice(launch.body, launch.operands);
  rewriter.replace(
    launch,
    values.map((value, i) => rewriter.cast("tf", value, launch.results[i].type)),
  );
}
