import {
  type DictionaryAttr,
  mapAttributes,
  type OpDefinition,
  opaqueAttr,
  registeredOp,
  unsupported,
} from "@passmill/ir";
import { functionPass } from "../manager/pass.ts";

export const hloToStablehlo = functionPass({
  name: "hlo-legalize-to-stablehlo",
  summary: "Respells MHLO ops as StableHLO ops.",
  options: {},
  prepare: () => new Map<OpDefinition, Respelling>(),
  run(fn, program, _, respellings) {
    fn.walk((op) => {
      const { definition, attributes } = op;
      if (definition.dialect !== "mhlo") return;
      const known = respellings.get(definition);
      const respelled = known?.dictionaries.get(attributes);
      if (known && respelled) op.become(known.twin, respelled);
      else {
        program.attempt(op, () => {
          const respelling = known ?? { twin: twinOf(definition), dictionaries: new Map() };
          const dictionary = respell(attributes, definition, respelling.twin);
          respellings.set(definition, respelling);
          respelling.dictionaries.set(attributes, dictionary);
          op.become(respelling.twin, dictionary);
        });
      }
    });
  },
});

interface Respelling {
  readonly twin: OpDefinition;
  readonly dictionaries: Map<DictionaryAttr, DictionaryAttr>;
}

function twinOf({ name }: OpDefinition): OpDefinition {
  const remedy = "Compile with --target mhlo.";
  return (
    registeredOp(name.replace("mhlo", "stablehlo")) ??
    unsupported("no-lowering", "has no StableHLO counterpart", remedy)
  );
}

/** Both dialects come from one table, so an attribute is read with one codec and written with its twin. */
function respell(attributes: DictionaryAttr, from: OpDefinition, to: OpDefinition): DictionaryAttr {
  let respelled = mapAttributes(attributes, (leaf) =>
    leaf.kind === "opaque" && leaf.name.startsWith("#mhlo")
      ? opaqueAttr(leaf.name.replace("mhlo", "stablehlo"), leaf.body, leaf.type)
      : leaf,
  );
  for (const [name, attribute] of attributes.entries) {
    const [reader, writer] = [from.spec?.attributes?.[name], to.spec?.attributes?.[name]];
    if (reader && writer && reader !== writer)
      respelled = respelled.with(name, writer.encode(reader.decode(attribute)));
  }
  return respelled;
}
