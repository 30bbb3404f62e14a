/** Resizing through a filter whose width depends on a run-time scale: a product with a matrix of weights on each axis. */

import { mhlo, tf } from "@passmill/dialects";
import { f32, type Value, type ViewOf } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower } from "./lowering.ts";
import { across, COLUMNS } from "./matrices.ts";
import { polynomial } from "./numerics.ts";
import type { Size } from "./sizes.ts";

type Filtering = Omit<ViewOf<typeof tf.ScaleAndTranslate>, "images" | "size">;
/** The weight at a distance that is not negative. */
type Kernel = (hlo: Hlo, distance: Value) => Value;

function lanczos(radius: number): Kernel {
  return (hlo, d) => {
    const sinc = (x: Value): Value => hlo.div(hlo.unary(mhlo.sine, x), x);
    const angle = hlo.mul(d, Math.PI);
    const weight = hlo.select(hlo.compare(d, "LE", 1e-3), 1, hlo.mul(sinc(angle), sinc(hlo.div(angle, radius))));
    return hlo.select(hlo.compare(d, "GT", radius), 0, weight);
  };
}

/** One cubic within a pixel, and another within two. */
function cubic(near: readonly number[], far: readonly number[]): Kernel {
  return (hlo, d) =>
    hlo.select(
      hlo.compare(d, "GE", 2),
      0,
      hlo.select(hlo.compare(d, "GE", 1), polynomial(hlo, d, far), polynomial(hlo, d, near)),
    );
}

const KERNELS: Readonly<Record<Filtering["kernel_type"], Kernel>> = {
  lanczos1: lanczos(1),
  lanczos3: lanczos(3),
  lanczos5: lanczos(5),
  gaussian: (hlo, d) => hlo.select(hlo.compare(d, "GE", 1.5), 0, hlo.exp(hlo.mul(hlo.mul(d, d), -2))),
  box: (hlo, d) => hlo.mul(hlo.add(hlo.unary(mhlo.sign, hlo.sub(0.5, d)), 1), 0.5),
  triangle: (hlo, d) => hlo.max(hlo.sub(1, d), 0),
  keyscubic: cubic([1, 0, -2.5, 1.5], [2, -4, 2.5, -0.5]),
  mitchellcubic: cubic([8 / 9, 0, -2, 7 / 6], [16 / 9, -10 / 3, 2, -7 / 18]),
};

/** Weights that sum to less than this are dropped, not normalized. */
const LEAST_TOTAL = 1000 * 2 ** -126;

/** [result pixel, input pixel], for the height (0) or the width (1). Each row sums to 1, or is zero. */
function weightsOf(hlo: Hlo, view: Filtering, which: number, from: Size, to: Size): Value {
  const [scale, shift] = [view.scale, view.translation].map((pair) => hlo.elementAt(pair, which));
  const step = hlo.div(1, scale);
  const centres = (sizes: readonly Size[], axis: number): Value => hlo.add(hlo.iota(sizes, axis, f32), 0.5);
  const source = hlo.sub(hlo.mul(centres([to, 1], 0), step), hlo.mul(step, shift));
  const offset = hlo.sub(centres([1, from], 1), source);
  const weights = KERNELS[view.kernel_type](
    hlo,
    hlo.abs(view.antialias ? hlo.mul(offset, hlo.div(1, hlo.max(step, 1))) : offset),
  );
  const total = across(hlo, weights, COLUMNS);
  const isInside = hlo.and(hlo.compare(source, "GE", 0), hlo.compare(source, "LE", hlo.size.value(from, f32)));
  return hlo.select(hlo.and(isInside, hlo.compare(hlo.abs(total), "GE", LEAST_TOTAL)), hlo.div(weights, total), 0);
}

/** Contracts the height and the width with axis `side` of their weights. */
function filtered(hlo: Hlo, images: Value, [rows, columns]: readonly Value[], side: number): Value {
  const tall = hlo.dot(hlo.convert(images, f32), rows, [[1], [side]]);
  return hlo.transpose(hlo.dot(tall, columns, [[1], [side]]), [0, 2, 3, 1]);
}

lower(tf.ScaleAndTranslate, (view, hlo) => {
  const sizes = hlo.size.from(view.size, "size sets the result's shape");
  return filtered(
    hlo,
    view.images,
    sizes.map((to, i) => weightsOf(hlo, view, i, hlo.size.of(view.images, i + 1), to)),
    1,
  );
});

lower(tf.ScaleAndTranslateGrad, (view, hlo) => {
  const [from, to] = [view.original_image, view.grads].map((images) => hlo.sizes(images).slice(1, 3));
  return filtered(
    hlo,
    view.grads,
    from.map((size, i) => weightsOf(hlo, view, i, size, to[i])),
    0,
  );
});
