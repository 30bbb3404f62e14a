/** What a plugin imports as `passmill/plugin`: the words that Passmill's own ops, lowerings and passes are written in. */

export { func, mhlo, tf } from "@passmill/dialects";
export {
  type Attribute,
  attr,
  type Block,
  bf16,
  boolAttr,
  constantOf,
  type DenseAttr,
  DYNAMIC,
  defineOp,
  denseOf,
  f16,
  f32,
  f64,
  floatAttr,
  i1,
  i8,
  i16,
  i32,
  i64,
  integerAttr,
  invalid,
  type Operation,
  Rewriter,
  type Shape,
  splatOf,
  stringAttr,
  symbolName,
  Trait,
  type Type,
  tensorType,
  ui8,
  ui16,
  ui32,
  ui64,
  unsupported,
  type Value,
} from "@passmill/ir";
export type { Hlo } from "./lower/builder.ts";
export { lower, lowerAs } from "./lower/lowering.ts";
export { functionPass, modulePass, option, type Pass } from "./manager/pass.ts";
export type { Program } from "./manager/program.ts";
export { addPass, type Stage } from "./registry.ts";
