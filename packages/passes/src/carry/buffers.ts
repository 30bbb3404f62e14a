/** A buffer holds the elements of a list, an array or a stack as the rows of one tensor. These are the ops on it. */

import { tf } from "@passmill/dialects";
import {
  compatibleShapes,
  DYNAMIC,
  elementCount,
  i1,
  i32,
  i64,
  invalid,
  isStatic,
  meetShapes,
  type OpDefinition,
  type Rewriter,
  type Shape,
  shapeText,
  splatOf,
  type Type,
  tensorType,
  unsupported,
  type Value,
} from "@passmill/ir";
import { KnownValues } from "../analysis/constants.ts";
import { type Count, Counts, dimension, requireCount, SCALAR } from "./counts.ts";

/** Positions and sizes are vectors of one element, as slices take them. */
export const POSITION = tensorType([1], i32);

export function bufferType(rows: number, row: Shape | undefined, element: Type): Type {
  return tensorType(row && [rows, ...row], element);
}

export function rowShape(buffer: Value): Shape | undefined {
  return buffer.shape?.slice(1);
}

/** How many rows `indices` name. */
function countOf(indices: Value): number {
  if (indices.element.kind !== "integer" || (indices.shape?.length ?? 1) > 1)
    invalid(`needs a vector of integers as its indices, not ${indices.type.text}`);
  return tf.lengthOf(indices);
}

export function refuseRagged(cause: string): never {
  unsupported("ragged-elements", cause, "Pad the elements to one shape.");
}

export class Buffers {
  readonly known = new KnownValues();
  readonly counts: Counts;

  constructor(
    readonly rewriter: Rewriter,
    private readonly asTensorFlow: boolean,
  ) {
    this.counts = new Counts(rewriter, this.known);
  }

  emit(definition: OpDefinition, operands: Value[], type: Type): Value {
    return this.rewriter.createRaw(definition, operands, [type]).result;
  }

  ints(values: readonly number[]): Value {
    return tf.vectorConstant(this.rewriter, values);
  }

  position(count: Count): Value {
    if (typeof count === "number") return this.ints([count]);
    requireCount(count);
    return this.emit(tf.Reshape, [count, this.ints([1])], POSITION);
  }

  scalar(position: Value): Value {
    return this.emit(tf.Reshape, [position, this.ints([])], SCALAR);
  }

  /** The position `step` rows on, where `step` is 1 or -1. */
  moved(position: Value, step: number): Value {
    return this.emit(step > 0 ? tf.AddV2 : tf.Sub, [position, this.ints([1])], POSITION);
  }

  /** The sizes of the dimensions of `value`, from axis `first` on. */
  sizes(value: Value, first = 0): Value {
    const shape = value.shape?.slice(first);
    if (shape && isStatic(shape)) return this.ints(shape);
    const all = this.emit(tf.Shape, [value], tensorType([value.shape?.length ?? DYNAMIC], i32));
    if (!first) return all;
    const length = shape?.length ?? DYNAMIC;
    return this.emit(tf.Slice, [all, this.ints([first]), this.ints([length])], tensorType([length], i32));
  }

  size(value: Value, axis: number): Count {
    const size = value.shape?.[axis] ?? DYNAMIC;
    if (size !== DYNAMIC) return size;
    return this.scalar(this.emit(tf.Slice, [this.sizes(value), this.ints([axis]), this.ints([1])], POSITION));
  }

  /** `sizes` gives the row's shape at run time, where that is not static. */
  zeros(rows: Count, row: Shape | undefined, element: Type, sizes?: Value): Value {
    const type = tensorType(row && [dimension(rows), ...row], element);
    const { rewriter } = this;
    if (element.kind === "dialect") {
      unsupported(
        "element-type",
        `holds elements of type ${element.text}, which has no place in a buffer`,
        "Keep only numbers and booleans in lists, arrays and stacks.",
      );
    }
    if (elementCount(type.shape) >= 2 ** 31) {
      unsupported("huge-buffer", `needs a buffer of type ${type.text}`, "Give it, or its loop, a tighter bound.");
    }
    const isFixed = isStatic(type.shape);
    if (isFixed && !this.asTensorFlow) return tf.constant(rewriter, splatOf(type, 0));
    const dims = this.prefixed(rows, row, sizes);
    if (!this.asTensorFlow)
      return this.emit(tf.Fill, [dims, tf.constant(rewriter, splatOf(tensorType([], element), 0))], type);
    const zero = tf.scalarConstant(rewriter, 0);
    const typed = element === i32 ? zero : this.emit(tf.Cast, [zero], tensorType([], element));
    return this.emit(tf.BroadcastTo, [typed, dims], type);
  }

