/** HLO's constants and elementwise ops. Operands have one shape: nothing broadcasts by itself. */

import {
  attr,
  compatibleShapes,
  complexType,
  i1,
  invalid,
  meetShapes,
  type Shape,
  shapeText,
  Trait,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { type HloKit, shaped } from "./kit.ts";

export const COMPARISONS = ["EQ", "NE", "GE", "GT", "LE", "LT"] as const;
export const COMPARISON_TYPES = ["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"] as const;
export type Comparison = (typeof COMPARISONS)[number];

function commonShape(a: Shape | undefined, b: Shape | undefined): Shape | undefined {
  if (a === b) return a;
  if (!compatibleShapes(a, b)) invalid(`needs operands of one shape, but has ${shapeText(a)} and ${shapeText(b)}`);
  return meetShapes(a, b);
}

function commonType(a: Value, b: Value): Type {
  if (a.type === b.type) return a.type;
  if (a.element !== b.element && a.element.kind !== "opaque") {
    invalid(`needs operands of one element type, but has ${a.element.text} and ${b.element.text}`);
  }
  return shaped(commonShape(a.shape, b.shape), a);
}

function realPart({ shape, element }: Value): Type {
  return tensorType(shape, element.kind === "complex" ? element.part : element);
}

export function elementwiseOps(kit: HloKit) {
  const traits = Trait.Elementwise;
  const unary = (name: string, infer = (operand: Value): Type => operand.type) =>
    kit.op(name, { operands: ["operand"], traits, infer: ({ operand }) => infer(operand) });
  const binary = (name: string, more = 0) =>
    kit.op(name, { operands: ["lhs", "rhs"], traits: traits | more, infer: ({ lhs, rhs }) => commonType(lhs, rhs) });
  const commutative = (name: string) => binary(name, Trait.Commutative);
  /** A scalar stands for every element. */
  const orScalar = ({ shape }: Value): Shape | undefined => (shape?.length === 0 ? undefined : shape);

  return {
    constant: kit.op("constant", {
      attributes: { value: attr.any },
      traits: Trait.Constant,
      infer: ({ value }) => (value.kind === "dense" ? value.type : undefined),
    }),

    abs: unary("abs", realPart),
    cbrt: unary("cbrt"),
    ceil: unary("ceil"),
    cosine: unary("cosine"),
    count_leading_zeros: unary("count_leading_zeros"),
    exponential: unary("exponential"),
    exponential_minus_one: unary("exponential_minus_one"),
    floor: unary("floor"),
    imag: unary("imag", realPart),
    is_finite: unary("is_finite", ({ shape }) => tensorType(shape, i1)),
    log: unary("log"),
    log_plus_one: unary("log_plus_one"),
    logistic: unary("logistic"),
    negate: unary("negate"),
    not: unary("not"),
    popcnt: unary("popcnt"),
    real: unary("real", realPart),
    round_nearest_afz: unary("round_nearest_afz"),
    round_nearest_even: unary("round_nearest_even"),
    rsqrt: unary("rsqrt"),
    sign: unary("sign"),
    sine: unary("sine"),
    sqrt: unary("sqrt"),
    tan: unary("tan"),
    tanh: unary("tanh"),

    add: commutative("add"),
    and: commutative("and"),
    atan2: binary("atan2"),
    divide: binary("divide"),
    maximum: commutative("maximum"),
    minimum: commutative("minimum"),
    multiply: commutative("multiply"),
    or: commutative("or"),
    power: binary("power"),
    remainder: binary("remainder"),
    shift_left: binary("shift_left"),
    shift_right_arithmetic: binary("shift_right_arithmetic"),
    shift_right_logical: binary("shift_right_logical"),
    subtract: binary("subtract"),
    xor: commutative("xor"),

    complex: kit.op("complex", {
      operands: ["lhs", "rhs"],
      traits,
      infer: ({ lhs, rhs }) => tensorType(commonShape(lhs.shape, rhs.shape), complexType(lhs.element)),
    }),
    compare: kit.op("compare", {
      operands: ["lhs", "rhs"],
      attributes: {
        comparison_direction: kit.enumeration("comparison_direction", COMPARISONS),
        compare_type: kit.enumeration("comparison_type", COMPARISON_TYPES).optional,
      },
      traits,
      verify: ({ lhs, rhs }) => void commonType(lhs, rhs),
      infer: ({ lhs, rhs }) => tensorType(commonShape(lhs.shape, rhs.shape), i1),
    }),
    select: kit.op("select", {
      operands: ["pred", "on_true", "on_false"],
      traits,
      infer({ pred, on_true, on_false }) {
        if (pred.element !== i1) invalid(`needs a predicate of i1, but has ${pred.type.text}`);
        commonShape(orScalar(pred), on_true.shape);
        return commonType(on_true, on_false);
      },
    }),
    clamp: kit.op("clamp", {
      operands: ["min", "operand", "max"],
      traits,
      infer({ min, operand, max }) {
        commonShape(commonShape(orScalar(min), orScalar(max)), operand.shape);
        return operand.type;
      },
    }),
    convert: kit.op("convert", {
      operands: ["operand"],
      traits,
      infer: ({ operand }, op) => shaped(operand.shape, op.result),
      fold: ({ operand }, op) => (operand.type === op.result.type ? operand : undefined),
    }),
    bitcast_convert: kit.op("bitcast_convert", { operands: ["operand"] }),
    reduce_precision: kit.op("reduce_precision", {
      operands: ["operand"],
      attributes: { exponent_bits: attr.int32, mantissa_bits: attr.int32 },
      traits,
      infer: ({ operand }) => operand.type,
    }),
  };
}
