/** The names that make up the output's calling convention, and the SavedModel attributes that they come from. */

import {
  type DictionaryAttr,
  type Operation,
  setSignatureAttributes,
  signatureAttributes,
  updateSignature,
} from "@passmill/ir";

export const ENTRY = "main";
/** On an argument or a result: its name in the signature. */
export const NAME = "passmill.name";
/** On an argument from the importer: the graph's tensor that it feeds. */
export const TENSOR = "passmill.tensor";
/** On an argument that stands for a variable: its key. */
export const RESOURCE_NAME = "tf.resource_name";
/** On such an argument: the result that holds its new value. */
export const ALIASING_OUTPUT = "tf.aliasing_output";
/** On such an argument: its saved value. The job runner moves that to the `.safetensors` file. */
export const INITIAL_VALUE = "passmill.initial_value";

export const BOUND_INPUT = "tf_saved_model.bound_input";
export const EXPORTED_NAMES = "tf_saved_model.exported_names";
export const INDEX_PATH = "tf_saved_model.index_path";

export function isSavedModelAttribute(name: string): boolean {
  return name.startsWith("tf_saved_model.");
}

/** The symbol that an argument with these attributes is bound to. */
export function boundSymbol(attributes: DictionaryAttr): string | undefined {
  const symbol = attributes.get(BOUND_INPUT);
  return symbol?.kind === "symbol" ? symbol.name : undefined;
}

/** Keeps only some of the attributes of a function, and of its arguments and results. */
export function filterAttributes(fn: Operation, keep: (name: string) => boolean): void {
  for (const side of ["arg_attrs", "res_attrs"] as const) {
    if (!fn.attributes.has(side)) continue;
    const lists = signatureAttributes(fn, side);
    const kept = lists.map((list) => list.filter(keep));
    if (kept.some((list, i) => list !== lists[i])) setSignatureAttributes(fn, side, kept);
  }
  fn.setAttributes(fn.attributes.filter((name) => fn.definition.isProperty(name) || keep(name)));
}

/** Removes the unused arguments at these places from a function of one block, with their attributes. */
export function eraseArguments(fn: Operation, places: ReadonlySet<number>): void {
  if (!places.size) return;
  const attributes = signatureAttributes(fn, "arg_attrs").filter((_, i) => !places.has(i));
  fn.body.eraseArguments(({ index }) => places.has(index));
  updateSignature(fn);
  setSignatureAttributes(fn, "arg_attrs", attributes);
}
