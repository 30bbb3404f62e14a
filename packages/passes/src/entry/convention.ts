/** The names that make up the output's calling convention, and the SavedModel attributes that they come from. */

import { tf_saved_model } from "@passmill/dialects";
import type { DictionaryAttr, Operation } from "@passmill/ir";

export const ENTRY = "main";
/** On an argument or a result: its name in the signature. */
export const NAME = "passmill.name";
/** On an argument from the importer: the graph's tensor that it feeds. */
export const TENSOR = tf_saved_model.FED_TENSOR;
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

export function isSavedModelAttribute(name: string): boolean {
  return name.startsWith("tf_saved_model.");
}

/** The symbol that an argument with these attributes is bound to. */
export function boundSymbol(attributes: DictionaryAttr): string | undefined {
  const symbol = attributes.get(tf_saved_model.BOUND_INPUT);
  return symbol?.kind === "symbol" ? symbol.name : undefined;
}

/** What `--inputs` and `--bind` may call an argument of the entry, with the name to show first. None for a variable. */
export function inputNames(attributes: DictionaryAttr, index: number): string[] {
  if (boundSymbol(attributes) !== undefined || attributes.has(RESOURCE_NAME)) return [];
  return [...[NAME, TENSOR, "tf._user_specified_name"].flatMap((key) => attributes.string(key) ?? []), `arg${index}`];
}

export function exportedNames(symbol: Operation): string[] {
  const names = symbol.attributes.get(tf_saved_model.EXPORTED_NAMES);
  return names?.kind === "array" ? names.elements.flatMap((name) => (name.kind === "string" ? [name.value] : [])) : [];
}

/** The name of a signature's input or output. One that is placed by position, or nested, has none. */
export function signatureName(attributes: DictionaryAttr): string | undefined {
  const path = attributes.get(tf_saved_model.INDEX_PATH);
  const [only] = path?.kind === "array" && path.elements.length === 1 ? path.elements : [];
  return only?.kind === "string" ? only.value : undefined;
}
