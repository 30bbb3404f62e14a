/** Crops and projections, which read an image at points that depend on data. Points are [image, row, column, 1]. */

import { mhlo, tf } from "@passmill/dialects";
import { f32, i32, type Value, type ViewOf } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import { blend } from "./resize.ts";
import type { Size } from "./sizes.ts";

/** The channels at whole points, which are clamped into the image. */
function pixelsAt(hlo: Hlo, images: Value, image: Value, row: Value, column: Value): Value {
  const indices = hlo.concat([image, hlo.convert(row, i32), hlo.convert(column, i32)], 3);
  const numbers = { offset_dims: [3], collapsed_slice_dims: range(3), start_index_map: range(3), index_vector_dim: 3 };
  return hlo.gather(images, indices, numbers, [1, 1, 1, hlo.size.of(images, 3)]);
}

/** The last row and the last column, as floats. */
function lastIndices({ size }: Hlo, images: Value): Value[] {
  return [1, 2].map((axis) => size.value(size.sub(size.of(images, axis), 1), f32));
}

function isInside(hlo: Hlo, point: readonly Value[], lasts: readonly Value[]): Value {
  const [inRows, inColumns] = point.map((at, i) => hlo.and(hlo.compare(at, "GE", 0), hlo.compare(at, "LE", lasts[i])));
  return hlo.and(inRows, inColumns);
}

/** Interpolates `read` along rows and then between them. `above` gives the far neighbour of a coordinate. */
function sample(
  hlo: Hlo,
  [y, x]: readonly Value[],
  read: (row: Value, column: Value) => Value,
  above?: (at: Value) => Value,
): Value {
  if (!above) return read(hlo.unary(mhlo.round_nearest_afz, y), hlo.unary(mhlo.round_nearest_afz, x));
  const [rows, columns] = [y, x].map((at) => [hlo.floor(at), above(at)]);
  const [top, bottom] = rows.map((row) => {
    const [left, right] = columns.map((column) => hlo.convert(read(row, column), f32));
    return blend(hlo, left, right, hlo.sub(x, columns[0]));
  });
  return blend(hlo, top, bottom, hlo.sub(y, rows[0]));
}

/** Where each box samples one axis of the image, as [box, sample]. Its corners are fractions of size - 1. */
function cropPositions(hlo: Hlo, boxes: Value, corner: number, last: Value, samples: Size): Value {
  const sizes = [hlo.size.of(boxes, 0), samples];
  const [start, end] = [corner, corner + 2].map((i) => hlo.sliceAxis(boxes, 1, i, i + 1));
  const centre = (): Value => hlo.mul(hlo.mul(hlo.add(start, end), 0.5), last);
  if (samples === 1) return centre();
  const gaps = hlo.size.value(hlo.size.sub(samples, 1), f32);
  const step = hlo.div(hlo.mul(hlo.sub(end, start), last), gaps);
  const spaced = hlo.add(hlo.mul(start, last), hlo.mul(hlo.iota(sizes, 1, f32), step));
  return typeof samples === "number" ? spaced : hlo.select(hlo.compare(gaps, "EQ", 0), centre(), spaced);
}

lower(tf.CropAndResize, ({ image, boxes, box_ind, crop_size, method, extrapolation_value }, hlo) => {
  const crop = hlo.size.from(crop_size, "crop_size sets the result's shape");
  const grid = [hlo.size.of(boxes, 0), ...crop, 1];
  if (grid.includes(0)) return hlo.fill(grid.with(3, hlo.size.of(image, 3)), 0, f32);
  const lasts = lastIndices(hlo, image);
  const point = lasts.map((last, i) =>
    hlo.broadcastInDim(cropPositions(hlo, boxes, i, last, crop[i]), grid, [0, i + 1]),
  );
  const batch = hlo.broadcastInDim(box_ind, grid, [0]);
  const above = method === "bilinear" ? (at: Value): Value => hlo.unary(mhlo.ceil, at) : undefined;
  const sampled = sample(hlo, point, (row, column) => pixelsAt(hlo, image, batch, row, column), above);
  return hlo.select(isInside(hlo, point, lasts), hlo.convert(sampled, f32), extrapolation_value);
});

type Projection = ViewOf<typeof tf.ImageProjectiveTransformV2> & { readonly fill_value?: Value };

/** Brings a coordinate that lies outside [0, last] back in, unless the outside has a constant value. */
function folded(hlo: Hlo, at: Value, last: Value, mode: Projection["fill_mode"]): Value {
  if (mode === "CONSTANT") return at;
  if (mode === "NEAREST") return hlo.clamp(0, at, last);
  // An image with no pixels has no period, and any will do: every point lies outside it.
  const length = hlo.max(hlo.add(last, 1), 1);
  let [before, after] = [at, at];
  if (mode === "REFLECT") {
    const period = hlo.mul(length, 2);
    const within = hlo.rem(at, period);
    before = hlo.select(hlo.compare(within, "LT", hlo.neg(length)), hlo.add(within, period), hlo.sub(-1, within));
    after = hlo.select(hlo.compare(within, "GE", length), hlo.sub(hlo.sub(period, within), 1), within);
  } else {
    // TensorFlow counts the turns in units of length - 1, and takes off whole lengths.
    const turns = hlo.floor(hlo.div(hlo.abs(at), hlo.max(last, 1)));
    [before, after] = [hlo.add(at, hlo.mul(length, hlo.add(turns, 1))), hlo.sub(at, hlo.mul(length, turns))];
  }
  return hlo.clamp(
    0,
    hlo.select(hlo.compare(at, "LT", 0), before, hlo.select(hlo.compare(at, "GT", last), after, at)),
    last,
  );
}

function project(
  { images, transforms, output_shape, fill_value, interpolation, fill_mode }: Projection,
  hlo: Hlo,
): Value {
  const { element } = images;
  const grid = [hlo.size.of(images, 0), ...hlo.size.from(output_shape, "output_shape sets the result's shape"), 1];
  if (grid.includes(0)) return hlo.fill(grid.with(3, hlo.size.of(images, 3)), 0, element);
  const entries = range(8).map((i) => hlo.broadcastInDim(hlo.sliceAxis(transforms, 1, i, i + 1), grid, [0, 3]));
  const [x, y] = [2, 1].map((axis) => hlo.iota(grid, axis, f32));
  const line = (i: number): Value =>
    hlo.add(hlo.add(hlo.mul(entries[i], x), hlo.mul(entries[i + 1], y)), entries[i + 2] ?? 1);
  const depth = line(6);
  const lasts = lastIndices(hlo, images);
  const point = [3, 0].map((first, i) => folded(hlo, hlo.div(line(first), depth), lasts[i], fill_mode));
  const filler = fill_value ? hlo.convert(fill_value, element) : hlo.scalar(0, element);
  const batch = hlo.iota(grid, 0);
  const read = (row: Value, column: Value): Value =>
    hlo.select(isInside(hlo, [row, column], lasts), pixelsAt(hlo, images, batch, row, column), filler);
  const sampled = sample(
    hlo,
    point,
    read,
    interpolation === "BILINEAR" ? (at) => hlo.add(hlo.floor(at), 1) : undefined,
  );
  return hlo.select(hlo.compare(depth, "EQ", 0), filler, hlo.convert(sampled, element));
}

lower(tf.ImageProjectiveTransformV2, project);
lower(tf.ImageProjectiveTransformV3, project);
