/** The func dialect. */

import {
  arrayAttr,
  attr,
  type DictionaryAttr,
  defineDialect,
  defineOp,
  dictionaryAttr,
  functionType,
  hasBody,
  invalid,
  type NamedAttribute,
  type Operation,
  type OpParser,
  type OpPrinter,
  type OpState,
  Region,
  type RegionArgument,
  type SignatureSide,
  signatureAttributes,
  signatureOf,
  stringAttr,
  symbolAttr,
  symbolName,
  Trait,
  type Type,
  typeAttr,
  typesOf,
} from "@passmill/ir";
import { parseFunctionalTail, RETURN_SYNTAX } from "./syntax.ts";
import { calleeSignature, checkEqual } from "./type-checks.ts";

defineDialect({ name: "func" });

function checkDescribed(list: readonly DictionaryAttr[] | undefined, count: number): void {
  if (!list) return;
  if (list.length !== count) invalid(`has ${list.length} attribute lists for ${count} values`);
  for (const { entries } of list) {
    const plain = entries.find((entry) => !entry[0].includes("."));
    if (plain) invalid(`may give arguments and results only attributes with a dialect prefix, not '${plain[0]}'`);
  }
}

const dictionaries = attr.listOf(attr.dictionary).optional;

export const func = defineOp("func.func", {
  attributes: {
    sym_name: attr.string,
    function_type: attr.type,
    sym_visibility: attr.oneOf("public", "private", "nested").or("public"),
    arg_attrs: dictionaries,
    res_attrs: dictionaries,
  },
  results: 0,
  regions: 1,
  traits: Trait.Function | Trait.Symbol | Trait.Isolated,
  verify({ sym_visibility, arg_attrs, res_attrs }, op) {
    const type = signatureOf(op);
    if (hasBody(op)) checkEqual("arguments", typesOf(op.body.arguments), "its signature takes", type.inputs);
    else if (sym_visibility === "public") invalid("has no body, so it must be private");
    checkDescribed(arg_attrs, type.inputs.length);
    checkDescribed(res_attrs, type.results.length);
  },
  effects: () => "unknown",
  syntax: { defaultDialect: "func", parse: parseFunction, print: printFunction },
});

/** The types and attributes of a function's arguments, or of its results. */
class Described {
  readonly types: Type[] = [];
  private readonly attributes: DictionaryAttr[] = [];

  /** Reads what may follow a type. */
  add(parser: OpParser, type: Type): void {
    this.types.push(type);
    this.attributes.push(parser.optionalDictionary());
    parser.skipLocation();
  }

  saveAs(name: SignatureSide, entries: NamedAttribute[]): void {
    if (this.attributes.some(({ size }) => size > 0)) entries.push([name, arrayAttr(this.attributes)]);
  }
}

const VISIBILITIES = ["private", "public", "nested"].map((word) => stringAttr(word));

function parseFunction(parser: OpParser, state: OpState): void {
  const visibility = VISIBILITIES.find(({ value }) => parser.takeWord(value));
  const name = parser.symbol();
  const args: RegionArgument[] = [];
  const inputs = new Described();
  const results = new Described();
  parser.expect("(");
  parser.list(")", () =>
    inputs.add(parser, parser.sees("%") ? args[args.push(parser.argument()) - 1].type : parser.type()),
  );
  if (args.length && args.length !== inputs.types.length) parser.fail("name all of the arguments, or none", state.at);
  if (parser.take("->")) {
    if (parser.take("(")) parser.list(")", () => results.add(parser, parser.type()));
    else results.types.push(parser.type());
  }
  parser.keywordAttributes(state);
  const entries: NamedAttribute[] = [
    ["function_type", typeAttr(functionType(inputs.types, results.types))],
    ["sym_name", stringAttr(name)],
  ];
  if (visibility) entries.push(["sym_visibility", visibility]);
  inputs.saveAs("arg_attrs", entries);
  results.saveAs("res_attrs", entries);
  state.attributes = state.attributes.merged(dictionaryAttr(entries));
  state.regions.push(parser.sees("{") && !parser.sees("{-#") ? parser.region(args) : new Region());
}

