/** Convolutions of one to three spatial axes, in any layout. */

import { type HloOps, type Padding, tf } from "@passmill/dialects";
import { i32, isStatic, type Operation, tensorType, type Value, type ViewOf } from "@passmill/ir";
import type { Tf } from "./builder.ts";
import { inResultType } from "./contraction.ts";
import { FLOATS, requireClass } from "./elements.ts";
import { allOnes, leave, type Rules, rankedShape } from "./rules.ts";

/** An image as [batch, spatial..., feature], a filter as [spatial..., in, out], and lists for every axis of the image. */
interface Convolution {
  readonly input: Value;
  readonly filter: Value;
  readonly strides: readonly number[];
  readonly dilations: readonly number[];
  readonly inputDilations: readonly number[];
  readonly low: readonly number[];
  readonly high: readonly number[];
}

function forward(b: Tf, { input, filter, strides, dilations, inputDilations, low, high }: Convolution): Value {
  const gaps = inputDilations.map((it) => it - 1);
  const dilated = b.dilate(input, gaps, 0);
  if (strides.length === 5) {
    return b.op(tf.Conv3D, { input: b.pad(dilated, low, high, 0), filter, strides, dilations, padding: "VALID" });
  }
  const [cutLow, cutHigh] = [low, high].map((amounts) => amounts.map((it) => Math.min(it, 0)));
  const amounts = low.flatMap((before, axis) => [Math.max(before, 0), Math.max(high[axis], 0)]);
  // Cutting comes first, which is the same unless a cut reaches the padding of the other edge.
  const cutsThrough = rankedShape(dilated).some((size, axis) => {
    const cut = -cutLow[axis] - cutHigh[axis];
    return cut > 0 && cut >= size;
  });
  const isValid = cutsThrough || !amounts.some(Boolean);
  return b.op(tf.Conv2D, {
    input: isValid ? b.pad(dilated, low, high, 0) : b.pad(dilated, cutLow, cutHigh, 0),
    filter,
    strides,
    dilations,
    padding: isValid ? "VALID" : "EXPLICIT",
    explicit_paddings: isValid ? [] : amounts,
  });
}

/**
 * The gradient of a VALID convolution dilates its input without storing the zeros, and pads by taps - 1 on each side.
 * Other padding adds or cuts edges of that result. Its filter is [spatial..., out, in].
 */
function transposed(b: Tf, { input, filter, inputDilations: strides, low, high }: Convolution): Value {
  const [height, width, features] = rankedShape(filter);
  const margins = [0, height - 1, width - 1, 0];
  const shape = rankedShape(input)
    .map((size, axis) => (size - 1) * strides[axis] + 1 + margins[axis])
    .with(3, features);
  const gradient = {
    input_sizes: b.ints(shape, i32),
    filter: b.reverse(filter, [0, 1]),
    out_backprop: input,
    strides,
    dilations: [1, 1, 1, 1],
  };
  const full = b.op(tf.Conv2DBackpropInput, { ...gradient, padding: "VALID" }, tensorType(shape, input.element));
  const [before, after] = [low, high].map((amounts) => amounts.map((it, axis) => it - margins[axis]));
  return b.pad(full, before, after, 0);
}

function convolution(view: ViewOf<HloOps["convolution"]>, b: Tf, { result }: Operation): Value {
  const { lhs, rhs, feature_group_count: groups, window_reversal } = view;
  const { input: image, kernel, output } = view.dimension_numbers;
  const count = image.spatial.length;
  requireClass(result, FLOATS);
  if (count < 1 || count > 3) leave(`has ${count} spatial axes`);
  if (view.batch_group_count !== 1) leave("has groups in its batch");
  if (count === 3 && groups !== 1) leave("has feature groups and three spatial axes");
  if ([lhs, rhs, result].some((it) => rankedShape(it).includes(0))) leave("works on an empty tensor");

  // One spatial axis is the first of two.
  const lifted = (value: Value, axis: number): Value => (count === 1 ? b.expand(value, axis) : value);
  const perAxis = (values: readonly number[] | undefined, unit: number): number[] => [
    unit,
    ...Array.from({ length: Math.max(count, 2) }, (_, i) => values?.[i] ?? unit),
    unit,
  ];
  const padding: Padding = view.padding ?? [];
  const [low, high] = [0, 1].map((edge) => padding.map((pair) => pair[edge]));
  const isTransposed =
    count < 3 &&
    groups === 1 &&
    !allOnes(view.lhs_dilation) &&
    allOnes(view.window_strides) &&
    allOnes(view.rhs_dilation) &&
    isStatic(lhs.shape) &&
    isStatic(rhs.shape);
  const features = isTransposed ? [kernel.output, kernel.input] : [kernel.input, kernel.output];
  const taps = b.reverse(
    inResultType(b, rhs, result),
    kernel.spatial.filter((_, i) => window_reversal?.[i]),
  );
  const convolved = (isTransposed ? transposed : forward)(b, {
    input: lifted(b.transpose(inResultType(b, lhs, result), [image.batch, ...image.spatial, image.feature]), 2),
    filter: lifted(b.transpose(taps, [...kernel.spatial, ...features]), 1),
    strides: perAxis(view.window_strides, 1),
    dilations: perAxis(view.rhs_dilation, 1),
    inputDilations: perAxis(view.lhs_dilation, 1),
    low: perAxis(low, 0),
    high: perAxis(high, 0),
  });
  return b.transposeTo(b.squeeze(convolved, count === 1 ? [2] : []), [output.batch, ...output.spatial, output.feature]);
}

export function addConvolution(rules: Rules, hlo: HloOps): void {
  rules.add(hlo.convolution, convolution);
}
