/** Simplifies any op whose `flow` is a branch. */

import { tf } from "@passmill/dialects";
import { CONSTANTS, calleesOf, type Operation } from "@passmill/ir";
import { isStateless } from "../analysis/effects.ts";
import { takenBody } from "../analysis/forwarding.ts";
import { canStandFor, type TypedRewriter } from "./typed-rewriter.ts";

/** Takes one step, and says whether there was one. */
export function simplifyBranch(op: Operation, rewriter: TypedRewriter): boolean {
  const taken = takenBody(op, CONSTANTS, op.regions.length || calleesOf(op).length);
  if (!op.regions.length) return taken === undefined ? dropOutputShapes(op) : callInstead(op, taken);
  const bodies = op.regions.map(({ entry }) => entry);
  if (op.regions.some(({ blocks }) => blocks.length !== 1 || blocks[0].arguments.length)) return false;
  if (taken !== undefined) {
    const { operands } = bodies[taken].terminator;
    if (op.results.every((result) => canStandFor(op, operands[result.index].type, result))) {
      rewriter.replace(op, rewriter.before(op).splice(bodies[taken]));
      return true;
    }
  }
  // A value that two bodies yield is defined outside both.
  for (const result of bodies.length > 1 ? op.results : []) {
    const value = bodies[0].terminator.operands[result.index];
    const isCommon = bodies.every(({ terminator }) => terminator.operands[result.index] === value);
    if (isCommon && canStandFor(op, value.type, result)) rewriter.replaceUses(result, value);
  }
  const unused = op.results.map(({ useCount }) => useCount === 0);
  if (!unused.includes(true)) return false;
  for (const { terminator } of bodies) dropOperands(terminator, (index) => unused[index], rewriter);
  op.eraseResults(({ index }) => unused[index]);
  return true;
}

/** Removes some operands, and tells the listener, since what defines them may now be dead. */
export function dropOperands(op: Operation, drop: (index: number) => boolean, { listener }: TypedRewriter): void {
  listener?.erasing(op);
  op.setOperands(op.operands.filter((_, index) => !drop(index)));
}

function callInstead(op: Operation, taken: number): boolean {
  if (op.definition.dialect !== "tf") return false;
  const call = tf.If.is(op) && !isStateless(op) ? tf.StatefulPartitionedCall : tf.PartitionedCall;
  // TensorFlow has no defaults for a stateful call's attributes.
  const { attributes } = call.encode({
    args: [],
    f: calleesOf(op)[taken],
    config: "",
    config_proto: "",
    executor_type: "",
  });
  op.become(call, tf.portableAttributes(op).merged(attributes));
  op.setOperands(op.operands.slice(1));
  return true;
}

/** The result types say the same. */
function dropOutputShapes(op: Operation): boolean {
  if (!op.attributes.has("output_shapes")) return false;
  op.setAttribute("output_shapes", undefined);
  return true;
}
