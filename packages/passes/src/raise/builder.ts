/** Builds TensorFlow ops, and none for a step that would change nothing. */

import { isIdentityOrder, tf } from "@passmill/dialects";
import {
  DYNAMIC,
  denseOf,
  i32,
  i64,
  isStatic,
  type OpDefinition,
  type Rewriter,
  type Scalar,
  type Shape,
  sameShape,
  splatOf,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { bitsOf, classOf } from "./elements.ts";
import { allOnes, axesOf, leave, rankedShape } from "./rules.ts";

type Ints = readonly number[];
export type Unary = OpDefinition<unknown, { readonly x: Value }>;
export type Binary = OpDefinition<unknown, { readonly x: Value; readonly y: Value }>;

export class Tf {
  constructor(readonly rewriter: Rewriter) {}

  op<Input>(definition: OpDefinition<unknown, Input>, input: NoInfer<Input>, type?: Type): Value {
    return this.rewriter.value(definition, input, type);
  }

  unary(definition: Unary, x: Value): Value {
    return this.op(definition, { x });
  }

  binary(definition: Binary, x: Value, y: Value | Scalar): Value {
    return this.op(definition, { x, y: this.like(x, y) });
  }

  select(condition: Value, onTrue: Value, onFalse: Value | Scalar): Value {
    return this.op(tf.SelectV2, { condition, onTrue, onFalse: this.like(onTrue, onFalse) });
  }

  scalar(value: Scalar, element: Type = i32): Value {
    return tf.constant(this.rewriter, splatOf(tensorType([], element), value));
  }

  ints(values: Ints, element: Type = i64): Value {
    return tf.vectorConstant(this.rewriter, values, element);
  }

  cast(x: Value, element: Type): Value {
    return x.element === element ? x : this.op(tf.Cast, { x, Truncate: false }, tensorType(x.shape, element));
  }

  /** `x` in one of the two types that TensorFlow takes indices in. */
  index(x: Value): Value {
    const width = bitsOf(x);
    if (classOf(x) !== "unsigned" || width < 32) return this.cast(x, width > 32 ? i64 : i32);
    return this.cast(width > 32 ? this.binary(tf.Minimum, x, 2n ** 63n - 1n) : x, i64);
  }

  /** 0, 1, ... up to `limit`. */
  range(limit: Value): Value {
    const { element } = limit;
    return this.op(tf.Range, { start: this.scalar(0, element), limit, delta: this.scalar(1, element) });
  }

  /** `vector[index]`, as a scalar. */
  element(vector: Value, index: number): Value {
    const [begin, end, strides] = [index, index + 1, 1].map((it) => this.ints([it]));
    return this.op(tf.StridedSlice, { input: vector, begin, end, strides, shrink_axis_mask: 1 });
  }

  size(input: Value, axis: number): Value {
    const shape = rankedShape(input);
    if (shape[axis] !== DYNAMIC) return this.scalar(shape[axis]);
    return this.element(this.op(tf.Shape, { input }, tensorType([shape.length], i32)), axis);
  }

  transpose(x: Value, permutation: Ints): Value {
    return isIdentityOrder(permutation) ? x : this.op(tf.Transpose, { x, perm: this.ints(permutation) });
  }

  /** The inverse of `transpose`: axis i goes to `places[i]`. */
  transposeTo(x: Value, places: Ints): Value {
    return this.transpose(
      x,
      places.map((_, axis) => places.indexOf(axis)),
    );
  }

  reverse(tensor: Value, axes: Ints): Value {
    return axes.length ? this.op(tf.ReverseV2, { tensor, axis: this.ints(axes) }) : tensor;
  }

  /** One size may be DYNAMIC, which is TensorFlow's -1. */
  reshape(tensor: Value, shape: Shape): Value {
    if (isStatic(shape) && sameShape(tensor.shape, shape)) return tensor;
    if (shape.filter((size) => size === DYNAMIC).length > 1) leave("has more than one size that is unknown");
    return this.op(tf.Reshape, { tensor, shape: this.ints(shape) }, tensorType(shape, tensor.element));
  }

  expand(input: Value, axis: number): Value {
    return this.op(tf.ExpandDims, { input, dim: this.scalar(axis, i64) });
  }

  squeeze(input: Value, axes: Ints): Value {
    return axes.length ? this.op(tf.Squeeze, { input, squeeze_dims: axes }) : input;
  }

  /** Lays axis i of `x` along `axes[i]` of `rank`, for TensorFlow's broadcasting, which aligns the last axes. */
  align(x: Value, axes: Ints, rank: number): Value {
    const sorted = axes.toSorted((a, b) => a - b);
    let aligned = this.transpose(
      x,
      sorted.map((axis) => axes.indexOf(axis)),
    );
    const first = sorted[0] ?? rank;
    for (let axis = first; axis < rank; axis++) if (!axes.includes(axis)) aligned = this.expand(aligned, axis - first);
    return aligned;
  }

  broadcast(input: Value, shape: Shape): Value {
    if (!isStatic(shape)) leave("has a result whose size is unknown");
    return sameShape(input.shape, shape) ? input : this.op(tf.BroadcastTo, { input, shape: this.ints(shape) });
  }

  /** `x[starts:limits:strides]`. A limit that is negative counts from the end, and an undefined one is the end. */
  slice(x: Value, starts: Ints, limits: readonly (number | undefined)[], strides: Ints = starts.map(() => 1)): Value {
    const shape = rankedShape(x);
    const isWhole = (limit: number | undefined, axis: number): boolean =>
      starts[axis] === 0 && (limit === undefined || (limit >= 0 && limit === shape[axis]));
    if (limits.every(isWhole) && allOnes(strides)) return x;
    return this.op(tf.StridedSlice, {
      input: x,
      begin: this.ints(starts),
      end: this.ints(limits.map((limit) => limit ?? 0)),
      strides: this.ints(strides),
      end_mask: limits.reduce<number>((mask, limit, axis) => (limit === undefined ? mask + 2 ** axis : mask), 0),
    });
  }

  /** Adds `filler` at the edges, and cuts where an amount is negative. */
  pad(input: Value, low: Ints, high: Ints, filler: Value | Scalar): Value {
    const amounts = low.flatMap((before, axis) => [Math.max(before, 0), Math.max(high[axis], 0)]);
    let padded = input;
    if (amounts.some(Boolean)) {
      const paddings = tf.constant(this.rewriter, denseOf(tensorType([low.length, 2], i64), amounts));
      padded = this.op(tf.PadV2, { input, paddings, constant_values: this.like(input, filler) });
    }
    return this.slice(
      padded,
      low.map((amount) => Math.max(-amount, 0)),
      high.map((amount) => (amount < 0 ? amount : undefined)),
    );
  }

  /** Puts `gaps[axis]` copies of `filler` between neighbours: pads a new axis, merges it, and cuts the last gap. */
  dilate(x: Value, gaps: Ints, filler: Value | Scalar): Value {
    return gaps.reduce((input, gap, axis) => {
      const shape = rankedShape(input);
      if (gap === 0 || shape[axis] === 0 || shape[axis] === 1) return input;
      const zeros = axesOf(input).fill(0);
      const spread = this.pad(this.expand(input, axis + 1), [...zeros, 0], zeros.toSpliced(axis + 1, 0, gap), filler);
      const size = shape[axis] === DYNAMIC ? DYNAMIC : shape[axis] * (gap + 1);
      return this.pad(this.reshape(spread, shape.with(axis, size)), zeros, zeros.with(axis, -gap), filler);
    }, x);
  }

  private like({ element }: Value, value: Value | Scalar): Value {
    return typeof value === "object" ? value : this.scalar(value, element);
  }
}
