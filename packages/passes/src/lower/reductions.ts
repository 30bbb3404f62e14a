/** Reductions along axes. */

import { tf } from "@passmill/dialects";
import { f64, i32, i64, invalid, type OpDefinition, type Value, type ViewOf } from "@passmill/ir";
import { type Hlo, limitsOf, REDUCERS, type Reducer } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { asSizes, isNotANumber, shapeElements, square } from "./numerics.ts";
import { allStatic } from "./sizes.ts";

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
  return reduce(hlo, hlo.widen(x), axes, reducer);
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
  const wide = hlo.widen(x);
  const sum = hlo.real(reduce(hlo, hlo.mul(wide, hlo.conj(wide)), axes, "sum"));
  return hlo.sqrt(x.element.kind === "integer" ? hlo.convert(sum, f64) : sum);
});

lower(tf.L2Loss, ({ t }, hlo) => {
  const squares = square(hlo, hlo.widen(t));
  return hlo.convert(hlo.mul(hlo.reduce(squares, range(hlo.rank(t)), "sum"), 0.5), t.element);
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
