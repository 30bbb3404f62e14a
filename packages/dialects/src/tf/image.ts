/** Resizing, colour spaces and box suppression. Images are [batch, height, width, channels]. */

import {
  attr,
  DYNAMIC,
  defineOp,
  f32,
  i32,
  invalid,
  type Knowledge,
  type Shape,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { knownSize, requireRank, requireRankAtLeast, shapedAs, sizesIn } from "./operands.ts";
import { agreedShape, agreedSize, productOfSizes, smallerSize } from "./sizes.ts";

const sampling = { align_corners: attr.bool.or(false), half_pixel_centers: attr.bool.or(false) };

function resizedShape(images: Value, size: Value, known: Knowledge): Shape {
  const [batch, , , channels] = requireRank(images, 4, "its images");
  return [batch, ...sizesIn(size, 2, "size", known), channels];
}

/** One that interpolates gives f32, whatever its input holds. */
function resize(name: string, interpolates: boolean) {
  return defineOp(name, {
    operands: ["images", "size"],
    attributes: sampling,
    infer({ images, size }, _, known) {
      const shape = resizedShape(images, size, known);
      return interpolates ? tensorType(shape, f32) : shapedAs(images, shape);
    },
  });
}

export const ResizeBilinear = resize("tf.ResizeBilinear", true);
export const ResizeBicubic = resize("tf.ResizeBicubic", true);
export const ResizeNearestNeighbor = resize("tf.ResizeNearestNeighbor", false);
export const ResizeNearestNeighborGrad = resize("tf.ResizeNearestNeighborGrad", false);

export const ResizeArea = defineOp("tf.ResizeArea", {
  operands: ["images", "size"],
  attributes: { align_corners: sampling.align_corners },
  infer: ({ images, size }, _, known) => tensorType(resizedShape(images, size, known), f32),
});

function resizeGradientRule({ grads, original_image }: Record<"grads" | "original_image", Value>): Type {
  requireRank(grads, 4, "grads");
  return shapedAs(original_image, requireRank(original_image, 4, "original_image"));
}

function resizeGradient(name: string) {
  return defineOp(name, { operands: ["grads", "original_image"], attributes: sampling, infer: resizeGradientRule });
}

export const ResizeBilinearGrad = resizeGradient("tf.ResizeBilinearGrad");
export const ResizeBicubicGrad = resizeGradient("tf.ResizeBicubicGrad");

/** Boxes are [y1, x1, y2, x2]. */
function boxCount(boxes: Value, perBox: Value, name: string): number {
  const [count, corners] = requireRank(boxes, 2, "boxes");
  if (corners !== DYNAMIC && corners !== 4) invalid(`needs 4 coordinates for each box, but has ${corners}`);
  return agreedSize(count, requireRank(perBox, 1, name)[0], `numbers of boxes and ${name}`);
}

export const CropAndResize = defineOp("tf.CropAndResize", {
  operands: ["image", "boxes", "box_ind", "crop_size"],
  attributes: { method: attr.oneOf("bilinear", "nearest").or("bilinear"), extrapolation_value: attr.float.or(0) },
  infer: ({ image, boxes, box_ind, crop_size }, _, known) =>
    tensorType([boxCount(boxes, box_ind, "box_ind"), ...resizedShape(image, crop_size, known).slice(1)], f32),
});

const projection = {
  interpolation: attr.oneOf("NEAREST", "BILINEAR"),
  fill_mode: attr.oneOf("CONSTANT", "REFLECT", "WRAP", "NEAREST").or("CONSTANT"),
};
const PROJECTION = ["images", "transforms", "output_shape"] as const;

/** A transform is the first 8 entries of a 3 by 3 matrix that takes a result's (x, y, 1) to the input's. */
function projectionRule(view: Record<(typeof PROJECTION)[number], Value>, _: unknown, known: Knowledge): Type {
  agreedSize(requireRank(view.transforms, 2, "transforms")[1], 8, "given and expected lengths of a transform");
  return shapedAs(view.images, resizedShape(view.images, view.output_shape, known));
}

export const ImageProjectiveTransformV2 = defineOp("tf.ImageProjectiveTransformV2", {
  operands: PROJECTION,
  attributes: projection,
  infer: projectionRule,
});

export const ImageProjectiveTransformV3 = defineOp("tf.ImageProjectiveTransformV3", {
  operands: [...PROJECTION, "fill_value"],
  attributes: projection,
  infer: projectionRule,
});

const filtering = {
  kernel_type: attr
    .oneOf("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic")
    .or("lanczos3"),
  antialias: attr.bool.or(true),
};

export const ScaleAndTranslate = defineOp("tf.ScaleAndTranslate", {
  operands: ["images", "size", "scale", "translation"],
  attributes: filtering,
  infer: ({ images, size }, _, known) => tensorType(resizedShape(images, size, known), f32),
});

export const ScaleAndTranslateGrad = defineOp("tf.ScaleAndTranslateGrad", {
  operands: ["grads", "original_image", "scale", "translation"],
  attributes: filtering,
  infer: resizeGradientRule,
});

function colourType(images: Value, rank: number): Type {
  const shape = requireRankAtLeast(images, rank, "images");
  const channels = shape?.at(-1) ?? DYNAMIC;
  if (channels !== DYNAMIC && channels !== 3) invalid(`needs 3 channels, but has ${channels}`);
  return shapedAs(images, shape && [...shape.slice(0, -1), 3]);
}

export const RGBToHSV = defineOp("tf.RGBToHSV", { operands: ["images"], infer: ({ images }) => colourType(images, 1) });
export const HSVToRGB = defineOp("tf.HSVToRGB", { operands: ["images"], infer: ({ images }) => colourType(images, 1) });

export const AdjustHue = defineOp("tf.AdjustHue", {
  operands: ["images", "delta"],
  infer: ({ images }) => colourType(images, 3),
});

export const AdjustSaturation = defineOp("tf.AdjustSaturation", {
  operands: ["images", "scale"],
  infer: ({ images }) => colourType(images, 3),
});

export const AdjustContrastv2 = defineOp("tf.AdjustContrastv2", {
  operands: ["images", "contrast_factor"],
  infer: ({ images }) => shapedAs(images, requireRankAtLeast(images, 3, "images")),
});

const SUPPRESSION = ["boxes", "scores", "max_output_size", "iou_threshold", "score_threshold"] as const;
const padding = { pad_to_max_output_size: attr.bool.or(false) };

interface Suppression {
  readonly boxes: Value;
  readonly scores: Value;
  readonly max_output_size: Value;
  readonly pad_to_max_output_size?: boolean;
}

function selectedShape(view: Suppression, known: Knowledge): Shape {
  boxCount(view.boxes, view.scores, "scores");
  const limit = known.ints(view.max_output_size)?.[0];
  if (limit !== undefined && limit < 0) invalid(`has the negative max_output_size ${limit}`);
  return [view.pad_to_max_output_size ? (limit ?? DYNAMIC) : DYNAMIC];
}

export const NonMaxSuppressionV3 = defineOp("tf.NonMaxSuppressionV3", {
  operands: SUPPRESSION,
  infer: (view, _, known) => tensorType(selectedShape(view, known), i32),
});

/** Gives the indices of the boxes that it keeps, and their number. */
export const NonMaxSuppressionV4 = defineOp("tf.NonMaxSuppressionV4", {
  operands: SUPPRESSION,
  attributes: padding,
  results: 2,
  infer: (view, _, known) => [tensorType(selectedShape(view, known), i32), tensorType([], i32)],
});

/** Gives their scores too, between the indices and the number. */
export const NonMaxSuppressionV5 = defineOp("tf.NonMaxSuppressionV5", {
  operands: [...SUPPRESSION, "soft_nms_sigma"],
  attributes: padding,
  results: 3,
  infer(view, _, known) {
    const shape = selectedShape(view, known);
    return [tensorType(shape, i32), shapedAs(view.scores, shape), tensorType([], i32)];
  },
});

/** Suppresses within each class of each image. Gives the best boxes, their scores and classes, and their number. */
export const CombinedNonMaxSuppression = defineOp("tf.CombinedNonMaxSuppression", {
  operands: ["boxes", "scores", "max_output_size_per_class", "max_total_size", "iou_threshold", "score_threshold"],
  attributes: { pad_per_class: attr.bool.or(false), clip_boxes: attr.bool.or(true) },
  results: 4,
  infer(view, _, known) {
    const [images, count, classes] = requireRank(view.scores, 3, "scores");
    const boxes = requireRank(view.boxes, 4, "boxes");
    const [batch] = agreedShape(
      boxes,
      [images, count, boxes[2] === 1 ? 1 : classes, 4],
      "given and expected box shapes",
    );
    const total = knownSize(view.max_total_size, "max_total_size", known);
    const perClass = knownSize(view.max_output_size_per_class, "max_output_size_per_class", known);
    const kept = [batch, view.pad_per_class ? smallerSize(total, productOfSizes([perClass, classes])) : total];
    return [tensorType([...kept, 4], f32), tensorType(kept, f32), tensorType(kept, f32), tensorType([batch], i32)];
  },
});
