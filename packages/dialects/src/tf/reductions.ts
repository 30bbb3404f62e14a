/** Reductions and scans along axes. */

import {
  attr,
  type DenseAttr,
  DYNAMIC,
  defineOp,
  denseOf,
  invalid,
  type Knowledge,
  type Operation,
  type PartialInts,
  type Shape,
  Trait,
  tensorType,
  type Value,
} from "@passmill/ir";
import { broadcastIndices } from "./broadcast.ts";
import { isExactInt, larger, MAX_FOLDED_ELEMENTS, smallConstant, smaller, wrappedInt } from "./element-folding.ts";
import { elementAmong, INEXACT, Kind, NUMBER, REAL } from "./element-kinds.ts";
import { knownScalar } from "./operands.ts";
import { normalizeAxis } from "./sizes.ts";

/** The distinct axes, ascending, that a reduction's operand names in a tensor of `rank`. */
export function reducedAxes(axes: readonly number[], rank: number): number[] {
  return [...new Set(axes.map((axis) => normalizeAxis(axis, rank)))].sort((a, b) => a - b);
}

function reducedShape(shape: Shape, axes: readonly number[], keepDims: boolean): Shape {
  const reduced = reducedAxes(axes, shape.length);
  return keepDims
    ? shape.map((size, axis) => (reduced.includes(axis) ? 1 : size))
    : shape.filter((_, axis) => !reduced.includes(axis));
}

function resultShape(shape: Shape | undefined, axes: PartialInts | undefined, keepDims: boolean): Shape | undefined {
  if (!shape) return undefined;
  if (axes?.every(isExactInt)) return reducedShape(shape, axes, keepDims);
  if (keepDims) return shape.map((size) => (size === 1 ? 1 : DYNAMIC));
  // Unknown axes may repeat, so only a single one tells the rank.
  if (axes?.length !== 1 || !shape.length) return undefined;
  return shape.slice(1).map((size, i) => (size === shape[i] ? size : DYNAMIC));
}

/** How integers and booleans combine. Floats are not folded: their sum depends on the back end's order. */
interface Combiner {
  combine(x: bigint, y: bigint): bigint;
  /** The result for no elements, if it is the same for every type. */
  readonly identity?: bigint;
}

interface ReductionView {
  readonly input: Value;
  readonly reduction_indices: Value;
  readonly keep_dims: boolean;
}

function foldReduction(
  { combine, identity }: Combiner,
  input: DenseAttr,
  axes: readonly number[],
  keepDims: boolean,
): DenseAttr | undefined {
  if (input.element.kind !== "integer" || input.count > MAX_FOLDED_ELEMENTS) return undefined;
  const type = tensorType(reducedShape(input.shape, axes, keepDims), input.element);
  if (input.count === 0) return identity === undefined ? undefined : denseOf(type, [identity]);
  const targets = broadcastIndices(reducedShape(input.shape, axes, true), input.shape);
  const totals: bigint[] = [];
  input.bigints().forEach((value, i) => {
    const target = targets[i];
    totals[target] = target in totals ? combine(totals[target], value) : value;
  });
  return denseOf(type, totals);
}

function reduction(name: string, kinds: number, combiner?: Combiner) {
  const reducesNothing = ({ input: { shape } }: ReductionView, axes: readonly number[]): boolean =>
    axes.length === 0 || (shape !== undefined && axes.every((axis) => shape.at(axis) === 1));
  return defineOp(`tf.${name}`, {
    operands: ["input", "reduction_indices"],
    attributes: { keep_dims: attr.bool.or(false) },
    traits: Trait.UncheckedShapes,
    infer({ input, reduction_indices, keep_dims }, _, known) {
      const element = elementAmong(input, kinds, "its input");
      elementAmong(reduction_indices, Kind.Integer, "its axes");
      const rank = reduction_indices.shape?.length ?? 0;
      if (rank > 1) invalid(`needs a scalar or a vector of axes, but got rank ${rank}`);
      return tensorType(resultShape(input.shape, known.ints(reduction_indices), keep_dims), element);
    },
    fold(view, op, known) {
      const axes = known.ints(view.reduction_indices);
      if (!combiner || !axes?.every(isExactInt)) return undefined;
      const sameRank = view.keep_dims || axes.length === 0;
      if (sameRank && view.input.type === op.result.type && reducesNothing(view, axes)) return view.input;
      const constant = smallConstant(view.input, known);
      return constant && foldReduction(combiner, constant, axes, view.keep_dims);
    },
    foldInts: (view, op, known) => combiner && reduceInts(combiner, view, op, known),
  });
}

