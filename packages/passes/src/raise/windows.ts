/** Windowed reductions: pools, and running sums and products. */

import { type HloOps, tf } from "@passmill/dialects";
import { DYNAMIC, elementCount, isStatic, type Operation, type Shape, sameShape, type Value } from "@passmill/ir";
import type { Tf } from "./builder.ts";
import { classOf, FLOATS, NUMBERS, requireClass } from "./elements.ts";
import { quotient } from "./elementwise.ts";
import { combinerOf } from "./formulas.ts";
import { isAll } from "./producers.ts";
import { allOnes, leave, type Rules, rankedShape } from "./rules.ts";

interface Window {
  readonly input: Value;
  readonly initial: Value;
  readonly combiner: string | undefined;
  readonly ksize: Shape;
  readonly strides: Shape;
  readonly low: Shape;
  readonly high: Shape;
}

/** Undefined unless `op` slides an undilated window over one tensor. */
function windowOf(hlo: HloOps, op: Operation | undefined): Window | undefined {
  const view = hlo.reduce_window.match(op);
  if (!op || view?.inputs.length !== 1 || !allOnes(view.base_dilations) || !allOnes(view.window_dilations)) {
    return undefined;
  }
  const { inputs, init_values, window_dimensions: ksize, window_strides, padding } = view;
  if (inputs[0].element !== op.result.element) return undefined;
  const [low, high] = [0, 1].map((edge) => ksize.map((_, axis) => padding?.[axis]?.[edge] ?? 0));
  const strides = ksize.map((_, axis) => window_strides?.[axis] ?? 1);
  return { input: inputs[0], initial: init_values[0], combiner: combinerOf(op.body), ksize, strides, low, high };
}

function isUnit({ ksize, strides, low, high }: Window, axis: number): boolean {
  return ksize[axis] === 1 && strides[axis] === 1 && low[axis] === 0 && high[axis] === 0;
}

function paddingOf({ input, ksize, strides, low, high }: Window): "VALID" | "SAME" | undefined {
  if (!low.some(Boolean) && !high.some(Boolean)) return "VALID";
  const isSame = rankedShape(input).every((size, axis) => {
    if (size === DYNAMIC && strides[axis] !== 1) return false;
    const covered = size === DYNAMIC ? 1 : size % strides[axis] || strides[axis];
    const total = Math.max(ksize[axis] - covered, 0);
    return low[axis] === Math.floor(total / 2) && high[axis] === Math.ceil(total / 2);
  });
  return isSame ? "SAME" : undefined;
}

/** Whether the window leaves the batch alone, and the features, which come second or last. */
function isOverImage(window: Window): boolean {
  const rank = window.ksize.length;
  return (rank === 4 || rank === 5) && isUnit(window, 0) && (isUnit(window, 1) || isUnit(window, rank - 1));
}

/** Without `padding`, the initial value is written out around the input. */
function pool(b: Tf, window: Window, kind: "Max" | "Avg", padding: "VALID" | "SAME" | undefined): Value {
  const { ksize, strides, low, high, initial } = window;
  const rank = ksize.length;
  const isLast = isUnit(window, rank - 1);
  requireClass(window.input, FLOATS);
  if (!isOverImage(window)) {
    leave("pools over other axes than the two or three spatial ones of an image");
  }
  const input = padding ? window.input : b.pad(window.input, low, high, initial);
  const common = { input, ksize, strides, padding: padding ?? "VALID" };
  if (rank === 5)
    return b.op(kind === "Max" ? tf.MaxPool3D : tf.AvgPool3D, { ...common, data_format: isLast ? "NDHWC" : "NCDHW" });
  const image = { ...common, data_format: isLast ? "NHWC" : "NCHW" } as const;
  return kind === "Max" ? b.op(tf.MaxPool, image) : b.op(tf.AvgPool, image);
}

/** A window as long as its axis, padded on one side so that it ends, or starts, at each element. */
function running(b: Tf, window: Window, definition: typeof tf.Cumsum): Value {
  const { input, ksize, strides, low, high } = window;
  const [axis, ...others] = ksize.flatMap((_, it) => (isUnit(window, it) ? [] : [it]));
  if (axis === undefined) return input;
  const size = rankedShape(input)[axis];
  const isOneSided = low[axis] + high[axis] === size - 1 && low[axis] * high[axis] === 0;
  if (others.length || ksize[axis] !== size || strides[axis] !== 1 || !isOneSided) {
    leave("sums or multiplies over a window that is neither a running total nor part of an average");
  }
  requireClass(input, NUMBERS);
  return b.op(definition, { x: input, axis: b.scalar(axis), reverse: low[axis] === 0 });
}

/** A window's sum, over its size or over the same sum of ones, which leaves the padding out of the count. */
function average(hlo: HloOps, b: Tf, sum: Value, divisor: Value): Value | undefined {
  const [window, count] = [sum, divisor].map(({ op }) => {
    const it = windowOf(hlo, op);
    return it?.combiner === "add" && isAll(hlo, it.initial, 0) ? it : undefined;
  });
  if (!window || classOf(sum) !== "float" || !isOverImage(window)) return undefined;
  if (isAll(hlo, divisor, elementCount(window.ksize))) return pool(b, window, "Avg", undefined);
  const padding = paddingOf(window);
  if (!padding || !count || !isAll(hlo, count.input, 1) || !isStatic(count.input.shape)) return undefined;
  const geometry = ({ input, ksize, strides, low, high }: Window): Shape =>
    [rankedShape(input), ksize, strides, low, high].flat();
  return sameShape(geometry(window), geometry(count)) ? pool(b, window, "Avg", padding) : undefined;
}

export function addWindows(rules: Rules, hlo: HloOps): void {
  rules.add(hlo.divide, ({ lhs, rhs }, b) => average(hlo, b, lhs, rhs) ?? quotient(b, lhs, rhs));
  rules.add(hlo.reduce_window, (_, b, op) => {
    const window = windowOf(hlo, op) ?? leave("has dilations, several inputs, or a wider result");
    const { combiner, initial } = window;
    if (combiner === "add" && isAll(hlo, initial, 0)) return running(b, window, tf.Cumsum);
    if (combiner === "multiply" && isAll(hlo, initial, 1)) return running(b, window, tf.Cumprod);
    if (combiner !== "maximum") leave("has a reducer or an initial value that TensorFlow has no pool for");
    const pooled = pool(b, window, "Max", paddingOf(window));
    return isAll(hlo, initial, -Infinity) ? pooled : b.binary(tf.Maximum, pooled, initial);
  });
}