  /** The row at `position`, as a buffer of one row. */
  slice(buffer: Value, position: Value): Value {
    const type = bufferType(1, rowShape(buffer), buffer.element);
    return this.emit(tf.Slice, [buffer, this.corner(buffer, position), this.withRows(buffer, 1)], type);
  }

  row(buffer: Value, position: Value): Value {
    const shape = rowShape(buffer);
    const type = tensorType(shape, buffer.element);
    // A buffer with no rows is read only by code that does not run, such as the body of a loop over it.
    const source = buffer.shape?.[0] === 0 ? this.extended(buffer, 1) : buffer;
    if (!isStatic(shape)) {
      return this.emit(tf.GatherV2, [source, this.scalar(position), tf.scalarConstant(this.rewriter, 0)], type);
    }
    return this.emit(tf.Reshape, [this.slice(source, position), this.sizes(buffer, 1)], type);
  }

  /** `element` as a buffer of one row. `stated` is the shape that the model promises for it. */
  asRow(buffer: Value, element: Value, stated: Shape | undefined): Value {
    this.checkFit(buffer, element.shape, element.element);
    const [shape, own] = [rowShape(buffer), meetShapes(element.shape, stated)];
    if (isStatic(own) && isStatic(shape)) {
      return this.emit(tf.Reshape, [element, this.withRows(buffer, 1)], bufferType(1, shape, buffer.element));
    }
    const type = bufferType(1, element.shape, buffer.element);
    return this.fitted(buffer, this.emit(tf.ExpandDims, [element, tf.scalarConstant(this.rewriter, 0)], type));
  }

  /** `rows`, with the claim that they are shaped like those of `buffer`. Legalization proves it, or refuses. */
  private fitted(buffer: Value, rows: Value): Value {
    const isPlain = buffer.shape?.[0] === 0 || (isStatic(rowShape(rows)) && isStatic(rowShape(buffer)));
    return isPlain || this.asTensorFlow ? rows : this.emit(tf._SameRows, [rows, buffer], rows.type);
  }

  update(buffer: Value, position: Value, rows: Value): Value {
    if (buffer.shape?.[0] === 0) return buffer;
    return this.emit(tf.XlaDynamicUpdateSlice, [buffer, rows, this.corner(buffer, position)], buffer.type);
  }

  add(a: Value, b: Value): Value {
    return this.emit(a.element === i1 ? tf.LogicalOr : tf.AddV2, [a, b], a.type);
  }

  /** The first of the constant `indices`, if each of the others is one more than the last. */
  firstOfRun(indices: Value): number | undefined {
    const ints = this.known.ints(indices);
    const first = ints?.[0];
    return first !== undefined && ints?.every((int, i) => int === first + i) ? first : undefined;
  }

  gather(buffer: Value, indices: Value): Value {
    const rows = countOf(indices);
    const first = this.firstOfRun(indices);
    if (first !== undefined && first >= 0 && first + rows <= tf.lengthOf(buffer)) return this.rows(buffer, first, rows);
    const type = bufferType(rows, rowShape(buffer), buffer.element);
    return this.emit(tf.GatherV2, [buffer, indices, tf.scalarConstant(this.rewriter, 0)], type);
  }

  scatter(buffer: Value, indices: Value, rows: Value, how: OpDefinition = tf.TensorScatterUpdate): Value {
    const count = countOf(indices);
    if (rows.shape?.length === 0 || !compatibleShapes([count], [tf.lengthOf(rows)]))
      invalid(`needs a row for each index, but has ${rows.type.text} for ${indices.type.text}`);
    this.checkFit(buffer, rowShape(rows), rows.element);
    const column = this.emit(tf.Reshape, [indices, this.ints([count, 1])], tensorType([count, 1], indices.element));
    return this.emit(how, [buffer, column, this.fitted(buffer, rows)], buffer.type);
  }

  /** `count` rows from row `first` on. */
  rows(buffer: Value, first: number, count: Count): Value {
    const sizes = this.withRows(buffer, count);
    const rest = rowShape(buffer)?.map(() => 0);
    const begin = rest ? this.ints([first, ...rest]) : this.corner(buffer, this.ints([first]));
    return this.emit(tf.Slice, [buffer, begin, sizes], bufferType(dimension(count), rowShape(buffer), buffer.element));
  }

