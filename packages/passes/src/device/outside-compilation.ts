/** Marks the ops of a cluster that must run on the host. */

import { tf, tf_device } from "@passmill/dialects";
import { elementOf, type Operation, stringAttr, Trait, type Type, unsupported } from "@passmill/ir";
import { innermostFirst, usedFromOutside } from "../analysis/nesting.ts";
import { supportOf } from "../blockers/support.ts";
import { functionPass } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";

const MARK = "_xla_outside_compilation";

/** Ops that only make sense in compiled code, whether or not they have a lowering here. */
const DEVICE_ONLY =
  /^tf\.(_?Xla|(Recv|Send)TPUEmbedding|InfeedDequeue|OutfeedEnqueue|CrossReplicaSum$|AllToAll$|Collective(Permute|ReduceV2|AssignGroupV2)$)/;

export const markOutsideCompilation = functionPass({
  name: "tf-mark-ops-for-outside-compilation",
  summary: "Marks the ops in a cluster that cannot be compiled, so that they run on the host.",
  options: {},
  run(fn, program) {
    for (const cluster of innermostFirst(fn, (op) => tf_device.cluster.is(op))) {
      markUncompilable(cluster, program);
      markAlongVariants(cluster);
      // The mark of an op covers all that it holds.
      visitOnDevice(cluster, (op) => {
        if (isMarked(op)) op.walk((inner) => inner.setAttribute(MARK, undefined));
      });
    }
  },
});

function isMarked(op: Operation): boolean {
  return op.attributes.has(MARK);
}

/** Visits the ops in `parent`, but none inside a marked op. */
function visitOnDevice(parent: Operation, visit: (op: Operation) => void): void {
  for (const block of parent.regions.flatMap(({ blocks }) => blocks)) {
    for (let op = block.first; op; op = op.next) {
      visit(op);
      if (op.regions.length && !isMarked(op)) visitOnDevice(op, visit);
    }
  }
}

function holdsStrings(type: Type): boolean {
  const element = elementOf(type);
  return element === tf.stringType || (element.kind === "dialect" && element.parameters.some(holdsStrings));
}

/** Why the op cannot be compiled, if it cannot. */
function obstacleOf(op: Operation): string | undefined {
  // The compiler drops an assertion, and its message with it.
  if (op.definition.dialect !== "tf" || op.has(Trait.Terminator) || tf.Assert.is(op)) return undefined;
  if ([...op.operands, ...op.results].some(({ type }) => holdsStrings(type))) return "works on strings";
  return supportOf(op.definition) || DEVICE_ONLY.test(op.name) ? undefined : "has no lowering";
}

function markUncompilable(cluster: Operation, program: Program): void {
  const isSoft = cluster.attributes.get("allow_soft_placement")?.text === "true";
  let marked = 0;
  visitOnDevice(cluster, (op) => {
    const obstacle = isMarked(op) ? undefined : obstacleOf(op);
    if (!obstacle) return;
    program.attempt(op, () => {
      if (!isSoft) {
        const remedy = "Set allow_soft_placement on the cluster, so that the op runs on the host.";
        unsupported("needs-host", `${obstacle}, so it cannot run in its cluster`, remedy);
      }
      op.setAttribute(MARK, stringAttr(`auto${marked++}`));
      program.count("marked");
    });
  });
}

/** A variant cannot be sent between the host and the device, so whatever makes or uses the host's goes there too. */
function markAlongVariants(cluster: Operation): void {
  const onHost = new Set<Operation>();
  visitOnDevice(cluster, (op) => {
    if (isMarked(op)) onHost.add(op);
  });
  for (const op of onHost) {
    const inputs = [...op.operands, ...usedFromOutside(op.regions)].filter(({ type }) => tf.isVariant(type));
    const users = op.results.flatMap((result) => (tf.isVariant(result.type) ? result.users : []));
    for (const other of [...inputs.flatMap((input) => input.op ?? []), ...users]) {
      if (isMarked(other) || other.has(Trait.Terminator) || !cluster.contains(other.parent)) continue;
      other.setAttribute(MARK, stringAttr("auto"));
      onHost.add(other);
    }
  }
}
