/** The ops on a list, as ops on its buffer and its size. */

import { tf } from "@passmill/dialects";
import {
  DYNAMIC,
  elementOf,
  invalid,
  isStatic,
  type Operation,
  shapeOf,
  tensorType,
  unsupported,
  type Value,
} from "@passmill/ir";
import { POSITION, rowShape } from "../buffers.ts";
import { type Rules, rule } from "../cargo.ts";
import type { Count } from "../counts.ts";
import {
  beforeWrite,
  bufferOf,
  completeSizes,
  enlarged,
  fullList,
  GIVE_A_SIZE,
  knowing,
  type List,
  refuseShapeless,
  refuseUnbounded,
  rowsOf,
  trimmed,
  type Write,
} from "./list.ts";
import type { ListCargo } from "./list-cargo.ts";

function listOf(handle: Value, { values }: ListCargo): List {
  return (
    values.itemOf(handle) ??
    unsupported(
      "unknown-list",
      "uses a list that comes from outside the model, or from an op that does not make lists",
      "Pass a tensor, and make the list from it inside the model.",
    )
  );
}

/** A list of `length` zeros, for an op whose first result it is. */
function blankList(op: Operation, length: Count, stated: Value, cargo: ListCargo): List {
  const { buffers, isExact } = cargo;
  const subtype = tf.subtypeOf(op.result.type) ?? invalid("does not say in its type what it holds");
  const declared = shapeOf(subtype);
  const shape = isStatic(declared) ? declared : tf.heldShape(op.result, tf.statedShape(stated, buffers.known));
  const rows = isExact ? rowsOf(subtype, shape) : { element: elementOf(subtype), shape };
  const list = {
    ...rows,
    buffer: undefined,
    capacity: length,
    isFull: true,
    stated: rows.isNested ? undefined : stated,
  };
  if (typeof length === "number" ? length < 0 : !isExact) refuseUnbounded("has no constant size");
  if (isExact) return list;
  return { ...list, buffer: isStatic(shape) ? bufferOf(list, buffers) : refuseShapeless(shape) };
}

/** TensorFlow keeps the size of every list, even where it cannot change. */
function made(list: List, { buffers, isExact }: ListCargo): List {
  if (isExact) return list;
  if (!isStatic(list.buffer?.shape)) refuseShapeless(list.buffer?.shape);
  return { ...list, size: buffers.position(list.capacity) };
}

/** The buffer to read from. What the reading op says of the elements counts where nothing was written. */
function readable(list: List, stated: Value | undefined, { buffers }: ListCargo): Value {
  if (list.buffer || list.isNested || !stated) return bufferOf(list, buffers);
  return bufferOf(knowing(list, tf.statedShape(stated, buffers.known)), buffers, () => completeSizes(stated, buffers));
}

/** The tensor that is kept for an element. */
function writeOf(element: Value, cargo: ListCargo): Write {
  const inner = cargo.values.itemOf(element);
  if (!inner) return { value: element, isRows: false, uniform: element };
  return { value: wholeOf(inner, DYNAMIC, undefined, cargo), isRows: false, uniform: inner.uniform };
}

/** The element at `position`, which is to be `result`. */
function elementAt(list: List, buffer: Value, position: Value, result: Value, { buffers }: ListCargo): Value | List {
  const { isNested, uniform } = list;
  if (!isNested) return uniform ?? buffers.row(buffer, position);
  const subtype = tf.subtypeOf(result.type);
  const holdsLists = subtype !== undefined && tf.isVariant(subtype);
  return { ...fullList(buffers.row(buffer, position), buffers), isNested: holdsLists, uniform };
}

/** Its elements and no spare row. `expected` is the length that the op is known to give, if any. */
function wholeOf(list: List, expected: number, stated: Value | undefined, cargo: ListCargo): Value {
  const { buffers, isExact } = cargo;
  const { capacity, size, isFull } = list;
  const buffer = readable(list, stated, cargo);
  const known = isFull || !size ? capacity : buffers.counts.number(size);
  const length = known ?? (expected === DYNAMIC ? undefined : expected);
  const isTooLong = typeof length === "number" && typeof capacity === "number" && length > capacity;
  if (isTooLong || (typeof length === "number" && expected !== DYNAMIC && length !== expected)) {
    invalid(`expects ${expected} elements, but the list has ${isTooLong ? `at most ${capacity}` : length}`);
  }
  if (length !== undefined) return length === capacity ? buffer : buffers.rows(buffer, 0, length);
  if (size && !isExact) return buffers.rows(buffer, 0, buffers.scalar(size));
  unsupported(
    "data-dependent-length",
    "reads the whole of a list whose length depends on the data, and XLA has no such shapes",
    `${GIVE_A_SIZE} Return the number of elements in use beside the result.`,
  );
}

