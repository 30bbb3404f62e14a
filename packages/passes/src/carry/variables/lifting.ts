/** Turns the reads and writes of variables into values that flow through control flow. */

import { tf, tf_device } from "@passmill/dialects";
import { type Operation, referencesIn, symbolName } from "@passmill/ir";
import { modulePass, option } from "../../manager/pass.ts";
import type { Program } from "../../manager/program.ts";
import { anyOp, carry } from "../carrier.ts";
import { HandleUses, hasUse, OPAQUE, summarizeUses, type UseRule, type UseSummaries } from "../handle-uses.ts";
import type { Cell, CellForm } from "./cells.ts";
import { moveConditionIntoBody } from "./loop-conditions.ts";
import { type Extent, VariableCargo } from "./variable-cargo.ts";
import { useOfVariable } from "./variable-ops.ts";

export const resourceOpLifting = modulePass({
  name: "tf-resource-op-lifting",
  summary: "Moves the reads and writes of variables out of clusters, and out of the control flow and calls in them.",
  options: { everywhere: option.flag("Lift out of all control flow and calls, up to the public functions.") },
  splits: ({ everywhere }) => everywhere,
  run(program, { everywhere }) {
    const hasHandle = ({ operands }: Operation): boolean => operands.some(({ type }) => tf.isResource(type));
    if (!everywhere || anyOp(program, hasHandle)) liftVariables(program, everywhere ? "everywhere" : "clusters");
  },
});

/** *Collective.* Given a `root`, it lifts only in that function and its callees, and does so as TensorFlow does. */
export function liftVariables(program: Program, extent: Extent, root?: Operation): void {
  const useOf = extent === "clusters" ? useInCluster : useOfVariable;
  const summaries = summarizeUses(program, useOf);
  const inClusters = extent === "clusters" ? calledInClusters(program) : undefined;
  carry<Cell, CellForm>(program, {
    asTensorFlow: extent === "clusters" || root !== undefined,
    keepsOriginals: root !== undefined,
    cargo(fn, values, isSpecialized) {
      if (root && fn !== root && !isSpecialized) return undefined;
      const uses = extent === "clusters" ? new HandleUses(fn, summaries, useOf) : prepareLoops(fn, summaries);
      const isCalledInCluster = inClusters?.has(symbolName(fn)) ?? false;
      return new VariableCargo(
        { fn, symbols: program.symbols, uses, extent, isSpecialized, isCalledInCluster },
        values,
      );
    },
  });
}

/** What is launched on a device of its own stays there. */
const useInCluster: UseRule = (op, handle) => (tf_device.launch.is(op.parent) ? OPAQUE : useOfVariable(op, handle));

/** Leaves no region loop that assigns a variable in its condition, and returns the uses as they are then. */
function prepareLoops(fn: Operation, summaries: UseSummaries): HandleUses {
  const uses = new HandleUses(fn, summaries, useOfVariable);
  const loops = uses.flows.filter(
    (op) => tf.WhileRegion.is(op) && [...uses.inBodies(op)[0].values()].some((list) => hasUse(list, "write")),
  );
  loops.forEach(moveConditionIntoBody);
  return loops.length ? new HandleUses(fn, summaries, useOfVariable) : uses;
}

function calledInClusters(program: Program): Set<string> {
  const called: string[] = [];
  program.module.walk((op) => {
    if (tf_device.cluster.is(op)) called.push(...referencesIn(op));
  });
  return program.callGraph().reachableFrom(called);
}
