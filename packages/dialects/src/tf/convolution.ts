/** Convolutions and their gradients. A filter is [spatial..., input features of one group, output features]. */

import {
  attr,
  DYNAMIC,
  defineOp,
  invalid,
  type Knowledge,
  type Shape,
  Trait,
  type Type,
  type Value,
} from "@passmill/ir";
import { commonElement, Kind, NUMBER } from "./element-kinds.ts";
import { requireRank, shapedAs, sizesIn } from "./operands.ts";
import { agreedSize, productOfSizes } from "./sizes.ts";
import {
  anyPadding,
  type ImageLayout,
  imageFormat,
  imageLayout,
  implicitPadding,
  inLayout,
  perAxisAttribute,
  volumeFormat,
  type WindowAttributes,
  type WindowAxis,
  windowAxes,
  windowCount,
} from "./window.ts";

export interface ConvolutionAttributes extends WindowAttributes {
  readonly data_format?: string;
}

export interface ConvolutionGeometry {
  readonly layout: ImageLayout;
  /** On every axis of the input. */
  readonly axes: readonly WindowAxis[];
}

export function convolutionGeometry(filter: Shape, attributes: ConvolutionAttributes): ConvolutionGeometry {
  const layout = imageLayout(attributes.data_format ?? "NHWC", filter.length);
  if (filter.slice(0, -2).includes(0)) invalid(`has a filter with no taps: [${filter.join(", ")}]`);
  return { layout, axes: windowAxes(inLayout(layout, 1, filter.slice(0, -2), 1), attributes) };
}

/** A depthwise filter is [spatial..., features, multiplier], and each input feature is a group. */
export function convolvedShape(
  input: Shape,
  filter: Shape,
  attributes: ConvolutionAttributes,
  depthwise: boolean,
): Shape {
  const { layout, axes } = convolutionGeometry(filter, attributes);
  const spatial = layout.spatial.map((axis) => windowCount(input[axis], axes[axis]));
  const features = input[layout.feature];
  const [perGroup, outputs] = filter.slice(-2);
  if (depthwise) {
    const groups = agreedSize(features, perGroup, "feature counts in its input and filter");
    return inLayout(layout, input[0], spatial, productOfSizes([groups, outputs]));
  }
  if (features > 0 && perGroup !== DYNAMIC && features % perGroup !== 0) {
    invalid(`has ${features} input features, which do not split into groups of the filter's ${perGroup}`);
  }
  return inLayout(layout, input[0], spatial, outputs);
}

interface Forward extends ConvolutionAttributes {
  readonly input: Value;
  readonly filter: Value;
}

export function convolutionRule(rank: number, depthwise = false): (view: Forward) => Type {
  return (view) => {
    commonElement([view.input, view.filter], NUMBER | Kind.Quantized);
    const input = requireRank(view.input, rank, "input");
    return shapedAs(view.input, convolvedShape(input, requireRank(view.filter, rank, "filter"), view, depthwise));
  };
}

interface InputGradient extends ConvolutionAttributes {
  readonly input_sizes: Value;
  readonly filter: Value;
  readonly out_backprop: Value;
}

function inputGradientRule(rank: number): (view: InputGradient, op: unknown, known: Knowledge) => Type {
  return (view, _, known) => {
    const filter = requireRank(view.filter, rank, "filter");
    const gradient = requireRank(view.out_backprop, rank, "out_backprop");
    const { layout } = convolutionGeometry(filter, view);
    // Conv2DBackpropInput also takes the height and the width alone.
    const sizes =
      rank === 4 && view.input_sizes.shape?.[0] === 2
        ? inLayout(layout, DYNAMIC, sizesIn(view.input_sizes, 2, "input_sizes", known), filter[2])
        : sizesIn(view.input_sizes, rank, "input_sizes", known);
    return shapedAs(view.filter, [sizes[0] === DYNAMIC ? gradient[0] : sizes[0], ...sizes.slice(1)]);
  };
}

interface FilterGradient extends ConvolutionAttributes {
  readonly input: Value;
  readonly filter_sizes: Value;
  readonly out_backprop: Value;
}

function filterGradientRule(rank: number): (view: FilterGradient, op: unknown, known: Knowledge) => Type {
  return (view, _, known) => {
    requireRank(view.input, rank, "input");
    requireRank(view.out_backprop, rank, "out_backprop");
    const filter = sizesIn(view.filter_sizes, rank, "filter_sizes", known);
    convolutionGeometry(filter, view);
    return shapedAs(view.input, filter);
  };
}

/** The gradients that take the operand itself in place of its sizes. */
function gradientLike(operand: "input" | "filter", rank: number): (view: Forward & { out_backprop: Value }) => Type {
  return (view) => {
    convolutionRule(rank)(view);
    requireRank(view.out_backprop, rank, "out_backprop");
    return shapedAs(view.out_backprop, requireRank(view[operand], rank, operand));
  };
}

