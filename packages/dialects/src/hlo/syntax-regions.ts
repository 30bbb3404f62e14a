/** The custom forms of the HLO ops that hold or end regions, and of those whose operands are laid out in their own way. */

import {
  Block,
  elementOf,
  NO_ATTRIBUTES,
  Operation,
  type OpParser,
  type OpPrinter,
  type OpState,
  type OpSyntax,
  opNamed,
  Region,
  type RegionArgument,
  registeredOp,
  Trait,
  type Type,
  tensorType,
  typesOf,
  type ValueName,
} from "@passmill/ir";
import { ARROW, RETURN_SYNTAX as ATTRIBUTES_FIRST, type Clause } from "../syntax.ts";
import { haveTypes } from "../type-checks.ts";
import { Plain, parseInto, plainValue } from "./syntax-clauses.ts";

/** `%a, %b {attributes} : type, type`. */
export const RETURN_SYNTAX: OpSyntax = {
  parse(parser, state) {
    const names = parser.operands();
    parser.attributes(state);
    state.operands = parser.resolve(names, parser.take(":") ? parser.types() : []);
  },
  print(printer, op) {
    const { operands } = op;
    if (operands.length) printer.write(" ").values(operands).attributes(op).write(" : ").typesOf(operands);
    else printer.attributes(op);
  },
};

/** `{attributes} %a, %b : type, type`, or `()`. */
export const BARRIER_SYNTAX: OpSyntax = {
  parse(parser, state) {
    parser.attributes(state);
    if (parser.take("(")) parser.expect(")");
    else state.operands = parser.typedOperands();
    state.types = typesOf(state.operands);
  },
  print: (printer, op) =>
    op.operands.length ? ATTRIBUTES_FIRST.print(printer, op) : printer.attributes(op).write("()"),
  canPrint: (op) => haveTypes(op.results, typesOf(op.operands)),
};

/** `(%a, k = 2) {attributes} : type -> (type, type)`. */
export function topKSyntax(...clauses: Clause[]): OpSyntax {
  const spelled = clauses.flatMap((clause) => clause.spells);
  return {
    parse(parser, state) {
      parser.expect("(");
      const operand = parser.operand();
      for (const clause of clauses) clause.parse(parser, state);
      parser.expect(")");
      parser.attributes(state);
      parser.expect(":");
      const [inputs, results] = ARROW.parse(parser, 1, state);
      state.operands = parser.resolve([operand], inputs);
      state.types = results;
    },
    print(printer, op) {
      printer.write("(").values(op.operands);
      for (const clause of clauses) clause.print(printer, op);
      ARROW.print(printer.write(")").attributes(op, spelled).write(" : "), op);
    },
  };
}

/** `(%argument = %initial) : type attributes {...} cond {...} do {...}`. Both regions use the same names. */
export const WHILE_SYNTAX: OpSyntax = {
  parse(parser, state) {
    parser.expect("(");
    const pairs = parser.list(")", () => {
      const name = parser.operand();
      parser.expect("=");
      return { name, initial: parser.operand() };
    });
    if (pairs.length) parser.expect(":");
    const types = pairs.length ? parser.types() : [];
    state.operands = parser.resolve(
      pairs.map(({ initial }) => initial),
      types,
    );
    state.types = types;
    parser.keywordAttributes(state);
    const args = pairs.map(({ name }, i) => ({ name, type: types[i] }));
    for (const keyword of ["cond", "do"]) {
      parser.expectWord(keyword);
      state.regions.push(parser.region(args));
    }
  },
  print(printer, op) {
    const [condition, body] = op.regions;
    const args = condition.entry.arguments;
    printer
      .write("(")
      .separated(op.operands, (initial, i) => printer.write(`${printer.name(args[i])} = ${printer.name(initial)}`));
    printer
      .write(args.length ? ") : " : ")")
      .typesOf(args)
      .keywordAttributes(op);
    printer.newline().write("cond ").region(condition, { entryArguments: false });
    printer.write(" do ").region(body, { entryArguments: false, namedAs: condition.entry });
  },
  canPrint({ operands, results, regions }) {
    const types = typesOf(operands);
    return haveTypes(results, types) && regions.every(({ entry }) => haveTypes(entry.arguments, types));
  },
};

/**
 * `(%input init: %initial) applies OP across dimensions = [0] : signature`. Without `applies`, a `reducer` follows,
 * whose arguments are spelled in pairs: the two that belong to each input.
 */
