/** Fourier transforms over the last one, two or three axes, or over those that an operand lists. */

import { DYNAMIC, defineOp, tensorType } from "@passmill/ir";
import { completeInts, requireRankAtLeast, shapedAs, sizesIn } from "./operands.ts";
import { normalizeAxis } from "./sizes.ts";

/** The spectrum of `length` real samples is symmetric, so only this many of its frequencies are kept. */
export function frequencyCount(length: number): number {
  return length <= 0 ? length : Math.floor(length / 2) + 1;
}

function complexTransform(name: string, axes: number) {
  return defineOp(name, {
    operands: ["input"],
    infer: ({ input }) => shapedAs(input, requireRankAtLeast(input, axes, "input")),
  });
}

function realTransform(name: string, axes: number, lastSize: (length: number) => number) {
  return defineOp(name, {
    operands: ["input", "fft_length"],
    infer({ input, fft_length }, op, known) {
      const batch = requireRankAtLeast(input, axes, "input")?.slice(0, -axes);
      const lengths = sizesIn(fft_length, axes, "fft_length", known);
      const last = lastSize(lengths.at(-1) ?? DYNAMIC);
      return tensorType(batch && [...batch, ...lengths.slice(0, -1), last], op.result.element);
    },
  });
}

export const FFT = complexTransform("tf.FFT", 1);
export const FFT2D = complexTransform("tf.FFT2D", 2);
export const FFT3D = complexTransform("tf.FFT3D", 3);
export const IFFT = complexTransform("tf.IFFT", 1);
export const IFFT2D = complexTransform("tf.IFFT2D", 2);
export const IFFT3D = complexTransform("tf.IFFT3D", 3);

export const RFFT = realTransform("tf.RFFT", 1, frequencyCount);
export const RFFT2D = realTransform("tf.RFFT2D", 2, frequencyCount);
export const RFFT3D = realTransform("tf.RFFT3D", 3, frequencyCount);
export const IRFFT = realTransform("tf.IRFFT", 1, (length) => length);
export const IRFFT2D = realTransform("tf.IRFFT2D", 2, (length) => length);
export const IRFFT3D = realTransform("tf.IRFFT3D", 3, (length) => length);

function listedTransform(name: string, lastSize: (length: number) => number = (length) => length) {
  return defineOp(name, {
    operands: ["input", "fft_length", "axes"],
    infer({ input: { shape }, fft_length, axes }, op, known) {
      const listed = shape && completeInts(axes, known)?.map((axis) => normalizeAxis(axis, shape.length));
      const lengths = listed ? sizesIn(fft_length, listed.length, "fft_length", known) : [];
      const sizeOf = (size: number, axis: number): number => {
        if (!listed) return DYNAMIC;
        const place = listed.indexOf(axis);
        return place < 0 ? size : place === listed.length - 1 ? lastSize(lengths[place]) : lengths[place];
      };
      return tensorType(shape?.map(sizeOf), op.result.element);
    },
  });
}

export const FFTND = listedTransform("tf.FFTND");
export const IFFTND = listedTransform("tf.IFFTND");
export const RFFTND = listedTransform("tf.RFFTND", frequencyCount);
export const IRFFTND = listedTransform("tf.IRFFTND");
