/**
 * Image resizing, one axis at a time: each result is a weighted sum of a few gathered inputs. Positions are computed in
 * f32 and in TensorFlow's order of operations, because that decides which pixel a tie falls to.
 */

import { tf } from "@passmill/dialects";
import { f32, f64, i32, invalid, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { gatherAlong } from "./gather.ts";
import { lower } from "./lowering.ts";
import type { Size } from "./sizes.ts";
import { Stage, type Staged } from "./staged.ts";

interface Sampling {
  readonly align_corners: boolean;
  readonly half_pixel_centers?: boolean;
}

/** One axis of a resize. */
class Axis {
  readonly f: Stage;
  /** Input pixels for each result pixel. */
  readonly scale: Staged;
  private readonly last: Staged;

  constructor(
    hlo: Hlo,
    readonly from: Size,
    readonly to: Size,
    readonly sampling: Sampling,
  ) {
    const { size } = hlo;
    const f = new Stage(hlo);
    const corners = sampling.align_corners ? size.choose(size.min(from, to), "GT", 1, 1, 0) : 0;
    this.f = f;
    this.scale = f.div(f.size(size.sub(from, corners)), f.size(size.sub(to, corners)));
    this.last = f.size(size.sub(from, 1));
  }

  /** Where each result pixel lies, counted from the input's edge. */
  position(): Staged {
    const { f } = this;
    const indices = f.indices(this.to);
    return f.mul(this.sampling.half_pixel_centers ? f.add(indices, 0.5) : indices, this.scale);
  }

  /** The same, counted from the point that the first input pixel stands for. */
  source(): Staged {
    return this.sampling.half_pixel_centers ? this.f.sub(this.position(), 0.5) : this.position();
  }

  inside(index: Staged): Staged {
    return this.f.clamp(0, index, this.last);
  }
}

/** For each result pixel, an input pixel and how much it counts. */
interface Tap {
  readonly index: Staged;
  readonly weight?: Staged;
}

function nearestTaps(axis: Axis): Tap[] {
  const { f } = axis;
  return [{ index: axis.inside(axis.sampling.align_corners ? f.round(axis.position()) : f.floor(axis.position())) }];
}

function linearTaps(axis: Axis): Required<Tap>[] {
  const { f } = axis;
  const source = axis.source();
  const below = f.floor(source);
  const fraction = f.sub(source, below);
  return [
    { index: axis.inside(below), weight: f.sub(1, fraction) },
    { index: axis.inside(f.ceil(source)), weight: fraction },
  ];
}

/** TensorFlow reads the cubic's weights from a table with this many steps in a pixel. */
const CUBIC_STEPS = 1024;

// Keys' kernel: ((a + 2) d - (a + 3)) d^2 + 1 within one pixel, and a (((d - 5) d + 8) d - 4) within two.
function cubicTaps(axis: Axis): Tap[] {
  const { f, sampling } = axis;
  const a = sampling.half_pixel_centers ? -0.5 : -0.75;
  const near = (d: Staged): Staged => f.add(f.mul(f.mul(f.sub(f.mul(a + 2, d), a + 3), d), d), 1);
  const far = (d: Staged): Staged => f.mul(a, f.sub(f.mul(f.add(f.mul(f.sub(d, 5), d), 8), d), 4));
  const source = axis.source();
  const below = f.floor(source);
  const t = f.div(f.roundToEven(f.mul(f.sub(source, below), CUBIC_STEPS)), CUBIC_STEPS);
  const taps = [far(f.add(t, 1)), near(t), near(f.sub(1, t)), far(f.sub(2, t))].map((weight, i) => {
    const wanted = f.add(below, i - 1);
    const index = axis.inside(wanted);
    return { index, weight: sampling.half_pixel_centers ? f.choose(index, "EQ", wanted, weight, 0) : weight };
  });
  if (!sampling.half_pixel_centers) return taps;
  // Pixels beyond the edge are left out, and the others make up for them.
  const total = taps.map(({ weight }) => weight).reduce((sum, weight) => f.add(sum, weight));
  return taps.map(({ index, weight }) => ({ index, weight: f.div(weight, total) }));
}

/** The i-th input pixel under each result pixel counts by how much of it is covered. */
function areaTap(axis: Axis, i: Staged): Tap {
  const { f, scale } = axis;
  const [start, end] = [axis.position(), f.mul(f.add(f.indices(axis.to), 1), scale)];
  const pixel = f.add(f.floor(start), i);
  const covered = f.max(f.sub(f.min(f.add(pixel, 1), end), f.max(pixel, start)), 0);
  return { index: axis.inside(f.min(pixel, f.sub(f.ceil(end), 1))), weight: f.div(covered, scale) };
}

type Step = (x: Value, along: number, axis: Axis) => Value;
type Taps = (axis: Axis) => readonly Tap[];

function weighted(hlo: Hlo, x: Value, along: number, { f }: Axis, { weight }: Tap): Value {
  return weight === undefined ? x : hlo.mul(x, f.spread(weight, x, along));
}

function gathering(hlo: Hlo, tapsOf: Taps): Step {
  return (x, along, axis) =>
    tapsOf(axis)
      .map((tap) => weighted(hlo, gatherAlong(hlo, x, axis.f.value(tap.index, i32), along), along, axis, tap))
      .reduce((sum, term) => hlo.add(sum, term));
}

/** The transpose of `gathering`. */
function scattering(hlo: Hlo, tapsOf: Taps): Step {
  return (x, along, axis) => {
    const numbers = {
      update_window_dims: range(4).filter((i) => i !== along),
      inserted_window_dims: [along],
      scatter_dims_to_operand_dims: [along],
      index_vector_dim: 1,
    };
    return tapsOf(axis).reduce(
      (sum, tap) =>
        hlo.scatter(sum, axis.f.value(tap.index, i32), weighted(hlo, x, along, axis, tap), numbers, (a, b) =>
          hlo.add(a, b),
        ),
      hlo.fill(hlo.sizes(x).with(along, axis.from), 0, x.element),
    );
  };
}

/** Takes `x` to the height and width in `sizes`. A gradient runs against the direction of its resize. */
function resample(
  hlo: Hlo,
  x: Value,
  sizes: readonly Size[],
  sampling: Sampling,
  step: Step,
  isGradient = false,
): Value {
  if (sampling.align_corners && sampling.half_pixel_centers) invalid("sets both align_corners and half_pixel_centers");
  const [batch, height, width, channels] = hlo.sizes(x);
  if ([height, width, ...sizes].includes(0)) invalid("resizes from or to an image with no pixels");
  if (batch === 0 || channels === 0) return hlo.fill([batch, ...sizes, channels], 0, x.element);
  return [height, width].reduceRight<Value>((image, own, i) => {
    if (own === sizes[i]) return image;
    return step(
      image,
      i + 1,
      isGradient ? new Axis(hlo, sizes[i], own, sampling) : new Axis(hlo, own, sizes[i], sampling),
    );
  }, x);
}

function sizesIn(hlo: Hlo, size: Value): Size[] {
  return hlo.size.from(size, "size sets the result's shape");
}

/** low + (high - low) * t, in which form an even region stays exactly even. */
export function blend(hlo: Hlo, low: Value, high: Value, t: Value): Value {
  return hlo.add(low, hlo.mul(hlo.sub(high, low), t));
}

lower(tf.ResizeBilinear, (view, hlo) =>
  resample(hlo, hlo.convert(view.images, f32), sizesIn(hlo, view.size), view, (x, along, axis) => {
    const taps = linearTaps(axis);
    const [low, high] = taps.map(({ index }) => gatherAlong(hlo, x, axis.f.value(index, i32), along));
    return blend(hlo, low, high, axis.f.spread(taps[1].weight, low, along));
  }),
);

lower(tf.ResizeNearestNeighbor, (view, hlo) =>
  resample(hlo, view.images, sizesIn(hlo, view.size), view, gathering(hlo, nearestTaps)),
);

lower(tf.ResizeBicubic, (view, hlo) =>
  resample(hlo, hlo.convert(view.images, f32), sizesIn(hlo, view.size), view, gathering(hlo, cubicTaps)),
);

// The number of taps grows with the scale, so an unknown size takes a loop over them.
lower(tf.ResizeArea, (view, hlo) =>
  resample(hlo, hlo.convert(view.images, f32), sizesIn(hlo, view.size), view, (x, along, axis) => {
    const { size } = hlo;
    const count = size.add(size.ceilDiv(axis.from, size.max(size.sub(axis.to, Number(view.align_corners)), 1)), 1);
    const sum = (taps: readonly Staged[]): Value =>
      gathering(hlo, () => taps.map((i) => areaTap(axis, i)))(x, along, axis);
    if (typeof count === "number") return sum(range(count));
    const zeros = hlo.fill(hlo.sizes(x).with(along, axis.to), 0, f32);
    return hlo.repeat(count, [zeros], (i, [total]) => [hlo.add(total, sum([hlo.convert(i, f32)]))])[0];
  }),
);

function interpolationGradient(tapsOf: Taps) {
  return (view: Sampling & { grads: Value; original_image: Value }, hlo: Hlo): Value => {
    const { grads, original_image: image } = view;
    const wide = hlo.convert(grads, image.element === f64 ? f64 : f32);
    return hlo.convert(
      resample(hlo, wide, hlo.sizes(image).slice(1, 3), view, scattering(hlo, tapsOf), true),
      image.element,
    );
  };
}

lower(tf.ResizeBilinearGrad, interpolationGradient(linearTaps));
lower(tf.ResizeBicubicGrad, interpolationGradient(cubicTaps));

lower(tf.ResizeNearestNeighborGrad, (view, hlo) => {
  const { element } = view.images;
  const wide = hlo.widen(view.images);
  return hlo.convert(resample(hlo, wide, sizesIn(hlo, view.size), view, scattering(hlo, nearestTaps), true), element);
});
