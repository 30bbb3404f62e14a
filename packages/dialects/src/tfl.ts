/** The TensorFlow Lite dialect: its ops with regions, and the short forms of its arithmetic. Other ops are carried along. */

import { attr, defineDialect, defineOp, i1, invalid, type Operation, Trait, typeListText, typesOf } from "@passmill/ir";
import { FUNCTIONAL, formSyntax, SAME_TYPE } from "./syntax.ts";
import { castCompatible } from "./tf/types.ts";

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
    if (tested.some((type, i) => !castCompatible(type, carried[i]))) {
      invalid(`has a condition that takes (${typeListText(tested)}), but a body that takes (${typeListText(carried)})`);
    }
    checkYields(op, 0, 1);
    checkYields(op, 1, input.length);
  },
});

/** The second region may be empty when there are no results. */
export const If = defineOp("tfl.if", {
  operands: ["cond"],
  results: "variadic",
  regions: 2,
  verify({ cond }, op) {
    if (cond.element !== i1) invalid(`needs a tensor of i1 as its condition, not ${cond.type.text}`);
    op.regions.forEach(({ blocks }, index) => {
      if (index && !blocks.length && !op.results.length) return;
      if (blocks.length !== 1) invalid(`needs one block in region #${index}, but has ${blocks.length}`);
      checkYields(op, index, op.results.length);
      const yielded = typesOf(blocks[0].terminator.operands);
      if (op.results.some(({ type }, i) => !castCompatible(type, yielded[i]))) {
        invalid(
          `has results (${typeListText(typesOf(op.results))}), but region #${index} gives (${typeListText(yielded)})`,
        );
      }
    });
  },
});

/** Its results are what its region yields, and then a control token. */
export const control_node = defineOp("tfl.control_node", {
  operands: ["...controls"],
  results: "variadic",
  regions: 1,
  traits: Trait.SingleBlock,
  verify: (_, op) => checkYields(op, 0, op.results.length - 1),
  effects: () => "unknown",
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
