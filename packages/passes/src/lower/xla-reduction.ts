/** Lowers the ops that name XLA's reductions, sorts and fences. A function that one applies is called in its region. */

import { func, mhlo, tf } from "@passmill/dialects";
import { i1, type Type, tensorType, typesOf, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { sorted } from "./ranking.ts";

const FLAG = tensorType([], i1);
const WHY = "HLO takes the window as attributes";

function call(hlo: Hlo, callee: string, args: readonly Value[], types: readonly Type[]): readonly Value[] {
  return hlo.rewriter.create(func.call, { callee, args }, types).results;
}

function combining(hlo: Hlo, callee: string) {
  return (left: readonly Value[], right: readonly Value[]) => call(hlo, callee, [...left, ...right], typesOf(left));
}

interface Reduction {
  readonly inputs: readonly Value[];
  readonly init_values: readonly Value[];
  readonly dimensions_to_reduce: readonly number[];
  readonly reducer: string;
}

function reduce({ inputs, init_values, dimensions_to_reduce, reducer }: Reduction, hlo: Hlo): readonly Value[] {
  for (const input of inputs) hlo.shape(input);
  const axes = dimensions_to_reduce.toSorted((a, b) => a - b);
  return hlo.reduceWith(inputs, init_values, axes, combining(hlo, reducer));
}

lower(tf.XlaVariadicReduceV2, reduce);
lower([tf.XlaReduce, tf.XlaVariadicReduce], (view, hlo) =>
  reduce({ ...view, ...tf.reductionOperands(view.values) }, hlo),
);

function windowOf(
  hlo: Hlo,
  x: Value,
  view: Readonly<Record<"window_dimensions" | "window_strides" | "padding", Value>>,
) {
  const amounts = hlo.requireInts(view.padding, WHY);
  return {
    window_dimensions: hlo.requireInts(view.window_dimensions, WHY),
    window_strides: hlo.requireInts(view.window_strides, WHY),
    padding: range(hlo.rank(x)).map((axis): [number, number] => [amounts[2 * axis], amounts[2 * axis + 1]]),
  };
}

lower(tf.XlaReduceWindow, (view, hlo) => {
  const input = {
    inputs: [view.input],
    init_values: [view.init_value],
    ...windowOf(hlo, view.input, view),
    base_dilations: hlo.requireInts(view.base_dilations, WHY),
    window_dilations: hlo.requireInts(view.window_dilations, WHY),
  };
  const body = hlo.combiner([view.input.element], combining(hlo, view.computation));
  return hlo.rewriter.create(mhlo.reduce_window, input, undefined, [body]).result;
});

lower(tf.XlaSelectAndScatter, (view, hlo) => {
  const { operand, source, init_value, select, scatter } = view;
  const input = { operand, source, init_value, ...windowOf(hlo, operand, view) };
  const regions = [
    hlo.combiner([operand.element], (left, right) => call(hlo, select, [...left, ...right], [FLAG])),
    hlo.combiner([source.element], combining(hlo, scatter)),
  ];
  return hlo.rewriter.create(mhlo.select_and_scatter, input, undefined, regions).result;
});

lower(tf.XlaSort, ({ input }, hlo) => sorted(hlo, [input], hlo.rank(input) - 1, false));
lower(tf.XlaKeyValueSort, ({ keys, values }, hlo) => sorted(hlo, [keys, values], hlo.rank(keys) - 1, false));

lower(tf.XlaVariadicSort, ({ inputs, dimension, comparator }, hlo) => {
  const axis = hlo.axis(hlo.requireInt(dimension, "it is the axis to sort along"), hlo.rank(inputs[0]));
  return hlo.sort(inputs, axis, (left, right) => {
    const pairs = left.flatMap((value, i) => [value, right[i]]);
    return call(hlo, comparator, pairs, [FLAG])[0];
  });
});

lower(
  tf.XlaOptimizationBarrier,
  ({ inputs }, hlo) => hlo.rewriter.create(mhlo.optimization_barrier, { operand: inputs }).results,
);
lower(tf.XlaReducePrecision, (view, hlo) => hlo.rewriter.value(mhlo.reduce_precision, view));
lower(tf.XlaSetBound, ({ input }) => input);
