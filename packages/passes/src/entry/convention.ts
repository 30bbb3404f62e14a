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

/** The element types that the `.safetensors` file can hold, and its names for them. */
export const SAFETENSORS_TYPES: Readonly<Record<string, string>> = {
  i1: "BOOL",
  ...Object.fromEntries(
    [8, 16, 32, 64].flatMap((width) => [
      [`i${width}`, `I${width}`],
      [`ui${width}`, `U${width}`],
    ]),
  ),
  f8E4M3FN: "F8_E4M3",
  f8E5M2: "F8_E5M2",
  bf16: "BF16",
  f16: "F16",
  f32: "F32",
  f64: "F64",
  "complex<f32>": "C64",
};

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

/** Puts the arguments of a function of one block, with their attributes, in this order of their present places. */
export function reorderArguments(fn: Operation, order: readonly number[]): void {
  if (order.every((from, to) => from === to)) return;
  const { body } = fn;
  const [old, attributes] = [[...body.arguments], signatureAttributes(fn, "arg_attrs")];
  for (const from of order) old[from].replaceUsesWith(body.addArgument(old[from].type));
  body.eraseArguments(({ index }) => index < old.length);
  updateSignature(fn);
  setSignatureAttributes(
    fn,
    "arg_attrs",
    order.map((from) => attributes[from]),
  );
}

/** What `--inputs` and `--bind` may call an argument of the entry, with the name to show first. None for a variable. */
export function inputNames(attributes: DictionaryAttr, index: number): string[] {
  if (boundSymbol(attributes) !== undefined || attributes.has(RESOURCE_NAME)) return [];
  return [...[NAME, TENSOR, "tf._user_specified_name"].flatMap((key) => attributes.string(key) ?? []), `arg${index}`];
}