function printFunction(printer: OpPrinter, op: Operation): void {
  const { inputs, results } = signatureOf(op);
  const visibility = op.attributes.string("sym_visibility");
  const describe = (type: Type, attributes: DictionaryAttr): void => {
    printer.write(type.text);
    if (attributes.size) printer.write(" ").attribute(attributes);
  };
  printer.write(visibility ? ` ${visibility} ` : " ").symbol(symbolName(op));
  printer.write("(").separated(signatureAttributes(op, "arg_attrs"), (attributes, i) => {
    if (hasBody(op)) printer.write(printer.name(op.body.arguments[i])).write(": ");
    describe(inputs[i], attributes);
  });
  printer.write(")");
  if (results.length) {
    const described = signatureAttributes(op, "res_attrs");
    const isBare = results.length === 1 && results[0].kind !== "function" && !described[0].size;
    printer.write(isBare ? " -> " : " -> (").separated(described, (attributes, i) => describe(results[i], attributes));
    printer.write(isBare ? "" : ")");
  }
  printer.keywordAttributes(op, op.definition.attributeNames);
  if (hasBody(op)) printer.write(" ").region(op.regions[0], { entryArguments: false });
}

export const Return = defineOp("func.return", {
  operands: ["...values"],
  results: 0,
  traits: Trait.Terminator,
  parents: ["func.func"],
  verify({ values }, { parent }) {
    if (parent) checkEqual("operands", typesOf(values), `@${symbolName(parent)} returns`, signatureOf(parent).results);
  },
  syntax: RETURN_SYNTAX,
});

export const call = defineOp("func.call", {
  operands: ["...args"],
  attributes: { callee: attr.symbol },
  results: "variadic",
  flow: { kind: "call", callees: ["callee"] },
  verify({ args, callee }, op, symbols) {
    const { inputs, results } = calleeSignature(symbols, callee);
    checkEqual("operands", typesOf(args), `@${callee} takes`, inputs);
    checkEqual("results", typesOf(op.results), `@${callee} returns`, results);
  },
  syntax: {
    parse(parser, state) {
      state.attributes = state.attributes.with("callee", symbolAttr(parser.symbol()));
      parser.expect("(");
      const names = parser.list(")", () => parser.operand());
      state.operands = parser.resolve(names, parseFunctionalTail(parser, state));
    },
    print(printer, op) {
      printer
        .write(` ${op.attributes.get("callee")?.text}(`)
        .values(op.operands)
        .write(")");
      printer.attributes(op, ["callee"]).write(" : ").signature(op);
    },
  },
});

/** A function as a value. */
export const constant = defineOp("func.constant", {
  attributes: { value: attr.symbol },
  verify({ value }, op, symbols) {
    const type = calleeSignature(symbols, value, "names");
    checkEqual("results", typesOf(op.results), `@${value} is`, [type]);
  },
  syntax: {
    parse(parser, state) {
      parser.attributes(state);
      state.attributes = state.attributes.with("value", symbolAttr(parser.symbol()));
      parser.expect(":");
      state.types = [parser.type()];
    },
    print: (printer, op) =>
      printer.attributes(op, ["value"]).write(` ${op.attributes.get("value")?.text} : ${op.result.type.text}`),
  },
});

export const call_indirect = defineOp("func.call_indirect", {
  operands: ["callee", "...args"],
  results: "variadic",
  verify({ callee: { type }, args }, op) {
    if (type.kind !== "function") invalid(`calls a ${type.text}, which is no function`);
    checkEqual("operands", typesOf(args), "its callee takes", type.inputs);
    checkEqual("results", typesOf(op.results), "its callee returns", type.results);
  },
  effects: () => "unknown",
  syntax: {
    parse(parser, state) {
      const callee = parser.operand();
      parser.expect("(");
      const names = parser.list(")", () => parser.operand());
      const inputs = parseFunctionalTail(parser, state);
      state.operands = parser.resolve([callee, ...names], [functionType(inputs, state.types), ...inputs]);
    },
    print(printer, op) {
      const [callee, ...args] = op.operands;
      printer
        .write(` ${printer.name(callee)}(`)
        .values(args)
        .write(")")
        .attributes(op)
        .write(` : ${callee.type.text}`);
    },
  },
});
