/** The TensorFlow Lite dialect: its ops with regions, and the short forms of its arithmetic. Other ops are carried along. */

import {
  attr,
  defineDialect,
  defineOp,
  dialectType,
  i1,
  invalid,
  type Operation,
  Trait,
  typesOf,
  type Value,
} from "@passmill/ir";
import { FUNCTIONAL, formSyntax, SAME_TYPE } from "./syntax.ts";
import { checkCastCompatible } from "./tf/types.ts";
import { haveTypes } from "./type-checks.ts";
import { wrappedOp, wrapperSyntax } from "./wrapper-syntax.ts";

defineDialect({ name: "tfl", allowsUnknownOps: true });

export const Yield = defineOp("tfl.yield", { operands: ["...values"], results: 0, traits: Trait.Terminator });

function checkYields(op: Operation, index: number, count: number): void {
  const { last } = op.regions[index].entry;
  if (!last || !Yield.is(last)) invalid(`region #${index} must end in 'tfl.yield'`);
  if (last.operands.length !== count)
    invalid(`needs ${count} values from region #${index}, but gets ${last.operands.length}`);
}

export const While = defineOp("tfl.while", {
  operands: ["...input"],
  attributes: { is_stateless: attr.bool.or(false) },
  results: "variadic",
  regions: 2,
  traits: Trait.SingleBlock,
  flow: { kind: "loop" },
  verify({ input }, op) {
    if (input.length !== op.results.length) invalid(`has ${input.length} operands, but ${op.results.length} results`);
    for (const { entry } of op.regions) {
      const { length } = entry.arguments;
      if (length !== input.length) invalid(`has ${input.length} operands, but a region that takes ${length}`);
    }
    const [tested, carried] = op.regions.map(({ entry }) => typesOf(entry.arguments));
    checkCastCompatible("a condition that takes", tested, "a body that takes", carried);
    checkYields(op, 0, 1);
    checkYields(op, 1, input.length);
  },
});

function checkResults(op: Operation, index: number, results: readonly Value[]): void {
  checkYields(op, index, results.length);
  const [declared, yielded] = [results, op.regions[index].entry.terminator.operands].map(typesOf);
  checkCastCompatible("results", declared, `region #${index} gives`, yielded);
}

/** The second region may be empty when there are no results. */
defineOp("tfl.if", {
  operands: ["cond"],
  results: "variadic",
  regions: 2,
  verify({ cond }, op) {
    if (cond.element !== i1) invalid(`needs a tensor of i1 as its condition, not ${cond.type.text}`);
    op.regions.forEach(({ blocks }, index) => {
      if (index && !blocks.length && !op.results.length) return;
      if (blocks.length !== 1) invalid(`needs one block in region #${index}, but has ${blocks.length}`);
      checkResults(op, index, op.results);
    });
  },
});

const controlType = dialectType("tfl.control");

/** It runs one op after the nodes whose tokens it takes. Its results are the op's, and then its own token. */
defineOp("tfl.control_node", {
  operands: ["...controls"],
  results: "variadic",
  regions: 1,
  traits: Trait.SingleBlock,
  verify({ controls }, op) {
    const other = controls.find(({ type }) => type !== controlType);
    if (other) invalid(`takes only control tokens, but got ${other.type.text}`);
    if (op.results.at(-1)?.type !== controlType) invalid(`needs ${controlType.text} as its last result`);
    if (op.body.arguments.length) invalid("cannot have block arguments");
    checkResults(op, 0, op.results.slice(0, -1));
    if (!wrappedOp(op)) invalid("must hold one op, and yield that op's results");
  },
  effects: () => "unknown",
  syntax: {
    ...wrapperSyntax("controls", () => Yield, controlType),
    canPrint: ({ body, results }) => haveTypes(results.slice(0, -1), typesOf(body.terminator.operands)),
  },
});

/** Its regions are forms of one computation, of which a back end picks one. Each takes the operands, or captures them. */
defineOp("tfl.poly_call", {
  operands: ["...input"],
  results: "variadic",
  regions: "variadic",
  traits: Trait.SingleBlock,
  verify({ input }, op) {
    const other = [...input, ...op.results].find(({ type }) => type.kind !== "tensor");
    if (other) invalid(`works on tensors, but has a ${other.type.text}`);
    op.regions.forEach(({ entry }, index) => {
      const [given, taken] = [input, entry.arguments].map(typesOf);
      if (taken.length) checkCastCompatible("operands", given, `region #${index} takes`, taken);
      checkResults(op, index, op.results);
    });
  },
});

export const cast = defineOp("tfl.cast", { operands: ["input"] });

const short = formSyntax({ types: SAME_TYPE });
const long = formSyntax({ parentheses: true, types: FUNCTIONAL });
const ARITHMETIC = "add sub mul div pow floor_div floor_mod squared_difference logical_and logical_or";
const COMPARISONS = "less less_equal greater greater_equal not_equal";

for (const name of `${ARITHMETIC} ${COMPARISONS}`.split(" ")) {
  defineOp(`tfl.${name}`, {
    operands: ["lhs", "rhs"],
    syntax: {
      parse: (parser, state) => (parser.sees("(") ? long : short).parse(parser, state),
      print: (printer, op) => (short.canPrint?.(op) ? short : long).print(printer, op),
    },
  });
}
