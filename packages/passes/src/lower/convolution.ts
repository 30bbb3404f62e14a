/** Convolutions and their gradients, each as one `convolution`. */

import { type ConvolutionDimensions, tf } from "@passmill/dialects";
import { constantOf, invalid, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { allStatic, type Size, shapeFor } from "./sizes.ts";
import { checkGradient, type Placement, place, transposedPadding } from "./window.ts";

/** What a convolution and its two gradients share. The lists have an entry for each spatial axis. */
interface Plan {
  readonly layout: tf.ImageLayout;
  readonly strides: readonly number[];
  readonly dilations: readonly number[];
  readonly placements: readonly Placement[];
  readonly groups: number;
  /** The sizes of the forward result. */
  readonly result: readonly Size[];
}

type SizeList = readonly Size[];

function planOf(hlo: Hlo, view: tf.ConvolutionAttributes, input: SizeList, filter: SizeList, depthwise: boolean): Plan {
  const { layout, axes } = tf.convolutionGeometry(shapeFor(filter), view);
  if (![axes[layout.batch], axes[layout.feature]].every((axis) => tf.isUnitWindow(axis) && axis.dilation === 1)) {
    const remedy = "Slice or pad those axes with an op of their own.";
    unsupported("unsupported-attribute", "strides, dilates or pads its batch or feature axis", remedy);
  }
  const placements = layout.spatial.map((axis, i) => place(hlo, input[axis], axes[axis], filter[i]));
  const [perGroup, outputs] = filter.slice(-2);
  const features = input[layout.feature];
  const groups = depthwise ? depthwiseGroups(features, perGroup) : groupCount(features, perGroup, outputs);
  const counts = placements.map(({ count }) => count);
  return {
    layout,
    strides: layout.spatial.map((axis) => axes[axis].stride),
    dilations: layout.spatial.map((axis) => axes[axis].dilation),
    placements,
    groups,
    result: tf.inLayout(layout, input[0], counts, depthwise ? hlo.size.mul(groups, outputs) : outputs),
  };
}

/** With an unknown feature count it is one group at a time: see `byGroup`. */
function groupCount(features: Size, perGroup: Size, outputs: Size): number {
  if (typeof features !== "number" || typeof perGroup !== "number" || features === 0) return 1;
  const groups = features / perGroup;
  if (!Number.isInteger(groups) || (typeof outputs === "number" && outputs % groups)) {
    invalid(`cannot split ${features} input features into groups of ${perGroup} that share its output features evenly`);
  }
  return groups;
}

function depthwiseGroups(...counts: Size[]): number {
  const cause = "has an unknown number of features, which HLO needs as the number of groups";
  const known = counts.find((count) => typeof count === "number");
  return known ?? unsupported("unknown-dimension", cause, "Give the filter a fixed shape.");
}

/** The numbers for a filter of [spatial..., input, output], or for its transpose. */
function dimensionNumbers(layout: tf.ImageLayout, transposed: boolean): ConvolutionDimensions {
  const { length } = layout.spatial;
  const [input, output] = transposed ? [length + 1, length] : [length, length + 1];
  return { input: layout, kernel: { input, output, spatial: range(length) }, output: layout };
}

const isEmpty = (sizes: SizeList): boolean => sizes.includes(0);

/** Weights that nothing else reads take the new shape themselves. Shared ones would be printed twice. */
function reshapedFilter(hlo: Hlo, filter: Value, sizes: SizeList): Value {
  const weights = filter.users.length === 1 ? constantOf(filter) : undefined;
  return weights && allStatic(sizes) ? hlo.constant(weights.reshaped(sizes)) : hlo.reshape(filter, sizes);
}

/**
 * HLO takes the number of groups as an attribute. Where only the run knows it, a loop takes one group on each trip: a
 * share of the image's features and of the filter's outputs gives a share of the result's features.
 */
function byGroup(
  hlo: Hlo,
  { layout }: Plan,
  features: Size,
  [image, filter]: readonly Value[],
  result: SizeList,
  build: (image: Value, filter: Value) => Value,
): Value {
  const { size } = hlo;
  const [perGroup, outputs] = hlo.sizes(filter).slice(-2);
  if (features === perGroup || outputs === 1 || allStatic([features, perGroup])) return build(image, filter);
  const count = size.div(features, size.max(perGroup, 1));
  const share = (sizes: SizeList, axis: number, group: Value): [starts: Value[], sizes: SizeList] => {
    const width = sizes[axis] === features ? perGroup : size.div(sizes[axis], size.max(count, 1));
    return [
      sizes.map((_, i) => (i === axis ? hlo.mul(group, size.value(width)) : hlo.scalar(0))),
      sizes.with(axis, width),
    ];
  };
  const [whole] = hlo.repeat(count, [hlo.fill(result, 0, image.element)], (group, [sofar]) => {
    const part = (x: Value, axis: number): Value => hlo.dynamicSlice(x, ...share(hlo.sizes(x), axis, group));
    const built = build(part(image, layout.feature), part(filter, hlo.rank(filter) - 1));
    return [hlo.dynamicUpdateSlice(sofar, built, share(result, layout.feature, group)[0])];
  });
  return whole;
}

function convolve(hlo: Hlo, view: tf.ConvolutionAttributes, input: Value, filter: Value, depthwise = false): Value {
  const [inputSizes, filterSizes] = [hlo.sizes(input), hlo.sizes(filter)];
  const plan = planOf(hlo, view, inputSizes, filterSizes, depthwise);
  const { layout, strides, dilations, placements, groups, result } = plan;
  if (isEmpty(inputSizes) || isEmpty(result)) return hlo.fill(result, 0, input.element);
  const build = (image: Value, kernel: Value): Value =>
    hlo.convolution(image, kernel, {
      dimensions: dimensionNumbers(layout, false),
      strides,
      padding: placements.map(({ low, high }) => [low, high]),
      kernelDilations: dilations,
      featureGroups: groups,
    });
  if (depthwise)
    return build(input, reshapedFilter(hlo, filter, [...filterSizes.slice(0, -2), 1, result[layout.feature]]));
  return byGroup(hlo, plan, inputSizes[layout.feature], [input, filter], result, build);
}

lower(tf.Conv2D, (view, hlo) => convolve(hlo, view, view.input, view.filter));
lower(tf.Conv3D, (view, hlo) => convolve(hlo, view, view.input, view.filter));
lower(tf.DepthwiseConv2dNative, (view, hlo) => convolve(hlo, view, view.input, view.filter, true));

lower(tf.Conv, (view, hlo) => {
  const { input, filter, batch_dims, groups, data_format } = view;
  const sizes = hlo.sizes(input);
  const batch = sizes.slice(0, batch_dims);
  const images = hlo.reshape(input, [hlo.size.product(batch), ...sizes.slice(batch_dims)]);
  if (groups !== 1) {
    const why = "it has groups";
    const features = hlo.staticSize(images, tf.imageLayout(data_format, hlo.rank(images)).feature, why);
    const perGroup = hlo.staticSize(filter, -2, why);
    if (features !== groups * perGroup) invalid(`has ${features} input features, but ${groups} groups of ${perGroup}`);
  }
  const result = convolve(hlo, view, images, filter);
  return hlo.reshape(result, [...batch, ...hlo.sizes(result).slice(1)]);
});

interface Backward extends tf.ConvolutionAttributes {
  readonly out_backprop: Value;
}

// input_gradient = convolution(gradient spread a stride apart, reversed and transposed filter)
function inputGradient(hlo: Hlo, view: Backward & { filter: Value }, input: SizeList, depthwise = false): Value {
  const { filter, out_backprop } = view;
  const filterSizes = hlo.sizes(filter);
  const plan = planOf(hlo, view, input, filterSizes, depthwise);
  const { layout, strides, dilations, placements, groups, result } = plan;
  checkGradient(hlo, out_backprop, result);
  if (isEmpty(input) || isEmpty(result)) return hlo.fill(input, 0, filter.element);
  const padding = placements.map((placement) => transposedPadding(hlo, placement));
  // XLA's simplifier (jaxlib 0.10) mistakes an unpadded window of 2 over an input dilated by 2 for an axis of groups,
  // and aborts. Such an axis gets one more result at its start, which is then dropped.
  const extra = padding.map(([low], i) => Number(low === 0 && filterSizes[i] === 2 && strides[i] === 2));
  const build = (image: Value, kernel: Value): Value => {
    const gradient = hlo.convolution(image, hlo.reverse(kernel, range(strides.length)), {
      dimensions: dimensionNumbers(layout, true),
      padding: padding.map(([low, high], i) => [hlo.size.add(low, extra[i]), high]),
      inputDilations: strides,
      kernelDilations: dilations,
      featureGroups: groups,
    });
    return extra.includes(1) ? hlo.slice(gradient, tf.inLayout(layout, 0, extra, 0), hlo.sizes(gradient)) : gradient;
  };
  if (depthwise) return build(out_backprop, filter);
  if (groups > 1) return build(out_backprop, groupedByInput(hlo, filter, groups));
  return byGroup(hlo, plan, input[layout.feature], [out_backprop, filter], input, build);
}

/** [spatial..., i, groups * o] as [spatial..., groups * i, o], which a depthwise filter already is. */
function groupedByInput(hlo: Hlo, filter: Value, groups: number): Value {
  const sizes = hlo.sizes(filter);
  const spatial = sizes.slice(0, -2);
  const { length } = spatial;
  const [inputs, outputs] = [sizes[length], hlo.size.div(sizes[length + 1], groups)];
  const split = hlo.reshape(filter, [...spatial, inputs, groups, outputs]);
  const swapped = hlo.transpose(split, [...range(length), length + 1, length, length + 2]);
  return hlo.reshape(swapped, [...spatial, hlo.size.mul(groups, inputs), outputs]);
}

function inputSizesOf(hlo: Hlo, view: Backward & { input_sizes: Value; filter: Value }): SizeList {
  const sizes = hlo.size.from(view.input_sizes, "input_sizes sets the result's shape");
  const batch = hlo.size.of(view.out_backprop, 0);
  if (sizes.length > 2) return typeof sizes[0] === "number" ? sizes : sizes.with(0, batch);
  return tf.inLayout(tf.imageLayout(view.data_format ?? "NHWC", 4), batch, sizes, hlo.size.of(view.filter, 2));
}

lower(tf.Conv2DBackpropInput, (view, hlo) => inputGradient(hlo, view, inputSizesOf(hlo, view)));
lower(tf.Conv3DBackpropInputV2, (view, hlo) => inputGradient(hlo, view, inputSizesOf(hlo, view)));
lower(tf.DepthwiseConv2dNativeBackpropInput, (view, hlo) => inputGradient(hlo, view, inputSizesOf(hlo, view), true));
lower(tf.Conv2DBackpropInputV2, (view, hlo) => inputGradient(hlo, view, hlo.sizes(view.input)));
lower(tf.Conv3DBackpropInput, (view, hlo) => inputGradient(hlo, view, hlo.sizes(view.input)));

// filter_gradient = convolution(input, gradient), contracting the batch, with strides and dilations exchanged
function filterGradient(hlo: Hlo, view: Backward & { input: Value }, filter: SizeList, depthwise = false): Value {
  const { input, out_backprop } = view;
  const inputSizes = hlo.sizes(input);
  const { layout, strides, dilations, placements, groups, result } = planOf(hlo, view, inputSizes, filter, depthwise);
  checkGradient(hlo, out_backprop, result);
  if (isEmpty(inputSizes) || isEmpty(result)) return hlo.fill(filter, 0, input.element);
  const { batch, feature, spatial } = layout;
  const gradient = hlo.convolution(input, out_backprop, {
    dimensions: {
      input: { batch: feature, feature: batch, spatial },
      kernel: { input: batch, output: feature, spatial },
      output: { batch: spatial.length, feature: spatial.length + 1, spatial: range(spatial.length) },
    },
    strides: dilations,
    padding: placements.map(({ low, high, slack }) => [low, hlo.size.sub(high, slack)]),
    inputDilations: strides.map(() => 1),
    kernelDilations: strides,
    batchGroups: groups,
  });
  return hlo.reshape(gradient, filter);
}

function filterSizesOf(hlo: Hlo, { filter_sizes }: { filter_sizes: Value }): SizeList {
  return hlo.size.from(filter_sizes, "filter_sizes sets the result's shape");
}

lower(tf.Conv2DBackpropFilter, (view, hlo) => filterGradient(hlo, view, filterSizesOf(hlo, view)));
lower(tf.Conv3DBackpropFilterV2, (view, hlo) => filterGradient(hlo, view, filterSizesOf(hlo, view)));
lower(tf.DepthwiseConv2dNativeBackpropFilter, (view, hlo) => filterGradient(hlo, view, filterSizesOf(hlo, view), true));
lower(tf.Conv2DBackpropFilterV2, (view, hlo) => filterGradient(hlo, view, hlo.sizes(view.filter)));
lower(tf.Conv3DBackpropFilter, (view, hlo) => filterGradient(hlo, view, hlo.sizes(view.filter)));
