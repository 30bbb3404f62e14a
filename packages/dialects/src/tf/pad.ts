/** Padding, and the ops that trade space for batch or depth. */

import {
  attr,
  DYNAMIC,
  defineOp,
  elementCount,
  invalid,
  type Knowledge,
  type PartialInts,
  type Shape,
  shapeText,
  tensorType,
  type Value,
} from "@passmill/ir";
import { Pack } from "./concat.ts";
import { completeInts, requireIntegers, requireRank, requireRankAtLeast, vectorOperand } from "./operands.ts";
import { defineRearrangement, offsetIn, type Placement, ZERO } from "./rearrangement.ts";
import { agreedShape, dividedSize, isComplete, productOfSizes, shapeFromInts, sumOfSizes } from "./sizes.ts";
import { withoutRef } from "./types.ts";

/** How much is added or removed before and after each axis. */
export interface Margins {
  readonly low: PartialInts;
  readonly high: PartialInts;
}

/** What is known of a matrix with a row of two margins for each of `count` axes. */
function marginsOperand(value: Value, name: string, count: number | undefined, known: Knowledge): Margins | undefined {
  requireIntegers(value, name);
  const rows = agreedShape(
    value.shape,
    [count ?? DYNAMIC, 2],
    `shapes of '${name}' and of one pair for each axis`,
  )?.[0];
  if (rows === undefined || rows === DYNAMIC) return undefined;
  const flat = completeInts(value, known);
  // Margins that depend on run-time sizes are stacked from vectors, most of which are still known.
  const stack = flat ? undefined : Pack.match(value.op);
  const vectors = stack?.values.map((vector) => known.ints(vector));
  const byRow = stack?.axis === 0 || stack?.axis === -2;
  const [low, high] = [0, 1].map((side) =>
    Array.from(
      { length: rows },
      (_, row) => flat?.[2 * row + side] ?? (byRow ? vectors?.[row]?.[side] : vectors?.[side]?.[row]),
    ),
  );
  shapeFromInts([...low, ...high], name);
  return { low, high };
}

/** `source` gives the place along an axis, of the given size, that a place outside it copies. */
function padded(
  input: Value,
  margins: Margins | undefined,
  source: (at: number, size: number) => number,
  outside: number,
): Placement {
  const from = input.shape;
  const shape = margins?.low.map((low, axis) => sumOfSizes([low, from?.[axis], margins.high[axis]]));
  const low = margins?.low;
  if (!from || !margins || !isComplete(low)) return { shape, sources: [input] };
  const locate = (index: readonly number[]): number => {
    const inner = index.map((at, axis) => source(at - low[axis], from[axis]));
    return inner.every((at, axis) => at >= 0 && at < from[axis]) ? offsetIn(from, inner) : outside;
  };
  return { shape, sources: [input], locate, isIdentity: [...low, ...margins.high].every((margin) => margin === 0) };
}

export const Pad = defineRearrangement("tf.Pad", {
  operands: ["input", "paddings"],
  place: ({ input, paddings }, known) => ({
    ...padded(input, marginsOperand(paddings, "paddings", input.shape?.length, known), (at) => at, ZERO),
    holdsZeros: true,
  }),
});

export const PadV2 = defineRearrangement("tf.PadV2", {
  operands: ["input", "paddings", "constant_values"],
  place({ input, paddings, constant_values }, known) {
    requireRank(constant_values, 0, "constant_values");
    const margins = marginsOperand(paddings, "paddings", input.shape?.length, known);
    return { ...padded(input, margins, (at) => at, elementCount(input.shape)), sources: [input, constant_values] };
  },
});

const mode = attr.oneOf("REFLECT", "SYMMETRIC");

/** How many elements at an edge its mirror image leaves out. */
export function mirrorGap(kind: "REFLECT" | "SYMMETRIC"): number {
  return kind === "REFLECT" ? 1 : 0;
}

function checkReach(shape: Shape | undefined, margins: Margins | undefined, gap: number): void {
  shape?.forEach((size, axis) => {
    const reach = Math.max(margins?.low[axis] ?? 0, margins?.high[axis] ?? 0);
    if (size !== DYNAMIC && reach > 0 && reach > size - gap) {
      invalid(`cannot mirror ${reach} elements along axis ${axis} of ${shapeText(shape)}`);
    }
  });
}

export const MirrorPad = defineRearrangement("tf.MirrorPad", {
  operands: ["input", "paddings"],
  attributes: { mode },
  place({ input, paddings, mode }, known) {
    const margins = marginsOperand(paddings, "paddings", input.shape?.length, known);
    const gap = mirrorGap(mode);
    checkReach(input.shape, margins, gap);
    return padded(
      input,
      margins,
      (at, size) => (at < 0 ? gap - 1 - at : at < size ? at : 2 * size - 1 - gap - at),
      ZERO,
    );
  },
});

function croppedSize(size: number, margins: Margins | undefined, axis: number): number {
  const removed = sumOfSizes([margins?.low[axis], margins?.high[axis]]);
  if (size === DYNAMIC || removed === DYNAMIC) return DYNAMIC;
  return removed > size ? invalid(`cannot remove ${removed} elements from an axis of size ${size}`) : size - removed;
}