function requireResizable(list: List, { isExact }: ListCargo): void {
  if (list.isFull && !isExact) {
    unsupported("fixed-list", "changes the length of a list that was made with one", "Use the option `exact`.");
  }
}

/** The list with at least `length` elements, the new ones being zero. Its buffer grows unless it has room. */
function lengthened(list: List & { buffer: Value }, length: Count, cargo: ListCargo): List & { buffer: Value } {
  const { buffers } = cargo;
  const { counts } = buffers;
  if (list.isFull && typeof length === "number" && counts.max(length, list.capacity) === list.capacity) return list;
  if (!cargo.isExact) unsupported("fixed-list", "may lengthen a list past its capacity", "Use the option `exact`.");
  if (list.wasPopped) refuseUnbounded("may leave a gap in a list that was popped");
  if (!list.hasRoom && typeof length !== "number" && !counts.followsFromShapes(length)) {
    refuseUnbounded("lengthens a list up to an index that depends on the data");
  }
  const roomy = list.hasRoom ? list : enlarged(list, counts.max(list.capacity, length), buffers);
  return { ...roomy, size: list.size && buffers.emit(tf.Maximum, [list.size, buffers.position(length)], POSITION) };
}

/** What `op` writes to the list that it takes, as a row of `buffer`. */
function rowFor(op: Operation, buffer: Value, { value }: Write, { buffers, isExact }: ListCargo): Value {
  const subtype = tf.subtypeOf(op.result.type);
  return buffers.asRow(buffer, value, isExact ? subtype && rowsOf(subtype).shape : rowShape(buffer));
}

function pushed(op: Operation, before: List, element: Value, cargo: ListCargo): List {
  const { buffers } = cargo;
  requireResizable(before, cargo);
  const write = writeOf(element, cargo);
  const list = beforeWrite(before, write, buffers);
  const [row, { size, hasRoom }] = [rowFor(op, list.buffer, write, cargo), list];
  const capacity = hasRoom ? list.capacity : buffers.counts.add(list.capacity, 1);
  if (!size) return { ...list, buffer: buffers.append(list.buffer, row), capacity };
  const buffer = buffers.update(hasRoom ? list.buffer : buffers.extended(list.buffer, 1), size, row);
  return { ...list, buffer, capacity, size: buffers.moved(size, 1) };
}

/** Whether it writes just past the end, as `array.write(array.size(), x)` does. */
export function appends(op: Operation): boolean {
  const write = tf.TensorListSetItem.match(op);
  if (!write?.resize_if_index_out_of_bounds) return false;
  return tf.TensorListLength.match(write.index.op)?.input_handle === write.input_handle;
}

/** One more than the highest of the indices, where that is known. */
export function extentOf(indices: Value, { buffers }: Pick<ListCargo, "buffers">): Count | undefined {
  const ints = buffers.known.ints(indices);
  if (ints?.every((int) => int !== undefined)) return ints.reduce((extent, int) => Math.max(extent, int + 1), 0);
  const [start, , step] = tf.Range.is(indices.op) ? (indices.op?.operands ?? []) : [];
  const isPrefix = start && buffers.counts.number(start) === 0 && buffers.counts.number(step) === 1;
  return isPrefix ? buffers.size(indices, 0) : undefined;
}

function scattered(before: List, indices: Value, value: Value, cargo: ListCargo): List {
  const { buffers } = cargo;
  const extent = extentOf(indices, cargo);
  // A loop makes room only for constant indices.
  const mayOverrun = before.hasRoom ? !buffers.known.constant(indices) : extent === undefined && !before.isFull;
  if ((extent === undefined && before.capacity === 0) || (cargo.isExact && mayOverrun)) {
    refuseUnbounded("lengthens a list up to indices that depend on the data");
  }
  const written = beforeWrite(before, { value, isRows: true }, buffers);
  const list =
    extent === undefined || (!cargo.isExact && !before.isFull) ? written : lengthened(written, extent, cargo);
  return { ...list, buffer: buffers.scatter(list.buffer, indices, value) };
}

function scatterAnew(op: Operation, count: Value | undefined, cargo: ListCargo): void {
  const { buffers, values } = cargo;
  const [value, indices, stated] = op.operands;
  const given = count ? buffers.counts.of(count) : -1;
  const capacity = given === -1 ? (extentOf(indices, cargo) ?? 0) : given;
  const blank = { element: value.element, shape: undefined, buffer: undefined, capacity, isFull: true, stated };
  values.replace(op, made(scattered(blank, indices, value, cargo), cargo));
}

