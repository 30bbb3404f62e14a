/** Ops that read elements at indices. */

import {
  attr,
  DYNAMIC,
  defineOp,
  elementCount,
  invalid,
  isStatic,
  type Knowledge,
  type Shape,
  shapeText,
  Trait,
  tensorType,
  type Value,
} from "@passmill/ir";
import { scalarConstant } from "./core.ts";
import {
  completeInts,
  requireIntegers,
  requireRank,
  requireRankAtLeast,
  sharedElement,
  singleOperand,
} from "./operands.ts";
import { defineRearrangement, offsetIn, type Placement } from "./rearrangement.ts";
import { respell } from "./respell.ts";
import { normalizeAxis, shapeFromInts, unknownDimensions } from "./sizes.ts";

/** The number of leading axes that the indices share with the data. A negative one counts back from their rank. */
export function batchAxisCount(batch_dims: number, indicesRank: number): number {
  if (Math.abs(batch_dims) > indicesRank) invalid(`has batch_dims ${batch_dims} for indices of rank ${indicesRank}`);
  return batch_dims < 0 ? batch_dims + indicesRank : batch_dims;
}

// result[b..., o..., i..., r...] = params[b..., o..., indices[b..., i...], r...]
function gathered(
  params: Value,
  indices: Value,
  dimension: number | undefined,
  batch_dims: number,
  known: Knowledge,
): Placement {
  requireIntegers(indices, "indices");
  requireRankAtLeast(params, 1, "params");
  const [from, picks, sources] = [params.shape, indices.shape, [params]];
  const batch = picks && batchAxisCount(batch_dims, picks.length);
  const axis = from && dimension !== undefined ? normalizeAxis(dimension, from.length) : undefined;
  if (!from || !picks || batch === undefined) return { shape: undefined, sources };
  if (axis === undefined) return { shape: unknownDimensions(from.length - 1 + picks.length - batch), sources };
  if (axis < batch) invalid(`gathers along axis ${axis}, which is one of its ${batch} batch axes`);
  // TensorFlow reads an op whose batch sizes differ, and fails only when it runs. The lowering refuses it.
  const shared = from.slice(0, batch).map((size, i) => (size === DYNAMIC ? picks[i] : size));
  const shape = [...shared, ...from.slice(batch, axis), ...picks.slice(batch), ...from.slice(axis + 1)];
  const places = completeInts(indices, known);
  const isInRange = places?.every((at) => at >= 0 && at < from[axis]);
  if (!places || !isInRange || shared.some((size, i) => size !== picks[i])) return { shape, sources };
  const locate = (index: readonly number[]): number => {
    const rest = axis + picks.length - batch;
    const at = places[offsetIn(picks, [...index.slice(0, batch), ...index.slice(axis, rest)])];
    return offsetIn(from, [...index.slice(0, axis), at, ...index.slice(rest)]);
  };
  return { shape, sources, locate: elementCount(picks) === places.length ? locate : undefined };
}

export const GatherV2 = defineRearrangement("tf.GatherV2", {
  operands: ["params", "indices", "axis"],
  attributes: { batch_dims: attr.int.or(0) },
  traits: Trait.UncheckedShapes,
  place: ({ params, indices, axis, batch_dims }, known) =>
    gathered(params, indices, singleOperand(axis, "axis", known), batch_dims, known),
});

export const Gather = defineRearrangement("tf.Gather", {
  operands: ["params", "indices"],
  attributes: { validate_indices: attr.bool.or(true) },
  traits: Trait.UncheckedShapes,
  place: ({ params, indices }, known) => gathered(params, indices, 0, 0, known),
  canonicalize: ({ params, indices }, op, rewriter) =>
    respell(op, rewriter, GatherV2, { params, indices, axis: scalarConstant(rewriter, 0), batch_dims: 0 }),
});

/** What an index outside the tensor does. With any policy but "IGNORE" the result is undefined. */
export const bad_indices_policy = attr.oneOf("", "DEFAULT", "ERROR", "IGNORE").or("");

/** How many axes of a tensor of `rank` each point in `indices` names. */
export function pointDepth(indices: Value, rank: number | undefined): number {
  requireIntegers(indices, "indices");
  requireRankAtLeast(indices, 1, "indices");
  const depth = indices.shape?.at(-1) ?? DYNAMIC;
  if (rank !== undefined && depth > rank) invalid(`has indices of shape ${shapeText(indices.shape)} into rank ${rank}`);
  return depth;
}

/** The points in `indices`, if they are few, constant and all inside `shape`. */
export function constantPoints(shape: Shape, indices: Value, known: Knowledge): number[][] | undefined {
  const depth = indices.shape?.at(-1) ?? DYNAMIC;
  const count = elementCount(indices.shape?.slice(0, -1));
  const places = depth > 0 && count !== DYNAMIC ? completeInts(indices, known) : undefined;
  if (!places?.every((at, i) => at >= 0 && at < shape[i % depth])) return undefined;
  return Array.from({ length: count }, (_, i) => places.slice(i * depth, (i + 1) * depth));
}

export const GatherNd = defineRearrangement("tf.GatherNd", {
  operands: ["params", "indices"],
  attributes: { bad_indices_policy },
  place({ params, indices }, known) {
    const [from, sources] = [params.shape, [params]];
    const depth = pointDepth(indices, from?.length);
    if (!from || !indices.shape || depth === DYNAMIC) return { shape: undefined, sources };
    const points = indices.shape.slice(0, -1);
    const shape = [...points, ...from.slice(depth)];
    const places = constantPoints(from, indices, known);
    const locate =
      places &&
      ((index: readonly number[]) =>
        offsetIn(from, [...places[offsetIn(points, index)], ...index.slice(points.length)]));
    return { shape, sources, locate };
  },
});

export const OneHot = defineRearrangement("tf.OneHot", {
  operands: ["indices", "depth", "on_value", "off_value"],
  attributes: { axis: attr.int.or(-1) },
  place({ indices, depth, on_value, off_value, axis }, known) {
    requireIntegers(indices, "indices");
    requireRank(depth, 0, "depth");
    requireRank(on_value, 0, "on_value");
    requireRank(off_value, 0, "off_value");
    if (axis < -1) invalid(`has axis ${axis}, but only -1 may count from the back`);
    const sizes = shapeFromInts([singleOperand(depth, "depth", known)], "depth") ?? [];
    const shape = indices.shape?.toSpliced(normalizeAxis(axis, indices.shape.length + 1), 0, ...sizes);
    const places = completeInts(indices, known);
    const locate =
      places &&
      ((index: readonly number[]) =>
        places[offsetIn(indices.shape, index.toSpliced(axis, 1))] === index.at(axis) ? 0 : 1);
    return { shape, sources: [on_value, off_value], locate: isStatic(indices.shape) ? locate : undefined };
  },
});

export const UnravelIndex = defineOp("tf.UnravelIndex", {
  operands: ["indices", "dims"],
  infer: ({ indices, dims }) =>
    tensorType(indices.shape && [...requireRank(dims, 1, "dims"), ...indices.shape], sharedElement([indices, dims])),
});
