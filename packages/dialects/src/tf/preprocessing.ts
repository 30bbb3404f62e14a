/**
 * Ops that turn files, sound and text into numbers. None has a lowering. Their shape rules tell a user what to feed
 * the graph after them.
 */

import { attr, DYNAMIC, defineOp, f32, i32, type Shape, type Type, tensorType, ui8 } from "@passmill/ir";
import { requireRank } from "./operands.ts";

const stated = (size: number): number => (size > 0 ? size : DYNAMIC);

export const DecodeWav = defineOp("tf.DecodeWav", {
  operands: ["contents"],
  attributes: { desired_channels: attr.int.or(-1), desired_samples: attr.int.or(-1) },
  results: 2,
  infer: ({ desired_channels, desired_samples }) => [
    tensorType([stated(desired_samples), stated(desired_channels)], f32),
    tensorType([], i32),
  ],
});

// [samples, channels] -> [channels, windows, bins], of an FFT whose length is the next power of two.
export const AudioSpectrogram = defineOp("tf.AudioSpectrogram", {
  operands: ["input"],
  attributes: { window_size: attr.int, stride: attr.int, magnitude_squared: attr.bool.or(false) },
  infer({ input, window_size, stride }) {
    const [samples, channels] = requireRank(input, 2, "its input");
    if (window_size < 1 || stride < 1) return tensorType([channels, DYNAMIC, DYNAMIC], f32);
    const windows = samples === DYNAMIC ? DYNAMIC : Math.max(0, 1 + Math.floor((samples - window_size) / stride));
    return tensorType([channels, windows, 1 + Math.floor(2 ** Math.ceil(Math.log2(window_size)) / 2)], f32);
  },
});

export const Mfcc = defineOp("tf.Mfcc", {
  operands: ["spectrogram", "sample_rate"],
  attributes: { dct_coefficient_count: attr.int.or(13) },
  infer({ spectrogram, dct_coefficient_count }) {
    const [channels, windows] = requireRank(spectrogram, 3, "its spectrogram");
    return tensorType([channels, windows, stated(dct_coefficient_count)], f32);
  },
});

/** `shape` is given the number of channels. One that can decode an animation leaves its rank open. */
function imageDecoder(name: string, shape: (channels: number, animates: boolean) => Shape | undefined) {
  return defineOp(name, {
    operands: ["contents", "...window"],
    attributes: { channels: attr.int.or(0), expand_animations: attr.bool.or(true) },
    infer: ({ channels, expand_animations }, { results }): Type =>
      tensorType(shape(stated(channels), expand_animations), results[0]?.element ?? ui8),
  });
}

const still = (channels: number): Shape => [DYNAMIC, DYNAMIC, channels];

export const DecodeJpeg = imageDecoder("tf.DecodeJpeg", still);
export const DecodeAndCropJpeg = imageDecoder("tf.DecodeAndCropJpeg", still);
export const DecodePng = imageDecoder("tf.DecodePng", still);
export const DecodeBmp = imageDecoder("tf.DecodeBmp", still);
export const DecodeGif = imageDecoder("tf.DecodeGif", () => [DYNAMIC, ...still(3)]);
export const DecodeImage = imageDecoder("tf.DecodeImage", (channels, animates) =>
  animates ? undefined : still(channels),
);

export const DecodeRaw = defineOp("tf.DecodeRaw", {
  operands: ["bytes"],
  infer: ({ bytes }, { results }) => tensorType(bytes.shape && [...bytes.shape, DYNAMIC], results[0]?.element ?? ui8),
});

/** Each string becomes one number. */
function perString(name: string) {
  return defineOp(name, {
    operands: ["input"],
    infer: ({ input }, { results }) => results[0] && tensorType(input.shape, results[0].element),
  });
}

export const StringToHashBucket = perString("tf.StringToHashBucket");
export const StringToHashBucketFast = perString("tf.StringToHashBucketFast");
export const StringToHashBucketStrong = perString("tf.StringToHashBucketStrong");
export const StringToNumber = perString("tf.StringToNumber");

export const LookupTableFindV2 = defineOp("tf.LookupTableFindV2", {
  operands: ["table", "keys", "default_value"],
  // A table of vectors has a default that is one.
  infer: ({ keys, default_value }) =>
    tensorType(default_value.shape?.length === 0 ? keys.shape : undefined, default_value.element),
  effects: ({ table }) => [{ action: "read", on: table }],
});
