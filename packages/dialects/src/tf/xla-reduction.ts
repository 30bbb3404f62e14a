/** The ops by which a TensorFlow graph names XLA's reductions, sorts and fences. */

import {
  type Application,
  attr,
  defineOp,
  invalid,
  type Shape,
  Trait,
  type Type,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import { commonShape, requireRank, shapedAs } from "./operands.ts";
import { respell } from "./respell.ts";

const scalarOf = ({ element }: Value): Type => tensorType([], element);

function inputShape(inputs: readonly Value[]): Shape | undefined {
  if (!inputs.length) invalid("needs at least one input");
  return commonShape(inputs, "input shapes");
}

function reducedTypes(inputs: readonly Value[], initial: readonly Value[], axes: readonly number[]): Type[] {
  if (inputs.length !== initial.length) invalid(`has ${inputs.length} inputs, but ${initial.length} initial values`);
  for (const value of initial) requireRank(value, 0, "an initial value");
  const shape = inputShape(inputs);
  if (axes.some((axis, i) => axis < 0 || axis >= (shape?.length ?? Infinity) || axes.indexOf(axis) < i))
    invalid(`needs distinct axes of its inputs in dimensions_to_reduce, but has [${axes.join(", ")}]`);
  const kept = shape?.filter((_, axis) => !axes.includes(axis));
  return inputs.map((input) => shapedAs(input, kept));
}

/** A reducer takes a scalar of each input, and then another of each. */
function reducing(callee: string, inputs: readonly Value[]): Application[] {
  return [{ callee, inputs: [...inputs, ...inputs].map(scalarOf) }];
}

const reduction = { dimensions_to_reduce: attr.ints, reducer: attr.symbol };

export const XlaVariadicReduceV2 = defineOp("tf.XlaVariadicReduceV2", {
  operands: ["...inputs", "...init_values"],
  attributes: reduction,
  results: "variadic",
  traits: Trait.SegmentedOperands,
  infer: ({ inputs, init_values, dimensions_to_reduce }) => reducedTypes(inputs, init_values, dimensions_to_reduce),
  applies: ({ reducer, inputs }) => reducing(reducer, inputs),
});

/** The operands of the first variadic reduction are the inputs, and then as many initial values. */
export function reductionOperands(values: readonly Value[]): { inputs: Value[]; init_values: Value[] } {
  const half = values.length >> 1;
  return { inputs: values.slice(0, half), init_values: values.slice(half) };
}

function olderReduction(name: string) {
  return defineOp(name, {
    operands: ["...values"],
    attributes: reduction,
    results: "variadic",
    infer({ values, dimensions_to_reduce }) {
      const { inputs, init_values } = reductionOperands(values);
      return reducedTypes(inputs, init_values, dimensions_to_reduce);
    },
    applies: ({ reducer, values }) => reducing(reducer, reductionOperands(values).inputs),
    canonicalize: (view, op, rewriter) =>
      respell(op, rewriter, XlaVariadicReduceV2, { ...view, ...reductionOperands(view.values) }),
  });
}

export const XlaReduce = olderReduction("tf.XlaReduce");
export const XlaVariadicReduce = olderReduction("tf.XlaVariadicReduce");

function sortedTypes(inputs: readonly Value[]): Type[] {
  const shape = inputShape(inputs);
  if (shape?.length === 0) invalid("needs an axis to sort along, but has scalars");
  return inputs.map((input) => shapedAs(input, shape));
}

export const XlaSort = defineOp("tf.XlaSort", { operands: ["input"], infer: ({ input }) => sortedTypes([input]) });

export const XlaKeyValueSort = defineOp("tf.XlaKeyValueSort", {
  operands: ["keys", "values"],
  results: 2,
  infer: ({ keys, values }) => sortedTypes([keys, values]),
});

/** Its comparator takes two scalars of the first input, then two of the second, and so on. */
export const XlaVariadicSort = defineOp("tf.XlaVariadicSort", {
  operands: ["...inputs", "dimension"],
  attributes: { comparator: attr.symbol, is_stable: attr.bool },
  results: "variadic",
  infer: ({ inputs }) => sortedTypes(inputs),
  applies: ({ comparator, inputs }) => [{ callee: comparator, inputs: inputs.flatMap((x) => [x, x]).map(scalarOf) }],
});

export const XlaOptimizationBarrier = defineOp("tf.XlaOptimizationBarrier", {
  operands: ["...inputs"],
  results: "variadic",
  infer: ({ inputs }) => typesOf(inputs),
});

export const XlaReducePrecision = defineOp("tf.XlaReducePrecision", {
  operands: ["operand"],
  attributes: { exponent_bits: attr.int, mantissa_bits: attr.int },
  infer({ operand, exponent_bits, mantissa_bits }) {
    if (operand.element.kind !== "float") invalid(`needs floats, but has ${operand.type.text}`);
    if (exponent_bits < 1 || mantissa_bits < 0)
      invalid(`has ${exponent_bits} exponent bits and ${mantissa_bits} mantissa bits, but needs at least 1 and 0`);
    return operand.type;
  },
});

/** Its result is its input, which the graph promises is at most `bound`. */
export const XlaSetBound = defineOp("tf.XlaSetBound", {
  operands: ["input", "bound"],
  infer: ({ input }) => input.type,
});
