/** The geometry of convolutions, pools and patches: where the axes are, and how a window slides along each. */

import { attr, attributeCodec, DYNAMIC, i64, invalid, type RequiredCodec, type Shape } from "@passmill/ir";

export interface ImageLayout {
  readonly batch: number;
  readonly feature: number;
  readonly spatial: readonly number[];
}

export function imageLayout(format: string, rank: number): ImageLayout {
  const first = format.startsWith("NC") || format === "CHANNELS_FIRST";
  const spatial = Array.from({ length: Math.max(0, rank - 2) }, (_, i) => i + (first ? 2 : 1));
  return { batch: 0, feature: first ? 1 : rank - 1, spatial };
}

/** One item for each axis, in the layout's order. */
export function inLayout<T>(layout: ImageLayout, batch: T, spatial: readonly T[], feature: T): T[] {
  return layout.feature === 1 ? [batch, feature, ...spatial] : [batch, ...spatial, feature];
}

export interface WindowAxis {
  /** The number of taps, which is DYNAMIC for a filter of unknown size. */
  readonly size: number;
  readonly stride: number;
  readonly dilation: number;
  /** "SAME" pads so that the result has ceil(input / stride) elements, with the odd one at the high end. */
  readonly padding: "SAME" | readonly [low: number, high: number];
}

export interface WindowAttributes {
  readonly strides: readonly number[];
  readonly padding: "SAME" | "VALID" | "EXPLICIT";
  readonly dilations?: readonly number[];
  readonly explicit_paddings?: readonly number[];
}

function checkPerAxis(name: string, values: readonly number[], rank: number): void {
  if (values.length !== rank) invalid(`needs ${rank} values in ${name}, but has ${values.length}`);
  if (values.some((value) => value < 1)) invalid(`needs positive ${name}, but has [${values.join(", ")}]`);
}

/** The window on every axis of the input. */
export function windowAxes(sizes: Shape, attributes: WindowAttributes): WindowAxis[] {
  const { strides, padding, dilations = [], explicit_paddings: pads = [] } = attributes;
  const rank = sizes.length;
  checkPerAxis("strides", strides, rank);
  if (dilations.length) checkPerAxis("dilations", dilations, rank);
  if (padding === "EXPLICIT" && (pads.length !== 2 * rank || pads.some((pad) => pad < 0))) {
    invalid(`needs ${2 * rank} explicit_paddings that are not negative, but has [${pads.join(", ")}]`);
  }
  return sizes.map((size, i) => ({
    size,
    stride: strides[i],
    dilation: dilations[i] ?? 1,
    padding: padding === "SAME" ? padding : padding === "VALID" ? [0, 0] : [pads[2 * i], pads[2 * i + 1]],
  }));
}

/** The windows of a pool, whose size is given like its strides. */
export function poolAxes(rank: number, ksize: readonly number[], attributes: WindowAttributes): WindowAxis[] {
  checkPerAxis("ksize", ksize, rank);
  return windowAxes(ksize, attributes);
}

/** How many elements of the input one window reaches over. */
export function windowSpan({ size, dilation }: WindowAxis): number {
  return (size - 1) * dilation + 1;
}

/** Whether the window leaves this axis as it is. */
export function isUnitWindow({ size, stride, padding }: WindowAxis): boolean {
  return size === 1 && stride === 1 && (padding === "SAME" || padding[0] + padding[1] === 0);
}

/** How many windows fit along `input` elements. */
export function windowCount(input: number, axis: WindowAxis): number {
  const { size, stride, padding } = axis;
  if (input === DYNAMIC) return DYNAMIC;
  if (padding === "SAME") return Math.ceil(input / stride);
  if (size === DYNAMIC) return DYNAMIC;
  const padded = input + padding[0] + padding[1];
  const count = Math.trunc((padded - windowSpan(axis) + stride) / stride);
  if (count < 0) invalid(`slides a window of ${windowSpan(axis)} elements over only ${padded}`);
  return Math.abs(count);
}

export function windowCounts(input: Shape, axes: readonly WindowAxis[]): number[] {
  return axes.map((axis, i) => windowCount(input[i], axis));
}

/** `[1, 2, 2, 1]`, which TensorFlow takes only with 64-bit elements. */
export const perAxisAttribute: RequiredCodec<readonly number[]> = attr.listOf(
  attributeCodec(
    "a 64-bit integer",
    (it) => (it.kind === "integer" && it.type === i64 ? Number(it.value) : undefined),
    attr.int.encode,
  ),
);

export const implicitPadding = attr.oneOf("SAME", "VALID");
export const anyPadding = attr.oneOf("SAME", "VALID", "EXPLICIT");
export const imageFormat = attr.oneOf("NHWC", "NCHW").or("NHWC");
export const volumeFormat = attr.oneOf("NDHWC", "NCDHW").or("NDHWC");
