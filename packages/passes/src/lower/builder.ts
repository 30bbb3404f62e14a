/**
 * The one layer that lowerings build HLO through. Its shapes are lists of `Size`, which may be run-time values, so one
 * lowering serves static and dynamic shapes. Its methods are in four files:
 *
 *   builder-core.ts         constants, and requirements that refuse with a reason
 *   builder-movement.ts     reshape, broadcast, slice, pad, gather; `hlo.size` is the arithmetic in sizes.ts
 *   builder-elementwise.ts  arithmetic, with broadcasting
 *   this file               ops with regions, and contractions
 */

import { type ConvolutionDimensions, mhlo, type Padding } from "@passmill/dialects";
import {
  DYNAMIC,
  f32,
  i1,
  i32,
  type Region,
  type Scalar,
  type Type,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import { type BinaryOp, ElementwiseBuilder } from "./builder-elementwise.ts";
import type { Size } from "./sizes.ts";

type Ints = readonly number[];
export type Reducer = "sum" | "product" | "max" | "min" | "all" | "any";
/** Combines two lists of scalars into one. */
export type Combiner = (left: readonly Value[], right: readonly Value[]) => readonly Value[];

export interface PoolWindow {
  readonly dimensions: Ints;
  readonly strides?: Ints;
  readonly dilations?: Ints;
  readonly padding?: Padding;
}

export interface Convolution {
  readonly dimensions: ConvolutionDimensions;
  readonly strides?: Ints;
  /** For each spatial axis. It may depend on the input's run-time size. */
  readonly padding?: readonly (readonly [low: Size, high: Size])[];
  readonly inputDilations?: Ints;
  readonly kernelDilations?: Ints;
  readonly featureGroups?: number;
  readonly batchGroups?: number;
}

export interface ScatterDimensions {
  readonly update_window_dims?: Ints;
  readonly inserted_window_dims?: Ints;
  readonly input_batching_dims?: Ints;
  readonly scatter_indices_batching_dims?: Ints;
  readonly scatter_dims_to_operand_dims: Ints;
  readonly index_vector_dim: number;
}

export const REDUCERS: Readonly<Record<Reducer, BinaryOp>> = {
  sum: mhlo.add,
  product: mhlo.multiply,
  max: mhlo.maximum,
  min: mhlo.minimum,
  all: mhlo.and,
  any: mhlo.or,
};

/** The least and the greatest value of an element type. */
export function limitsOf(element: Type): [lowest: Scalar, highest: Scalar] {
  if (element.kind !== "integer") return [Number.NEGATIVE_INFINITY, Number.POSITIVE_INFINITY];
  const span = 1n << BigInt(element.width);
  return element.signedness === "unsigned" || element === i1 ? [0n, span - 1n] : [-span / 2n, span / 2n - 1n];
}

/** The type that sums of `element` are taken in: f32 for narrower floats. */
export function accumulatorOf(element: Type): Type {
  return element.kind === "float" && element.width < 32 ? f32 : element;
}

export class Hlo extends ElementwiseBuilder {
  /** `x` in the type that its sums are taken in. */
  widen(x: Value): Value {
    return this.convert(x, accumulatorOf(x.element));
  }

  /** A region of one block that returns what `build` gives. */
  region(argumentTypes: readonly Type[], build: (args: readonly Value[]) => readonly Value[]): Region {
    return this.rewriter.region(argumentTypes, (args) => this.rewriter.create(mhlo.return, { values: build(args) }));
  }

  /** A region that takes two scalars of each element type, all the left ones first. */
  combiner(elements: readonly Type[], combine: Combiner): Region {
    const types = elements.map((element) => tensorType([], element));
    return this.region([...types, ...types], (args) => combine(args.slice(0, types.length), args.slice(types.length)));
  }

  /** The region of a reducer on one element type. */
  reducerRegion(reducer: Reducer, element: Type): Region {
    return this.combiner([element], ([a], [b]) => [this.binary(REDUCERS[reducer], a, b)]);
  }

  /** The scalar that leaves a reduction unchanged. */
  identityOf(reducer: Reducer, element: Type): Value {
    if (reducer === "max" || reducer === "min")
      return this.scalar(limitsOf(element)[reducer === "max" ? 0 : 1], element);
    return this.scalar(reducer === "product" || reducer === "all" ? 1 : 0, element);
  }

  /** Reduces distinct, non-negative axes away, in the operand's own element type. */
  reduce(x: Value, axes: Ints, reducer: Reducer): Value {
    if (!axes.length) return x;
    const input = {
      inputs: [x],
      init_values: [this.identityOf(reducer, x.element)],
      dimensions: axes.toSorted((a, b) => a - b),
    };
    return this.rewriter.create(mhlo.reduce, input, undefined, [this.reducerRegion(reducer, x.element)]).result;
  }

  /** Reduces several tensors of one shape together, as an arg-max does. */
  reduceWith(inputs: readonly Value[], init_values: readonly Value[], axes: Ints, combine: Combiner): readonly Value[] {
    const body = this.combiner(
      inputs.map((input) => input.element),
      combine,
    );
    return this.rewriter.create(mhlo.reduce, { inputs, init_values, dimensions: axes }, undefined, [body]).results;
  }

  /** Padding holds the reducer's identity. Every list has an entry for every axis. */
  reduceWindow(x: Value, { dimensions, strides, dilations, padding }: PoolWindow, reducer: Reducer): Value {
    const input = {
      inputs: [x],
      init_values: [this.identityOf(reducer, x.element)],
      window_dimensions: dimensions,
      window_strides: unlessOnes(strides),
      window_dilations: unlessOnes(dilations),
      padding: unlessZeros(padding),
    };
    return this.rewriter.create(mhlo.reduce_window, input, undefined, [this.reducerRegion(reducer, x.element)]).result;
  }

  /** A stable sort of all the inputs along `axis`. `isBefore` gets one scalar of each input from either side. */
  sort(inputs: readonly Value[], axis: number, isBefore: (left: Value[], right: Value[]) => Value): readonly Value[] {
    const types = inputs.flatMap(({ element }) => [tensorType([], element), tensorType([], element)]);
    const body = this.region(types, (args) => [
      isBefore(
        args.filter((_, i) => i % 2 === 0),
        args.filter((_, i) => i % 2 === 1),
      ),
    ]);
    return this.rewriter.create(mhlo.sort, { inputs, dimension: axis, is_stable: true }, undefined, [body]).results;
  }

  /** HLO's scatter. Updates whose index is out of range are dropped. */
  scatter(
    x: Value,
    indices: Value,
    updates: Value,
    numbers: ScatterDimensions,
    combine: (old: Value, update: Value) => Value,
  ): Value {
    const scatter_dimension_numbers = {
      update_window_dims: [],
      inserted_window_dims: [],
      input_batching_dims: [],
      scatter_indices_batching_dims: [],
      ...numbers,
    };
    const input = { inputs: [x], scatter_indices: indices, updates: [updates], scatter_dimension_numbers };
    const body = this.combiner([x.element], ([old], [update]) => [combine(old, update)]);
    return this.rewriter.create(mhlo.scatter, input, undefined, [body]).result;
  }

  /** The result has the batch axes, then the other axes of `lhs`, then those of `rhs`. */
  dot(lhs: Value, rhs: Value, contracting: readonly [Ints, Ints], batching: readonly [Ints, Ints] = [[], []]): Value {
    this.shape(lhs);
    this.shape(rhs);
    const dot_dimension_numbers = {
      lhs_batching_dimensions: batching[0],
      rhs_batching_dimensions: batching[1],
      lhs_contracting_dimensions: contracting[0],
      rhs_contracting_dimensions: contracting[1],
    };
    return this.rewriter.value(mhlo.dot_general, { lhs, rhs, dot_dimension_numbers });
  }

  convolution(lhs: Value, rhs: Value, convolution: Convolution): Value {
    const { dimensions, padding = [], featureGroups = 1, batchGroups = 1 } = convolution;
    this.shape(rhs);
    const fixed = padding.flatMap(
      ([low, high]): Padding => (typeof low === "number" && typeof high === "number" ? [[low, high]] : []),
    );
    if (fixed.length < padding.length) {
      // An explicit pad before a static convolution needs no more of a consumer than `dynamic_pad`.
      const side = (amount: (spatial: number) => Size): Size[] =>
        this.shape(lhs).map((_, axis) =>
          dimensions.input.spatial.includes(axis) ? amount(dimensions.input.spatial.indexOf(axis)) : 0,
        );
      const interior = side((i) => (convolution.inputDilations?.[i] ?? 1) - 1);
      const padded = this.padWithZeros(
        lhs,
        side((i) => padding[i][0]),
        side((i) => padding[i][1]),
        interior,
      );
      return this.convolution(padded, rhs, { ...convolution, padding: undefined, inputDilations: undefined });
    }
    this.shape(lhs);
    const { asTensorFlow } = this;
    const factors = (given: Ints | undefined): Ints | undefined => (asTensorFlow ? given : unlessOnes(given));
    return this.rewriter.value(mhlo.convolution, {
      lhs,
      rhs,
      dimension_numbers: dimensions,
      window_strides: factors(convolution.strides),
      padding: asTensorFlow && fixed.length ? fixed : unlessZeros(fixed),
      lhs_dilation: factors(convolution.inputDilations),
      rhs_dilation: factors(convolution.kernelDilations),
      precision_config: asTensorFlow ? ["DEFAULT", "DEFAULT"] : undefined,
      feature_group_count: featureGroups,
      batch_group_count: batchGroups,
    });
  }

  /** The body must keep each value's shape. */
  while(
    initial: readonly Value[],
    condition: (values: readonly Value[]) => Value,
    body: (values: readonly Value[]) => readonly Value[],
  ): readonly Value[] {
    const types = typesOf(initial);
    const sizes = initial.map((value) => (this.shape(value).includes(DYNAMIC) ? this.sizes(value) : []));
    const sized = (values: readonly Value[]): Value[] => values.map((value, i) => this.size.note(value, sizes[i]));
    const regions = [
      this.region(types, (args) => [condition(sized(args))]),
      this.region(types, (args) => body(sized(args))),
    ];
    return sized(this.rewriter.create(mhlo.while, { operand: initial }, types, regions).results);
  }

  /** `for (let i = 0; i < count; i++) values = body(i, values)`, where `i` is a `tensor<i32>`. */
  repeat(
    count: Size,
    initial: readonly Value[],
    body: (index: Value, values: readonly Value[]) => readonly Value[],
  ): Value[] {
    const limit = this.size.value(count);
    const results = this.while(
      [this.scalar(0, i32), ...initial],
      ([index]) => this.compare(index, "LT", limit),
      ([index, ...values]) => [this.add(index, 1), ...body(index, values)],
    );
    return results.slice(1);
  }
}

function unlessOnes(list: Ints | undefined): Ints | undefined {
  return list?.some((it) => it !== 1) ? list : undefined;
}

function unlessZeros(padding: Padding | undefined): Padding | undefined {
  return padding?.some(([low, high]) => low || high) ? padding : undefined;
}