export const REDUCE_SYNTAX: OpSyntax = {
  parse: parseReduce,
  print: printReduce,
  canPrint: ({ operands, body }) =>
    operands.length > 0 &&
    body.arguments.length === operands.length &&
    2 * body.terminator.operands.length === operands.length,
};

function parseReduce(parser: OpParser, state: OpState): void {
  const inputs: ValueName[] = [];
  const initials: ValueName[] = [];
  do {
    parser.expect("(");
    inputs.push(parser.operand());
    parser.expectWord("init");
    parser.expect(":");
    initials.push(parser.operand());
    parser.expect(")");
  } while (parser.take(",") || parser.sees("("));
  const applied = parser.takeWord("applies") ? { at: parser.mark(), name: parser.word("an op") } : undefined;
  parser.expectWord("across");
  parser.expectWord("dimensions");
  parser.expect("=");
  parseInto(parser, state, "dimensions", Plain.integers.parse);
  parser.attributes(state);
  parser.expect(":");
  const [types, results] = parser.signature();
  state.operands = parser.resolve([...inputs, ...initials], types);
  state.types = results;
  if (!applied) {
    state.regions.push(parseReducer(parser));
    return;
  }
  const {
    location,
    definition: { dialect },
  } = state;
  const combiner = registeredOp(applied.name);
  if (inputs.length !== 1 || combiner?.dialect !== dialect || !(combiner.traits & Trait.Commutative)) {
    parser.fail(`'applies' takes one input and a commutative ${dialect} op`, applied.at);
  }
  if (types[0].kind !== "tensor") parser.fail(`cannot reduce a ${types[0].text}`, inputs[0].at);
  const scalar = scalarOf(types[0]);
  const block = new Block([scalar, scalar]);
  const combined = new Operation(combiner, [...block.arguments], [scalar], NO_ATTRIBUTES, location);
  block.insert(combined);
  block.insert(new Operation(opNamed(`${dialect}.return`), [combined.result], [], NO_ATTRIBUTES, location));
  state.regions.push(new Region(block));
}

function parseReducer(parser: OpParser): Region {
  const argument = (after: string): RegionArgument => {
    const parsed = parser.argument();
    parser.skipLocation();
    parser.expect(after);
    return parsed;
  };
  parser.expectWord("reducer");
  const pairs: RegionArgument[][] = [];
  while (parser.take("(")) pairs.push([argument(","), argument(")")]);
  return parser.region([...pairs.map((pair) => pair[0]), ...pairs.map((pair) => pair[1])]);
}

function scalarOf(type: Type): Type {
  return tensorType([], elementOf(type));
}

/** The op of a reducer that `applies` can spell. */
function appliedOp({ operands, body, definition }: Operation): Operation | undefined {
  const { first, last, arguments: args } = body;
  if (operands.length !== 2 || !first || !last || first.next !== last) return undefined;
  if (!first.has(Trait.Commutative) || first.definition.dialect !== definition.dialect) return undefined;
  const scalar = operands[0].type.kind === "tensor" && scalarOf(operands[0].type);
  const isPlain = !first.attributes.size && !last.attributes.size && last.operands[0] === first.result;
  const takesArguments = args.every((argument, i) => argument.type === scalar && argument === first.operands[i]);
  return isPlain && takesArguments && first.result.type === scalar ? first : undefined;
}

function printReduce(printer: OpPrinter, op: Operation): void {
  const { operands } = op;
  const count = operands.length / 2;
  for (let i = 0; i < count; i++) {
    printer.write(`${i ? ", " : ""}(${printer.name(operands[i])} init: ${printer.name(operands[count + i])})`);
  }
  const applied = printer.showsLocations ? undefined : appliedOp(op);
  if (applied) printer.write(` applies ${applied.name}`);
  printer.write(` across dimensions = ${Plain.integers.text(plainValue(op, "dimensions"))}`);
  printer.attributes(op, ["dimensions"]).write(" : ").signature(op);
  if (applied) return;
  const args = op.body.arguments.map((argument) => `${printer.name(argument)}: ${argument.type.text}`);
  printer.newline().write(" reducer");
  for (let i = 0; i < count; i++) printer.write(`(${args[i]}, ${args[count + i]}) `);
  printer.region(op.regions[0], { entryArguments: false });
}
