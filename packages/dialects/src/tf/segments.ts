/** Reductions into segments, and counts into bins. */

import {
  attr,
  compatibleShapes,
  DYNAMIC,
  defineOp,
  invalid,
  type Knowledge,
  shapeText,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { elementAmong, Kind, NUMBER, REAL } from "./element-kinds.ts";
import { knownSize, requireIntegers, requireRank, sharedElement, sizesIn } from "./operands.ts";
import { agreedShape, agreedSize, checkedSize } from "./sizes.ts";

/** `count` segments, each with the dimensions of `data` that follow those of `ids`. */
function segmentsType(data: Value, ids: Value, count: number): Type {
  const element = elementAmong(data, NUMBER | Kind.Quantized, "its data");
  elementAmong(ids, Kind.Integer, "its segment ids");
  if (!data.shape || !ids.shape) return tensorType(undefined, element);
  if (!compatibleShapes(data.shape.slice(0, ids.shape.length), ids.shape)) {
    invalid(`has ids of shape ${shapeText(ids.shape)}, with which its data's ${shapeText(data.shape)} must begin`);
  }
  return tensorType([count, ...data.shape.slice(ids.shape.length)], element);
}

function counted(name: string) {
  return defineOp(`tf.${name}`, {
    operands: ["data", "segment_ids", "num_segments"],
    infer: ({ data, segment_ids, num_segments }, _, known) =>
      segmentsType(data, segment_ids, knownSize(num_segments, "the number of segments", known)),
  });
}

export const UnsortedSegmentSum = counted("UnsortedSegmentSum");
export const UnsortedSegmentProd = counted("UnsortedSegmentProd");
export const UnsortedSegmentMax = counted("UnsortedSegmentMax");
export const UnsortedSegmentMin = counted("UnsortedSegmentMin");
export const SegmentSumV2 = counted("SegmentSumV2");
export const SegmentProdV2 = counted("SegmentProdV2");
export const SegmentMaxV2 = counted("SegmentMaxV2");
export const SegmentMinV2 = counted("SegmentMinV2");

/** Sorted ids end with the last segment. */
function sortedCount(ids: Value, known: Knowledge): number {
  requireRank(ids, 1, "the segment ids");
  const values = known.ints(ids);
  if (values?.length === 0) return 0;
  const last = checkedSize(values?.at(-1), "the segment ids");
  return last === DYNAMIC ? DYNAMIC : last + 1;
}

function sorted(name: string) {
  return defineOp(`tf.${name}`, {
    operands: ["data", "segment_ids"],
    infer: ({ data, segment_ids }, _, known) => segmentsType(data, segment_ids, sortedCount(segment_ids, known)),
  });
}

export const SegmentSum = sorted("SegmentSum");
export const SegmentProd = sorted("SegmentProd");
export const SegmentMax = sorted("SegmentMax");
export const SegmentMin = sorted("SegmentMin");
export const SegmentMean = sorted("SegmentMean");

/** It reduces the rows of `data` that `indices` pick. `num_segments` is one operand, or none. */
function sparse(name: string, isCounted: boolean) {
  return defineOp(`tf.${name}`, {
    operands: ["data", "indices", "segment_ids", "...num_segments"],
    attributes: { sparse_gradient: attr.bool.or(false) },
    infer({ data, indices, segment_ids, num_segments }, op, known) {
      if (num_segments.length !== Number(isCounted)) {
        invalid(`takes ${3 + Number(isCounted)} operands, but has ${op.operands.length}`);
      }
      requireRank(indices, 1, "the indices");
      if (data.shape?.length === 0) invalid("needs rows in its data, but got a scalar");
      const count = isCounted
        ? knownSize(num_segments[0], "the number of segments", known)
        : sortedCount(segment_ids, known);
      return tensorType(data.shape?.with(0, count), elementAmong(data, REAL, "its data"));
    },
  });
}

export const SparseSegmentSum = sparse("SparseSegmentSum", false);
export const SparseSegmentMean = sparse("SparseSegmentMean", false);
export const SparseSegmentSqrtN = sparse("SparseSegmentSqrtN", false);
export const SparseSegmentSumWithNumSegments = sparse("SparseSegmentSumWithNumSegments", true);
export const SparseSegmentMeanWithNumSegments = sparse("SparseSegmentMeanWithNumSegments", true);
export const SparseSegmentSqrtNWithNumSegments = sparse("SparseSegmentSqrtNWithNumSegments", true);

export const Bincount = defineOp("tf.Bincount", {
  operands: ["input", "size", "weights"],
  infer: ({ size, weights }, _, known) =>
    tensorType([knownSize(size, "the size", known)], elementAmong(weights, REAL, "its weights")),
});

export const DenseBincount = defineOp("tf.DenseBincount", {
  operands: ["input", "size", "weights"],
  attributes: { binary_output: attr.bool.or(false) },
  infer({ input: { shape }, size, weights }, _, known) {
    if (shape && shape.length > 2) invalid(`counts in a vector or a matrix, but got ${shapeText(shape)}`);
    const bins = knownSize(size, "the size", known);
    return tensorType(shape && [...shape.slice(0, -1), bins], elementAmong(weights, REAL, "its weights"));
  },
});

export const HistogramFixedWidth = defineOp("tf.HistogramFixedWidth", {
  operands: ["values", "value_range", "nbins"],
  infer({ value_range: { shape }, nbins }, op, known) {
    if (!compatibleShapes(shape, [2])) invalid(`needs a range of two values, but got ${shapeText(shape)}`);
    return tensorType([knownSize(nbins, "the number of bins", known)], op.result.element);
  },
});

/** The product of a matrix that is given by its entries with a dense one. */
export const SparseTensorDenseMatMul = defineOp("tf.SparseTensorDenseMatMul", {
  operands: ["a_indices", "a_values", "a_shape", "b"],
  attributes: { adjoint_a: attr.bool.or(false), adjoint_b: attr.bool.or(false) },
  infer({ a_indices, a_values, a_shape, b, adjoint_a, adjoint_b }, _, known) {
    requireIntegers(a_indices, "a_indices");
    agreedShape(a_indices.shape, [...requireRank(a_values, 1, "a_values"), 2], "given and needed shapes of a_indices");
    const [left, right] = [sizesIn(a_shape, 2, "a_shape", known), requireRank(b, 2, "b")];
    agreedSize(left[+!adjoint_a], right[+adjoint_b], "inner sizes");
    return tensorType([left[+adjoint_a], right[+!adjoint_b]], sharedElement([a_values, b]));
  },
});
