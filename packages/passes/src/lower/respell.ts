/** Between MHLO and StableHLO. Both come from one table, so an attribute is read with one codec and written with its twin. */

import type { HloName } from "@passmill/dialects";
import {
  type DictionaryAttr,
  mapAttributes,
  type OpDefinition,
  opaqueAttr,
  registeredOp,
  unsupported,
} from "@passmill/ir";
import { functionPass, type Pass } from "../manager/pass.ts";

interface Respelling {
  readonly twin: OpDefinition;
  readonly dictionaries: Map<DictionaryAttr, DictionaryAttr>;
}

export const hloToStablehlo: Pass = respellingPass("hlo-legalize-to-stablehlo", "mhlo", "stablehlo");
export const stablehloToHlo: Pass = respellingPass("stablehlo-legalize-to-hlo", "stablehlo", "mhlo");

function respellingPass(name: string, from: HloName, to: HloName): Pass {
  return functionPass({
    name,
    summary: `Respells ${from} ops as ${to} ops.`,
    options: {},
    prepare: () => new Map<OpDefinition, Respelling>(),
    run(fn, program, _, respellings) {
      fn.walk((op) => {
        const { definition, attributes } = op;
        if (definition.dialect !== from) return;
        const known = respellings.get(definition);
        const respelled = known?.dictionaries.get(attributes);
        if (known && respelled) op.become(known.twin, respelled);
        else {
          program.attempt(op, () => {
            const respelling = known ?? { twin: twinOf(definition, to), dictionaries: new Map() };
            const dictionary = respell(attributes, definition, respelling.twin);
            respellings.set(definition, respelling);
            respelling.dictionaries.set(attributes, dictionary);
            op.become(respelling.twin, dictionary);
          });
        }
      });
    },
  });
}

function twinOf({ name, dialect }: OpDefinition, to: HloName): OpDefinition {
  const twin = registeredOp(to + name.slice(dialect.length));
  return twin ?? unsupported("no-lowering", `has no counterpart in ${to}`, `Compile with --target ${dialect}.`);
}

function respell(attributes: DictionaryAttr, from: OpDefinition, to: OpDefinition): DictionaryAttr {
  let respelled = mapAttributes(attributes, (leaf) =>
    leaf.kind === "opaque" && leaf.name.startsWith(`#${from.dialect}`)
      ? opaqueAttr(leaf.name.replace(from.dialect, to.dialect), leaf.body, leaf.type)
      : leaf,
  );
  for (const [name, attribute] of attributes.entries) {
    const [reader, writer] = [from.spec?.attributes?.[name], to.spec?.attributes?.[name]];
    if (reader && writer && reader !== writer)
      respelled = respelled.with(name, writer.encode(reader.decode(attribute)));
  }
  return respelled;
}
