/** The JSON Schema of a manifest, which is published as docs/manifest.schema.json. */

import { OPTION_SPECS, type OptionSpec } from "@passmill/worker/options";

const TEXT = { type: "string", minLength: 1 };

function optionSchema({ type, choices, repeats, help: description }: OptionSpec): object {
  if (repeats) return { description, anyOf: [TEXT, { type: "array", items: TEXT, minItems: 1 }] };
  if (choices) return { description, enum: choices };
  return type === "string" ? { description, ...TEXT } : { description, type };
}

const object = (properties: object, required: string[] = []) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});

export function manifestSchema(): object {
  const specs = Object.entries(OPTION_SPECS);
  const options = Object.fromEntries(specs.map(([name]) => [name, { $ref: `#/definitions/${name}` }]));
  const path = { description: "a model, or a folder to search for models, relative to the manifest", ...TEXT };
  const name = { description: "the outputs' path in the output folder, without an extension", ...TEXT };
  const properties = {
    $schema: TEXT,
    defaults: { description: "options for every model", ...object(options) },
    models: { type: "array", minItems: 1, items: { anyOf: [path, object({ path, name, ...options }, ["path"])] } },
  };
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "Passmill manifest",
    ...object(properties, ["models"]),
    definitions: Object.fromEntries(specs.map(([option, spec]) => [option, optionSchema(spec)])),
  };
}
