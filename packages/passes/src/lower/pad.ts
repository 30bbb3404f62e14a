/** Lowers padding, and the ops that trade space for batch or depth. */

import { tf } from "@passmill/dialects";
import { unsupported, type Value, type ViewOf } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { type Lowering, lower } from "./lowering.ts";
import { lowerMove } from "./shape-arithmetic.ts";
import type { Size } from "./sizes.ts";

/** The two columns of a matrix of paddings or crops. */
function marginsOf(hlo: Hlo, pairs: Value): [low: Size[], high: Size[]] {
  const flat = hlo.size.from(pairs, "the margins set the result's shape");
  return [flat.filter((_, i) => i % 2 === 0), flat.filter((_, i) => i % 2 === 1)];
}

lowerMove(tf.Pad, ({ input, paddings }, hlo) => hlo.padWithZeros(input, ...marginsOf(hlo, paddings)));

lowerMove(tf.PadV2, ({ input, paddings, constant_values }, hlo) =>
  hlo.pad(input, hlo.reshape(constant_values, []), ...marginsOf(hlo, paddings)),
);

/** `length` elements along `axis` from `start` on, backward. */
function mirrored(hlo: Hlo, x: Value, axis: number, start: Size, length: Size): Value {
  return hlo.reverse(hlo.sliceAxis(x, axis, start, hlo.size.add(start, length)), [axis]);
}

lowerMove(tf.MirrorPad, ({ input, paddings, mode }, hlo) => {
  const { size } = hlo;
  const [low, high] = marginsOf(hlo, paddings);
  const gap = tf.mirrorGap(mode);
  return hlo.sizes(input).reduce<Value>((x, length, axis) => {
    const before = low[axis] === 0 ? [] : [mirrored(hlo, x, axis, gap, low[axis])];
    const after =
      high[axis] === 0 ? [] : [mirrored(hlo, x, axis, size.sub(size.sub(length, gap), high[axis]), high[axis])];
    return hlo.concat([...before, x, ...after], axis);
  }, input);
});

// Each margin is folded back onto the elements that it mirrored.
lower(tf.MirrorPadGrad, ({ input, paddings, mode }, hlo) => {
  const { size } = hlo;
  const [low, high] = marginsOf(hlo, paddings);
  const gap = tf.mirrorGap(mode);
  return hlo.sizes(input).reduce<Value>((x, length, axis) => {
    const end = size.sub(length, high[axis]);
    let sum = hlo.sliceAxis(x, axis, low[axis], end);
    const sizes = hlo.sizes(sum);
    for (const [isLow, margin] of [
      [true, low[axis]],
      [false, high[axis]],
    ] as const) {
      if (margin === 0) continue;
      const [near, far] = [gap, size.sub(size.sub(sizes[axis], gap), margin)].map((amount) =>
        sizes.map((_, i) => (i === axis ? amount : 0)),
      );
      const image = mirrored(hlo, x, axis, isLow ? 0 : end, margin);
      sum = hlo.add(
        sum,
        size.note(isLow ? hlo.padWithZeros(image, near, far) : hlo.padWithZeros(image, far, near), sizes),
      );
    }
    return sum;
  }, input);
});

/** Views `x` with the sizes `split`, permutes those axes, and merges the axes `groups[i]` into axis i. */
function regroup(hlo: Hlo, x: Value, split: readonly Size[], groups: readonly (readonly number[])[]): Value {
  const merged = groups.map((axes) => hlo.size.product(axes.map((axis) => split[axis])));
  return hlo.reshape(hlo.transpose(hlo.reshape(x, split), groups.flat()), merged);
}

/** Margins for the axes after the batch, widened to all `rank` axes. */
function spatialMargins(hlo: Hlo, pairs: Value, rank: number): Size[][] {
  return marginsOf(hlo, pairs).map((side) => range(rank).map((axis) => side[axis - 1] ?? 0));
}

