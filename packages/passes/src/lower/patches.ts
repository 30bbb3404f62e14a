/** The ops that work on every tap of a sliding window: patches, and dilation. */

import { tf } from "@passmill/dialects";
import { unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";
import type { Size } from "./sizes.ts";
import { padded, place, unfold } from "./window.ts";

/** [batch, spatial..., features] as [batch, windows..., taps..., features]. */
function patchesOf(
  hlo: Hlo,
  x: Value,
  filler: Value,
  axes: readonly tf.WindowAxis[],
  taps: readonly Size[] = axes.map(({ size }) => size),
): Value {
  const sizes = hlo.sizes(x);
  const last = sizes.length - 1;
  if (!tf.isUnitWindow(axes[0]) || !tf.isUnitWindow(axes[last])) {
    unsupported("unsupported-attribute", "strides over its batch or feature axis", "Slice those axes beforehand.");
  }
  const placements = axes.map((axis, i) => place(hlo, sizes[i], axis, taps[i]));
  const spatial = range(last - 1, 1);
  const result = [sizes[0], ...spatial.map((i) => placements[i].count), ...taps.slice(1, -1), sizes[last]];
  if (result.includes(0)) return hlo.fill(result, 0, x.element);
  const unfolded = spatial.reduceRight(
    (value, axis) => unfold(hlo, value, axis, axes[axis], placements[axis].count, taps[axis]),
    padded(hlo, x, filler, placements),
  );
  return hlo.transpose(unfolded, [0, ...spatial.map((i) => 2 * i - 1), ...spatial.map((i) => 2 * i), 2 * last - 1]);
}

function flatPatches(hlo: Hlo, images: Value, axes: readonly tf.WindowAxis[]): Value {
  const patches = patchesOf(hlo, images, hlo.scalar(0, images.element), axes);
  const sizes = hlo.sizes(patches);
  const kept = axes.length - 1;
  return hlo.reshape(patches, [...sizes.slice(0, kept), hlo.size.product(sizes.slice(kept))]);
}

lower(tf.ExtractImagePatches, (view, hlo) => flatPatches(hlo, view.images, tf.patchAxes(4, view)));
lower(tf.ExtractVolumePatches, (view, hlo) => flatPatches(hlo, view.images, tf.patchAxes(5, view)));

lower(tf.Dilation2D, ({ input, filter, strides, rates, padding }, hlo) => {
  if (input.element.kind !== "float") {
    unsupported(
      "unsupported-type",
      `works on ${input.element.text}, and only floats are lowered`,
      "Cast to f32 first.",
    );
  }
  const axes = tf.windowAxes([1, ...hlo.shape(filter).slice(0, 2), 1], { strides, padding, dilations: rates });
  const patches = patchesOf(hlo, input, hlo.identityOf("max", input.element), axes, [
    1,
    ...hlo.sizes(filter).slice(0, 2),
    1,
  ]);
  return hlo.reduce(hlo.add(patches, filter), [3, 4], "max");
});
