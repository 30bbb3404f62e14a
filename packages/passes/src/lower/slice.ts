/** Lowers the ops that read or write a box of a tensor, with or without strides. */

import { tf } from "@passmill/dialects";
import { DYNAMIC, elementCount, i1, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { dependsOnData, entriesOf, lowerMove, requestedSizes, scalarsOf, shapeSize } from "./shape-arithmetic.ts";
import { isNonNegative, type Size } from "./sizes.ts";

/** The elements that are taken along one axis: `count` of them, `stride` apart, from `start` up. */
interface Run {
  readonly start: Size;
  /** Past the last of them, by less than a stride. */
  readonly limit: Size;
  readonly stride: Size;
  readonly count: Size;
  readonly isBackward: boolean;
}

function plainRun({ size }: Hlo, start: Size, count: Size): Run {
  return { start, limit: size.add(start, count), stride: 1, count, isBackward: false };
}

/** The distance from the first element of a run to just past its last. */
function spanOf({ size }: Hlo, count: Size, stride: Size): Size {
  return stride === 1 ? count : size.max(size.add(size.mul(size.sub(count, 1), stride), 1), 0);
}

const backwardAxes = (runs: readonly Run[]): number[] => range(runs.length).filter((axis) => runs[axis].isBackward);
const startsOf = (hlo: Hlo, runs: readonly Run[]): Value[] => runs.map(({ start }) => hlo.size.value(start));
const followsData = (hlo: Hlo, runs: readonly Run[]): boolean => runs.some(({ start }) => dependsOnData(hlo, start));

function read(hlo: Hlo, x: Value, runs: readonly Run[]): Value {
  const [counts, strides] = [runs.map((run) => run.count), runs.map((run) => run.stride)];
  if (counts.includes(0)) return hlo.fill(counts, 0, x.element);
  if (!followsData(hlo, runs)) {
    return hlo.reverse(
      hlo.slice(
        x,
        runs.map((run) => run.start),
        runs.map((run) => run.limit),
        strides,
      ),
      backwardAxes(runs),
    );
  }
  const spans = runs.map(({ count, stride }) => spanOf(hlo, count, stride));
  const box = hlo.dynamicSlice(x, startsOf(hlo, runs), spans);
  return hlo.reverse(
    hlo.slice(
      box,
      runs.map(() => 0),
      spans,
      strides,
    ),
    backwardAxes(runs),
  );
}

/** A tensor of `sizes` that holds `values` where `read` would take them from, and zeros elsewhere. */
function spread(hlo: Hlo, values: Value, runs: readonly Run[], sizes: readonly Size[]): Value {
  const { size } = hlo;
  const zero = hlo.scalar(0, values.element);
  const ordered = hlo.reverse(values, backwardAxes(runs));
  const gaps = runs.map(({ stride, count }) => (count === 1 ? 0 : size.sub(stride, 1)));
  if (followsData(hlo, runs)) {
    const none = runs.map(() => 0);
    return hlo.dynamicUpdateSlice(
      hlo.broadcastTo(zero, sizes),
      hlo.pad(ordered, zero, none, none, gaps),
      startsOf(hlo, runs),
    );
  }
  const high = runs.map(({ start, count, stride }, axis) =>
    size.sub(size.sub(sizes[axis], start), spanOf(hlo, count, stride)),
  );
  return size.note(
    hlo.pad(
      ordered,
      zero,
      runs.map((run) => run.start),
      high,
      gaps,
    ),
    sizes,
  );
}

const SETS_SHAPE = "the length of the slice sets the result's shape";

lowerMove(tf.Slice, ({ input, begin, size: lengths }, hlo, { result }) => {
  const { size } = hlo;
  const [starts, counts] = [entriesOf(hlo, begin), entriesOf(hlo, lengths)];
  const runs = hlo.sizes(input).map((whole, axis) => {
    const [start, count, declared] = [starts[axis], counts[axis], result.shape?.[axis] ?? DYNAMIC];
    if (declared !== DYNAMIC) return plainRun(hlo, start, declared);
    // After a start that depends on data, a computed -1 is left as it is: shape refinement then rejects it.
    const isLength = isNonNegative(count) || (count !== -1 && dependsOnData(hlo, start));
    const length = isLength ? count : size.choose(count, "LT", 0, size.sub(whole, start), count);
    const run = plainRun(hlo, start, shapeSize(hlo, length, SETS_SHAPE));
    return count === -1 ? { ...run, limit: whole } : run;
  });
  return read(hlo, input, runs);
});

lowerMove(tf.XlaDynamicSlice, ({ input, start_indices, size_indices }, hlo, op) =>
  hlo.dynamicSlice(input, scalarsOf(hlo, start_indices), requestedSizes(hlo, size_indices, op.result)),
);

lower(tf.XlaDynamicUpdateSlice, ({ input, update, indices }, hlo) =>
  hlo.hasSizes(update, hlo.sizes(input)) ? update : hlo.dynamicUpdateSlice(input, update, scalarsOf(hlo, indices)),
);

function boundsArithmetic({ size }: Hlo): tf.BoundsArithmetic<Size> {
  return {
    sub: (a, b) => size.sub(a, b),
    max: (a, b) => size.max(a, b),
    min: (a, b) => size.min(a, b),
    wrap: (bound, length) =>
      isNonNegative(bound) ? bound : size.choose(bound, "LT", 0, size.add(bound, length), bound),
  };
}

/**
 * What a subscript takes from each axis of a tensor of `sizes`, and the sizes of the slice. Where the length of a
 * range depends on data, `lengthAt` may know it, given the place of the slice's axis from the back.
 */
function subscriptRuns(
  hlo: Hlo,
  sizes: readonly Size[],
  subscript: tf.Subscript,
  lengthAt: (fromBack: number) => Size | undefined,
): { runs: Run[]; sliced: Size[] } {
  const { size } = hlo;
  const math = boundsArithmetic(hlo);
  const [begins, ends, strides] = [subscript.begin, subscript.end, subscript.strides].map((list) =>
    entriesOf(hlo, list),
  );
  const { axes, result } = tf.subscriptLayout(subscript, begins.length, sizes.length);
  const runs = axes.map((axis, i): Run => {
    if (axis.kind === "whole") return plainRun(hlo, 0, sizes[i]);
    if (axis.kind === "index") return plainRun(hlo, math.wrap(begins[axis.entry], sizes[i]), 1);
    const step = shapeSize(hlo, strides[axis.entry], "the strides set the result's shape");
    const isBackward = !isNonNegative(step);
    if (isBackward) hlo.requireConstant(size.value(step), "the sign of a stride gives the direction");
    const stride = isBackward ? size.sub(0, step) : step;
    const bounds = [axis.hasBegin ? begins[axis.entry] : undefined, axis.hasEnd ? ends[axis.entry] : undefined];
    const { first, stop, distance } = tf.rangeBounds(math, sizes[i], bounds, !isBackward);
    const known = dependsOnData(hlo, distance) ? lengthAt(result.length - 1 - result.indexOf(i)) : undefined;
    const count = known ?? size.ceilDiv(shapeSize(hlo, distance, SETS_SHAPE), stride);
    const span = spanOf(hlo, count, stride);
    if (!isBackward)
      return { start: first, limit: known === undefined ? stop : size.add(first, span), stride, count, isBackward };
    const limit = size.add(first, 1);
    return { start: size.sub(limit, span), limit, stride, count, isBackward };
  });
  return { runs, sliced: result.map((axis) => (axis === tf.NEW_AXIS ? 1 : runs[axis].count)) };
}

/** The size that `x` must have along an axis, counted from the back, for the ops that use it not to fail. */
function impliedSize(x: Value, fromBack: number): number | undefined {
  const { shape } = x;
  if (!shape) return undefined;
  const axis = shape.length - 1 - fromBack;
  if (shape[axis] !== DYNAMIC) return shape[axis];
  const others = elementCount(shape.toSpliced(axis, 1));
  for (const user of x.users) {
    if (user.block !== x.block || user.operands[0] !== x) continue;
    if (tf.Squeeze.match(user)?.squeeze_dims.some((it) => it === axis || it === -1 - fromBack)) return 1;
    const ensured = tf.EnsureShape.match(user)?.shape.dimensions?.[axis] ?? DYNAMIC;
    if (ensured !== DYNAMIC) return ensured;
    const count = tf.Reshape.is(user) ? elementCount(user.result.shape) : DYNAMIC;
    if (count > 0 && others > 0 && count % others === 0) return count / others;
  }
  return undefined;
}

lowerMove(tf.StridedSlice, (view, hlo, { result }) => {
  const { runs, sliced } = subscriptRuns(hlo, hlo.sizes(view.input), view, (fromBack) => impliedSize(result, fromBack));
  return hlo.reshape(read(hlo, view.input, runs), sliced);
});

lower(tf.StridedSliceGrad, (view, hlo, op) => {
  const sizes = requestedSizes(hlo, view.shape, op.result);
  const { runs } = subscriptRuns(hlo, sizes, view, (fromBack) => hlo.size.of(view.dy, -1 - fromBack));
  return spread(
    hlo,
    hlo.reshape(
      view.dy,
      runs.map((run) => run.count),
    ),
    runs,
    sizes,
  );
});

lower(tf.TensorStridedSliceUpdate, (view, hlo) => {
  const { input, value } = view;
  const sizes = hlo.sizes(input);
  // A value is broadcast, so a size of 1 says nothing of the slice.
  const { runs, sliced } = subscriptRuns(hlo, sizes, view, (fromBack) => {
    const length = hlo.shape(value).at(-1 - fromBack) ?? 1;
    return length > 1 ? length : undefined;
  });
  const counts = runs.map((run) => run.count);
  if (counts.includes(0)) return input;
  const trimmed = hlo.reshape(value, hlo.sizes(value).slice(Math.max(0, hlo.rank(value) - sliced.length)));
  const values = hlo.reshape(hlo.broadcastTo(trimmed, sliced), counts);
  if (runs.every(({ stride, count }) => stride === 1 || count === 1)) {
    return hlo.dynamicUpdateSlice(input, hlo.reverse(values, backwardAxes(runs)), startsOf(hlo, runs));
  }
  const marks = spread(hlo, hlo.fill(counts, true, i1), runs, sizes);
  return hlo.select(marks, spread(hlo, values, runs, sizes), input);
});
