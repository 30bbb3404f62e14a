/** Sliding windows over axes whose sizes may be known only at run time. */

import type { Padding, tf } from "@passmill/dialects";
import { DYNAMIC, invalid, shapeText, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { gatherAlong } from "./gather.ts";
import { type Size, shapeFor } from "./sizes.ts";

/** A window laid along one axis of an input. */
export interface Placement {
  /** How many elements one window reaches over. */
  readonly span: Size;
  readonly low: Size;
  readonly high: Size;
  /** How many windows fit. */
  readonly count: Size;
  /** How many padded elements lie past the last window. */
  readonly slack: Size;
}

export function place({ size }: Hlo, input: Size, axis: tf.WindowAxis, taps: Size = axis.size): Placement {
  const { stride, padding } = axis;
  const span = size.add(size.mul(size.sub(taps, 1), axis.dilation), 1);
  if (padding !== "SAME") {
    const reach = size.add(input, size.sub(padding[0] + padding[1] + stride, span));
    const [count, slack] = [size.div(reach, stride), size.rem(reach, stride)];
    return { span, low: padding[0], high: padding[1], count, slack };
  }
  // The last window starts this many elements before the end, from 1 to `stride`.
  const tail = size.add(size.rem(size.add(input, stride - 1), stride), 1);
  const total = span === 1 ? 0 : size.max(size.sub(span, tail), 0);
  const slack = typeof span === "number" && span >= stride ? 0 : size.max(size.sub(tail, span), 0);
  const low = size.div(total, 2);
  return { span, low, high: size.sub(total, low), count: size.ceilDiv(input, stride), slack };
}

export function placeAll(hlo: Hlo, sizes: readonly Size[], axes: readonly tf.WindowAxis[]): Placement[] {
  return axes.map((axis, i) => place(hlo, sizes[i], axis));
}

/**
 * The padding of a gradient, once its elements stand a stride apart, under which a window with stride 1 at input
 * position i covers exactly the results that read i.
 */
export function transposedPadding({ size }: Hlo, { span, low, high, slack }: Placement): [low: Size, high: Size] {
  const reach = size.sub(span, 1);
  return [size.sub(reach, low), size.add(size.sub(reach, high), slack)];
}

/** Refuses a gradient that is not shaped like the result that it belongs to. */
export function checkGradient(hlo: Hlo, gradient: Value, result: readonly Size[]): void {
  const shape = hlo.shape(gradient);
  if (result.some((size, i) => typeof size === "number" && shape[i] !== DYNAMIC && shape[i] !== size)) {
    invalid(`has a gradient of shape ${shapeText(shape)} for a result of shape ${shapeText(shapeFor(result))}`);
  }
}

/** The padding as an attribute, if none of it depends on a run-time size. */
export function fixedPadding(placements: readonly Placement[]): Padding | undefined {
  const padding = placements.flatMap(
    ({ low, high }): Padding => (typeof low === "number" && typeof high === "number" ? [[low, high]] : []),
  );
  return padding.length === placements.length ? padding : undefined;
}

export function padded(hlo: Hlo, x: Value, filler: Value, placements: readonly Placement[]): Value {
  return hlo.pad(
    x,
    filler,
    placements.map(({ low }) => low),
    placements.map(({ high }) => high),
  );
}

/** Splits an axis that is already padded into [window, tap]. */
export function unfold(hlo: Hlo, x: Value, axis: number, window: tf.WindowAxis, count: Size, taps: Size): Value {
  const { stride, dilation } = window;
  if (taps === stride && dilation === 1) {
    const whole = hlo.sliceAxis(x, axis, 0, hlo.size.mul(count, taps));
    return hlo.reshape(whole, hlo.sizes(x).toSpliced(axis, 1, count, taps));
  }
  const steps = (along: number, step: number): Value => {
    const index = hlo.iota([count, taps], along);
    return step === 1 ? index : hlo.mul(index, step);
  };
  return gatherAlong(hlo, x, hlo.add(steps(0, stride), steps(1, dilation)), axis);
}
