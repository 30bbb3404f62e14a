/** The builder's ops that move elements. Each picks the static or the dynamic HLO op, and emits none for an identity. */

import { type GatherDimensions, gatheredShape, isIdentityOrder, mhlo } from "@passmill/dialects";
import {
  constantOf,
  DYNAMIC,
  elementCount,
  i32,
  invalid,
  isStatic,
  type Scalar,
  type Shape,
  sameShape,
  shapeText,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { CoreBuilder } from "./builder-core.ts";
import { allStatic, type Size, Sizes, shapeFor } from "./sizes.ts";

/** `[0, 1, ..., count - 1]`, or from `start`. */
export function range(count: number, start = 0): number[] {
  const numbers = new Array<number>(count);
  for (let i = 0; i < count; i++) numbers[i] = start + i;
  return numbers;
}

/** Where each axis of `from` is in `to`, if a reshape between them provably only inserts axes of size 1. */
function keptAxes(from: Shape | undefined, to: Shape | undefined): number[] | undefined {
  // Two unknown sizes may trade factors.
  if (!from || !to || from.includes(0) || from.indexOf(DYNAMIC) !== from.lastIndexOf(DYNAMIC)) return undefined;
  const kept: number[] = [];
  for (let axis = 0; axis < to.length; axis++) {
    if (to[axis] === from[kept.length]) kept.push(axis);
    else if (to[axis] !== 1) return undefined;
  }
  return kept.length === from.length ? kept : undefined;
}

/** For an operand that its op's shape rule has let through, such as one whose shape is known only now. */
function misfit(x: Value, sizes: readonly Size[]): never {
  return invalid(`has an operand of type ${x.type.text} where it needs the shape ${shapeText(shapeFor(sizes))}`);
}

export class MovementBuilder extends CoreBuilder {
  readonly size: Sizes = new Sizes(this);

  /** The size of each axis. */
  sizes(x: Value): Size[] {
    return this.size.all(x);
  }

  /** Whether `x` provably has these sizes. */
  hasSizes(x: Value, sizes: readonly Size[]): boolean {
    const shape = this.shape(x);
    return (
      shape.length === sizes.length &&
      sizes.every((size, i) => size === (shape[i] === DYNAMIC ? this.size.of(x, i) : shape[i]))
    );
  }

  fill(sizes: readonly Size[], value: Scalar, element: Type): Value {
    return allStatic(sizes)
      ? this.splat(sizes, value, element)
      : this.broadcastInDim(this.scalar(value, element), sizes, []);
  }

  /** `value` in the shape of `x`. */
  like(x: Value, value: Scalar, element: Type = x.element): Value {
    return this.fill(this.sizes(x), value, element);
  }

  /** Each element is its index along `axis`. */
  iota(sizes: readonly Size[], axis: number, element: Type = i32): Value {
    const type = tensorType(shapeFor(sizes), element);
    if (allStatic(sizes)) return this.rewriter.value(mhlo.iota, { iota_dimension: axis }, type);
    const output_shape = this.size.vector(sizes);
    return this.size.note(this.rewriter.value(mhlo.dynamic_iota, { output_shape, iota_dimension: axis }, type), sizes);
  }

  reshape(x: Value, sizes: readonly Size[]): Value {
    if (x.shape && this.hasSizes(x, sizes)) return x;
    if (isStatic(x.shape) && allStatic(sizes) && elementCount(x.shape) !== elementCount(sizes)) misfit(x, sizes);
    const operand = mhlo.reshape.is(x.op) || mhlo.dynamic_reshape.is(x.op) ? (x.op?.operands[0] ?? x) : x;
    if (operand !== x && operand.shape && this.hasSizes(operand, sizes)) return operand;
    const type = tensorType(shapeFor(sizes), x.element);
    if (allStatic(sizes)) {
      const constant = constantOf(operand);
      if (constant && !constant.handle) return this.constant(constant.reshaped(sizes));
      return this.rewriter.value(mhlo.reshape, { operand }, type);
    }
    const output_shape = this.size.vector(sizes);
    return this.size.note(this.rewriter.value(mhlo.dynamic_reshape, { operand, output_shape }, type), sizes);
  }

  /** Axis i of `x` becomes axis `axes[i]` of the result, and is repeated if its size is 1. */
  broadcastInDim(x: Value, sizes: readonly Size[], axes: readonly number[]): Value {
    if (isIdentityOrder(axes) && this.hasSizes(x, sizes)) return x;
    const fits = (own: number, i: number, size = sizes[axes[i]]): boolean =>
      typeof size === "number" ? own === size || own === 1 || own === DYNAMIC : size !== undefined;
    if (!this.shape(x).every((own, i) => fits(own, i))) misfit(x, sizes);
    const inner = mhlo.broadcast_in_dim.match(x.op) ?? mhlo.dynamic_broadcast_in_dim.match(x.op);
    if (inner)
      return this.broadcastInDim(
        inner.operand,
        sizes,
        inner.broadcast_dimensions.map((axis) => axes[axis]),
      );
    const source = mhlo.reshape.is(x.op) || mhlo.dynamic_reshape.is(x.op) ? x.op?.operands[0] : undefined;
    const kept = source && keptAxes(source.shape, x.shape);
    if (source && kept)
      return this.broadcastInDim(
        source,
        sizes,
        kept.map((axis) => axes[axis]),
      );
    const type = tensorType(shapeFor(sizes), x.element);
    if (allStatic(sizes) && isStatic(x.shape)) {
      const constant = constantOf(x);
      if (constant?.isSplat) return this.constant(constant.reshaped(sizes));
      // Nothing is repeated or moved. Weights that something else reads would be printed twice.
      const isInOrder = constant?.count === elementCount(sizes) && axes.every((axis, i) => !i || axis > axes[i - 1]);
      if (isInOrder && (!constant.handle || x.useCount <= 1)) return this.constant(constant.reshaped(sizes));
      return this.rewriter.value(mhlo.broadcast_in_dim, { operand: x, broadcast_dimensions: axes }, type);
    }
    const input = { operand: x, output_dimensions: this.size.vector(sizes), broadcast_dimensions: axes };
    return this.size.note(this.rewriter.value(mhlo.dynamic_broadcast_in_dim, input, type), sizes);
  }

  /** Broadcasts as NumPy does, aligning the last axes. */
  broadcastTo(x: Value, sizes: readonly Size[]): Value {
    const rank = this.rank(x);
    return this.broadcastInDim(x, sizes, range(rank, sizes.length - rank));
  }

  /** The sizes that these lists of sizes broadcast to. */
  broadcastSizes(...lists: readonly (readonly Size[])[]): Size[] {
    const rank = Math.max(...lists.map((list) => list.length));
    return range(rank).map((axis) =>
      lists.reduce<Size>((size, list) => this.size.broadcast(size, list[axis - rank + list.length] ?? 1), 1),
    );
  }

  /** The values, each in the shape that all of them broadcast to. */
  broadcastAll(...values: Value[]): Value[] {
    const { shape } = values[0];
    if (isStatic(shape) && values.every((value) => sameShape(value.shape, shape))) return values;
    const sizes = this.broadcastSizes(...values.map((value) => this.sizes(value)));
    return values.map((value) => this.broadcastTo(value, sizes));
  }

  /** Axis i of the result is axis `permutation[i]` of `x`. */
  transpose(x: Value, permutation: readonly number[]): Value {
    const inner = mhlo.transpose.match(x.op);
    if (inner)
      return this.transpose(
        inner.operand,
        permutation.map((axis) => inner.permutation[axis]),
      );
    return isIdentityOrder(permutation) ? x : this.rewriter.value(mhlo.transpose, { operand: x, permutation });
  }

  reverse(x: Value, axes: readonly number[]): Value {
    const dimensions = axes.filter((axis) => this.shape(x)[axis] !== 1);
    return dimensions.length ? this.rewriter.value(mhlo.reverse, { operand: x, dimensions }) : x;
  }

  concat(values: readonly Value[], axis: number): Value {
    const filled = values.filter((value) => this.shape(value)[axis] !== 0);
    if (filled.length <= 1) return filled[0] ?? values[0];
    return this.rewriter.value(mhlo.concatenate, { inputs: filled, dimension: axis });
  }

  /** `x[start:limit:stride]` on every axis, with 0 <= start <= limit <= size and stride >= 1. */
  slice(
    x: Value,
    starts: readonly Size[],
    limits: readonly Size[],
    strides: readonly Size[] = starts.map(() => 1),
  ): Value {
    if (starts.every((start, i) => start === 0 && strides[i] === 1) && this.hasSizes(x, limits)) return x;
    if (allStatic(starts) && allStatic(limits) && allStatic(strides)) {
      return this.rewriter.value(mhlo.slice, { operand: x, start_indices: starts, limit_indices: limits, strides });
    }
    const { size } = this;
    const sizes = limits.map((limit, i) => size.ceilDiv(size.sub(limit, starts[i]), strides[i]));
    const input = {
      operand: x,
      start_indices: size.vector(starts),
      limit_indices: size.vector(limits),
      strides: size.vector(strides),
    };
    return size.note(
      this.rewriter.value(mhlo.real_dynamic_slice, input, tensorType(shapeFor(sizes), x.element)),
      sizes,
    );
  }

  /** `slice` on one axis, keeping the others whole. */
  sliceAxis(x: Value, axis: number, start: Size, limit: Size, stride: Size = 1): Value {
    const sizes = this.sizes(x);
    const all = (fill: Size, own: Size): Size[] => sizes.map((_, i) => (i === axis ? own : fill));
    return this.slice(x, all(0, start), sizes.with(axis, limit), all(1, stride));
  }

  /** `vector[index]`, as a scalar. */
  elementAt(vector: Value, index: number): Value {
    return this.reshape(this.sliceAxis(vector, 0, index, index + 1), []);
  }

  /** A slice whose starts are scalars of one integer type, and may depend on data. They are clamped so that it fits. */
  dynamicSlice(x: Value, starts: readonly Value[], sizes: readonly Size[]): Value {
    if (!sizes.length) return x;
    if (allStatic(sizes))
      return this.rewriter.value(mhlo.dynamic_slice, { operand: x, start_indices: starts, slice_sizes: sizes });
    // `real_dynamic_slice` can be refined only when its starts are constant or its sizes are. A gather needs neither.
    const axes = range(sizes.length);
    const indices = this.concat(
      starts.map((start) => this.reshape(start, [1])),
      0,
    );
    return this.gather(x, indices, { offset_dims: axes, start_index_map: axes, index_vector_dim: 0 }, sizes);
  }

  /** `starts` are as for `dynamicSlice`. */
  dynamicUpdateSlice(x: Value, update: Value, starts: readonly Value[]): Value {
    return this.rewriter.value(mhlo.dynamic_update_slice, { operand: x, update, start_indices: starts });
  }

  /** `value` is a scalar. `low` and `high` may be negative, which crops. */
  pad(
    x: Value,
    value: Value,
    low: readonly Size[],
    high: readonly Size[],
    interior: readonly Size[] = low.map(() => 0),
  ): Value {
    if ([low, high, interior].every((list) => list.every((amount) => amount === 0))) return x;
    const { size, rewriter } = this;
    const operands = { operand: x, padding_value: value };
    const sizes = this.sizes(x).map((own, i) => {
      const gaps = interior[i] === 0 ? 0 : size.mul(size.max(size.sub(own, 1), 0), interior[i]);
      return size.add(size.add(own, gaps), size.add(low[i], high[i]));
    });
    if (allStatic(low) && allStatic(high) && allStatic(interior)) {
      const amounts = { edge_padding_low: low, edge_padding_high: high, interior_padding: interior };
      return size.note(rewriter.value(mhlo.pad, { ...operands, ...amounts }), sizes);
    }
    const amounts = {
      edge_padding_low: size.vector(low),
      edge_padding_high: size.vector(high),
      interior_padding: size.vector(interior),
    };
    return size.note(
      rewriter.value(mhlo.dynamic_pad, { ...operands, ...amounts }, tensorType(shapeFor(sizes), x.element)),
      sizes,
    );
  }

  padWithZeros(x: Value, low: readonly Size[], high: readonly Size[], interior?: readonly Size[]): Value {
    return this.pad(x, this.scalar(0, x.element), low, high, interior);
  }

  /** HLO's gather. Lists that are left out are empty. */
  gather(
    x: Value,
    indices: Value,
    numbers: Partial<GatherDimensions> & Pick<GatherDimensions, "index_vector_dim">,
    wanted: readonly Size[],
  ): Value {
    const dimension_numbers: GatherDimensions = {
      offset_dims: [],
      collapsed_slice_dims: [],
      operand_batching_dims: [],
      start_indices_batching_dims: [],
      start_index_map: [],
      ...numbers,
    };
    // A slice must fit even if none is taken, and an axis of unknown size may turn out to be empty.
    const dropped = [...dimension_numbers.collapsed_slice_dims, ...dimension_numbers.operand_batching_dims];
    const sliceSizes = wanted.map((size, axis) =>
      dropped.includes(axis) ? this.size.min(this.size.of(x, axis), size) : size,
    );
    const sizes = gatheredShape(dimension_numbers, this.sizes(indices), sliceSizes);
    const input = { operand: x, start_indices: indices, dimension_numbers };
    const type = tensorType(shapeFor(sizes), x.element);
    const gathered = allStatic(sliceSizes)
      ? this.rewriter.value(mhlo.gather, { ...input, slice_sizes: sliceSizes }, type)
      : this.rewriter.value(mhlo.dynamic_gather, { ...input, slice_sizes: this.size.vector(sliceSizes) }, type);
    return this.size.note(gathered, sizes);
  }
}
