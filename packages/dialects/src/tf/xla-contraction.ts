/** XLA's own convolution and dot. Their dimension numbers and precisions are serialized protocol buffers. */

import {
  attr,
  defineOp,
  invalid,
  type Knowledge,
  type Operation,
  stringToBytes,
  Trait,
  unsupported,
  type Value,
  type ViewOf,
} from "@passmill/ir";
import { mhlo } from "../hlo/index.ts";
import { requireRank } from "./operands.ts";
import { respell } from "./respell.ts";
import { agreedSize } from "./sizes.ts";

/** The values of each field of a message that holds only small unsigned integers, packed or not. */
export function integerFields(message: string, name: string): (field: number) => number[] {
  const bytes = stringToBytes(message);
  const fields = new Map<number, number[]>();
  let at = 0;
  const varint = (): number => {
    let value = 0;
    for (let weight = 1; at < bytes.length && weight < 2 ** 32; weight *= 128) {
      value += (bytes[at] & 127) * weight;
      if (bytes[at++] < 128) return value;
    }
    return invalid(`has ${name} that cannot be read at byte ${at}`);
  };
  while (at < bytes.length) {
    const tag = varint();
    const values = fields.get(tag >> 3) ?? [];
    fields.set(tag >> 3, values);
    if ((tag & 7) === 0) values.push(varint());
    else if ((tag & 7) === 2) for (const end = varint() + at; at < end; ) values.push(varint());
    else invalid(`has ${name} with a field of wire type ${tag & 7}`);
  }
  return (field) => fields.get(field) ?? [];
}

const PRECISIONS = ["DEFAULT", "HIGH", "HIGHEST"] as const;

export function xlaPrecisions(precision_config: string): (typeof PRECISIONS)[number][] | undefined {
  const field = integerFields(precision_config, "a precision_config");
  if (field(2).some(Boolean) || field(1).some((precision) => precision >= PRECISIONS.length)) {
    unsupported("unsupported-attribute", "asks for a special dot algorithm", "Use DEFAULT, HIGH or HIGHEST precision.");
  }
  return field(1).some(Boolean) ? [0, 1].map((i) => PRECISIONS[field(1)[i] ?? 0]) : undefined;
}

const protos = { dimension_numbers: attr.string, precision_config: attr.string };

/** The HLO op that an XlaDot is, but for its precision. */
export function asHloDot({
  lhs,
  rhs,
  dimension_numbers,
}: {
  lhs: Value;
  rhs: Value;
  dimension_numbers: string;
}): ViewOf<typeof mhlo.dot_general> {
  const field = integerFields(dimension_numbers, "dimension_numbers");
  const dot_dimension_numbers = {
    lhs_contracting_dimensions: field(1),
    rhs_contracting_dimensions: field(2),
    lhs_batching_dimensions: field(3),
    rhs_batching_dimensions: field(4),
  };
  return { lhs, rhs, dot_dimension_numbers, precision_config: undefined, algorithm: undefined };
}

function dot(name: string) {
  return defineOp(name, {
    operands: ["lhs", "rhs"],
    attributes: protos,
    infer: (view, op, known) => mhlo.dot_general.rules.infer?.(asHloDot(view), op, known),
  });
}

export const XlaDot = dot("tf.XlaDot");
export const XlaDotV2 = dot("tf.XlaDotV2");

const CONVOLUTION = [
  "lhs",
  "rhs",
  "window_strides",
  "padding",
  "lhs_dilation",
  "rhs_dilation",
  "feature_group_count",
] as const;

export type XlaConvolution = Readonly<Record<(typeof CONVOLUTION)[number], Value>> & {
  readonly dimension_numbers: string;
  readonly batch_group_count?: number;
};

/** The HLO op that an XlaConv is, but for its precision. `intsOf` reads the operands that describe its window. */
export function asHloConvolution(
  view: XlaConvolution,
  intsOf: (operand: Value) => readonly number[],
): ViewOf<typeof mhlo.convolution> {
  const field = integerFields(view.dimension_numbers, "dimension_numbers");
  const one = (number: number): number => field(number).at(-1) ?? 0;
  const dimension_numbers = {
    input: { batch: one(7), feature: one(8), spatial: field(11) },
    kernel: { input: one(3), output: one(4), spatial: field(6) },
    output: { batch: one(9), feature: one(10), spatial: field(12) },
  };
  const count = field(11).length;
  for (const roles of Object.values(dimension_numbers)) {
    const axes: number[] = Object.values(roles).flat();
    if (axes.length !== count + 2 || axes.some((_, axis) => !axes.includes(axis))) {
      invalid(`has the dimension numbers [${axes.join(", ")}], which do not name each of ${count + 2} axes once`);
    }
  }
  const perAxis = (name: (typeof CONVOLUTION)[number], each = 1): readonly number[] | undefined => {
    const ints = intsOf(view[name]);
    if (ints.length) agreedSize(ints.length, each * count, `given and expected lengths of ${name}`);
    return ints.length ? ints : undefined;
  };
  const padding = perAxis("padding", 2);
  return {
    lhs: view.lhs,
    rhs: view.rhs,
    dimension_numbers,
    window_strides: perAxis("window_strides"),
    padding: padding && field(11).map((_, i) => [padding[2 * i], padding[2 * i + 1]]),
    lhs_dilation: perAxis("lhs_dilation"),
    rhs_dilation: perAxis("rhs_dilation"),
    window_reversal: undefined,
    feature_group_count: intsOf(view.feature_group_count)[0],
    batch_group_count: view.batch_group_count ?? 1,
    precision_config: undefined,
  };
}

function xlaConvolutionRule(view: XlaConvolution, op: Operation, known: Knowledge) {
  for (const name of ["window_strides", "lhs_dilation", "rhs_dilation"] as const) requireRank(view[name], 1, name);
  agreedSize(requireRank(view.padding, 2, "padding")[1], 2, "given and expected lengths of a padding pair");
  requireRank(view.feature_group_count, 0, "feature_group_count");
  if (CONVOLUTION.slice(2).some((name) => !known.constant(view[name]) || known.constant(view[name])?.handle))
    return undefined;
  const convolution = asHloConvolution(view, (operand) => known.constant(operand)?.numbers() ?? []);
  return mhlo.convolution.rules.infer?.(convolution, op, known);
}

export const XlaConvV2 = defineOp("tf.XlaConvV2", {
  operands: CONVOLUTION,
  attributes: { ...protos, batch_group_count: attr.int.or(1) },
  traits: Trait.UncheckedShapes,
  infer: xlaConvolutionRule,
});

export const XlaConv = defineOp("tf.XlaConv", {
  operands: CONVOLUTION,
  attributes: protos,
  traits: Trait.UncheckedShapes,
  infer: xlaConvolutionRule,
  canonicalize: (view, op, rewriter) => respell(op, rewriter, XlaConvV2, { ...view, batch_group_count: 1 }),
});