function concatenate(op: Operation, stated: Value | undefined, cargo: ListCargo): void {
  const whole = wholeOf(listOf(op.operands[0], cargo), DYNAMIC, stated, cargo);
  cargo.values.replace(op, ...cargo.buffers.concatenated(whole));
}

/** Lists of one length. One that was never written adds nothing. */
function sum(lists: readonly List[], { buffers }: ListCargo): List {
  const terms = lists.filter(({ buffer }) => buffer);
  const first = terms.find(({ size }) => size) ?? terms[0] ?? lists[0];
  const capacity = terms.reduce(
    (most, it) => (it.isFull ? most : buffers.counts.max(most, it.capacity)),
    first.capacity,
  );
  const operands = terms.map((list) => bufferOf(first.isFull ? list : enlarged(list, capacity, buffers), buffers));
  // A placeholder is in no block, and is gone by the time that a journal is read.
  const writes = operands.flatMap((value) => (value.block ? [{ value, isRows: true }] : []));
  for (const { journals } of lists) for (const journal of journals ?? []) journal.push(...writes);
  if (terms.length < 2) return first;
  const buffer = buffers.emit(tf.AddN, operands, operands[0].type);
  return { ...first, buffer, capacity, uniform: undefined, wasPopped: terms.some(({ wasPopped }) => wasPopped) };
}

