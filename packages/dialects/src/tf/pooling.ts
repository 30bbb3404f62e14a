/** Pools and their gradients, and the other ops that slide a window with no filter to multiply by. */

import { attr, DYNAMIC, defineOp, invalid, type Knowledge, type Type, tensorType, type Value } from "@passmill/ir";
import { requireRank, shapedAs, sizesIn } from "./operands.ts";
import { agreedSize, productOfSizes } from "./sizes.ts";
import {
  anyPadding,
  imageFormat,
  implicitPadding,
  perAxisAttribute,
  poolAxes,
  volumeFormat,
  type WindowAttributes,
  type WindowAxis,
  windowAxes,
  windowCounts,
} from "./window.ts";

export interface PoolAttributes extends WindowAttributes {
  readonly ksize: readonly number[];
}

function pooledType(input: Value, rank: number, view: PoolAttributes): Type {
  return shapedAs(input, windowCounts(requireRank(input, rank, "its input"), poolAxes(rank, view.ksize, view)));
}

interface WindowOperands {
  readonly ksize: Value;
  readonly strides: Value;
  readonly padding: "SAME" | "VALID";
}

/** The V2 pools take their window as operands. */
function pooledByOperands(input: Value, view: WindowOperands, known: Knowledge): Type {
  const ksize = sizesIn(view.ksize, 4, "ksize", known);
  const strides = sizesIn(view.strides, 4, "strides", known);
  if (ksize.includes(DYNAMIC) || strides.includes(DYNAMIC)) {
    return shapedAs(
      input,
      requireRank(input, 4, "its input").map(() => DYNAMIC),
    );
  }
  return pooledType(input, 4, { ksize, strides, padding: view.padding });
}

interface MaxGradient {
  readonly orig_input: Value;
  readonly orig_output: Value;
  readonly grad: Value;
}

function maxGradientType({ orig_input, orig_output, grad }: MaxGradient, rank: number): Type {
  requireRank(orig_output, rank, "orig_output");
  requireRank(grad, rank, "grad");
  return shapedAs(grad, requireRank(orig_input, rank, "orig_input"));
}

function averageGradientType(sizes: Value, grad: Value, rank: number, view: PoolAttributes, known: Knowledge): Type {
  const axes = poolAxes(rank, view.ksize, view);
  const gradient = requireRank(grad, rank, "grad");
  const isKept = (i: number): boolean => axes[i].size === 1 && axes[i].stride === 1;
  const shape = sizesIn(sizes, rank, "orig_input_shape", known);
  return shapedAs(
    grad,
    shape.map((size, i) => (size === DYNAMIC && isKept(i) ? gradient[i] : size)),
  );
}

const window = { ksize: perAxisAttribute, strides: perAxisAttribute, padding: implicitPadding };
const planar = { ...window, data_format: imageFormat };
const volume = { ...window, data_format: volumeFormat };
const padded = { ...planar, padding: anyPadding, explicit_paddings: perAxisAttribute.or([]) };
const withoutWindow = { padding: implicitPadding, data_format: imageFormat };
const MAX_GRADIENT = ["orig_input", "orig_output", "grad"] as const;

export const MaxPool = defineOp("tf.MaxPool", {
  operands: ["input"],
  attributes: padded,
  // TensorFlow reads an op that leaves its explicit paddings out, and rejects it only when it runs.
  infer: (view) =>
    view.padding === "EXPLICIT" && !view.explicit_paddings.length ? undefined : pooledType(view.input, 4, view),
});

export const MaxPoolV2 = defineOp("tf.MaxPoolV2", {
  operands: ["input", "ksize", "strides"],
  attributes: withoutWindow,
  infer: (view, _, known) => pooledByOperands(view.input, view, known),
});

export const MaxPoolWithArgmax = defineOp("tf.MaxPoolWithArgmax", {
  operands: ["input"],
  attributes: { ...window, include_batch_in_index: attr.bool.or(false) },
  results: 2,
  infer(view, op) {
    const shape = windowCounts(requireRank(view.input, 4, "input"), poolAxes(4, view.ksize, view));
    return [shapedAs(view.input, shape), tensorType(shape, op.results[1].element)];
  },
});

export const MaxPoolGradWithArgmax = defineOp("tf.MaxPoolGradWithArgmax", {
  operands: ["input", "grad", "argmax"],
  attributes: { ...window, include_batch_in_index: attr.bool.or(false) },
  infer: ({ input, grad, argmax }) => maxGradientType({ orig_input: input, orig_output: argmax, grad }, 4),
});

