/** Ops that write elements at indices. */

import {
  attr,
  DYNAMIC,
  defineOp,
  elementCount,
  invalid,
  type Knowledge,
  type Shape,
  tensorType,
  type Value,
} from "@passmill/ir";
import { bad_indices_policy, constantPoints, pointDepth } from "./gather.ts";
import {
  completeInts,
  knownShape,
  requireIntegers,
  requireRank,
  requireRankAtLeast,
  sharedElement,
} from "./operands.ts";
import { defineRearrangement, offsetIn } from "./rearrangement.ts";
import { agreedShape } from "./sizes.ts";
import { withoutRef } from "./types.ts";

/** Checks that `updates` holds a slice of `shape` for each point in `indices`. A scalar stands for all of them. */
function checkScatter(shape: Shape | undefined, indices: Value, updates: Value): void {
  if (shape?.length === 0) invalid("cannot scatter into a scalar");
  const depth = pointDepth(indices, shape?.length);
  if (!shape || !indices.shape || depth === DYNAMIC || updates.shape?.length === 0) return;
  agreedShape(
    updates.shape,
    [...indices.shape.slice(0, -1), ...shape.slice(depth)],
    "shapes of 'updates' and of what it replaces",
  );
}

function tensorScatter(name: string) {
  return defineOp(name, {
    operands: ["tensor", "indices", "updates"],
    attributes: { bad_indices_policy },
    infer({ tensor, indices, updates }) {
      checkScatter(tensor.shape, indices, updates);
      return tensorType(tensor.shape, sharedElement([tensor, updates]));
    },
  });
}

export const TensorScatterUpdate = defineRearrangement("tf.TensorScatterUpdate", {
  operands: ["tensor", "indices", "updates"],
  attributes: { bad_indices_policy },
  place({ tensor: { shape }, indices, updates }, known, { operands }) {
    checkScatter(shape, indices, updates);
    const sources = [operands[0], updates];
    const depth = indices.shape?.at(-1) ?? DYNAMIC;
    const points = shape && depth > 0 ? constantPoints(shape, indices, known) : undefined;
    if (!shape || !points) return { shape, sources };
    const [count, slice] = [elementCount(shape), elementCount(shape.slice(depth))];
    // Of equal points, the last wins.
    const written = new Map(points.map((point, row) => [offsetIn(shape.slice(0, depth), point), row]));
    const locate = (index: readonly number[]): number => {
      const offset = offsetIn(shape, index);
      const row = written.get(Math.floor(offset / slice));
      if (row === undefined) return offset;
      return updates.shape?.length ? count + row * slice + (offset % slice) : count;
    };
    return { shape, sources, locate };
  },
});

export const TensorScatterAdd = tensorScatter("tf.TensorScatterAdd");
export const TensorScatterSub = tensorScatter("tf.TensorScatterSub");
export const TensorScatterMin = tensorScatter("tf.TensorScatterMin");
export const TensorScatterMax = tensorScatter("tf.TensorScatterMax");
export const ScatterNdNonAliasingAdd = tensorScatter("tf.ScatterNdNonAliasingAdd");

export const ScatterNd = defineOp("tf.ScatterNd", {
  operands: ["indices", "updates", "shape"],
  attributes: { bad_indices_policy },
  infer({ indices, updates, shape: sizes }, _, known) {
    const shape = knownShape(sizes, "shape", known);
    checkScatter(shape, indices, updates);
    return tensorType(shape, withoutRef(updates.element));
  },
});

function rowUpdate(name: string) {
  return defineOp(name, {
    operands: ["x", "i", "v"],
    infer({ x, i, v }) {
      requireIntegers(i, "i");
      requireRank(i, 1, "i");
      requireRankAtLeast(x, 1, "x");
      agreedShape(v.shape, x.shape?.with(0, i.shape?.[0] ?? DYNAMIC), "shapes of 'v' and of the rows that it replaces");
      return tensorType(x.shape, sharedElement([x, v]));
    },
  });
}

export const InplaceUpdate = rowUpdate("tf.InplaceUpdate");
export const InplaceAdd = rowUpdate("tf.InplaceAdd");
export const InplaceSub = rowUpdate("tf.InplaceSub");

export const SparseToDense = defineOp("tf.SparseToDense", {
  operands: ["sparse_indices", "output_shape", "sparse_values", "default_value"],
  attributes: { validate_indices: attr.bool.or(true) },
  infer({ sparse_indices, output_shape, sparse_values, default_value }, _, known) {
    requireIntegers(sparse_indices, "sparse_indices");
    requireRank(default_value, 0, "default_value");
    return tensorType(knownShape(output_shape, "output_shape", known), sharedElement([sparse_values, default_value]));
  },
});

/** For each row of a stitched result, the row of the data laid end to end that it is. Later indices win. */
export function stitchedRows(indices: readonly Value[], known: Knowledge): number[] | undefined {
  const lists = indices.map((list) => known.constant(list)?.numbers() ?? completeInts(list, known));
  if (lists.includes(undefined)) return undefined;
  const targets = lists.flatMap((list) => list ?? []);
  const sources = new Map(targets.map((target, row) => [target, row]));
  return Array.from({ length: sources.size }, (_, target) => {
    return sources.get(target) ?? invalid(`needs indices that run from 0 without a gap, but lacks ${target}`);
  });
}

function stitch(name: string) {
  return defineRearrangement(name, {
    operands: ["...indices", "...data"],
    place({ indices, data }, known) {
      if (!data.length) invalid("needs at least one tensor to stitch");
      let item: Shape | undefined;
      data.forEach(({ shape }, i) => {
        const leading = indices[i].shape;
        if (!shape || !leading) return;
        agreedShape(shape.slice(0, leading.length), leading, "leading sizes of data and indices");
        item = agreedShape(item, shape.slice(leading.length), "shapes of all items");
      });
      const rows = stitchedRows(indices, known);
      return {
        shape: item && [rows?.length ?? DYNAMIC, ...item],
        sources: data,
        locate: rows && (([row, ...rest]) => rows[row] * elementCount(item) + offsetIn(item, rest)),
      };
    },
  });
}

export const DynamicStitch = stitch("tf.DynamicStitch");
export const ParallelDynamicStitch = stitch("tf.ParallelDynamicStitch");