export const LIST_RULES: Rules<ListCargo> = new Map([
  rule(tf.EmptyTensorList, ({ element_shape, max_num_elements }, op, cargo: ListCargo) => {
    const { buffers, values } = cargo;
    const most = buffers.counts.of(max_num_elements);
    const list = blankList(op, cargo.isExact ? 0 : most, element_shape, cargo);
    if (!cargo.isExact) return values.replace(op, { ...list, size: buffers.position(0), isFull: false, hasRoom: true });
    const isBounded = typeof most === "number" ? most >= 0 : buffers.counts.followsFromShapes(most);
    return values.replace(op, { ...list, limit: isBounded ? most : undefined });
  }),

  rule(tf.TensorListReserve, ({ element_shape, num_elements }, op, cargo: ListCargo) => {
    const list = blankList(op, cargo.buffers.counts.of(num_elements), element_shape, cargo);
    cargo.values.replace(op, cargo.isExact ? list : { ...list, size: cargo.buffers.position(num_elements) });
  }),

  rule(tf.TensorListFromTensor, ({ tensor, element_shape }, op, cargo: ListCargo) => {
    const { buffers, values } = cargo;
    if (tensor.shape?.length === 0) invalid("needs a tensor of rank 1 or more, but has a scalar");
    const buffer = cargo.isExact ? tensor : buffers.emit(tf.Identity, [tensor], tensor.type);
    values.replace(op, made(fullList(buffer, buffers, element_shape), cargo));
  }),

  rule(tf.TensorListSplit, ({ tensor, element_shape, lengths }, op, cargo: ListCargo) => {
    const { buffers, values } = cargo;
    values.replace(op, made(fullList(buffers.split(tensor, lengths), buffers, element_shape), cargo));
  }),

  rule(tf.TensorListScatter, (_, op, cargo: ListCargo) => scatterAnew(op, undefined, cargo)),
  rule(tf.TensorListScatterV2, ({ num_elements }, op, cargo: ListCargo) => scatterAnew(op, num_elements, cargo)),
  rule(tf.TensorListScatterIntoExistingList, ({ input_handle, tensor, indices }, op, cargo: ListCargo) =>
    cargo.values.replace(op, scattered(listOf(input_handle, cargo), indices, tensor, cargo)),
  ),

  rule(tf.TensorListSetItem, ({ input_handle, index, item, resize_if_index_out_of_bounds }, op, cargo: ListCargo) => {
    const { buffers, values } = cargo;
    const { counts } = buffers;
    const before = listOf(input_handle, cargo);
    if (resize_if_index_out_of_bounds && cargo.lengths.get(index) === before) {
      return values.replace(op, pushed(op, before, item, cargo));
    }
    const write = writeOf(item, cargo);
    const written = beforeWrite(before, write, buffers);
    const list = resize_if_index_out_of_bounds ? lengthened(written, counts.add(counts.of(index), 1), cargo) : written;
    const buffer = buffers.update(list.buffer, buffers.position(index), rowFor(op, list.buffer, write, cargo));
    return values.replace(op, { ...list, buffer });
  }),

  rule(tf.TensorListPushBack, ({ input_handle, tensor }, op, cargo: ListCargo) =>
    cargo.values.replace(op, pushed(op, listOf(input_handle, cargo), tensor, cargo)),
  ),

  rule(tf.TensorListPopBack, ({ input_handle, element_shape }, op, cargo: ListCargo) => {
    const { buffers, values } = cargo;
    const list = listOf(input_handle, cargo);
    requireResizable(list, cargo);
    const source = readable(list, element_shape, cargo);
    const buffer = cargo.isExact ? source : buffers.emit(tf.Identity, [source], source.type);
    const last = list.size ? 0 : buffers.counts.subtract(list.capacity, list.capacity === 0 ? 0 : 1);
    const size = list.size ? buffers.moved(list.size, -1) : buffers.position(last);
    const rest = list.size ? { ...list, buffer, size, wasPopped: cargo.isExact } : trimmed(list, last, buffers);
    values.replace(op, rest, elementAt(list, buffer, size, op.results[1], cargo));
  }),

  rule(tf.TensorListResize, ({ input_handle, size }, op, cargo: ListCargo) => {
    const { buffers, values } = cargo;
    const [list, length] = [listOf(input_handle, cargo), buffers.counts.of(size)];
    if (typeof length !== "number" && !buffers.counts.followsFromShapes(length)) {
      refuseUnbounded("gives a list a length that depends on the data");
    }
    if (typeof length === "number" && length < 0) invalid(`cannot give a list ${length} elements`);
    if (list.wasPopped || (!cargo.isExact && !list.isFull)) refuseUnbounded("resizes a list that was pushed or popped");
    const resized = trimmed(enlarged(list, buffers.counts.max(list.capacity, length), buffers), length, buffers);
    values.replace(op, made({ ...resized, uniform: undefined }, cargo));
  }),

  rule(tf.TensorListGetItem, ({ input_handle, index, element_shape }, op, cargo: ListCargo) => {
    const { buffers, values } = cargo;
    const list = listOf(input_handle, cargo);
    const buffer = readable(list, element_shape, cargo);
    values.replace(op, elementAt(list, buffer, buffers.position(index), op.result, cargo));
  }),

  rule(tf.TensorListGather, ({ input_handle, indices, element_shape }, op, cargo: ListCargo) =>
    cargo.values.replace(
      op,
      cargo.buffers.gather(readable(listOf(input_handle, cargo), element_shape, cargo), indices),
    ),
  ),

  rule(tf.TensorListStack, ({ input_handle, element_shape, num_elements }, op, cargo: ListCargo) => {
    const expected = num_elements >= 0 ? num_elements : tf.lengthOf(op.result);
    cargo.values.replace(op, wholeOf(listOf(input_handle, cargo), expected, element_shape, cargo));
  }),

  rule(tf.TensorListConcat, (_, op, cargo: ListCargo) => concatenate(op, undefined, cargo)),
  rule(tf.TensorListConcatV2, ({ element_shape }, op, cargo: ListCargo) => concatenate(op, element_shape, cargo)),

  rule(tf.TensorListLength, ({ input_handle }, op, cargo: ListCargo) => {
    const { buffers, values } = cargo;
    const list = listOf(input_handle, cargo);
    const length = list.size && !list.isFull ? buffers.scalar(list.size) : buffers.counts.value(list.capacity);
    cargo.lengths.set(values.cast(length, op.result.type), list);
    values.replace(op, length);
  }),

  rule(tf.TensorListElementShape, ({ input_handle }, op, cargo: ListCargo) => {
    const { buffers, values } = cargo;
    const list = listOf(input_handle, cargo);
    const { element } = op.result;
    const stated = cargo.isExact ? list.stated : undefined;
    const shape = list.isNested ? [] : list.shape;
    if (!stated && shape && isStatic(shape))
      return values.replace(op, tf.vectorConstant(values.rewriter, shape, element));
    const sizes = stated ?? buffers.sizes(bufferOf(list, buffers), 1);
    return values.replace(op, values.rewriter.cast("tf", sizes, tensorType(sizes.shape, element)));
  }),

  rule(tf.AddN, ({ inputs }, op, cargo: ListCargo) => {
    if (!inputs.some((input) => cargo.values.itemOf(input))) return false;
    const lists = inputs.map((input) => listOf(input, cargo));
    return cargo.values.replace(op, sum(lists, cargo));
  }),

  rule(tf.ZerosLike, (_, op, { buffers, values }: ListCargo) => {
    const list = values.itemOf(op.operands[0]);
    if (!list) return false;
    const buffer = list.buffer && buffers.emit(tf.ZerosLike, [list.buffer], list.buffer.type);
    return values.replace(op, { ...list, buffer, uniform: undefined });
  }),

  rule(tf.StopGradient, ({ input }, op, { values, isExact }: ListCargo) =>
    isExact ? false : values.replace(op, values.itemOf(input) ?? input),
  ),
]);
