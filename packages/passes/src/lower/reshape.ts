/** Lowers the ops that give one tensor another shape or order. */

import { tf } from "@passmill/dialects";
import { constantOf, DYNAMIC, elementCount, invalid, isStatic, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { entriesOf, lowerMove, requestedSizes, scalarsOf, shapeSize } from "./shape-arithmetic.ts";
import { isNonNegative, type Size } from "./sizes.ts";

/** `product(sizes) / product(divisors)`. Sizes that both hold cancel, so the rest of `[batch, -1]` stays static. */
function quotient({ size }: Hlo, sizes: readonly Size[], divisors: readonly Size[]): Size {
  const kept = [...sizes];
  const rest = divisors.filter((divisor) => {
    const place = divisor === 0 ? -1 : kept.indexOf(divisor);
    if (place >= 0) kept.splice(place, 1);
    return place < 0;
  });
  const divisor = size.product(rest);
  // A size that cancelled may be 0 at run time, which matters only if one that is kept may be 0 too.
  const mayBeZero = (it: Size): boolean => typeof it !== "number" || it === 0;
  const whole = kept.some(mayBeZero) ? size.product(divisors) : divisor;
  if (!mayBeZero(whole)) return size.div(size.product(kept), divisor);
  // TensorFlow finds the rest of an empty tensor by leaving the zeros out of both shapes.
  const nonzero = (list: readonly Size[]): Size => size.product(list.map((it) => size.max(it, 1)));
  return size.div(size.choose(whole, "EQ", 0, nonzero(kept), size.product(kept)), nonzero(rest));
}

lowerMove(tf.Reshape, ({ tensor, shape }, hlo, op) => {
  const sizes = requestedSizes(hlo, shape, op.result);
  const hasRest = sizes.includes(-1);
  if (sizes.includes(0) && elementCount(tensor.shape) > 0) invalid(`cannot make ${tensor.type.text} empty`);
  // A size that is computed at run time may turn out to be the -1.
  const resolved = sizes.map((size, axis) => {
    if (hasRest ? size !== -1 : isNonNegative(size)) return size;
    return hlo.size.choose(size, "LT", 0, quotient(hlo, hlo.sizes(tensor), sizes.toSpliced(axis, 1)), size);
  });
  return hlo.reshape(tensor, resolved);
});

lowerMove(tf.Squeeze, ({ input, squeeze_dims }, hlo, { result }) => {
  if (result.shape && isStatic(result.shape)) return hlo.reshape(input, result.shape);
  const shape = hlo.shape(input);
  // With no axes listed, only the declared rank can show that no unknown size is 1.
  const ones = range(shape.length).filter((axis) => shape[axis] === 1);
  const axes =
    tf.squeezedAxes(shape, squeeze_dims) ?? (result.shape?.length === shape.length - ones.length ? ones : undefined);
  if (!axes) {
    const cause = `removes every axis of size 1 from ${input.type.text}, so its rank depends on an unknown size`;
    unsupported("unknown-dimension", cause, "List the axes to remove, or give the model's inputs a fixed shape.");
  }
  return hlo.reshape(
    input,
    hlo.sizes(input).filter((_, axis) => !axes.includes(axis)),
  );
});

lowerMove(tf.ExpandDims, ({ input, dim }, hlo, { result }) => {
  if (result.shape && isStatic(result.shape)) return hlo.reshape(input, result.shape);
  const axis = hlo.axis(hlo.requireInt(dim, "it names the new axis"), hlo.rank(input) + 1);
  return hlo.reshape(input, hlo.sizes(input).toSpliced(axis, 0, 1));
});

lowerMove(tf.Transpose, ({ x, perm }, hlo) => hlo.transpose(x, hlo.requireAxes(perm, hlo.rank(x))));
lower(tf.ConjugateTranspose, ({ x, perm }, hlo) => hlo.conj(hlo.transpose(x, hlo.requireAxes(perm, hlo.rank(x)))));

lowerMove(tf.BroadcastTo, ({ input, shape }, hlo, op) => hlo.broadcastTo(input, requestedSizes(hlo, shape, op.result)));

// Each axis of size n becomes two, [times, n], which are merged again.
lowerMove(tf.Tile, ({ input, multiples }, hlo, { result }) => {
  const sizes = hlo.sizes(input);
  const given = entriesOf(hlo, multiples);
  const times = sizes.map((size, axis) => {
    const declared = result.shape?.[axis] ?? DYNAMIC;
    if (declared !== DYNAMIC && typeof size === "number") return size === 0 ? 1 : declared / size;
    return shapeSize(hlo, given[axis], "the multiples set the result's shape");
  });
  const tiled = sizes.map((size, axis) => hlo.size.mul(size, times[axis]));
  const spread: Size[] = [];
  const axes = sizes.map(
    (size, axis) => (size === 1 || times[axis] === 1 ? spread.push(tiled[axis]) : spread.push(times[axis], size)) - 1,
  );
  return hlo.reshape(hlo.broadcastInDim(input, spread, axes), tiled);
});

lowerMove(tf.ReverseV2, ({ tensor, axis }, hlo) => hlo.reverse(tensor, hlo.requireAxes(axis, hlo.rank(tensor))));

lowerMove(tf.Reverse, ({ tensor, dims }, hlo) =>
  hlo.reverse(
    tensor,
    hlo.requireInts(dims, "it marks axes").flatMap((isSet, axis) => (isSet ? [axis] : [])),
  ),
);

// result[b, t] = input[b, t < lengths[b] ? lengths[b] - 1 - t : t]
lower(tf.ReverseSequence, ({ input, seq_lengths, seq_dim, batch_dim }, hlo) => {
  const sizes = hlo.sizes(input);
  if (sizes.includes(0)) return input;
  const [batch, time] = [batch_dim, seq_dim].map((axis) => hlo.axis(axis, sizes.length));
  const isIndexed = (axis: number): boolean => axis === batch || axis === time;
  const grid = sizes.filter((_, axis) => isIndexed(axis));
  const place = batch < time ? 0 : 1;
  const lengths = hlo.broadcastInDim(seq_lengths, grid, [place]);
  const steps = hlo.iota(grid, 1 - place, lengths.element);
  const indices = hlo.select(hlo.compare(steps, "LT", lengths), hlo.sub(hlo.sub(lengths, 1), steps), steps);
  const numbers = {
    offset_dims: range(sizes.length).filter((axis) => !isIndexed(axis)),
    collapsed_slice_dims: [time],
    operand_batching_dims: [batch],
    start_indices_batching_dims: [place],
    start_index_map: [time],
    index_vector_dim: 2,
  };
  return hlo.gather(
    input,
    indices,
    numbers,
    sizes.map((size, axis) => (isIndexed(axis) ? 1 : size)),
  );
});

// roll(x, s) = concat(x, x)[cut : cut + n], where cut = -s mod n
function roll(hlo: Hlo, x: Value, axis: number, shift: Value): Value {
  const sizes = hlo.sizes(x);
  const size = sizes[axis];
  if (size === 0 || size === 1) return x;
  const fixed = constantOf(shift)?.bigints()[0];
  if (typeof size === "number" && fixed !== undefined) {
    const cut = (size - Number(fixed % BigInt(size))) % size;
    return cut === 0 ? x : hlo.concat([hlo.sliceAxis(x, axis, cut, size), hlo.sliceAxis(x, axis, 0, cut)], axis);
  }
  const period = hlo.size.value(hlo.size.max(size, 1), shift.element);
  const cut = hlo.rem(hlo.sub(period, hlo.rem(shift, period)), period);
  return hlo.dynamicSlice(
    hlo.concat([x, x], axis),
    sizes.map((_, i) => (i === axis ? cut : hlo.like(cut, 0))),
    sizes,
  );
}

lowerMove(tf.Roll, ({ input, shift, axis }, hlo) => {
  const shifts = scalarsOf(hlo, shift);
  return hlo.requireAxes(axis, hlo.rank(input)).reduce((x, each, i) => roll(hlo, x, each, shifts[i]), input);
});