export const AvgPool = defineOp("tf.AvgPool", {
  operands: ["input"],
  attributes: planar,
  infer: (view) => pooledType(view.input, 4, view),
});

function volumePool(name: string) {
  return defineOp(name, { operands: ["input"], attributes: volume, infer: (view) => pooledType(view.input, 5, view) });
}

export const MaxPool3D = volumePool("tf.MaxPool3D");
export const AvgPool3D = volumePool("tf.AvgPool3D");

export const MaxPoolGrad = defineOp("tf.MaxPoolGrad", {
  operands: MAX_GRADIENT,
  attributes: padded,
  infer: (view) => maxGradientType(view, 4),
});

export const MaxPoolGradV2 = defineOp("tf.MaxPoolGradV2", {
  operands: [...MAX_GRADIENT, "ksize", "strides"],
  attributes: withoutWindow,
  infer: (view) => maxGradientType(view, 4),
});

export const MaxPool3DGrad = defineOp("tf.MaxPool3DGrad", {
  operands: MAX_GRADIENT,
  attributes: volume,
  infer: (view) => maxGradientType(view, 5),
});

export const MaxPoolGradGrad = defineOp("tf.MaxPoolGradGrad", {
  operands: MAX_GRADIENT,
  attributes: planar,
  infer: (view) => pooledType(view.orig_input, 4, view),
});

export const MaxPoolGradGradV2 = defineOp("tf.MaxPoolGradGradV2", {
  operands: [...MAX_GRADIENT, "ksize", "strides"],
  attributes: withoutWindow,
  infer: (view, _, known) => pooledByOperands(view.orig_input, view, known),
});

export const MaxPool3DGradGrad = defineOp("tf.MaxPool3DGradGrad", {
  operands: MAX_GRADIENT,
  attributes: volume,
  infer: (view) => pooledType(view.orig_input, 5, view),
});

export const AvgPoolGrad = defineOp("tf.AvgPoolGrad", {
  operands: ["orig_input_shape", "grad"],
  attributes: planar,
  infer: (view, _, known) => averageGradientType(view.orig_input_shape, view.grad, 4, view, known),
});

export const AvgPool3DGrad = defineOp("tf.AvgPool3DGrad", {
  operands: ["orig_input_shape", "grad"],
  attributes: volume,
  infer: (view, _, known) => averageGradientType(view.orig_input_shape, view.grad, 5, view, known),
});

interface PatchAttributes extends WindowAttributes {
  readonly ksizes: readonly number[];
  readonly rates?: readonly number[];
}

export function patchAxes(rank: number, { ksizes, strides, rates, padding }: PatchAttributes): WindowAxis[] {
  return poolAxes(rank, ksizes, { strides, padding, dilations: rates });
}

/** A patch is flattened into the feature axis, with the input's features innermost. */
function patchesType(input: Value, rank: number, view: PatchAttributes): Type {
  const shape = requireRank(input, rank, "its input");
  const counts = windowCounts(shape, patchAxes(rank, view));
  if (view.ksizes[0] !== 1 || view.ksizes[rank - 1] !== 1) {
    invalid(`takes patches over space only, but has ksizes [${view.ksizes.join(", ")}]`);
  }
  return shapedAs(input, [...counts.slice(0, -1), productOfSizes([...view.ksizes, shape[rank - 1]])]);
}

const patches = { ksizes: perAxisAttribute, strides: perAxisAttribute, padding: implicitPadding };

export const ExtractImagePatches = defineOp("tf.ExtractImagePatches", {
  operands: ["images"],
  attributes: { ...patches, rates: perAxisAttribute },
  infer: (view) => patchesType(view.images, 4, view),
});

export const ExtractVolumePatches = defineOp("tf.ExtractVolumePatches", {
  operands: ["images"],
  attributes: patches,
  infer: (view) => patchesType(view.images, 5, view),
});

/** Grey-scale dilation: the largest of input + filter in each window. */
export const Dilation2D = defineOp("tf.Dilation2D", {
  operands: ["input", "filter"],
  attributes: { strides: perAxisAttribute, rates: perAxisAttribute, padding: implicitPadding },
  infer({ input, filter, strides, rates, padding }) {
    const shape = requireRank(input, 4, "input");
    const [height, width, features] = requireRank(filter, 3, "filter");
    const counts = windowCounts(shape, windowAxes([1, height, width, 1], { strides, padding, dilations: rates }));
    return shapedAs(input, [...counts.slice(0, 3), agreedSize(shape[3], features, "feature counts")]);
  },
});
