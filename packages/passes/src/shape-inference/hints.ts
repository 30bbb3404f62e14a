/** Results whose types follow from their users, not from their operands. */

import { tf, tf_executor } from "@passmill/dialects";
import { type Operation, Trait, type Type, tensorType, type Value } from "@passmill/ir";
import { cover, type Refinements, refined } from "./refinements.ts";

/** Only a back edge is proof. For the rest TensorFlow takes the users' word, which `specialize` does not. */
export function takesHint(op: Operation, specializes: boolean): boolean {
  return tf_executor.NextIterationSource.is(op) || (!specializes && (tf.VarHandleOp.is(op) || isRestore(op)));
}

function isRestore(op: Operation): boolean {
  return op.name === "tf.Restore" || op.name === "tf.RestoreV2";
}

/** Says whether it has added a hint. */
export function hintFromUsers(op: Operation, values: Refinements): boolean {
  const added = op.results.map((result) => {
    const found = tf.VarHandleOp.is(op) ? variableType(result) : isRestore(op) ? assignedType(result) : fedBack(result);
    const hint = found && refined(result.type, found);
    if (!hint || hint === result.type) return false;
    values.hints.set(result, hint);
    return true;
  });
  return added.includes(true);
}

/** What the sink that holds the source's token is given. */
function fedBack({ op, index }: Value): Type | undefined {
  return index === 0 ? op?.results[1].users[0].operands[1].type : undefined;
}

/** What covers all that is assigned to the variable and read from it, if nothing else uses it. */
function variableType({ users }: Value): Type | undefined {
  const types = users.flatMap((user) =>
    tf.ReadVariableOp.is(user) ? [user.result.type] : (tf.AssignVariableOp.match(user)?.value.type ?? []),
  );
  const said = types.filter((type) => type.kind === "tensor" && type.shape);
  return types.length === users.length && said.length
    ? tensorType(undefined, tf.resourceOf(said.reduce(cover)))
    : undefined;
}

/** The shape of the variable that the value is assigned to, through casts and identities. */
function assignedType(value: Value): Type | undefined {
  const reached = new Set([value]);
  for (const current of reached) {
    for (const user of current.users) {
      const assigned = tf.AssignVariableOp.match(user);
      const held = assigned && tf.subtypeOf(assigned.resource.type);
      if (held?.kind === "tensor") return tensorType(held.shape, value.element);
      if (tf.Cast.is(user) || user.has(Trait.Identity)) reached.add(user.results[user.operands.indexOf(current)]);
    }
  }
  return undefined;
}
