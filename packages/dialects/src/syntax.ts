/** The parts that most custom forms are made of: `op lead %a, %b clauses {attributes} : types`. */

import {
  Block,
  NO_ATTRIBUTES,
  type OpDefinition,
  Operation,
  type OpParser,
  type OpPrinter,
  type OpState,
  type OpSyntax,
  type RegionArgument,
  resultListText,
  type Tail,
  Trait,
  type Type,
  typeListText,
  typesOf,
  type Value,
} from "@passmill/ir";
import { haveTypes } from "./type-checks.ts";

export type Signature = [inputs: readonly Type[], results: readonly Type[]];

/** How the types after the colon are spelled. */
export interface TypeForm {
  parse(parser: OpParser, operandCount: number, state: OpState): Signature;
  print(printer: OpPrinter, op: Operation): void;
  canPrint?(op: Operation): boolean;
}

/** How some of an op's attributes are spelled outside its dictionary. */
export interface Clause {
  readonly spells: readonly string[];
  parse(parser: OpParser, state: OpState): void;
  print(printer: OpPrinter, op: Operation): void;
  canPrint?(op: Operation): boolean;
}

export interface Form {
  /** Before the operands. */
  readonly lead?: Clause;
  /** The brackets around the operands. */
  readonly parentheses?: boolean;
  /** After the operands. */
  readonly clauses?: readonly Clause[];
  readonly types: TypeForm;
}

export function formSyntax({ lead, parentheses = false, clauses = [], types }: Form): OpSyntax {
  const all = lead ? [lead, ...clauses] : clauses;
  const spelled = all.flatMap((clause) => clause.spells);
  const guards = [types, ...all].flatMap(({ canPrint }) => canPrint ?? []);
  const parseTail = (count: number, state: OpState, parser: OpParser): Tail => {
    for (const clause of clauses) clause.parse(parser, state);
    parser.attributes(state);
    parser.expect(":");
    const [inputs, results] = types.parse(parser, count, state);
    return { attributes: state.attributes, inputs, results };
  };
  const printTail = (printer: OpPrinter, op: Operation): void => {
    for (let i = 0; i < clauses.length; i++) clauses[i].print(printer, op);
    types.print(printer.attributes(op, spelled).write(" : "), op);
  };
  return {
    parse(parser, state) {
      lead?.parse(parser, state);
      if (parentheses) parser.expect("(");
      const names = parser.operands();
      if (parentheses) parser.expect(")");
      parser.finish(state, names, parseTail);
    },
    print(printer, op) {
      lead?.print(printer, op);
      if (parentheses) printer.write("(").values(op.operands).write(")");
      else if (op.operands.length) printer.write(" ").values(op.operands);
      printer.finish(op, printTail);
    },
    canPrint: guards.length > 1 ? (op) => guards.every((guard) => guard(op)) : guards[0],
  };
}

export function repeated(type: Type, count: number): Type[] {
  return new Array<Type>(Math.max(count, 0)).fill(type);
}

export function hasSignature(op: Operation, [inputs, results]: Signature): boolean {
  return haveTypes(op.operands, inputs) && haveTypes(op.results, results);
}

/** `(type, type) -> type`. */
export const FUNCTIONAL: TypeForm = {
  parse: (parser) => parser.signature(),
  print: (printer, op) => printer.signature(op),
};

/** Reads `{attributes} : (type, type) -> type`, which gives the op its results. Returns the types in parentheses. */
export function parseFunctionalTail(parser: OpParser, state: OpState): Type[] {
  parser.attributes(state);
  parser.expect(":");
  const [inputs, results] = parser.signature();
  state.types = results;
  return inputs;
}

/** `type, type -> type`. */
export const ARROW: TypeForm = {
  parse(parser) {
    const inputs = parser.types();
    parser.expect("->");
    return [inputs, parser.resultTypes()];
  },
  print: (printer, op) => printer.typesOf(op.operands).write(` -> ${resultListText(typesOf(op.results))}`),
  canPrint: (op) => op.operands.length > 0,
};

/** `type to type`. */
export const CONVERSION: TypeForm = {
  parse(parser) {
    const input = parser.type();
    parser.expectWord("to");
    return [[input], [parser.type()]];
  },
  print: (printer, op) => printer.write(`${op.operands[0].type.text} to ${op.result.type.text}`),
  canPrint: (op) => op.operands.length === 1 && op.results.length === 1,
};

