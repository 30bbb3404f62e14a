/** The cf dialect: branches between the blocks of a region. */

import {
  attr,
  type Block,
  defineDialect,
  defineOp,
  denseArrayAttr,
  denseOf,
  i1,
  i32,
  invalid,
  type Operation,
  type OpParser,
  type OpPrinter,
  type OpState,
  SEGMENT_SIZES,
  stringAttr,
  Trait,
  typeListText,
  typesOf,
  type Value,
  vectorType,
} from "@passmill/ir";
import { haveTypes } from "./type-checks.ts";

defineDialect({ name: "cf" });

/** `passed` holds the values that go to each successor. */
function checkPassed(op: Operation, passed: readonly (readonly Value[])[]): void {
  op.successors.forEach((block, i) => {
    const expected = typesOf(block.arguments);
    if (!haveTypes(passed[i], expected)) {
      invalid(`passes (${typeListText(typesOf(passed[i]))}) to a block that takes (${typeListText(expected)})`);
    }
  });
}

function checkCondition({ type }: Value): void {
  if (type !== i1) invalid(`needs an i1 as its condition, not ${type.text}`);
}

/** `^block(%a, %b : type, type)`. Returns how many values it passes. */
function parseTarget(parser: OpParser, state: OpState): number {
  state.successors.push(parser.successor());
  if (!parser.take("(")) return 0;
  const values = parser.typedOperands();
  parser.expect(")");
  for (const value of values) state.operands.push(value);
  return values.length;
}

function printTarget(printer: OpPrinter, block: Block, values: readonly Value[]): OpPrinter {
  printer.successor(block);
  return values.length ? printer.write("(").values(values).write(" : ").typesOf(values).write(")") : printer;
}

function parseCondition(parser: OpParser, state: OpState): void {
  state.operands = parser.resolve([parser.operand()], [i1]);
  parser.expect(",");
}

defineOp("cf.br", {
  operands: ["...values"],
  results: 0,
  successors: 1,
  traits: Trait.Terminator,
  verify: ({ values }, op) => checkPassed(op, [values]),
  syntax: {
    parse(parser, state) {
      parseTarget(parser, state);
      parser.attributes(state);
    },
    print: (printer, op) => printTarget(printer.write(" "), op.successors[0], op.operands).attributes(op),
  },
});

const cond_br = defineOp("cf.cond_br", {
  operands: ["condition", "...ifTrue", "...ifFalse"],
  results: 0,
  successors: 2,
  traits: Trait.Terminator | Trait.SegmentedOperands,
  verify({ condition, ifTrue, ifFalse }, op) {
    checkCondition(condition);
    checkPassed(op, [ifTrue, ifFalse]);
  },
  syntax: {
    parse(parser, state) {
      parseCondition(parser, state);
      const first = parseTarget(parser, state);
      parser.expect(",");
      state.attributes = state.attributes.with(
        SEGMENT_SIZES,
        denseArrayAttr(i32, [1, first, parseTarget(parser, state)]),
      );
      parser.attributes(state);
    },
    print(printer, op): void {
      const { condition, ifTrue, ifFalse } = cond_br.view(op);
      printTarget(printer.write(` ${printer.name(condition)}, `), op.successors[0], ifTrue);
      printTarget(printer.write(", "), op.successors[1], ifFalse).attributes(op, [SEGMENT_SIZES]);
    },
  },
});

function split(values: readonly Value[], sizes: readonly number[]): Value[][] {
  let end = 0;
  return sizes.map((size) => {
    end += size;
    return values.slice(end - size, end);
  });
}

/** Its first successor is the default. */
const Switch = defineOp("cf.switch", {
  operands: ["flag", "...toDefault", "...toCases"],
  attributes: { case_values: attr.dense.optional, case_operand_segments: attr.denseArrayOf(i32) },
  results: 0,
  successors: "variadic",
  traits: Trait.Terminator | Trait.SegmentedOperands,
  verify({ flag, toDefault, toCases, case_values, case_operand_segments: sizes }, op) {
    if (flag.type.kind !== "integer") invalid(`needs an integer to choose by, not ${flag.type.text}`);
    if (case_values && case_values.element !== flag.type) invalid(`needs case values of type ${flag.type.text}`);
    const cases = op.successors.length - 1;
    if ((case_values?.count ?? 0) !== cases || sizes.length !== cases) {
      invalid(`has ${op.successors.length} successors, but needs a default and one for each case`);
    }
    if (sizes.some((size) => size < 0) || sizes.reduce((a, b) => a + b, 0) !== toCases.length) {
      invalid(`cannot split ${toCases.length} operands as [${sizes.join(", ")}]`);
    }
    checkPassed(op, [toDefault, ...split(toCases, sizes)]);
  },
  syntax: { parse: parseSwitch, print: printSwitch },
});

function parseSwitch(parser: OpParser, state: OpState): void {
  const flag = parser.operand();
  parser.expect(":");
  const type = parser.type();
  if (type.kind !== "integer" || type.width > 64) parser.fail("expected an integer of at most 64 bits", flag.at);
  state.operands = parser.resolve([flag], [type]);
  parser.expect(",");
  parser.expect("[");
  parser.expectWord("default");
  parser.expect(":");
  const toDefault = parseTarget(parser, state);
  const values: number[] = [];
  const sizes: number[] = [];
  while (parser.take(",")) {
    values.push(parser.integer());
    parser.expect(":");
    sizes.push(parseTarget(parser, state));
  }
  parser.expect("]");
  state.attributes = state.attributes
    .with(SEGMENT_SIZES, denseArrayAttr(i32, [1, toDefault, state.operands.length - 1 - toDefault]))
    .with("case_operand_segments", denseArrayAttr(i32, sizes))
    .with("case_values", values.length ? denseOf(vectorType([values.length], type), values) : undefined);
  parser.attributes(state);
}

function printSwitch(printer: OpPrinter, op: Operation): void {
  const { flag, toDefault, toCases, case_values, case_operand_segments } = Switch.view(op);
  const labels = ["default", ...(case_values?.bigints() ?? [])];
  printer.write(` ${printer.name(flag)} : ${flag.type.text}, [`);
  [toDefault, ...split(toCases, case_operand_segments)].forEach((values, i) => {
    printTarget(
      printer
        .write(i ? "," : "")
        .newline()
        .write(`  ${labels[i]}: `),
      op.successors[i],
      values,
    );
  });
  printer
    .newline()
    .write("]")
    .attributes(op, [SEGMENT_SIZES, ...op.definition.attributeNames]);
}

defineOp("cf.assert", {
  operands: ["condition"],
  attributes: { msg: attr.string },
  results: 0,
  verify: ({ condition }) => checkCondition(condition),
  effects: () => "unknown",
  syntax: {
    parse(parser, state) {
      parseCondition(parser, state);
      state.attributes = state.attributes.with("msg", stringAttr(parser.string()));
      parser.attributes(state);
    },
    print: (printer, op) =>
      printer.write(` ${printer.name(op.operands[0])}, ${op.attributes.get("msg")?.text}`).attributes(op, ["msg"]),
  },
});
