/** Reductions and scans along axes. */

import { mhlo, type Padding, tf } from "@passmill/dialects";
import { DYNAMIC, f64, i32, i64, invalid, type OpDefinition, type Value, type ViewOf } from "@passmill/ir";
import { accumulatorOf, type Hlo, limitsOf, REDUCERS, type Reducer } from "./builder.ts";
import { lower } from "./lowering.ts";
import { asSizes, isNotANumber, log1p, square } from "./numerics.ts";
import { allStatic, type Size } from "./sizes.ts";

/** The elements of a vector that is computed from shapes. Shape refinement folds their arithmetic, but no `reduce`. */
function shapeElements(hlo: Hlo, x: Value): Value[] | undefined {
  const sizes = x.shape?.length === 1 ? asSizes(hlo, x) : undefined;
  return sizes?.map((size, i) =>
    x.element === i32 ? hlo.size.value(size) : hlo.reshape(hlo.sliceAxis(x, 0, i, i + 1), []),
  );
}

function reduce(hlo: Hlo, x: Value, axes: readonly number[], reducer: Reducer): Value {
  const shape = hlo.shape(x);
  if (axes.every((axis) => shape[axis] === 1)) {
    return hlo.reshape(
      x,
      hlo.sizes(x).filter((_, axis) => !axes.includes(axis)),
    );
  }
  const sizes = reducer === "product" && x.element === i32 && shape.length === 1 && asSizes(hlo, x);
  if (sizes && !allStatic(sizes)) return hlo.size.value(hlo.size.product(sizes));
  return shapeElements(hlo, x)?.reduce((a, b) => hlo.binary(REDUCERS[reducer], a, b)) ?? hlo.reduce(x, axes, reducer);
}

/** The sum or product, in a type that is wide enough to accumulate it. */
export function accumulate(hlo: Hlo, x: Value, axes: readonly number[], reducer: Reducer = "sum"): Value {
  return reduce(hlo, hlo.convert(x, accumulatorOf(x.element)), axes, reducer);
}

type Reduction = (hlo: Hlo, x: Value, axes: readonly number[]) => Value;

function lowerReduction(definition: OpDefinition<ViewOf<typeof tf.Sum>, never>, reduction: Reduction): void {
  lower(definition, ({ input, reduction_indices, keep_dims }, hlo) => {
    const axes = tf.reducedAxes(
      hlo.requireInts(reduction_indices, "HLO names the axes of a reduction"),
      hlo.rank(input),
    );
    const reduced = hlo.convert(reduction(hlo, input, axes), input.element);
    return keep_dims
      ? hlo.reshape(
          reduced,
          hlo.sizes(input).map((size, axis) => (axes.includes(axis) ? 1 : size)),
        )
      : reduced;
  });
}

lowerReduction(tf.Sum, accumulate);
lowerReduction(tf.Prod, (hlo, x, axes) => accumulate(hlo, x, axes, "product"));
lowerReduction(tf.Max, (hlo, x, axes) => reduce(hlo, x, axes, "max"));
lowerReduction(tf.Min, (hlo, x, axes) => reduce(hlo, x, axes, "min"));
lowerReduction(tf.All, (hlo, x, axes) => reduce(hlo, x, axes, "all"));
lowerReduction(tf.Any, (hlo, x, axes) => reduce(hlo, x, axes, "any"));

// Integers are summed in 64 bits, and the mean of none is 0.
lowerReduction(tf.Mean, (hlo, x, axes) => {
  const { element } = x;
  const count = hlo.size.product(axes.map((axis) => hlo.size.of(x, axis)));
  if (count === 1) return reduce(hlo, x, axes, "sum");
  const isInteger = element.kind === "integer";
  const sum = accumulate(hlo, isInteger && element.width < 64 ? hlo.convert(x, i64) : x, axes);
  return hlo.div(sum, hlo.size.value(isInteger ? hlo.size.max(count, 1) : count, sum.element));
});

lowerReduction(tf.EuclideanNorm, (hlo, x, axes) => {
  const wide = hlo.convert(x, accumulatorOf(x.element));
  const sum = hlo.real(reduce(hlo, hlo.mul(wide, hlo.conj(wide)), axes, "sum"));
  return hlo.sqrt(x.element.kind === "integer" ? hlo.convert(sum, f64) : sum);
});

lower(tf.L2Loss, ({ t }, hlo) => {
  const squares = square(hlo, hlo.convert(t, accumulatorOf(t.element)));
  return hlo.convert(hlo.mul(hlo.reduce(squares, [...hlo.shape(t).keys()], "sum"), 0.5), t.element);
});

/** An associative operation, and the number that it leaves others unchanged with. */
interface Monoid {
  readonly identity: number;
  combine(hlo: Hlo, a: Value, b: Value): Value;
}