/** A few types, which `pick` takes from the op, and from which `expand` gives all the others. */
export function impliedTypes(
  pick: (op: Operation) => readonly (Value | undefined)[],
  expand: (types: readonly Type[], operandCount: number) => Signature,
): TypeForm {
  const picked = (op: Operation): Type[] => pick(op).flatMap((value) => value?.type ?? []);
  return {
    parse: (parser, count) => expand(parser.types(), count),
    print: (printer, op) => printer.write(typeListText(picked(op))),
    canPrint(op) {
      const types = picked(op);
      return types.length > 0 && types[0].kind !== "function" && hasSignature(op, expand(types, op.operands.length));
    },
  };
}

/** The one type of all operands and of the result. */
export const SAME_TYPE: TypeForm = {
  parse(parser, count) {
    const type = parser.type();
    return [repeated(type, count), [type]];
  },
  print: (printer, op) => printer.write(op.result.type.text),
  canPrint({ operands, results }) {
    if (results.length !== 1 || results[0].type.kind === "function") return false;
    for (let i = 0; i < operands.length; i++) if (operands[i].type !== results[0].type) return false;
    return true;
  },
};

/** `short` where it can spell the types, and else the whole signature. */
export function orFunctional(short: TypeForm): TypeForm {
  return {
    parse: (parser, count, state) => (parser.sees("(") ? parser.signature() : short.parse(parser, count, state)),
    print: (printer, op) => (short.canPrint?.(op) === false ? printer.signature(op) : short.print(printer, op)),
  };
}

/** `{attributes} %a, %b : type, type`. */
export const RETURN_SYNTAX: OpSyntax = {
  parse(parser, state) {
    parser.attributes(state);
    state.operands = parser.typedOperands();
  },
  print: (printer, op) => printer.attributes(op).typedOperands(op.operands),
};

/** `%a, %b : type, type {attributes}`. */
export const YIELD_SYNTAX: OpSyntax = {
  parse(parser, state) {
    state.operands = parser.typedOperands();
    parser.attributes(state);
  },
  print: (printer, op) => printer.typedOperands(op.operands).attributes(op),
};

/** `%a, %b {attributes}`, where the operands and the result all have `type`. */
export function bareOperands(type: Type): OpSyntax {
  return {
    parse(parser, state) {
      const names = parser.operands();
      state.operands = parser.resolve(names, repeated(type, names.length));
      state.types = [type];
      parser.attributes(state);
    },
    print: (printer, op) =>
      printer
        .write(op.operands.length ? " " : "")
        .values(op.operands)
        .attributes(op),
    // With nothing after its name, the next op's results would read as its operands.
    canPrint: (op) =>
      op.operands.length + op.attributes.size > 0 && hasSignature(op, [repeated(type, op.operands.length), [type]]),
  };
}

/** `{attributes} value`, where the value's type is the result's. */
export const CONSTANT_SYNTAX: OpSyntax = {
  parse(parser, state) {
    parser.attributes(state);
    const at = parser.mark();
    const value = parser.attribute();
    state.attributes = state.attributes.with("value", value);
    state.types = [("type" in value && value.type) || parser.fail("expected a value with a type", at)];
  },
  print(printer, op) {
    const value = op.attributes.get("value");
    if (op.attributes.size > 1) printer.attributes(op, ["value"]);
    if (value) printer.write(" ").attribute(value);
  },
  canPrint(op) {
    const value = op.attributes.get("value");
    return value !== undefined && "type" in value && value.type === op.results[0]?.type;
  },
};

/** Reads a region of one block that may leave out a `terminator` with no operands. Returns the block's last op. */
export function parseBody(
  parser: OpParser,
  state: OpState,
  terminator: OpDefinition,
  args: readonly RegionArgument[] = [],
): Operation {
  const region = parser.region(args);
  if (region.blocks.length > 1) parser.fail(`'${state.definition.name}' takes a region of one block`, state.at);
  const block = region.blocks[0] ?? region.append(new Block());
  if (!block.last?.has(Trait.Terminator))
    block.insert(new Operation(terminator, [], [], NO_ATTRIBUTES, state.location));
  state.regions.push(region);
  return block.terminator;
}
