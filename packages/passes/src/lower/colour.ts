/** Colour spaces and adjustments. Hue, saturation and value are each in [0, 1]. */

import { tf } from "@passmill/dialects";
import type { Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";

type Channels = readonly Value[];

/** Maps the three channels of the last axis, in f32 if they are narrower. */
function mapChannels(hlo: Hlo, images: Value, change: (channels: Channels) => Channels): Value {
  const wide = hlo.widen(images);
  const last = hlo.rank(images) - 1;
  const channels = range(3).map((i) => hlo.sliceAxis(wide, last, i, i + 1));
  return hlo.convert(hlo.concat(change(channels), last), images.element);
}

/** Gives the hue, and the least and greatest channel. */
function hueAndRange(hlo: Hlo, [r, g, b]: Channels): Channels {
  const [low, high] = [hlo.min(hlo.min(r, g), b), hlo.max(hlo.max(r, g), b)];
  const chroma = hlo.sub(high, low);
  const turn = (a: Value, b: Value): Value => hlo.div(hlo.sub(a, b), hlo.mul(chroma, 6));
  const greenOrBlue = hlo.select(hlo.compare(g, "EQ", high), hlo.add(turn(b, r), 1 / 3), hlo.add(turn(r, g), 2 / 3));
  const hue = hlo.select(
    hlo.compare(chroma, "GT", 0),
    hlo.select(hlo.compare(r, "EQ", high), turn(g, b), greenOrBlue),
    0,
  );
  return [hlo.select(hlo.compare(hue, "LT", 0), hlo.add(hue, 1), hue), low, high];
}

function toHsv(hlo: Hlo, rgb: Channels): Channels {
  const [hue, low, high] = hueAndRange(hlo, rgb);
  return [hue, hlo.select(hlo.compare(high, "GT", 0), hlo.div(hlo.sub(high, low), high), 0), high];
}

/** The channels of a hue, each from `low` to `high`. Each is a trapezium over the six sectors of the hue. */
function toRgb(hlo: Hlo, hue: Value, low: Value, high: Value): Channels {
  const from = (sector: number): Value => hlo.abs(hlo.sub(hlo.mul(hue, 6), sector));
  return [hlo.sub(from(3), 1), hlo.sub(2, from(2)), hlo.sub(2, from(4))].map((share) =>
    hlo.add(low, hlo.mul(hlo.clamp(0, share, 1), hlo.sub(high, low))),
  );
}

function fromHsv(hlo: Hlo, [hue, saturation, value]: Channels): Channels {
  return toRgb(hlo, hue, hlo.mul(hlo.sub(1, saturation), value), value);
}

lower(tf.RGBToHSV, ({ images }, hlo) => mapChannels(hlo, images, (rgb) => toHsv(hlo, rgb)));
lower(tf.HSVToRGB, ({ images }, hlo) => mapChannels(hlo, images, (hsv) => fromHsv(hlo, hsv)));

lower(tf.AdjustHue, ({ images, delta }, hlo) =>
  mapChannels(hlo, images, (rgb) => {
    const [hue, low, high] = hueAndRange(hlo, rgb);
    const turned = hlo.add(hue, hlo.convert(delta, hue.element));
    return toRgb(hlo, hlo.sub(turned, hlo.floor(turned)), low, high);
  }),
);

lower(tf.AdjustSaturation, ({ images, scale }, hlo) =>
  mapChannels(hlo, images, (rgb) => {
    const [hue, saturation, value] = toHsv(hlo, rgb);
    return fromHsv(hlo, [hue, hlo.clamp(0, hlo.mul(saturation, hlo.convert(scale, hue.element)), 1), value]);
  }),
);

// (x - mean) * factor + mean, where the mean is over the height and width
lower(tf.AdjustContrastv2, ({ images, contrast_factor }, hlo) => {
  const x = hlo.widen(images);
  const sizes = hlo.sizes(x);
  const plane = range(2, sizes.length - 3);
  const pixels = hlo.size.value(hlo.size.product(sizes.slice(-3, -1)), x.element);
  const mean = hlo.broadcastInDim(
    hlo.div(hlo.reduce(x, plane, "sum"), pixels),
    sizes,
    range(sizes.length).filter((axis) => !plane.includes(axis)),
  );
  return hlo.convert(hlo.add(hlo.mul(hlo.sub(x, mean), hlo.convert(contrast_factor, x.element)), mean), images.element);
});
