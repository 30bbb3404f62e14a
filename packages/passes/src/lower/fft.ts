/** Fourier transforms. HLO takes their lengths as attributes. */

import { mhlo, tf } from "@passmill/dialects";
import { elementCount, type Operation, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { range } from "./builder-movement.ts";
import { lower } from "./lowering.ts";

const WHY = "it is the length of the transform";

function complexTransform(fft_type: "FFT" | "IFFT", axes: number) {
  return ({ input }: { input: Value }, hlo: Hlo): Value => {
    const fft_length = range(axes, -axes).map((axis) => hlo.staticSize(input, axis, WHY));
    return elementCount(input.shape) === 0
      ? input
      : hlo.rewriter.value(mhlo.fft, { operand: input, fft_type, fft_length });
  };
}

/** Crops the last axes to `lengths`, or extends them with zeros. */
function fitted(hlo: Hlo, x: Value, lengths: readonly number[]): Value {
  const { size } = hlo;
  const sizes = hlo.sizes(x);
  const wanted = [...sizes.slice(0, -lengths.length), ...lengths];
  const zeros = sizes.map(() => 0);
  const missing = wanted.map((length, axis) => size.max(size.sub(length, sizes[axis]), 0));
  return hlo.slice(hlo.padWithZeros(x, zeros, missing), zeros, wanted);
}

type Transform = "FFT" | "IFFT" | "RFFT" | "IRFFT";

function sizedTransform(fft_type: Transform) {
  return (view: { input: Value; fft_length: Value }, hlo: Hlo, { result }: Operation): Value => {
    const fft_length = hlo.requireInts(view.fft_length, WHY);
    const spectrum = fft_length.with(-1, tf.frequencyCount(fft_length[fft_length.length - 1]));
    const [from, to] = [fft_type === "IRFFT" ? spectrum : fft_length, fft_type === "RFFT" ? spectrum : fft_length];
    const sizes = [...hlo.sizes(view.input).slice(0, -to.length), ...to];
    if (sizes.includes(0)) return hlo.fill(sizes, 0, result.element);
    const operand = fitted(hlo, view.input, from);
    return hlo.convert(hlo.rewriter.value(mhlo.fft, { operand, fft_type, fft_length }), result.element);
  };
}

lower(tf.FFT, complexTransform("FFT", 1));
lower(tf.FFT2D, complexTransform("FFT", 2));
lower(tf.FFT3D, complexTransform("FFT", 3));
lower(tf.IFFT, complexTransform("IFFT", 1));
lower(tf.IFFT2D, complexTransform("IFFT", 2));
lower(tf.IFFT3D, complexTransform("IFFT", 3));
lower([tf.RFFT, tf.RFFT2D, tf.RFFT3D], sizedTransform("RFFT"));
lower([tf.IRFFT, tf.IRFFT2D, tf.IRFFT3D], sizedTransform("IRFFT"));

function listedTransform(fft_type: Transform) {
  return (view: { input: Value; fft_length: Value; axes: Value }, hlo: Hlo, op: Operation): Value => {
    const rank = hlo.rank(view.input);
    const axes = hlo.requireAxes(view.axes, rank);
    if (!axes.length || axes.length > 3 || axes.some((axis, i) => axis !== rank - axes.length + i)) {
      const cause = `transforms the axes [${axes.join(", ")}], which are not the last one, two or three in order`;
      unsupported("unsupported-attribute", cause, "Transpose the input, and transform at most three axes at a time.");
    }
    return sizedTransform(fft_type)(view, hlo, op);
  };
}

lower(tf.FFTND, listedTransform("FFT"));
lower(tf.IFFTND, listedTransform("IFFT"));
lower(tf.RFFTND, listedTransform("RFFT"));
lower(tf.IRFFTND, listedTransform("IRFFT"));
