/** CHLO: special functions, and binary ops that broadcast by themselves. */

import { attr, defineDialect, defineOp, i1, i64, Trait, tensorType } from "@passmill/ir";
import { ARROW, CONSTANT_SYNTAX, FUNCTIONAL, formSyntax } from "../syntax.ts";
import { TOP_K } from "./composite.ts";
import { COMPARISON_TYPES, COMPARISONS } from "./elementwise.ts";
import { enumerationOf } from "./kit.ts";
import { field, Plain } from "./syntax-clauses.ts";
import { topKSyntax } from "./syntax-regions.ts";

defineDialect({ name: "chlo", allowsUnknownOps: true });

const traits = Trait.Elementwise;
const arrow = formSyntax({ types: ARROW });
const functional = formSyntax({ types: FUNCTIONAL });
const broadcast_dimensions = attr.denseArrayOf(i64).optional;

function table<const Name extends string, T>(names: readonly Name[], define: (name: string) => T): Record<Name, T> {
  // There is one entry for each name.
  return Object.fromEntries(names.map((name) => [name, define(`chlo.${name}`)])) as Record<Name, T>;
}

export const chlo = {
  ...table(
    [
      "_asin_acos_kernel",
      "acos",
      "acosh",
      "asin",
      "asinh",
      "atan",
      "atanh",
      "bessel_i1e",
      "conj",
      "cosh",
      "digamma",
      "erf",
      "erf_inv",
      "erfc",
      "lgamma",
      "sinh",
      "square",
      "tan",
    ],
    (name) => defineOp(name, { operands: ["operand"], traits, infer: ({ operand }) => operand.type, syntax: arrow }),
  ),
  ...table(["is_inf", "is_neg_inf", "is_pos_inf"], (name) =>
    defineOp(name, {
      operands: ["operand"],
      traits,
      infer: ({ operand }) => tensorType(operand.shape, i1),
      syntax: arrow,
    }),
  ),
  ...table(["mulhi", "next_after", "polygamma", "zeta"], (name) =>
    defineOp(name, { operands: ["lhs", "rhs"], traits, infer: ({ lhs }) => lhs.type, syntax: arrow }),
  ),
  ...table(
    [
      "broadcast_add",
      "broadcast_and",
      "broadcast_atan2",
      "broadcast_complex",
      "broadcast_divide",
      "broadcast_maximum",
      "broadcast_minimum",
      "broadcast_multiply",
      "broadcast_next_after",
      "broadcast_or",
      "broadcast_polygamma",
      "broadcast_power",
      "broadcast_remainder",
      "broadcast_shift_left",
      "broadcast_shift_right_arithmetic",
      "broadcast_shift_right_logical",
      "broadcast_subtract",
      "broadcast_xor",
      "broadcast_zeta",
    ],
    (name) => defineOp(name, { operands: ["lhs", "rhs"], attributes: { broadcast_dimensions }, syntax: functional }),
  ),
  broadcast_compare: defineOp("chlo.broadcast_compare", {
    operands: ["lhs", "rhs"],
    attributes: {
      broadcast_dimensions,
      comparison_direction: enumerationOf("chlo", "comparison_direction", COMPARISONS),
      compare_type: enumerationOf("chlo", "comparison_type", COMPARISON_TYPES).optional,
    },
    syntax: functional,
  }),
  broadcast_select: defineOp("chlo.broadcast_select", {
    operands: ["pred", "on_true", "on_false"],
    syntax: functional,
  }),
  constant: defineOp("chlo.constant", {
    attributes: { value: attr.any },
    traits: Trait.Constant,
    syntax: CONSTANT_SYNTAX,
  }),
  constant_like: defineOp("chlo.constant_like", { operands: ["operand"], attributes: { value: attr.any } }),
  top_k: defineOp("chlo.top_k", {
    ...TOP_K,
    attributes: { k: attr.int },
    syntax: topKSyntax(field("k", "k", Plain.integer)),
  }),
};
