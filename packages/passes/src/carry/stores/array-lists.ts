/** The ops on a tensor array whose variable holds a list, as ops on that list. */

import { tf } from "@passmill/dialects";
import { boolAttr, DYNAMIC, f32, type OpDefinition, type Type, typesOf, type Value } from "@passmill/ir";
import { bufferType, rowShape } from "../buffers.ts";
import { type Rules, rule } from "../cargo.ts";
import { SCALAR } from "../counts.ts";
import { refuseUnbounded } from "../lists/list.ts";
import { extentOf } from "../lists/list-ops.ts";
import { CLOSE_RULE } from "./array-buffers.ts";
import { GRADIENT_RULE } from "./array-gradients.ts";
import type { Store, StoreCargo } from "./store-cargo.ts";

/** Reads the array with a list op whose last operand is an `element_shape`. */
function take(array: Store, definition: OpDefinition, operands: Value[], type: Type, cargo: StoreCargo): Value {
  return cargo.buffers.emit(definition, [cargo.read(array.variable), ...operands, cargo.anyShape()], type);
}

/** The array's elements, stacked. They are shaped like the `rows`. */
function stacked(array: Store, rows: Value, cargo: StoreCargo): Value {
  return take(array, tf.TensorListStack, [], bufferType(DYNAMIC, rowShape(rows), rows.element), cargo);
}

function unstack({ variable }: Store, rows: Value, cargo: StoreCargo): void {
  const type = tf.subtypeOf(variable.type) ?? variable.type;
  cargo.write(variable, cargo.buffers.emit(tf.TensorListFromTensor, [rows, cargo.anyShape()], type));
}

export const ARRAY_LIST_RULES: Rules<StoreCargo> = new Map([
  GRADIENT_RULE,
  CLOSE_RULE,

  rule(tf.TensorArrayV3, ({ size, dtype, element_shape, dynamic_size }, op, cargo: StoreCargo) => {
    const { buffers, values } = cargo;
    const type = cargo.listType(op, dtype, element_shape.dimensions);
    const variable = cargo.holding(buffers.emit(tf.TensorListReserve, [cargo.anyShape(), size], type));
    const array = cargo.made(op.result, { variable, companions: new Map(), grows: dynamic_size });
    values.replace(op, array, tf.scalarConstant(values.rewriter, 0, f32));
  }),

  rule(tf.TensorArrayReadV3, ({ handle, index }, op, cargo: StoreCargo) =>
    cargo.values.replace(op, take(cargo.storeOf(handle), tf.TensorListGetItem, [index], op.result.type, cargo)),
  ),

  rule(tf.TensorArrayGatherV3, ({ handle, indices }, op, cargo: StoreCargo) =>
    cargo.values.replace(op, take(cargo.storeOf(handle), tf.TensorListGather, [indices], op.result.type, cargo)),
  ),

  rule(tf.TensorArrayWriteV3, ({ handle, index, value, flow_in }, op, cargo: StoreCargo) => {
    const array = cargo.storeOf(handle);
    const old = array.accumulates && take(array, tf.TensorListGetItem, [index], value.type, cargo);
    const write = cargo.change(array, tf.TensorListSetItem, index, old ? cargo.buffers.add(value, old) : value);
    if (array.grows) write.setAttribute("resize_if_index_out_of_bounds", boolAttr(true));
    cargo.values.replace(op, flow_in);
  }),

  rule(tf.TensorArrayScatterV3, ({ handle, indices, value, flow_in }, op, cargo: StoreCargo) => {
    const { buffers } = cargo;
    const array = cargo.storeOf(handle);
    if (array.grows && extentOf(indices, cargo) === undefined) {
      refuseUnbounded("may lengthen an array up to indices that depend on the data");
    }
    const sums =
      array.accumulates && buffers.scatter(stacked(array, value, cargo), indices, value, tf.TensorScatterAdd);
    if (sums) unstack(array, sums, cargo);
    else cargo.change(array, tf.TensorListScatterIntoExistingList, value, indices);
    cargo.values.replace(op, flow_in);
  }),

  rule(tf.TensorArrayConcatV3, ({ handle }, op, cargo: StoreCargo) => {
    const list = cargo.read(cargo.storeOf(handle).variable);
    cargo.values.replace(
      op,
      ...cargo.values.rewriter.createRaw(tf.TensorListConcat, [list], typesOf(op.results)).results,
    );
  }),

  // A split writes every element, and no element may be written twice.
  rule(tf.TensorArraySplitV3, ({ handle, value, lengths, flow_in }, op, cargo: StoreCargo) => {
    const { buffers } = cargo;
    const array = cargo.storeOf(handle);
    const rows = buffers.split(value, lengths);
    unstack(array, array.accumulates ? buffers.add(rows, stacked(array, rows, cargo)) : rows, cargo);
    cargo.values.replace(op, flow_in);
  }),

  rule(tf.TensorArraySizeV3, ({ handle }, op, cargo: StoreCargo) => {
    const list = cargo.read(cargo.storeOf(handle).variable);
    cargo.values.replace(op, cargo.buffers.emit(tf.TensorListLength, [list], SCALAR));
  }),
]);