export const MirrorPadGrad = defineOp("tf.MirrorPadGrad", {
  operands: ["input", "paddings"],
  attributes: { mode },
  infer({ input, paddings, mode }, _, known) {
    const margins = marginsOperand(paddings, "paddings", input.shape?.length, known);
    const shape = margins?.low.map((_, axis) => croppedSize(input.shape?.[axis] ?? DYNAMIC, margins, axis));
    checkReach(shape, margins, mirrorGap(mode));
    return tensorType(shape, withoutRef(input.element));
  },
});

function checkedBlocks(input: Value, sizes: PartialInts | undefined): Shape | undefined {
  if (sizes?.some((size) => size !== undefined && size < 1))
    invalid(`needs positive block sizes, not [${sizes.join(", ")}]`);
  requireRankAtLeast(input, 1 + (sizes?.length ?? 0), "input");
  return shapeFromInts(sizes, "block_shape");
}

function spaceToBatch(input: Value, sizes: PartialInts | undefined, paddings: Value, known: Knowledge): Placement {
  const blocks = checkedBlocks(input, sizes);
  const margins = marginsOperand(paddings, "paddings", blocks?.length, known);
  const shape = input.shape?.map((size, axis) => {
    if (!blocks) return DYNAMIC;
    if (axis === 0) return productOfSizes([size, ...blocks]);
    if (axis > blocks.length) return size;
    const full = sumOfSizes([margins?.low[axis - 1], size, margins?.high[axis - 1]]);
    return dividedSize(`the padded size of axis ${axis}`, full, blocks[axis - 1]);
  });
  return { shape, sources: [input] };
}

function batchToSpace(input: Value, sizes: PartialInts | undefined, crops: Value, known: Knowledge): Placement {
  const blocks = checkedBlocks(input, sizes);
  const margins = marginsOperand(crops, "crops", blocks?.length, known);
  const shape = input.shape?.map((size, axis) => {
    if (!blocks) return DYNAMIC;
    if (axis === 0) return dividedSize("the batch", size, productOfSizes(blocks));
    return axis > blocks.length ? size : croppedSize(productOfSizes([size, blocks[axis - 1]]), margins, axis - 1);
  });
  return { shape, sources: [input] };
}

export const SpaceToBatchND = defineRearrangement("tf.SpaceToBatchND", {
  operands: ["input", "block_shape", "paddings"],
  place: ({ input, block_shape, paddings }, known) =>
    spaceToBatch(input, vectorOperand(block_shape, "block_shape", known), paddings, known),
});

export const BatchToSpaceND = defineRearrangement("tf.BatchToSpaceND", {
  operands: ["input", "block_shape", "crops"],
  place: ({ input, block_shape, crops }, known) =>
    batchToSpace(input, vectorOperand(block_shape, "block_shape", known), crops, known),
});

export const SpaceToBatch = defineRearrangement("tf.SpaceToBatch", {
  operands: ["input", "paddings"],
  attributes: { block_size: attr.int },
  verify: ({ input }) => requireRank(input, 4, "input"),
  place: ({ input, paddings, block_size }, known) => spaceToBatch(input, [block_size, block_size], paddings, known),
});

export const BatchToSpace = defineRearrangement("tf.BatchToSpace", {
  operands: ["input", "crops"],
  attributes: { block_size: attr.int },
  verify({ input, block_size }, { result }) {
    requireRank(input, 4, "input");
    for (const axis of [1, 2]) {
      const uncropped = productOfSizes([input.shape?.[axis] ?? DYNAMIC, block_size]);
      const declared = result.shape?.[axis] ?? DYNAMIC;
      if (uncropped >= 0 && declared > uncropped) invalid(`cannot crop axis ${axis} from ${uncropped} to ${declared}`);
    }
  },
  place: ({ input, crops, block_size }, known) => batchToSpace(input, [block_size, block_size], crops, known),
});

/** `resize` gives the new size of a spatial axis or of the depth, whose factor is the block's area. */
function depthOp(name: string, resize: (size: number, factor: number, isDepth: boolean) => number) {
  return defineRearrangement(name, {
    operands: ["input"],
    attributes: { block_size: attr.int, data_format: attr.oneOf("NHWC", "NCHW", "NCHW_VECT_C").or("NHWC") },
    place({ input, block_size, data_format }) {
      if (block_size < 2) invalid(`needs a block size of at least 2, not ${block_size}`);
      if (data_format === "NCHW_VECT_C") return { shape: undefined, sources: [input] };
      requireRank(input, 4, "input");
      const shape = [...data_format].map((letter, axis) => {
        const size = input.shape?.[axis] ?? DYNAMIC;
        return letter === "N" ? size : resize(size, letter === "C" ? block_size ** 2 : block_size, letter === "C");
      });
      return { shape, sources: [input] };
    },
  });
}

export const SpaceToDepth = depthOp("tf.SpaceToDepth", (size, factor, isDepth) =>
  isDepth ? productOfSizes([size, factor]) : dividedSize("a spatial size", size, factor),
);

export const DepthToSpace = depthOp("tf.DepthToSpace", (size, factor, isDepth) =>
  isDepth ? dividedSize("the depth", size, factor) : productOfSizes([size, factor]),
);
