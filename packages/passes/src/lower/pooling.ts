/** Pools and their gradients, as `reduce_window` and `select_and_scatter`. */

import { mhlo, tf } from "@passmill/dialects";
import { i32, type Type, type Value } from "@passmill/ir";
import { type Hlo, limitsOf, type Reducer } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { isNotANumber } from "./numerics.ts";
import type { Size } from "./sizes.ts";
import { checkGradient, fixedPadding, padded, placeAll, transposedPadding } from "./window.ts";

type Axes = readonly tf.WindowAxis[];

function axesOf(hlo: Hlo, x: Value, view: tf.PoolAttributes): Axes {
  return tf.poolAxes(hlo.rank(x), view.ksize, view);
}

function axesFromOperands(hlo: Hlo, view: { ksize: Value; strides: Value; padding: "SAME" | "VALID" }): Axes {
  const [ksize, strides] = [view.ksize, view.strides].map((it) => hlo.requireInts(it, "it sets the pool's window"));
  return tf.poolAxes(4, ksize, { strides, padding: view.padding });
}

const sizesOf = (axes: Axes): number[] => axes.map(({ size }) => size);
const stridesOf = (axes: Axes): number[] => axes.map(({ stride }) => stride);

function pool(hlo: Hlo, x: Value, axes: Axes, reducer: Reducer): Value {
  if (axes.every(tf.isUnitWindow)) return x;
  const placements = placeAll(hlo, hlo.sizes(x), axes);
  const padding = fixedPadding(placements);
  const input = padding ? x : padded(hlo, x, hlo.identityOf(reducer, x.element), placements);
  return hlo.reduceWindow(input, { dimensions: sizesOf(axes), strides: stridesOf(axes), padding }, reducer);
}

lower(tf.MaxPool, (view, hlo) => pool(hlo, view.input, axesOf(hlo, view.input, view), "max"));
lower(tf.MaxPool3D, (view, hlo) => pool(hlo, view.input, axesOf(hlo, view.input, view), "max"));
lower(tf.MaxPoolV2, (view, hlo) => pool(hlo, view.input, axesFromOperands(hlo, view), "max"));

/** Divides each window's value by the number of its elements that are not padding. */
function perElement(hlo: Hlo, sums: Value, input: readonly Size[], axes: Axes): Value {
  const placements = placeAll(hlo, input, axes);
  if (placements.every(({ low, high }) => low === 0 && high === 0)) {
    return hlo.div(
      sums,
      sizesOf(axes).reduce((a, b) => a * b),
    );
  }
  const pooled = range(axes.length).filter((axis) => axes[axis].size > 1);
  const ones = hlo.fill(
    pooled.map((axis) => input[axis]),
    1,
    sums.element,
  );
  const counts = pool(
    hlo,
    ones,
    pooled.map((axis) => axes[axis]),
    "sum",
  );
  return hlo.div(sums, hlo.broadcastInDim(counts, hlo.sizes(sums), pooled));
}

function averagePool(view: tf.PoolAttributes & { input: Value }, hlo: Hlo): Value {
  const { input } = view;
  const axes = axesOf(hlo, input, view);
  const sums = pool(hlo, hlo.widen(input), axes, "sum");
  return hlo.convert(perElement(hlo, sums, hlo.sizes(input), axes), input.element);
}

lower(tf.AvgPool, averagePool);
lower(tf.AvgPool3D, averagePool);

// Each input gets the sum of gradient / count over the windows that hold it.
function averageGradient(view: tf.PoolAttributes & { orig_input_shape: Value; grad: Value }, hlo: Hlo): Value {
  const { grad } = view;
  const axes = axesOf(hlo, grad, view);
  const input = hlo.size.from(view.orig_input_shape, "orig_input_shape sets the result's shape");
  const placements = placeAll(hlo, input, axes);
  const counts = placements.map(({ count }) => count);
  checkGradient(hlo, grad, counts);
  if (counts.includes(0)) return hlo.fill(input, 0, grad.element);
  const shares = perElement(hlo, hlo.widen(grad), input, axes);
  const edges = placements.map((placement) => transposedPadding(hlo, placement));
  const [low, high] = [0, 1].map((side) => edges.map((edge) => edge[side]));
  const spread = hlo.padWithZeros(
    shares,
    low,
    high,
    axes.map(({ stride }) => stride - 1),
  );
  return hlo.convert(hlo.reduceWindow(spread, { dimensions: sizesOf(axes) }, "sum"), grad.element);
}

lower(tf.AvgPoolGrad, averageGradient);
lower(tf.AvgPool3DGrad, averageGradient);

interface MaxGradient {
  readonly orig_input: Value;
  readonly grad: Value;
}

