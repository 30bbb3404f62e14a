/** HLO's contractions, windows, reductions, sorts, transforms and random numbers. */

import {
  attr,
  compatibleShapes,
  complexType,
  DYNAMIC,
  invalid,
  meetShapes,
  type Operation,
  type Shape,
  shapeText,
  Trait,
  type Type,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import type { ConvolutionDimensions } from "./convolution-dimensions.ts";
import { checkAxes, checkLength, type HloKit, type Ints, type Padding, shaped } from "./kit.ts";

export interface Window {
  readonly strides?: Ints;
  readonly padding?: Padding;
  readonly baseDilations?: Ints;
  readonly windowDilations?: Ints;
}

/** How many places a window of `extent` has along an axis of `size`. */
export function windowCount(size: number, extent: number, axis: number, window: Window): number {
  if (size === DYNAMIC || extent === DYNAMIC) return DYNAMIC;
  const [low, high] = window.padding?.[axis] ?? [0, 0];
  const [stride, base, gap] = [window.strides, window.baseDilations, window.windowDilations].map(
    (it) => it?.[axis] ?? 1,
  );
  if (stride < 1 || base < 1 || gap < 1) invalid(`needs positive strides and dilations on axis ${axis}`);
  const padded = (size && (size - 1) * base + 1) + low + high;
  const dilated = extent && (extent - 1) * gap + 1;
  return padded <= 0 || dilated > padded ? 0 : Math.floor((padded - dilated) / stride) + 1;
}

/** An op that accumulates may be declared with a wider element type than its operands'. */
function accumulated(shape: Shape | undefined, op: Operation, index: number, operand: Value): Type {
  return shaped(shape, op.results[index] ?? operand);
}

function convolvedShape(
  lhs: Shape,
  rhs: Shape,
  { input, kernel, output }: ConvolutionDimensions,
  [featureGroups, batchGroups]: Ints,
  window: Window,
): Shape {
  const rank = input.spatial.length + 2;
  if (lhs.length !== rank || rhs.length !== rank)
    invalid(`needs operands of rank ${rank}, but has ${shapeText(lhs)} and ${shapeText(rhs)}`);
  const [features, kernelFeatures, batch] = [lhs[input.feature], rhs[kernel.input], lhs[input.batch]];
  if (features !== DYNAMIC && kernelFeatures !== DYNAMIC && features !== kernelFeatures * featureGroups) {
    invalid(`has ${features} input features, but ${featureGroups} groups of ${kernelFeatures} in its kernel`);
  }
  if (batchGroups < 1 || (batch !== DYNAMIC && batch % batchGroups))
    invalid(`cannot split a batch of ${batch} into ${batchGroups} groups`);
  const shape = new Array<number>(rank);
  shape[output.batch] = batch === DYNAMIC ? DYNAMIC : batch / batchGroups;
  shape[output.feature] = rhs[kernel.output];
  output.spatial.forEach((axis, i) => {
    shape[axis] = windowCount(lhs[input.spatial[i]], rhs[kernel.spatial[i]], i, window);
  });
  return shape;
}

export function computeOps(kit: HloKit) {
  const { ints } = kit;
  const region = { regions: 1, traits: Trait.SingleBlock };
  const convolutionAttributes = {
    window_strides: ints.optional,
    lhs_dilation: ints.optional,
    rhs_dilation: ints.optional,
    window_reversal: kit.bits.optional,
    dimension_numbers: kit.convolutionDimensions,
    feature_group_count: attr.int,
    batch_group_count: attr.int,
    precision_config: kit.precisions,
  };

  return {
    dot_general: kit.op("dot_general", {
      operands: ["lhs", "rhs"],
      attributes: {
        dot_dimension_numbers: kit.structure("dot", [
          "lhs_batching_dimensions",
          "rhs_batching_dimensions",
          "lhs_contracting_dimensions",
          "rhs_contracting_dimensions",
        ]),
        precision_config: kit.precisions,
        algorithm: attr.any.optional,
      },
      infer({ lhs, rhs, dot_dimension_numbers: numbers }, op) {
        const [left, right] = [
          [lhs.shape, numbers.lhs_batching_dimensions, numbers.lhs_contracting_dimensions] as const,
          [rhs.shape, numbers.rhs_batching_dimensions, numbers.rhs_contracting_dimensions] as const,
        ].map(([shape, batching, contracting]) => {
          if (!shape) return undefined;
          const paired = [...batching, ...contracting];
          checkAxes("dimension numbers", paired, shape.length);
          return { paired: paired.map((axis) => shape[axis]), free: shape.filter((_, axis) => !paired.includes(axis)) };
        });
        if (!left || !right) return undefined;
        if (!compatibleShapes(left.paired, right.paired))
          invalid(`pairs sizes ${shapeText(left.paired)} with ${shapeText(right.paired)}`);
        const batch = meetShapes(left.paired, right.paired)?.slice(0, numbers.lhs_batching_dimensions.length) ?? [];
        return accumulated([...batch, ...left.free, ...right.free], op, 0, lhs);
      },
    }),
    convolution: kit.op("convolution", {
      operands: ["lhs", "rhs"],
      attributes: { ...convolutionAttributes, padding: kit.padding.optional },
      infer({ lhs, rhs, dimension_numbers, feature_group_count, batch_group_count, ...rest }, op) {
        const { window_strides: strides, padding, lhs_dilation: baseDilations, rhs_dilation: windowDilations } = rest;
        const groups = [feature_group_count, batch_group_count];
        const window = { strides, padding, baseDilations, windowDilations };
        const shape = lhs.shape && rhs.shape && convolvedShape(lhs.shape, rhs.shape, dimension_numbers, groups, window);
        return accumulated(shape, op, 0, lhs);
      },
    }),
    dynamic_conv: kit.op("dynamic_conv", { operands: ["lhs", "rhs", "padding"], attributes: convolutionAttributes }),
    reduce: kit.op("reduce", {
      operands: ["...inputs", "...init_values"],
      attributes: { dimensions: ints },
      results: "variadic",
      ...region,
      infer: ({ inputs, dimensions }, op) =>
        inputs.map((input, i) => {
          if (input.shape) checkAxes("dimensions", dimensions, input.shape.length);
          return accumulated(
            input.shape?.filter((_, axis) => !dimensions.includes(axis)),
            op,
            i,
            input,
          );
        }),
    }),
    reduce_window: kit.op("reduce_window", {
      operands: ["...inputs", "...init_values"],
      attributes: {
        window_dimensions: ints,
        window_strides: ints.optional,
        base_dilations: ints.optional,
        window_dilations: ints.optional,
        padding: kit.padding.optional,
      },
      results: "variadic",
      ...region,
      infer(
        { inputs, window_dimensions: extents, window_strides: strides, padding, base_dilations, window_dilations },
        op,
      ) {
        const window = { strides, padding, baseDilations: base_dilations, windowDilations: window_dilations };
        return inputs.map((input, i) => {
          if (input.shape) checkLength("window_dimensions", extents, input.shape.length);
          return accumulated(
            input.shape?.map((size, axis) => windowCount(size, extents[axis], axis, window)),
            op,
            i,
            input,
          );
        });
      },
    }),
    select_and_scatter: kit.op("select_and_scatter", {
      operands: ["operand", "source", "init_value"],
      attributes: { window_dimensions: ints.optional, window_strides: ints.optional, padding: kit.padding.optional },
      regions: 2,
      traits: Trait.SingleBlock,
      infer: ({ operand }, op) => accumulated(operand.shape, op, 0, operand),
    }),
    sort: kit.op("sort", {
      operands: ["...inputs"],
      attributes: { dimension: attr.int.or(-1), is_stable: attr.bool.or(false) },
      results: "variadic",
      ...region,
      infer: ({ inputs }) => typesOf(inputs),
    }),
    fft: kit.op("fft", {
      operands: ["operand"],
      attributes: { fft_type: kit.enumeration("fft_type", ["FFT", "IFFT", "RFFT", "IRFFT"]), fft_length: ints },
      infer({ operand: { shape, element, type }, fft_type, fft_length }) {
        const last = fft_length.at(-1) ?? invalid("needs at least one length");
        if (shape && shape.length < fft_length.length)
          invalid(`transforms ${fft_length.length} axes of ${shapeText(shape)}`);
        if (last < 0) invalid(`has the length ${last}`);
        if (fft_type === "RFFT")
          return tensorType(shape?.with(-1, last && Math.floor(last / 2) + 1), complexType(element));
        if (element.kind !== "complex") invalid(`needs a complex operand for ${fft_type}, but has ${element.text}`);
        return fft_type === "IRFFT" ? tensorType(shape?.with(-1, last), element.part) : type;
      },
    }),
    cholesky: kit.op("cholesky", {
      operands: ["a"],
      attributes: { lower: attr.bool.or(false) },
      infer: ({ a }) => a.type,
    }),
    triangular_solve: kit.op("triangular_solve", {
      operands: ["a", "b"],
      attributes: {
        left_side: attr.bool,
        lower: attr.bool,
        unit_diagonal: attr.bool,
        transpose_a: kit.enumeration("transpose", ["TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"]),
      },
      infer: ({ b }) => b.type,
    }),
    rng: kit.op("rng", {
      operands: ["a", "b", "shape"],
      attributes: { rng_distribution: kit.enumeration("rng_distribution", ["UNIFORM", "NORMAL"], true) },
      effects: () => [{ action: "write", on: "random generator" }],
    }),
    rng_bit_generator: kit.op("rng_bit_generator", {
      operands: ["initial_state"],
      attributes: { rng_algorithm: kit.enumeration("rng_algorithm", ["DEFAULT", "THREE_FRY", "PHILOX"], true) },
      results: 2,
    }),
  };
}
