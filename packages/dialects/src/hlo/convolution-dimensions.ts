/** The `dimension_numbers` of a convolution, and their two spellings. */

import type { Ints } from "./kit.ts";

/** Where each role sits among the dimensions of a convolution's input, kernel and output. */
export interface ConvolutionDimensions {
  readonly input: { readonly batch: number; readonly feature: number; readonly spatial: Ints };
  readonly kernel: { readonly input: number; readonly output: number; readonly spatial: Ints };
  readonly output: { readonly batch: number; readonly feature: number; readonly spatial: Ints };
}

/** `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`. */
export function convolutionDimensionsText({ input, kernel, output }: ConvolutionDimensions): string {
  const spell = (spatial: Ints, roles: Readonly<Record<string, number>>): string => {
    const labels: (string | number)[] = [];
    for (const [index, axis] of spatial.entries()) labels[axis] = index;
    for (const [label, axis] of Object.entries(roles)) labels[axis] = label;
    return `[${labels.join(", ")}]`;
  };
  const image = ({ batch, feature, spatial }: typeof input): string => spell(spatial, { b: batch, f: feature });
  return `${image(input)}x${spell(kernel.spatial, { i: kernel.input, o: kernel.output })}->${image(output)}`;
}

/** The axes of the two roles and then of the spatial dimensions, for the input, the kernel and the output. */
function labelledAxes(text: string): number[][] | undefined {
  const lists = /^\[([^\]]*)\]x\[([^\]]*)\]->\[([^\]]*)\]$/.exec(text)?.slice(1);
  return lists?.map((list, i) => {
    const labels = list.split(",");
    const roles = [...(i === 1 ? "io" : "bf"), ...labels.slice(2).map((_, index) => `${index}`)];
    return roles.map((role) => labels.indexOf(role));
  });
}

/** As `labelledAxes`, from `raw input_batch_dimension = 0, input_spatial_dimensions = [1, 2], ...`. */
function rawAxes(text: string): number[][] {
  const fields = new Map([...text.matchAll(/\b(\w+)=(\[[-\d,]*\]|-?\d+)/g)].map(([, key, value]) => [key, value]));
  const numbers = (key: string, fallback: string): number[] =>
    ((fields.get(key) ?? fallback).match(/-?\d+/g) ?? []).map(Number);
  return [
    ["input", "batch", "feature"],
    ["kernel", "input_feature", "output_feature"],
    ["output", "batch", "feature"],
  ].map(([side, ...roles]) => [
    ...roles.flatMap((role) => numbers(`${side}_${role}_dimension`, "0")),
    ...numbers(`${side}_spatial_dimensions`, ""),
  ]);
}

export function parseConvolutionDimensions(text: string): ConvolutionDimensions | undefined {
  const compact = text.replace(/\s/g, "");
  const lists = compact.startsWith("raw") ? rawAxes(compact.slice("raw".length)) : labelledAxes(compact);
  if (!lists) return undefined;
  const [input, kernel, output] = lists;
  if (lists.some((axes) => axes.length !== input.length || axes.some((_, i) => !axes.includes(i)))) return undefined;
  const image = ([batch, feature, ...spatial]: number[]): ConvolutionDimensions["input"] => ({
    batch,
    feature,
    spatial,
  });
  return {
    input: image(input),
    kernel: { input: kernel[0], output: kernel[1], spatial: kernel.slice(2) },
    output: image(output),
  };
}