/** Each element combined with all those before it along `axis`, or after it. */
function scan(hlo: Hlo, x: Value, axis: number, reverse: boolean, { identity, combine }: Monoid): Value {
  const shape = hlo.shape(x);
  const length = shape[axis];
  if (length === 0 || length === 1) return x;
  if (length !== DYNAMIC) {
    const elements = shapeElements(hlo, x);
    if (elements) {
      const totals = reverse ? elements.toReversed() : elements;
      for (let i = 1; i < length; i++) totals[i] = combine(hlo, totals[i - 1], totals[i]);
      return hlo.concat(
        (reverse ? totals.reverse() : totals).map((total) => hlo.reshape(total, [1])),
        0,
      );
    }
    const padding: Padding = shape.map((_, i) => (i !== axis ? [0, 0] : reverse ? [0, length - 1] : [length - 1, 0]));
    const window_dimensions = shape.map((_, i) => (i === axis ? length : 1));
    const input = { inputs: [x], init_values: [hlo.scalar(identity, x.element)], window_dimensions, padding };
    const body = hlo.combiner([x.element], ([a], [b]) => [combine(hlo, a, b)]);
    return hlo.size.note(hlo.rewriter.create(mhlo.reduce_window, input, undefined, [body]).result, hlo.sizes(x));
  }
  // A window has a fixed size. Instead, combine with the element 1, 2, 4, ... places away (Hillis and Steele).
  const sizes = hlo.sizes(x);
  const count = hlo.size.value(sizes[axis]);
  const results = hlo.while(
    [hlo.scalar(1), x],
    ([distance]) => hlo.compare(distance, "LT", count),
    ([distance, totals]) => {
      const padded = padAlong(hlo, totals, axis, reverse, sizes[axis], identity);
      const starts = sizes.map((_, i) => (i !== axis ? hlo.scalar(0) : reverse ? distance : hlo.sub(count, distance)));
      return [hlo.mul(distance, 2), combine(hlo, hlo.dynamicSlice(padded, starts, sizes), totals)];
    },
  );
  return results[1];
}

function padAlong(hlo: Hlo, x: Value, axis: number, atEnd: boolean, amount: Size, value: number): Value {
  const none = hlo.shape(x).map((): Size => 0);
  const some = none.with(axis, amount);
  return hlo.pad(x, hlo.scalar(value, x.element), atEnd ? none : some, atEnd ? some : none);
}

function lowerScan(definition: OpDefinition<ViewOf<typeof tf.Cumsum>, never>, monoid: Monoid): void {
  lower(definition, ({ x, axis, exclusive, reverse }, hlo) => {
    const along = hlo.axis(hlo.requireInt(axis, "HLO names the axis of a scan"), hlo.rank(x));
    const length = hlo.size.of(x, along);
    let input = hlo.convert(x, accumulatorOf(x.element));
    if (exclusive && length !== 0) {
      const start = Number(reverse);
      const filler = hlo.fill(hlo.sizes(x).with(along, 1), monoid.identity, input.element);
      const longer = hlo.concat(reverse ? [input, filler] : [filler, input], along);
      input = hlo.size.note(hlo.sliceAxis(longer, along, start, hlo.size.add(length, start)), hlo.sizes(x));
    }
    return hlo.convert(scan(hlo, input, along, reverse, monoid), x.element);
  });
}

const SUM: Monoid = { identity: 0, combine: (hlo, a, b) => hlo.add(a, b) };

export function runningSum(hlo: Hlo, x: Value, axis: number): Value {
  return scan(hlo, x, axis, false, SUM);
}

lowerScan(tf.Cumsum, SUM);
lowerScan(tf.Cumprod, { identity: 1, combine: (hlo, a, b) => hlo.mul(a, b) });

// log(e^a + e^b) = max + log1p(e^(min - max)), where equal infinities have no difference
lowerScan(tf.CumulativeLogsumexp, {
  identity: -Infinity,
  combine(hlo, a, b) {
    const most = hlo.max(a, b);
    const gap = hlo.select(hlo.compare(a, "EQ", b), 0, hlo.sub(hlo.min(a, b), most));
    return hlo.add(most, log1p(hlo, hlo.exp(gap)));
  },
});

// Ties go to the lowest index, and NaN loses to everything, as in TensorFlow's CPU kernel.
lower([tf.ArgMax, tf.ArgMin], ({ input, dimension }, hlo, op) => {
  if (input.element.kind === "complex") invalid("cannot order complex numbers");
  const axis = hlo.axis(hlo.requireInt(dimension, "HLO names the axis of a reduction"), hlo.rank(input));
  const isMax = tf.ArgMax.is(op);
  const worst = limitsOf(input.element)[isMax ? 0 : 1];
  const values = input.element.kind === "float" ? hlo.select(isNotANumber(hlo, input), worst, input) : input;
  const indices = hlo.iota(hlo.sizes(input), axis, op.result.element);
  const initial = [hlo.scalar(worst, input.element), hlo.scalar(0, indices.element)];
  return hlo.reduceWith([values, indices], initial, [axis], ([a, i], [b, j]) => {
    const wins = hlo.compare(a, isMax ? "GT" : "LT", b);
    return [hlo.select(wins, a, b), hlo.select(hlo.compare(a, "EQ", b), hlo.min(i, j), hlo.select(wins, i, j))];
  })[1];
});