// [N, (H/b) b, ..., C] -> [b ... N, H/b, ..., C]
function spaceToBatch(hlo: Hlo, input: Value, blocks: readonly Size[], paddings: Value): Value {
  const [low, high] = spatialMargins(hlo, paddings, hlo.rank(input));
  const padded = hlo.padWithZeros(input, low, high);
  const [batch, ...sizes] = hlo.sizes(padded);
  const rest = sizes.slice(blocks.length);
  const split = [batch, ...blocks.flatMap((block, i) => [hlo.size.div(sizes[i], block), block]), ...rest];
  const alone = [...blocks.map((_, i) => 2 * i + 1), ...range(rest.length, 2 * blocks.length + 1)];
  return regroup(hlo, padded, split, [[...blocks.map((_, i) => 2 * i + 2), 0], ...alone.map((axis) => [axis])]);
}

// [b ... N, H, ..., C] -> [N, H b, ..., C]
function batchToSpace(hlo: Hlo, input: Value, blocks: readonly Size[], crops: Value): Value {
  const { size } = hlo;
  const [batch, ...sizes] = hlo.sizes(input);
  const count = blocks.length;
  const groups = sizes.map((_, i) => (i < count ? [count + 1 + i, i] : [count + 1 + i]));
  const whole = regroup(hlo, input, [...blocks, size.div(batch, size.product(blocks)), ...sizes], [[count], ...groups]);
  const [low, high] = spatialMargins(hlo, crops, hlo.rank(input));
  return hlo.slice(
    whole,
    low,
    hlo.sizes(whole).map((length, axis) => size.sub(length, high[axis])),
  );
}

const BLOCKS = "the block sizes set the result's shape";

lower(tf.SpaceToBatchND, ({ input, block_shape, paddings }, hlo) =>
  spaceToBatch(hlo, input, hlo.size.from(block_shape, BLOCKS), paddings),
);
lower(tf.BatchToSpaceND, ({ input, block_shape, crops }, hlo) =>
  batchToSpace(hlo, input, hlo.size.from(block_shape, BLOCKS), crops),
);
lower(tf.SpaceToBatch, ({ input, block_size, paddings }, hlo) =>
  spaceToBatch(hlo, input, [block_size, block_size], paddings),
);
lower(tf.BatchToSpace, ({ input, block_size, crops }, hlo) =>
  batchToSpace(hlo, input, [block_size, block_size], crops),
);

/**
 * Moves a block between space and depth. Each layout lists, for each of N, H, W and C, the letters of the axes that
 * it is made of: y and x run over the block, and the capitals over the rest.
 */
function depthLowering(from: readonly string[], to: readonly string[]): Lowering<ViewOf<typeof tf.SpaceToDepth>> {
  return ({ input, block_size, data_format }, hlo) => {
    if (data_format === "NCHW_VECT_C") {
      unsupported("unsupported-attribute", "has the layout NCHW_VECT_C", "Export the model with NHWC or NCHW.");
    }
    const arranged = (layout: readonly string[]): string[][] =>
      [...data_format].map((axis) => [...layout["NHWC".indexOf(axis)]]);
    const split = arranged(from).flatMap((letters, axis) => {
      const rest = hlo.size.div(hlo.size.of(input, axis), block_size ** (letters.length - 1));
      return letters.map((letter) => ("yx".includes(letter) ? block_size : rest));
    });
    const order = arranged(from).flat();
    return regroup(
      hlo,
      input,
      split,
      arranged(to).map((letters) => letters.map((letter) => order.indexOf(letter))),
    );
  };
}

const IN_SPACE = ["N", "Hy", "Wx", "C"];
const IN_DEPTH = ["N", "H", "W", "yxC"];

lower(tf.SpaceToDepth, depthLowering(IN_SPACE, IN_DEPTH));
lower(tf.DepthToSpace, depthLowering(IN_DEPTH, IN_SPACE));
