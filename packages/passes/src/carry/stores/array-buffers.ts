/** The ops on a tensor array whose variable holds a buffer of a constant size, as in TensorFlow. */

import { tf } from "@passmill/dialects";
import { DYNAMIC, f32, isStatic, unsupported, type Value } from "@passmill/ir";
import { type Buffers, bufferType, POSITION, rowShape } from "../buffers.ts";
import { type Rules, rule } from "../cargo.ts";
import { GRADIENT_RULE } from "./array-gradients.ts";
import type { StoreCargo } from "./store-cargo.ts";

/** An element is written once and starts as zero, so adding serves arrays and their gradients alike. */
function addRows(buffer: Value, indices: Value, rows: Value, buffers: Buffers): Value {
  const count = tf.lengthOf(indices);
  if (count === tf.lengthOf(buffer) && buffers.firstOfRun(indices) === 0) return buffers.add(buffer, rows);
  if (count === DYNAMIC) return buffers.scatter(buffer, indices, rows, tf.TensorScatterAdd);
  let sum = buffer;
  for (let i = 0; i < count; i++) {
    const position = buffers.emit(tf.Slice, [indices, buffers.ints([i]), buffers.ints([1])], POSITION);
    sum = buffers.update(sum, position, buffers.add(buffers.slice(sum, position), buffers.rows(rows, i, 1)));
  }
  return sum;
}

export const CLOSE_RULE = rule(tf.TensorArrayCloseV3, (_, op, { values }: StoreCargo) => values.replace(op));

export const ARRAY_BUFFER_RULES: Rules<StoreCargo> = new Map([
  GRADIENT_RULE,
  CLOSE_RULE,

  rule(tf.TensorArrayV3, ({ dtype, element_shape, dynamic_size }, op, cargo: StoreCargo) => {
    const { values } = cargo;
    if (dynamic_size) unsupported("unbounded-list", "may grow past its size", "Use the option `exact`.");
    const variable = cargo.holding(cargo.blankBuffer(op, dtype, tf.heldShape(op.result, element_shape.dimensions)));
    const array = cargo.made(op.result, { variable, companions: new Map() });
    values.replace(op, array, tf.scalarConstant(values.rewriter, 0, f32));
  }),

  rule(tf.TensorArrayReadV3, ({ handle, index }, op, cargo: StoreCargo) => {
    const { buffers } = cargo;
    cargo.values.replace(op, buffers.row(cargo.read(cargo.storeOf(handle).variable), buffers.position(index)));
  }),

  rule(tf.TensorArrayWriteV3, ({ handle, index, value, flow_in }, op, cargo: StoreCargo) => {
    const { buffers } = cargo;
    const { variable, accumulates } = cargo.storeOf(handle);
    const [buffer, position] = [cargo.read(variable), buffers.position(index)];
    const row = buffers.asRow(buffer, value, rowShape(buffer));
    const written = accumulates ? buffers.add(row, buffers.slice(buffer, position)) : row;
    cargo.write(variable, buffers.update(buffer, position, written));
    cargo.values.replace(op, flow_in);
  }),

  rule(tf.TensorArrayGatherV3, ({ handle, indices }, op, cargo: StoreCargo) =>
    cargo.values.replace(op, cargo.buffers.gather(cargo.read(cargo.storeOf(handle).variable), indices)),
  ),

  rule(tf.TensorArrayScatterV3, ({ handle, indices, value, flow_in }, op, cargo: StoreCargo) => {
    const { variable } = cargo.storeOf(handle);
    const buffer = cargo.read(variable);
    const type = bufferType(tf.lengthOf(indices), rowShape(buffer), buffer.element);
    const rows = isStatic(value.shape) ? value : cargo.values.cast(value, type);
    cargo.write(variable, addRows(buffer, indices, rows, cargo.buffers));
    cargo.values.replace(op, flow_in);
  }),

  rule(tf.TensorArrayConcatV3, ({ handle }, op, cargo: StoreCargo) =>
    cargo.values.replace(op, ...cargo.buffers.concatenated(cargo.read(cargo.storeOf(handle).variable))),
  ),

  // Every element has the array's one static shape, so the lengths can say nothing new.
  rule(tf.TensorArraySplitV3, ({ handle, value, flow_in }, op, cargo: StoreCargo) => {
    const { buffers } = cargo;
    const { variable } = cargo.storeOf(handle);
    const buffer = cargo.read(variable);
    cargo.write(variable, buffers.add(buffer, buffers.emit(tf.Reshape, [value, buffers.sizes(buffer)], buffer.type)));
    cargo.values.replace(op, flow_in);
  }),

  rule(tf.TensorArraySizeV3, ({ handle }, op, cargo: StoreCargo) => {
    const [size] = tf.heldShape(cargo.storeOf(handle).variable, undefined) ?? [];
    cargo.values.replace(op, cargo.buffers.counts.value(size));
  }),
]);
