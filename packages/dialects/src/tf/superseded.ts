/** Ops with no lowering that have a later version, to which they are canonicalized. */

import { defineOp, type Operation, opNamed, tensorType } from "@passmill/ir";
import { resourceOf } from "./types.ts";

const effects = () => "unknown" as const;

function toVersion2(op: Operation): true {
  op.become(opNamed(`${op.name}V2`), op.attributes);
  return true;
}

export const Variable = defineOp("tf.Variable", {
  effects,
  // The first version reads the shape [] as unknown, and the second as a scalar's.
  canonicalize(_, op) {
    if (!op.result.shape) return false;
    // The result's type says it.
    op.setAttribute("dtype", undefined);
    return toVersion2(op);
  },
});

const TABLE_USERS = new Set(["tf.LookupTableFind", "tf.LookupTableSize", "tf.InitializeTableFromTextFile"]);

/** Its handle is a reference to a string. That becomes a resource if every user has a version that takes one. */
export const HashTable = defineOp("tf.HashTable", {
  effects,
  canonicalize(_, op) {
    const { result } = op;
    if (!result.users.every(({ name, operands }) => TABLE_USERS.has(name) && operands.lastIndexOf(result) === 0)) {
      return false;
    }
    result.setType(tensorType([], resourceOf()));
    result.users.forEach(toVersion2);
    return toVersion2(op);
  },
});