function reduceInts(
  { combine, identity }: Combiner,
  { input, reduction_indices }: ReductionView,
  { result: { element } }: Operation,
  known: Knowledge,
): PartialInts | undefined {
  const axes = known.ints(reduction_indices);
  const elements = known.ints(input);
  if (!axes || !elements || element.kind !== "integer") return undefined;
  if (axes.length === 0) return elements;
  if (!elements.every(isExactInt)) return [undefined];
  return [wrappedInt(elements.length ? elements.map(BigInt).reduce(combine) : identity, element)];
}

const { Bool, Float, Quantized } = Kind;
const SUM: Required<Combiner> = { combine: (x, y) => x + y, identity: 0n };
const PRODUCT: Required<Combiner> = { combine: (x, y) => BigInt.asIntN(64, x * y), identity: 1n };

export const Sum = reduction("Sum", NUMBER | Quantized, SUM);
export const Prod = reduction("Prod", NUMBER | Quantized, PRODUCT);
export const Max = reduction("Max", REAL | Quantized, { combine: larger });
export const Min = reduction("Min", REAL | Quantized, { combine: smaller });
export const All = reduction("All", Bool, { combine: (x, y) => x & y, identity: 1n });
export const Any = reduction("Any", Bool, { combine: (x, y) => x | y, identity: 0n });
export const Mean = reduction("Mean", NUMBER | Quantized);
export const EuclideanNorm = reduction("EuclideanNorm", REAL | INEXACT);

export const L2Loss = defineOp("tf.L2Loss", {
  operands: ["t"],
  infer: ({ t }) => tensorType([], elementAmong(t, Float)),
});

function scan(name: string, kinds: number, combiner?: Required<Combiner>) {
  return defineOp(`tf.${name}`, {
    operands: ["x", "axis"],
    attributes: { exclusive: attr.bool.or(false), reverse: attr.bool.or(false) },
    infer({ x, axis }, _, known) {
      const along = knownScalar(axis, "axis", known);
      if (x.shape && along !== undefined) normalizeAxis(along, x.shape.length);
      return tensorType(x.shape, elementAmong(x, kinds));
    },
    fold({ x, axis, exclusive }, op, known) {
      const along = knownScalar(axis, "axis", known);
      const isAlone = along !== undefined && x.shape?.at(along) === 1;
      return isAlone && !exclusive && x.type === op.result.type ? x : undefined;
    },
    foldInts({ x, exclusive, reverse }, _, known) {
      const elements = known.ints(x);
      const { element } = x;
      if (!combiner || !elements || element.kind !== "integer") return undefined;
      let total: number | undefined = Number(combiner.identity);
      const totals = (reverse ? elements.toReversed() : elements).map((next) => {
        const before = total;
        total =
          isExactInt(before) && isExactInt(next)
            ? wrappedInt(combiner.combine(BigInt(before), BigInt(next)), element)
            : undefined;
        return exclusive ? before : total;
      });
      return reverse ? totals.reverse() : totals;
    },
  });
}

export const Cumsum = scan("Cumsum", NUMBER | Quantized, SUM);
export const Cumprod = scan("Cumprod", NUMBER | Quantized, PRODUCT);
export const CumulativeLogsumexp = scan("CumulativeLogsumexp", Float);

function argReduction(name: string) {
  return defineOp(`tf.${name}`, {
    operands: ["input", "dimension"],
    infer({ input, dimension }, op, known) {
      elementAmong(input, NUMBER | Bool | Quantized, "its input");
      elementAmong(dimension, Kind.Integer, "its axis");
      return tensorType(resultShape(input.shape, known.ints(dimension), false), op.result.element);
    },
  });
}

export const ArgMax = argReduction("ArgMax");
export const ArgMin = argReduction("ArgMin");
