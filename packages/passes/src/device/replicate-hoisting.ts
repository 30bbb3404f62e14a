/** Moves what is the same in every replica out of a `tf_device.replicate`. */

import { tf, tf_device } from "@passmill/dialects";
import { calleesOf, type Operation, Rewriter, Trait } from "@passmill/ir";
import { Action, Effects, mayDo, Tally } from "../analysis/effects.ts";
import { holdsOp, innermostFirst, inputsOf } from "../analysis/nesting.ts";
import { functionPass } from "../manager/pass.ts";
import { deviceAliases, replicaInput } from "./replicas.ts";

/** These depend on which replica runs them, or on all replicas running them. */
const REPLICA_AWARE =
  /^tf\.(_TPUDeviceOrdinalPlaceholder|Xla(ReplicaId|AllReduce|ReduceScatter)|CrossReplicaSum|AllToAll|Collective|Nccl)/;

export const replicateInvariantOpHoisting = functionPass({
  name: "tf-replicate-invariant-op-hoisting",
  summary: "Moves the ops that give the same result in every replica out of their tf_device.replicate.",
  options: {},
  run(fn, program) {
    for (const replicate of innermostFirst(fn, (op) => tf_device.replicate.is(op))) {
      const effects = new Effects(fn);
      shareShapes(replicate, effects);
      program.count("hoisted", hoist(replicate, effects));
    }
  },
});

/** Replicas run one compiled program, so their inputs have one shape: that of the first replica's. */
function shareShapes(replicate: Operation, effects: Effects): void {
  const { body } = replicate;
  for (const { users, index } of body.arguments) {
    for (const user of users.filter((it) => tf.Shape.is(it))) user.setOperand(0, replicaInput(replicate, index, 0));
  }
  const rewriter = new Rewriter();
  const earlier = new Tally();
  for (const op of body.ops()) {
    if (!op.block) continue;
    const handle = tf.ReadVariableOp.match(op)?.resource;
    // An assignment may have changed the variable's shape.
    if (handle?.argumentOf === body && !effects.mayDisturb(earlier, effects.of(op))) {
      const resource = replicaInput(replicate, handle.index, 0);
      for (const user of op.result.users.filter((it) => tf.Shape.is(it))) {
        rewriter.replace(user, [rewriter.before(replicate).value(tf.VariableShape, { resource }, user.result.type)]);
      }
    }
    earlier.include(effects.of(op));
  }
}

function hoist(replicate: Operation, effects: Effects): number {
  const { body } = replicate;
  const aliases = deviceAliases(replicate);
  const whole = effects.of(replicate);
  let isAfterEffect = false;
  const mustStay = (op: Operation): boolean => {
    if (aliases.has(op.attributes.string("device")) || REPLICA_AWARE.test(op.name) || calleesOf(op).length) return true;
    if (!op.definition.isRegistered) return isAfterEffect || !looksLikeArithmetic(op);
    if (!op.definition.rules.effects) return false;
    const own = effects.of(op);
    return mayDo(own, ~Action.read) || effects.mayDisturb(whole, own);
  };
  let hoisted = 0;
  for (const op of body.ops()) {
    const varies = inputsOf(op).length > 0;
    if (varies || op.has(Trait.Terminator) || mustStay(op) || holdsOp(op, mustStay)) {
      isAfterEffect ||= !effects.isPure(op);
    } else {
      op.moveBefore(replicate);
      hoisted++;
    }
  }
  return hoisted;
}

/** TensorFlow hoists any op. Of those with no definition here, only one that maps tensors to used tensors may go. */
function looksLikeArithmetic({ operands, isUnused }: Operation): boolean {
  return operands.length > 0 && !isUnused && !operands.some(({ type }) => tf.isResource(type));
}
