/**
 * The custom forms of HLO ops, by name. Both dialects spell the ops of `SHARED` alike; MHLO leaves the others in the
 * generic form.
 */

import { elementOf, type OpSyntax, type Type, tensorType, tupleType } from "@passmill/ir";
import {
  type Clause,
  CONSTANT_SYNTAX,
  FUNCTIONAL,
  formSyntax,
  impliedTypes,
  orFunctional,
  SAME_TYPE,
  type TypeForm,
} from "../syntax.ts";
import {
  COMPARISON_DIRECTION,
  COMPARISON_TYPE,
  CONVOLUTION_WINDOW,
  DOT_ALGORITHM,
  DOT_DIMENSIONS,
  FLOAT_FORMAT,
  field,
  leadingName,
  Plain,
  SLICE_RANGES,
  TUPLE_INDEX,
} from "./syntax-clauses.ts";
import { BARRIER_SYNTAX, REDUCE_SYNTAX, RETURN_SYNTAX, topKSyntax, WHILE_SYNTAX } from "./syntax-regions.ts";

const SAME = orFunctional(SAME_TYPE);
const form = (types: TypeForm, ...clauses: Clause[]): OpSyntax => formSyntax({ clauses, types });
const functional = (...clauses: Clause[]): OpSyntax => form(FUNCTIONAL, ...clauses);

function partsOf(complex: Type): Type {
  const element = elementOf(complex);
  return complex.kind === "tensor" && element.kind === "complex" ? tensorType(complex.shape, element.part) : complex;
}

const COMPLEX_TYPES = impliedTypes(
  (op) => op.results,
  ([type]) => [[partsOf(type), partsOf(type)], [type]],
);
const SELECT_TYPES = impliedTypes(
  (op) => [op.operands[0], op.result],
  ([predicate, type = predicate]) => [[predicate, type, type], [type]],
);
const TUPLE_TYPES = impliedTypes(
  (op) => op.results,
  ([type]) => (type.kind === "tuple" ? [type.members, [type]] : [[type], [tupleType([type])]]),
);

function each(names: string, syntax: OpSyntax): Record<string, OpSyntax> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, syntax]));
}

const SHARED: Readonly<Record<string, OpSyntax>> = {
  ...each(
    `abs acos acosh add after_all and asin asinh atan2 atanh cbrt ceil clamp convert copy cosh cosine
    count_leading_zeros divide erf exponential exponential_minus_one floor imag log log_plus_one logistic maximum
    minimum mulhi multiply negate not or popcnt power real remainder round_nearest_afz round_nearest_even rsqrt
    shift_left shift_right_arithmetic shift_right_logical sign sine sinh sqrt subtract tan tanh uniform_dequantize
    uniform_quantize xor`,
    form(SAME),
  ),
  ...each(
    `add_dependency bitcast bitcast_convert dynamic_pad dynamic_reshape dynamic_update_slice is_finite
    real_dynamic_slice reshape`,
    functional(),
  ),
  ...each("create_token partition_id replica_id", form(SAME_TYPE)),
  compare: formSyntax({ lead: COMPARISON_DIRECTION, clauses: [COMPARISON_TYPE], types: FUNCTIONAL }),
  complex: form(orFunctional(COMPLEX_TYPES)),
  composite: formSyntax({ lead: leadingName("name", "string"), types: FUNCTIONAL }),
  constant: CONSTANT_SYNTAX,
  convolution: formSyntax({ parentheses: true, clauses: [CONVOLUTION_WINDOW], types: FUNCTIONAL }),
  custom_call: formSyntax({ lead: leadingName("call_target_name", "symbol"), parentheses: true, types: FUNCTIONAL }),
  get_tuple_element: functional(TUPLE_INDEX),
  optimization_barrier: BARRIER_SYNTAX,
  reduce: REDUCE_SYNTAX,
  reduce_precision: form(SAME, FLOAT_FORMAT),
  return: RETURN_SYNTAX,
  select: form(orFunctional(SELECT_TYPES)),
  topk: topKSyntax(field("k", "k", Plain.integer), field("largest", "largest", Plain.boolean)),
  tuple: form(TUPLE_TYPES),
  while: WHILE_SYNTAX,
};

const dim = (name: string): Clause => field("dim", name, Plain.integer);
const dims = (name: string): Clause => field("dims", name, Plain.integers);
const PRECISION = field("precision", "precision_config", Plain.words);

const STABLEHLO: Readonly<Record<string, OpSyntax>> = {
  ...SHARED,
  ...each("broadcast_in_dim dynamic_broadcast_in_dim", functional(dims("broadcast_dimensions"))),
  ...each("concatenate get_dimension_size set_dimension_size", functional(dim("dimension"))),
  ...each("einsum unary_einsum", functional(field("config", "einsum_config", Plain.string))),
  broadcast: functional(field("sizes", "broadcast_sizes", Plain.integers)),
  cholesky: form(SAME, field("lower", "lower", Plain.boolean)),
  dot: functional(PRECISION),
  dot_general: functional(DOT_DIMENSIONS, PRECISION, DOT_ALGORITHM),
  dynamic_iota: functional(dim("iota_dimension")),
  dynamic_slice: functional(field("sizes", "slice_sizes", Plain.integers)),
  fft: functional(field("type", "fft_type", Plain.word), field("length", "fft_length", Plain.integers)),
  iota: form(SAME_TYPE, field("dim", "iota_dimension", Plain.integer, "")),
  pad: functional(
    field("low", "edge_padding_low", Plain.integers),
    field("high", "edge_padding_high", Plain.integers),
    field("interior", "interior_padding", Plain.integers),
  ),
  reverse: form(SAME, dims("dimensions")),
  rng: functional(field("distribution", "rng_distribution", Plain.word)),
  rng_bit_generator: functional(field("algorithm", "rng_algorithm", Plain.word)),
  slice: functional(SLICE_RANGES),
  transpose: functional(dims("permutation")),
};

export function hloSyntax(dialect: string, name: string): OpSyntax | undefined {
  return (dialect === "stablehlo" ? STABLEHLO : SHARED)[name];
}
