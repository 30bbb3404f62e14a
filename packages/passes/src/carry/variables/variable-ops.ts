/** The ops on a variable, once it is a cell. */

import { tf } from "@passmill/dialects";
import { type DictionaryAttr, DYNAMIC, i1, type Operation, tensorType, unsupported, type Value } from "@passmill/ir";
import { type Rules, rule } from "../cargo.ts";
import { OPAQUE, type Use } from "../handle-uses.ts";
import { type Cell, USE_DIRECTLY } from "./cells.ts";
import type { VariableCargo } from "./variable-cargo.ts";

export function useOfVariable(op: Operation, handle: Value): Use | undefined {
  if (handle.op === op) return makesVariable(op) ? { kind: "make", detail: handle.type.text } : undefined;
  if (tf.ReadVariableOp.is(op)) return { kind: "read", detail: op.result.type.text };
  if (tf.AssignVariableOp.is(op) && op.operands[0] === handle)
    return { kind: "write", detail: op.operands[1].type.text };
  const subtype = tf.VariableShape.is(op) && tf.subtypeOf(handle.type);
  if (subtype) return { kind: "read", detail: subtype.text };
  return tf.VarIsInitializedOp.is(op) || (tf.DestroyResourceOp.is(op) && makesVariable(handle.op)) ? undefined : OPAQUE;
}

function makesVariable(op: Operation | undefined): boolean {
  return tf.VarHandleOp.is(op) || tf.MlirLocalVarOp.is(op);
}

function cellOf(handle: Value, cargo: VariableCargo): Cell | undefined {
  const cell = cargo.values.itemOf(handle);
  if (cell || cargo.extent !== "everywhere" || cargo.isUnbound(handle)) return cell;
  unsupported(
    "unknown-variable",
    "uses a variable that cannot be traced to one argument or one tf.VarHandleOp",
    USE_DIRECTLY,
  );
}

/** An op that leaves its cluster leaves its device too. */
function unplaced(op: Operation): DictionaryAttr {
  return op.attributes.without(["device"]);
}

export const VARIABLE_RULES: Rules<VariableCargo> = new Map([
  rule(tf.VarHandleOp, (_, op, cargo: VariableCargo) => cargo.declare(op)),
  rule(tf.MlirLocalVarOp, (_, op, cargo: VariableCargo) => cargo.declare(op)),

  rule(tf.ReadVariableOp, ({ resource }, op, cargo: VariableCargo) => {
    const cell = cellOf(resource, cargo);
    if (!cell) return false;
    if (cargo.keepsAsFirstRead(op, cell)) return true;
    if (!cell.initial) cell.readAttributes = unplaced(op);
    return cargo.values.replace(op, cell.current);
  }),

  rule(tf.AssignVariableOp, ({ resource, value }, op, cargo: VariableCargo) => {
    const cell = cellOf(resource, cargo);
    if (!cell) return false;
    if (cargo.values.itemOf(value)) cargo.release();
    cargo.checkAssignable(op);
    cell.value = value;
    cell.writeAttributes = unplaced(op);
    return cargo.values.replace(op);
  }),

  rule(tf.VariableShape, ({ resource }, op, { values }: VariableCargo) => {
    const cell = values.itemOf(resource);
    if (!cell?.type) return false;
    const type = tensorType([cell.current.shape?.length ?? DYNAMIC], op.result.element);
    return values.replace(op, values.rewriter.createRaw(tf.Shape, [cell.current], [type]).result);
  }),

  // A compiled function is given a value for each variable that it does not make itself.
  rule(tf.VarIsInitializedOp, ({ resource }, op, cargo: VariableCargo) => {
    const { values } = cargo;
    const cell = values.itemOf(resource);
    if (!cell && !cargo.isInCluster) return false;
    return values.replace(op, tf.scalarConstant(values.rewriter, cargo.isAssigned(cell) ? 1 : 0, i1));
  }),

  rule(tf.DestroyResourceOp, ({ resource }, op, cargo: VariableCargo) => {
    const cell = cargo.values.itemOf(resource);
    if (!cell || !cargo.isLocal(cell)) return false;
    cell.value = undefined;
    return cargo.values.replace(op);
  }),
]);
