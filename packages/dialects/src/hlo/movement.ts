/** HLO's ops that move elements without computing: shapes, slices, padding, gathers and scatters. */

import {
  attr,
  compatibleShapes,
  DYNAMIC,
  elementCount,
  type Folded,
  i32,
  invalid,
  isStatic,
  type Knowledge,
  meetShapes,
  type Operation,
  type Shape,
  shapeText,
  Trait,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import { checkAxes, checkLength, type HloKit, type Ints, shaped } from "./kit.ts";

/** An op that only rearranges elements leaves a splat a splat. */
function foldSplat(operand: Value, { result: { shape } }: Operation, known: Knowledge): Folded | undefined {
  const constant = known.constant(operand);
  return constant?.isSplat && shape && isStatic(shape) ? constant.reshaped(shape) : undefined;
}

/** Whether the list is 0, 1, 2 and so on. */
export function isIdentityOrder(axes: Ints): boolean {
  return axes.every((axis, i) => axis === i);
}

function checkBroadcast(from: Shape | undefined, axes: Ints, to: Shape | undefined): void {
  if (!from || !to) return;
  checkLength("broadcast_dimensions", axes, from.length);
  checkAxes("broadcast_dimensions", axes, to.length);
  if (from.some((size, i) => size !== 1 && !compatibleShapes([size], [to[axes[i]]]))) {
    invalid(`cannot broadcast ${shapeText(from)} to ${shapeText(to)} along [${axes.join(", ")}]`);
  }
}

export function movementOps(kit: HloKit) {
  const { ints } = kit;
  const gatherAttributes = {
    dimension_numbers: kit.structure(
      "gather",
      [
        "offset_dims",
        "collapsed_slice_dims",
        "operand_batching_dims",
        "start_indices_batching_dims",
        "start_index_map",
      ],
      ["index_vector_dim"],
    ),
    indices_are_sorted: attr.bool.or(false),
  };

  const reshape = kit.op("reshape", {
    operands: ["operand"],
    verify({ operand }, { result }) {
      const [from, to] = [elementCount(operand.shape), elementCount(result.shape)];
      if (!isStatic(result.shape)) invalid(`needs a static result, but has ${result.type.text}`);
      if (from !== DYNAMIC && from !== to) invalid(`cannot make ${from} elements into ${to}`);
    },
    fold({ operand }, { result }, known) {
      if (operand.type === result.type) return operand;
      return result.shape && known.constant(operand)?.reshaped(result.shape);
    },
    canonicalize({ operand }, op) {
      if (operand.op?.definition !== op.definition) return false;
      op.setOperand(0, operand.op.operands[0]);
      return true;
    },
  });

  return {
    reshape,
    dynamic_reshape: kit.op("dynamic_reshape", { operands: ["operand", "output_shape"] }),
    get_dimension_size: kit.op("get_dimension_size", {
      operands: ["operand"],
      attributes: { dimension: attr.int },
      infer({ operand: { shape }, dimension }) {
        if (shape) checkAxes("dimension", [dimension], shape.length);
        return tensorType([], i32);
      },
    }),
    iota: kit.op("iota", {
      attributes: { iota_dimension: attr.int },
      verify: ({ iota_dimension }, { result }) =>
        checkAxes("iota_dimension", [iota_dimension], result.shape?.length ?? 0),
    }),
    dynamic_iota: kit.op("dynamic_iota", { operands: ["output_shape"], attributes: { iota_dimension: attr.int } }),
    broadcast_in_dim: kit.op("broadcast_in_dim", {
      operands: ["operand"],
      attributes: { broadcast_dimensions: ints },
      verify: ({ operand, broadcast_dimensions }, op) =>
        checkBroadcast(operand.shape, broadcast_dimensions, op.result.shape),
      fold: ({ operand, broadcast_dimensions }, op, known) =>
        operand.type === op.result.type && isIdentityOrder(broadcast_dimensions)
          ? operand
          : foldSplat(operand, op, known),
    }),
    dynamic_broadcast_in_dim: kit.op("dynamic_broadcast_in_dim", {
      operands: ["operand", "output_dimensions"],
      attributes: {
        broadcast_dimensions: ints,
        known_expanding_dimensions: ints.optional,
        known_nonexpanding_dimensions: ints.optional,
      },
      verify: ({ operand, broadcast_dimensions }, op) =>
        checkBroadcast(operand.shape, broadcast_dimensions, op.result.shape),
    }),
    transpose: kit.op("transpose", {
      operands: ["operand"],
      attributes: { permutation: ints },
      infer({ operand, permutation }) {
        const { shape } = operand;
        checkLength("permutation", permutation, shape?.length ?? permutation.length);
        checkAxes("permutation", permutation, permutation.length);
        return shaped(shape && permutation.map((axis) => shape[axis]), operand);
      },
      fold: ({ operand, permutation }, op, known) =>
        operand.type === op.result.type && isIdentityOrder(permutation) ? operand : foldSplat(operand, op, known),
    }),
    reverse: kit.op("reverse", {
      operands: ["operand"],
      attributes: { dimensions: ints },
      infer({ operand, dimensions }) {
        if (operand.shape) checkAxes("dimensions", dimensions, operand.shape.length);
        return operand.type;
      },
    }),
    concatenate: kit.op("concatenate", {
      operands: ["...inputs"],
      attributes: { dimension: attr.int },
      infer({ inputs, dimension }) {
        if (!inputs.length) invalid("needs at least one operand");
        let others: Shape | undefined;
        let total = 0;
        for (const { shape } of inputs) {
          if (shape) checkAxes("dimension", [dimension], shape.length);
          const rest = shape?.with(dimension, DYNAMIC);
          if (!compatibleShapes(others, rest)) invalid(`cannot join ${shapeText(others)} and ${shapeText(shape)}`);
          others = meetShapes(others, rest);
          total = !shape || total === DYNAMIC || shape[dimension] === DYNAMIC ? DYNAMIC : total + shape[dimension];
        }
        return shaped(others?.with(dimension, total), inputs[0]);
      },
    }),
    slice: kit.op("slice", {
      operands: ["operand"],
      attributes: { start_indices: ints, limit_indices: ints, strides: ints },
      infer({ operand, start_indices: starts, limit_indices: limits, strides }) {
        const shape = operand.shape ?? starts.map(() => DYNAMIC);
        for (const list of [starts, limits, strides]) checkLength("each list of indices", list, shape.length);
        const sizes = shape.map((size, i) => {
          if (starts[i] < 0 || limits[i] < starts[i] || strides[i] < 1 || (size !== DYNAMIC && limits[i] > size)) {
            invalid(`cannot take ${starts[i]}:${limits[i]}:${strides[i]} of axis ${i} of ${shapeText(shape)}`);
          }
          return Math.ceil((limits[i] - starts[i]) / strides[i]);
        });
        return shaped(sizes, operand);
      },
      fold: ({ operand }, op, known) => foldSplat(operand, op, known),
    }),
    real_dynamic_slice: kit.op("real_dynamic_slice", {
      operands: ["operand", "start_indices", "limit_indices", "strides"],
    }),
    dynamic_slice: kit.op("dynamic_slice", {
      operands: ["operand", "...start_indices"],
      attributes: { slice_sizes: ints },
      infer({ operand, start_indices, slice_sizes }) {
        checkLength("start_indices", start_indices, slice_sizes.length);
        checkFits(slice_sizes, operand.shape);
        return shaped(slice_sizes, operand);
      },
    }),
    dynamic_update_slice: kit.op("dynamic_update_slice", {
      operands: ["operand", "update", "...start_indices"],
      infer({ operand, update, start_indices }) {
        if (update.shape) checkLength("start_indices", start_indices, update.shape.length);
        if (update.shape) checkFits(update.shape, operand.shape, true);
        return operand.type;
      },
    }),
    pad: kit.op("pad", {
      operands: ["operand", "padding_value"],
      attributes: { edge_padding_low: ints, edge_padding_high: ints, interior_padding: ints },
      infer({ operand, edge_padding_low: low, edge_padding_high: high, interior_padding: interior }) {
        const shape = operand.shape ?? low.map(() => DYNAMIC);
        for (const list of [low, high, interior]) checkLength("each list of padding", list, shape.length);
        const sizes = shape.map((size, i) => {
          const padded = size + low[i] + high[i] + Math.max(size - 1, 0) * interior[i];
          if (interior[i] < 0 || (size !== DYNAMIC && padded < 0)) invalid(`pads axis ${i} to the size ${padded}`);
          return size === DYNAMIC ? DYNAMIC : padded;
        });
        return shaped(sizes, operand);
      },
    }),
    dynamic_pad: kit.op("dynamic_pad", {
      operands: ["operand", "padding_value", "edge_padding_low", "edge_padding_high", "interior_padding"],
    }),
    gather: kit.op("gather", {
      operands: ["operand", "start_indices"],
      attributes: { ...gatherAttributes, slice_sizes: ints },
      infer({ operand, start_indices, dimension_numbers, slice_sizes }) {
        checkFits(slice_sizes, operand.shape);
        return shaped(
          start_indices.shape && gatheredShape(dimension_numbers, start_indices.shape, slice_sizes),
          operand,
        );
      },
    }),
    dynamic_gather: kit.op("dynamic_gather", {
      operands: ["operand", "start_indices", "slice_sizes"],
      attributes: gatherAttributes,
    }),
    /** Its operands are N inputs, the indices, and N updates. */
    scatter: kit.op("scatter", {
      operands: ["...inputs", "scatter_indices", "...updates"],
      attributes: {
        scatter_dimension_numbers: kit.structure(
          "scatter",
          [
            "update_window_dims",
            "inserted_window_dims",
            "input_batching_dims",
            "scatter_indices_batching_dims",
            "scatter_dims_to_operand_dims",
          ],
          ["index_vector_dim"],
        ),
        indices_are_sorted: attr.bool.or(false),
        unique_indices: attr.bool.or(false),
      },
      results: "variadic",
      regions: 1,
      traits: Trait.SingleBlock,
      infer: ({ inputs }) => typesOf(inputs),
    }),
  };
}

function checkFits(sizes: Shape, shape: Shape | undefined, mayBeDynamic = false): void {
  const fits = (size: number, i: number): boolean =>
    size < 0 ? mayBeDynamic : !shape || shape[i] === DYNAMIC || size <= shape[i];
  if ((shape && shape.length !== sizes.length) || !sizes.every(fits)) {
    invalid(`has a slice of ${shapeText(sizes)}, which does not fit in ${shapeText(shape)}`);
  }
}

export interface GatherDimensions {
  readonly offset_dims: Ints;
  readonly collapsed_slice_dims: Ints;
  readonly operand_batching_dims: Ints;
  readonly start_indices_batching_dims: Ints;
  readonly start_index_map: Ints;
  readonly index_vector_dim: number;
}

/** The slices' kept dimensions at `offset_dims`, and the indices' batch dimensions in the other places. */
export function gatheredShape<Size>(
  numbers: GatherDimensions,
  indices: readonly Size[],
  slices: readonly Size[],
): Size[] {
  const { offset_dims, collapsed_slice_dims, operand_batching_dims, index_vector_dim } = numbers;
  const batch = indices.filter((_, axis) => axis !== index_vector_dim);
  const offsets = slices.filter(
    (_, axis) => !collapsed_slice_dims.includes(axis) && !operand_batching_dims.includes(axis),
  );
  const rank = batch.length + offsets.length;
  checkLength("offset_dims", offset_dims, offsets.length);
  checkAxes("offset_dims", offset_dims, rank);
  let [nextBatch, nextOffset] = [0, 0];
  return Array.from({ length: rank }, (_, axis) =>
    offset_dims.includes(axis) ? offsets[nextOffset++] : batch[nextBatch++],
  );
}
