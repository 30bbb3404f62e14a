/** Ops that order or search along the last axis. */

import {
  attr,
  DYNAMIC,
  defineOp,
  denseOf,
  i1,
  invalid,
  type Operation,
  type Shape,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { isExactInt } from "./element-folding.ts";
import { commonElement, elementAmong, Kind, REAL } from "./element-kinds.ts";
import { knownSize, requireRank } from "./operands.ts";
import { agreedSize, checkedSize, normalizeAxis } from "./sizes.ts";

/** The shape with `k` elements left along `axis`. */
function cutTo({ shape }: Value, k: number, axis = -1): Shape | undefined {
  if (!shape) return undefined;
  const along = normalizeAxis(axis, shape.length);
  if (shape[along] !== DYNAMIC && k > shape[along]) invalid(`cannot take ${k} of ${shape[along]} elements`);
  return shape.with(along, k);
}

function topTypes(input: Value, shape: Shape | undefined, op: Operation): Type[] {
  return [tensorType(shape, elementAmong(input, REAL, "its input")), tensorType(shape, op.results[1].element)];
}

export const TopKV2 = defineOp("tf.TopKV2", {
  operands: ["input", "k"],
  attributes: { sorted: attr.bool.or(true) },
  results: 2,
  infer: ({ input, k }, op, known) => topTypes(input, cutTo(input, knownSize(k, "k", known)), op),
});

export const TopK = defineOp("tf.TopK", {
  operands: ["input"],
  attributes: { k: attr.int, sorted: attr.bool.or(true) },
  results: 2,
  infer: ({ input, k }, op) => topTypes(input, cutTo(input, checkedSize(k, "k")), op),
});

export const ApproxTopK = defineOp("tf.ApproxTopK", {
  operands: ["input"],
  attributes: {
    k: attr.int,
    reduction_dimension: attr.int.or(-1),
    recall_target: attr.float.or(Math.fround(0.95)),
    is_max_k: attr.bool.or(true),
    reduction_input_size_override: attr.int.or(-1),
    aggregate_to_topk: attr.bool.or(true),
  },
  results: 2,
  infer: ({ input, k, reduction_dimension, aggregate_to_topk }, op) =>
    topTypes(input, cutTo(input, aggregate_to_topk ? checkedSize(k, "k") : DYNAMIC, reduction_dimension), op),
});

export const NthElement = defineOp("tf.NthElement", {
  operands: ["input", "n"],
  attributes: { reverse: attr.bool.or(false) },
  infer: ({ input, n }, _, known) =>
    tensorType(cutTo(input, knownSize(n, "n", known) + 1)?.slice(0, -1), elementAmong(input, REAL, "its input")),
});

const sharedRows = (a: Shape, b: Shape): number => agreedSize(a[0], b[0], "numbers of rows");

function inTopType({ predictions, targets }: { predictions: Value; targets: Value }): Type {
  elementAmong(targets, Kind.Integer, "its targets");
  return tensorType([sharedRows(requireRank(predictions, 2, "predictions"), requireRank(targets, 1, "targets"))], i1);
}

export const InTopK = defineOp("tf.InTopK", {
  operands: ["predictions", "targets"],
  attributes: { k: attr.int },
  infer: inTopType,
});

export const InTopKV2 = defineOp("tf.InTopKV2", {
  operands: ["predictions", "targets", "k"],
  verify: ({ k }) => void requireRank(k, 0, "k"),
  infer: inTopType,
});

function search(name: string) {
  return defineOp(name, {
    operands: ["sorted_inputs", "values"],
    infer({ sorted_inputs, values }, op) {
      commonElement(op.operands, REAL | Kind.Other);
      const sought = requireRank(values, 2, "values");
      const rows = sharedRows(requireRank(sorted_inputs, 2, "the sorted inputs"), sought);
      return tensorType([rows, sought[1]], op.result.element);
    },
  });
}

export const LowerBound = search("tf.LowerBound");
export const UpperBound = search("tf.UpperBound");

export const InvertPermutation = defineOp("tf.InvertPermutation", {
  operands: ["x"],
  infer: ({ x }) => tensorType(requireRank(x, 1, "the permutation"), elementAmong(x, Kind.Integer)),
  fold({ x }, _, known) {
    const places = known.ints(x);
    if (!places?.every(isExactInt)) return undefined;
    const inverse = places.map((_, i) => places.indexOf(i));
    return inverse.includes(-1) ? undefined : denseOf(tensorType([inverse.length], x.element), inverse);
  },
});
