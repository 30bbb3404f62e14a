/** The tf_saved_model dialect: a SavedModel's variables, assets and initializers. */

import { attr, defineDialect, defineOp, Trait } from "@passmill/ir";

defineDialect({ name: "tf_saved_model" });

export const global_tensor = defineOp("tf_saved_model.global_tensor", {
  attributes: { sym_name: attr.string, value: attr.any.optional, type: attr.type, is_mutable: attr.flag },
  results: 0,
  traits: Trait.Symbol,
  effects: () => "unknown",
});

export const session_initializer = defineOp("tf_saved_model.session_initializer", {
  attributes: { initializers: attr.symbols },
  results: 0,
  effects: () => "unknown",
});

export const asset = defineOp("tf_saved_model.asset", {
  attributes: { sym_name: attr.string, filename: attr.string },
  results: 0,
  traits: Trait.Symbol,
  effects: () => "unknown",
});
