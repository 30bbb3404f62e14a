// The placement of a window, against a direct enumeration of the elements that each window reads.

import { tf } from "@passmill/dialects";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Sizes } from "../src/lower/sizes.ts";
import { place, transposedPadding } from "../src/lower/window.ts";

// Known sizes build no ops, so they need no builder.
const hlo = { size: new Sizes(undefined) };
const small = (min, max) => fc.integer({ min, max });
const windows = fc.record({
  size: small(1, 4),
  stride: small(1, 5),
  dilation: small(1, 3),
  padding: fc.oneof(fc.constant("SAME"), fc.tuple(small(0, 3), small(0, 3))),
});
const holds = (property) =>
  fc.assert(
    fc.property(small(1, 20), windows, (input, axis) => {
      fc.pre(axis.padding === "SAME" || input + axis.padding[0] + axis.padding[1] >= tf.windowSpan(axis));
      property(input, axis, place(hlo, input, axis));
    }),
    { seed: 7, numRuns: 500 },
  );

test("the count is the number of windows that fit, in the shape rule and in the lowering", () => {
  holds((input, axis, { span, low, high, count, slack }) => {
    const starts = [];
    for (let start = -low; start + span <= input + high; start += axis.stride) starts.push(start);
    expect([count, tf.windowCount(input, axis)]).toEqual([starts.length, starts.length]);
    expect(slack).toBe(input + high - starts.at(-1) - span);
  });
});

test("SAME pads as little as it can, and more at the high end", () => {
  holds((input, axis, { span, low, high, count }) => {
    fc.pre(axis.padding === "SAME");
    const total = Math.max((count - 1) * axis.stride + span - input, 0);
    expect([low, high]).toEqual([Math.floor(total / 2), Math.ceil(total / 2)]);
  });
});

test("under the transposed padding, each input meets the results that read it", () => {
  holds((input, { size, stride, dilation }, placement) => {
    const { span, low, count } = placement;
    const [before, after] = transposedPadding(hlo, placement);
    expect(before + (count - 1) * stride + 1 + after - span + 1).toBe(input);
    for (let result = 0; result < count; result++) {
      for (let tap = 0; tap < size; tap++) {
        const read = result * stride - low + tap * dilation;
        expect(read + (size - 1 - tap) * dilation).toBe(before + result * stride);
      }
    }
  });
});