// The first of a window's maxima gets its gradient.
function maxGradient(hlo: Hlo, { orig_input: x, grad }: MaxGradient, axes: Axes): Value {
  const { element } = x;
  const sizes = hlo.sizes(x);
  const placements = placeAll(hlo, sizes, axes);
  checkGradient(
    hlo,
    grad,
    placements.map(({ count }) => count),
  );
  const padding = fixedPadding(placements);
  // Padding of a run-time size is an op of its own. NaN marks it, because -inf could tie with an element.
  const isMarked = !padding && element.kind === "float";
  const operand = padding
    ? x
    : padded(hlo, x, hlo.scalar(isMarked ? Number.NaN : limitsOf(element)[0], element), placements);
  const keepsFirst = hlo.combiner([element], ([a], [b]) => {
    const isFirst = hlo.compare(a, "GE", b);
    return [isMarked ? hlo.or(isFirst, isNotANumber(hlo, b)) : isFirst];
  });
  const window = { window_dimensions: sizesOf(axes), window_strides: stridesOf(axes), padding };
  const input = { operand, source: grad, init_value: hlo.scalar(0, element), ...window };
  const regions = [keepsFirst, hlo.reducerRegion("sum", element)];
  const { result } = hlo.rewriter.create(mhlo.select_and_scatter, input, undefined, regions);
  if (padding) return result;
  return hlo.slice(
    result,
    placements.map(({ low }) => low),
    placements.map(({ low }, i) => hlo.size.add(low, sizes[i])),
  );
}

lower(tf.MaxPoolGrad, (view, hlo) => maxGradient(hlo, view, axesOf(hlo, view.orig_input, view)));
lower(tf.MaxPool3DGrad, (view, hlo) => maxGradient(hlo, view, axesOf(hlo, view.orig_input, view)));
lower(tf.MaxPoolGradV2, (view, hlo) => maxGradient(hlo, view, axesFromOperands(hlo, view)));

/** Each element's row-major position among the axes from `first` on. */
function positions(hlo: Hlo, sizes: readonly Size[], first: number, element: Type): Value {
  const flat = hlo.iota([...sizes.slice(0, first), hlo.size.product(sizes.slice(first))], first, element);
  return hlo.reshape(flat, sizes);
}

/** For each window: its maximum, the lowest position that holds it, and what `carried` holds there. NaN wins. */
function firstMaxima(hlo: Hlo, x: Value, position: Value, carried: readonly Value[], axes: Axes): readonly Value[] {
  const values = [x, position, ...carried];
  const init_values = values.map(({ element }, i) => hlo.identityOf(i === 1 ? "min" : "max", element));
  const placements = placeAll(hlo, hlo.sizes(x), axes);
  const padding = fixedPadding(placements);
  const inputs = values.map((value, i) => (padding ? value : padded(hlo, value, init_values[i], placements)));
  const body = hlo.combiner(
    values.map(({ element }) => element),
    (a, b) => {
      const [isOldNaN, isNewNaN] = [a[0], b[0]].map((value) => isNotANumber(hlo, value));
      const isTie = hlo.or(hlo.compare(b[0], "EQ", a[0]), hlo.and(isOldNaN, isNewNaN));
      const wins = hlo.select(isTie, hlo.compare(b[1], "LT", a[1]), hlo.or(hlo.compare(b[0], "GT", a[0]), isNewNaN));
      return a.map((kept, i) => hlo.select(wins, b[i], kept));
    },
  );
  const window = { window_dimensions: sizesOf(axes), window_strides: stridesOf(axes), padding };
  return hlo.rewriter.create(mhlo.reduce_window, { inputs, init_values, ...window }, undefined, [body]).results;
}

lower(tf.MaxPoolWithArgmax, (view, hlo, op) => {
  const { input, include_batch_in_index } = view;
  const position = positions(hlo, hlo.sizes(input), include_batch_in_index ? 0 : 1, op.results[1].element);
  return firstMaxima(hlo, input, position, [], axesOf(hlo, input, view));
});

lower(tf.MaxPoolGradWithArgmax, ({ input, grad, argmax, include_batch_in_index }, hlo) => {
  const { size } = hlo;
  const sizes = hlo.sizes(input);
  const perImage = size.value(size.product(sizes.slice(1)), argmax.element);
  const image = hlo.iota(hlo.sizes(argmax), 0, argmax.element);
  const indices = include_batch_in_index ? argmax : hlo.add(argmax, hlo.mul(image, perImage));
  const numbers = { inserted_window_dims: [0], scatter_dims_to_operand_dims: [0], index_vector_dim: 4 };
  const zeros = hlo.fill([size.product(sizes)], 0, grad.element);
  return hlo.reshape(
    hlo.scatter(zeros, indices, grad, numbers, (a, b) => hlo.add(a, b)),
    sizes,
  );
});

function maxSecondGradient(hlo: Hlo, { orig_input: x, grad }: MaxGradient, axes: Axes): Value {
  return firstMaxima(hlo, x, positions(hlo, hlo.sizes(x), 0, i32), [grad], axes)[2];
}

lower(tf.MaxPoolGradGrad, (view, hlo) => maxSecondGradient(hlo, view, axesOf(hlo, view.orig_input, view)));
lower(tf.MaxPool3DGradGrad, (view, hlo) => maxSecondGradient(hlo, view, axesOf(hlo, view.orig_input, view)));
lower(tf.MaxPoolGradGradV2, (view, hlo) => maxSecondGradient(hlo, view, axesFromOperands(hlo, view)));
