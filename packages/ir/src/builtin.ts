/** The builtin dialect. */

import { NO_ATTRIBUTES, stringAttr } from "./attributes.ts";
import { attr } from "./codecs.ts";
import { Trait } from "./definition.ts";
import { invalid } from "./diagnostics.ts";
import { type Location, UNKNOWN_LOCATION } from "./location.ts";
import { Block, Operation, Region } from "./operation.ts";
import { defineDialect, defineOp } from "./registry.ts";
import { typeListText } from "./types.ts";
import { typesOf } from "./value.ts";

/** The attribute under which a top-level module keeps its file's `{-# ... #-}`. The printer puts that back. */
export const FILE_METADATA = "builtin.file_metadata";

defineDialect({ name: "builtin" });

const module = defineOp("builtin.module", {
  attributes: { sym_name: attr.string.optional, sym_visibility: attr.string.optional },
  results: 0,
  regions: 1,
  traits: Trait.Isolated | Trait.NoTerminator | Trait.SingleBlock | Trait.GraphRegions | Trait.SymbolTable,
  verify(_, op) {
    if (op.body.arguments.length) invalid("cannot have arguments");
    const plain = op.attributes.entries.find(([name]) => !name.includes(".") && !op.definition.isProperty(name));
    if (plain) invalid(`may only have attributes with a dialect prefix, but has '${plain[0]}'`);
  },
  effects: () => "unknown",
  syntax: {
    defaultDialect: "builtin",
    parse(parser, state) {
      if (parser.sees("@")) state.attributes = state.attributes.with("sym_name", stringAttr(parser.symbol()));
      parser.keywordAttributes(state);
      const region = parser.region();
      if (!region.blocks.length) region.append(new Block());
      state.regions.push(region);
    },
    print(printer, op) {
      const name = op.attributes.string("sym_name");
      if (name !== undefined) printer.write(" ").symbol(name);
      printer.keywordAttributes(op, ["sym_name"]).write(" ").region(op.regions[0]);
    },
  },
});

const unrealized_conversion_cast = defineOp("builtin.unrealized_conversion_cast", {
  operands: ["...inputs"],
  results: "variadic",
  syntax: {
    parse(parser, state) {
      state.operands = parser.typedOperands();
      parser.expectWord("to");
      state.types = parser.types();
      parser.attributes(state);
    },
    print(printer, op) {
      printer
        .typedOperands(op.operands)
        .write(` to ${typeListText(typesOf(op.results))}`)
        .attributes(op);
    },
    canPrint: (op) => op.results.length > 0,
  },
});

export const builtin = { module, unrealized_conversion_cast };

export function createModule(location: Location = UNKNOWN_LOCATION, body: Block = new Block()): Operation {
  return new Operation(module, [], [], NO_ATTRIBUTES, location, [new Region(body)]);
}