export const depthwiseAttributes = {
  strides: perAxisAttribute,
  padding: anyPadding,
  explicit_paddings: perAxisAttribute.or([]),
  data_format: imageFormat,
  dilations: perAxisAttribute.or([1, 1, 1, 1]),
};
const planar = { ...depthwiseAttributes, use_cudnn_on_gpu: attr.bool.or(true) };
const channelsLastVolume = {
  strides: perAxisAttribute,
  padding: implicitPadding,
  dilations: perAxisAttribute.or([1, 1, 1, 1, 1]),
};
const volume = { ...channelsLastVolume, data_format: volumeFormat };

const FORWARD = ["input", "filter"] as const;
const FROM_INPUT_SIZES = ["input_sizes", "filter", "out_backprop"] as const;
const FROM_FILTER_SIZES = ["input", "filter_sizes", "out_backprop"] as const;
const FROM_OPERANDS = ["input", "filter", "out_backprop"] as const;

export const Conv2D = defineOp("tf.Conv2D", { operands: FORWARD, attributes: planar, infer: convolutionRule(4) });
export const Conv3D = defineOp("tf.Conv3D", { operands: FORWARD, attributes: volume, infer: convolutionRule(5) });
export const DepthwiseConv2dNative = defineOp("tf.DepthwiseConv2dNative", {
  operands: FORWARD,
  attributes: depthwiseAttributes,
  traits: Trait.UncheckedShapes,
  infer: convolutionRule(4, true),
});

/** Any number of spatial axes, behind any number of batch axes. */
export const Conv = defineOp("tf.Conv", {
  operands: FORWARD,
  attributes: {
    ...depthwiseAttributes,
    data_format: attr.oneOf("CHANNELS_LAST", "CHANNELS_FIRST").or("CHANNELS_LAST"),
    dilations: perAxisAttribute.or([]),
    batch_dims: attr.int.or(1),
    groups: attr.int.or(1),
  },
  infer(view) {
    const { input, filter, batch_dims } = view;
    if (batch_dims < 0) invalid(`has batch_dims ${batch_dims}`);
    if (!input.shape || !filter.shape) return shapedAs(input, undefined);
    if (filter.shape.length < 3) invalid(`needs a filter of rank 3 or more, but has rank ${filter.shape.length}`);
    const shape = requireRank(input, filter.shape.length - 1 + batch_dims, "input");
    const image = convolvedShape([1, ...shape.slice(batch_dims)], filter.shape, view, false);
    return shapedAs(input, [...shape.slice(0, batch_dims), ...image.slice(1)]);
  },
});

export const Conv2DBackpropInput = defineOp("tf.Conv2DBackpropInput", {
  operands: FROM_INPUT_SIZES,
  attributes: planar,
  infer: inputGradientRule(4),
});
export const Conv2DBackpropInputV2 = defineOp("tf.Conv2DBackpropInputV2", {
  operands: FROM_OPERANDS,
  attributes: planar,
  infer: gradientLike("input", 4),
});
export const Conv3DBackpropInput = defineOp("tf.Conv3DBackpropInput", {
  operands: FROM_OPERANDS,
  attributes: channelsLastVolume,
  infer: gradientLike("input", 5),
});
export const Conv3DBackpropInputV2 = defineOp("tf.Conv3DBackpropInputV2", {
  operands: FROM_INPUT_SIZES,
  attributes: volume,
  infer: inputGradientRule(5),
});
export const DepthwiseConv2dNativeBackpropInput = defineOp("tf.DepthwiseConv2dNativeBackpropInput", {
  operands: FROM_INPUT_SIZES,
  attributes: depthwiseAttributes,
  infer: inputGradientRule(4),
});

export const Conv2DBackpropFilter = defineOp("tf.Conv2DBackpropFilter", {
  operands: FROM_FILTER_SIZES,
  attributes: planar,
  infer: filterGradientRule(4),
});
export const Conv2DBackpropFilterV2 = defineOp("tf.Conv2DBackpropFilterV2", {
  operands: FROM_OPERANDS,
  attributes: planar,
  infer: gradientLike("filter", 4),
});
export const Conv3DBackpropFilter = defineOp("tf.Conv3DBackpropFilter", {
  operands: FROM_OPERANDS,
  attributes: channelsLastVolume,
  infer: gradientLike("filter", 5),
});
export const Conv3DBackpropFilterV2 = defineOp("tf.Conv3DBackpropFilterV2", {
  operands: FROM_FILTER_SIZES,
  attributes: volume,
  infer: filterGradientRule(5),
});
export const DepthwiseConv2dNativeBackpropFilter = defineOp("tf.DepthwiseConv2dNativeBackpropFilter", {
  operands: FROM_FILTER_SIZES,
  attributes: depthwiseAttributes,
  infer: filterGradientRule(4),
});
