/** The syntax of an op that waits for tokens, runs a block, and gives what that yields and a token of its own. */

import {
  Block,
  NO_ATTRIBUTES,
  type OpDefinition,
  Operation,
  type OpParser,
  type OpPrinter,
  type OpState,
  type OpSyntax,
  Region,
  Trait,
  type Type,
  typesOf,
  type Value,
} from "@passmill/ir";
import { parseBody, repeated } from "./syntax.ts";

/** The only op of an island that yields just that op's results. */
export function wrappedOp({ body }: Operation): Operation | undefined {
  const { first, last } = body;
  if (!first || !last || first.next !== last || last.operands.length !== first.results.length) return undefined;
  return last.operands.every((value, i) => value === first.results[i]) ? first : undefined;
}

export function parseTokens(parser: OpParser, token: Type): Value[] {
  const names = parser.take("(") ? parser.list(")", () => parser.operand()) : [];
  return parser.resolve(names, repeated(token, names.length));
}

/** `(%token, ...) WORD "op"(...)` for a block of one op, and else `(%token, ...) {...}`. */
export function wrapperSyntax(word: string, terminator: () => OpDefinition, token: Type): OpSyntax {
  function parse(parser: OpParser, state: OpState): void {
    state.operands = parseTokens(parser, token);
    if (parser.takeWord(word)) {
      const wrapped = parser.genericOp();
      const block = new Block();
      block.insert(wrapped);
      block.insert(new Operation(terminator(), [...wrapped.results], [], NO_ATTRIBUTES, wrapped.location));
      state.regions.push(new Region(block));
      state.location = wrapped.location;
    } else parseBody(parser, state, terminator());
    state.types = [...typesOf(state.regions[0].entry.terminator.operands), token];
    parser.attributes(state);
  }

  function print(printer: OpPrinter, op: Operation): void {
    if (op.operands.length) printer.write("(").values(op.operands).write(")");
    const wrapped = op.attributes.size || op.body.terminator.attributes.size ? undefined : wrappedOp(op);
    // The short form has room for one location.
    const isShort =
      wrapped && !wrapped.has(Trait.Isolated) && (!printer.showsLocations || wrapped.location === op.location);
    if (isShort) printer.write(` ${word} `).genericOp(wrapped);
    else printer.write(" ").region(op.regions[0]).attributes(op);
  }

  return { parse, print };
}
