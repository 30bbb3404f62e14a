/** HLO's tuples, and the ops that stand for several simpler ones. Inputs hold them; Passmill's lowerings need none. */

import {
  attr,
  DYNAMIC,
  i32,
  invalid,
  Trait,
  type Type,
  tensorType,
  tupleType,
  typesOf,
  type Value,
} from "@passmill/ir";
import { calleeNamed } from "../type-checks.ts";
import { checkAxes, type HloKit, shaped } from "./kit.ts";

export function compositeOps(kit: HloKit) {
  const normalization = { epsilon: attr.float, feature_index: attr.int };
  const einsum = { einsum_config: attr.string };
  return {
    tuple: kit.op("tuple", { operands: ["...values"], infer: ({ values }) => tupleType(typesOf(values)) }),
    get_tuple_element: kit.op("get_tuple_element", {
      operands: ["operand"],
      attributes: { index: attr.int32 },
      infer: ({ operand: { type }, index }) =>
        (type.kind === "tuple" && type.members[index]) || invalid(`cannot take member ${index} of ${type.text}`),
    }),
    broadcast: kit.op("broadcast", {
      operands: ["operand"],
      attributes: { broadcast_sizes: kit.ints },
      infer({ operand, broadcast_sizes: sizes }) {
        if (sizes.some((size) => size < 0)) invalid(`has a negative size in [${sizes.join(", ")}]`);
        return shaped(operand.shape && [...sizes, ...operand.shape], operand);
      },
    }),
    set_dimension_size: kit.op("set_dimension_size", {
      operands: ["operand", "size"],
      attributes: { dimension: attr.int },
      verify: ({ operand: { shape }, dimension }) => shape && checkAxes("dimension", [dimension], shape.length),
    }),
    dot: kit.op("dot", { operands: ["lhs", "rhs"], attributes: { precision_config: kit.precisions } }),
    einsum: kit.op("einsum", { operands: ["lhs", "rhs"], attributes: einsum }),
    unary_einsum: kit.op("unary_einsum", { operands: ["operand"], attributes: einsum }),
    torch_index_select: kit.op("torch_index_select", {
      operands: ["operand", "index"],
      attributes: { dim: attr.int, batch_dims: attr.int },
    }),
    map: kit.op("map", {
      operands: ["...inputs"],
      attributes: { dimensions: kit.ints },
      regions: 1,
      traits: Trait.SingleBlock,
    }),
    batch_norm_inference: kit.op("batch_norm_inference", {
      operands: ["operand", "scale", "offset", "mean", "variance"],
      attributes: normalization,
      infer: ({ operand }) => operand.type,
    }),
    batch_norm_training: kit.op("batch_norm_training", {
      operands: ["operand", "scale", "offset"],
      attributes: normalization,
      results: 3,
      infer: ({ operand, scale }) => [operand.type, scale.type, scale.type],
    }),
    batch_norm_grad: kit.op("batch_norm_grad", {
      operands: ["operand", "scale", "mean", "variance", "grad_output"],
      attributes: normalization,
      results: 3,
      infer: ({ operand, scale }) => [operand.type, scale.type, scale.type],
    }),
    uniform_quantize: kit.op("uniform_quantize", { operands: ["operand"] }),
    uniform_dequantize: kit.op("uniform_dequantize", { operands: ["operand"] }),
    composite: kit.op("composite", {
      operands: ["...inputs"],
      attributes: {
        name: attr.string,
        decomposition: attr.symbol,
        composite_attributes: attr.dictionary.optional,
        version: attr.int32.or(0),
      },
      results: "variadic",
      regions: "variadic",
      verify({ decomposition }, _, symbols) {
        calleeNamed(symbols, decomposition, "stands for");
      },
      effects: () => "unknown",
    }),
  };
}

/** The ops with a custom form that StableHLO has no twin of. MHLO's other private ops are carried along as unknown. */
export function defineMhloOnlyOps(kit: HloKit): void {
  const traits = Trait.Elementwise;
  for (const name of ["acos", "acosh", "asin", "asinh", "atanh", "copy", "cosh", "erf", "sinh"]) {
    kit.op(name, { operands: ["operand"], traits, infer: ({ operand }) => operand.type });
  }
  kit.op("mulhi", { operands: ["lhs", "rhs"], traits, infer: ({ lhs }) => lhs.type });
  kit.op("bitcast", { operands: ["operand"] });
  kit.op("add_dependency", { operands: ["operand", "token"], infer: ({ operand }) => operand.type });
  kit.op("topk", { ...TOP_K, attributes: { k: attr.int, largest: attr.bool.or(true) } });
}

export const TOP_K = {
  operands: ["operand"],
  results: 2,
  infer({ operand, k }: { operand: Value; k: number }): Type[] {
    const size = operand.shape ? (operand.shape.at(-1) ?? invalid("cannot pick from a scalar")) : DYNAMIC;
    if (k < 0 || (size !== DYNAMIC && k > size)) invalid(`cannot pick ${k} elements from ${operand.type.text}`);
    const shape = operand.shape?.with(-1, k);
    return [shaped(shape, operand), tensorType(shape, i32)];
  },
} as const;
