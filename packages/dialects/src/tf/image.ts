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
import { requireRank } from "./operands.ts";
import { agreedSize, requireRankAtLeast, shapedAs, sizesIn } from "./ranks.ts";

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

function resizeGradient(name: string) {
  return defineOp(name, {
    operands: ["grads", "original_image"],
    attributes: sampling,
    infer({ grads, original_image }) {
      requireRank(grads, 4, "grads");
      return shapedAs(original_image, requireRank(original_image, 4, "original_image"));
    },
  });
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