  append(buffer: Value, rows: Value): Value {
    const [a, b] = [tf.lengthOf(buffer), tf.lengthOf(rows)];
    if (a === 0) return rows;
    const type = bufferType(a === DYNAMIC || b === DYNAMIC ? DYNAMIC : a + b, rowShape(buffer), buffer.element);
    return this.emit(tf.ConcatV2, [buffer, rows, tf.scalarConstant(this.rewriter, 0)], type);
  }

  /** With `count` more rows, all zero. */
  extended(buffer: Value, count: Count): Value {
    if (count === 0) return buffer;
    return this.append(buffer, this.zeros(count, rowShape(buffer), buffer.element, this.sizes(buffer, 1)));
  }

  /** The rows end to end along their first axis, and the length of each. */
  concatenated(buffer: Value): [Value, Value] {
    if (rowShape(buffer)?.length === 0) refuseRagged("joins scalars, which have no axis to be joined along");
    const [count, length] = [this.size(buffer, 0), this.size(buffer, 1)];
    const [total, rest] = [this.counts.multiply(count, length), buffer.shape?.slice(2)];
    const sizes = this.prefixed(total, rest, this.sizes(buffer, 2));
    const joined = this.emit(tf.Reshape, [buffer, sizes], bufferType(dimension(total), rest, buffer.element));
    const type = tensorType([dimension(count)], i64);
    if (typeof length === "number" && isStatic(type.shape))
      return [joined, tf.constant(this.rewriter, splatOf(type, length))];
    const each = this.emit(tf.Cast, [this.counts.value(length)], tensorType([], i64));
    return [joined, this.emit(tf.Fill, [this.position(count), each], type)];
  }

  /** Cuts `value` along its first axis into rows of the `lengths`, which must be provably equal. */
  split(value: Value, lengths: Value): Value {
    const ints = this.known.ints(lengths);
    const isEven = ints?.every((length) => ints.length === 1 || (length !== undefined && length === ints[0]));
    if (!isEven && !tf.Fill.is(lengths.op)) refuseRagged("cuts a tensor into pieces that may differ in length");
    const count = this.size(lengths, 0);
    const length = count === 0 ? 0 : (ints?.[0] ?? this.counts.divide(this.size(value, 0), count));
    const row = value.shape && [dimension(length), ...value.shape.slice(1)];
    const sizes = this.prefixed(count, row, this.prefixed(length, rowShape(value), this.sizes(value, 1)));
    return this.emit(tf.Reshape, [value, sizes], bufferType(dimension(count), row, value.element));
  }

  private checkFit(buffer: Value, shape: Shape | undefined, element: Type): void {
    const row = rowShape(buffer);
    if (element !== buffer.element) refuseRagged(`puts ${element.text} among elements of ${buffer.element.text}`);
    if (!compatibleShapes(row, shape)) {
      refuseRagged(`puts an element of shape ${shapeText(shape)} among elements of shape ${shapeText(row)}`);
    }
  }

  /** The sizes of a buffer like this one with `count` rows. */
  private withRows(buffer: Value, count: Count): Value {
    const row = rowShape(buffer);
    return this.prefixed(count, row, isStatic(row) ? undefined : this.sizes(buffer, 1));
  }

  private prefixed(count: Count, row: Shape | undefined, sizes: Value | undefined): Value {
    const isFixed = row !== undefined && isStatic(row);
    if (isFixed && typeof count === "number") return this.ints([count, ...row]);
    const rest = isFixed ? this.ints(row) : sizes;
    if (!rest) throw new Error(`no sizes were given for rows of shape ${shapeText(row)}`);
    return this.joined(this.position(count), rest, row);
  }

  /** The index of the first number in the row at `position`. */
  private corner(buffer: Value, position: Value): Value {
    const row = rowShape(buffer);
    if (row?.length === 0) return position;
    const rest = row ? this.ints(row.map(() => 0)) : this.sizes(buffer, 1);
    return this.joined(position, row ? rest : this.emit(tf.ZerosLike, [rest], rest.type), row);
  }

  private joined(first: Value, rest: Value, row: Shape | undefined): Value {
    const type = tensorType([row ? row.length + 1 : DYNAMIC], i32);
    return this.emit(tf.ConcatV2, [first, rest, tf.scalarConstant(this.rewriter, 0)], type);
  }
}
