/** The tensor dialect: casts, and the ops that move between tensors and the scalars of shape arithmetic. */

import {
  compatibleShapes,
  DYNAMIC,
  defineDialect,
  defineOp,
  elementCount,
  elementOf,
  indexType,
  invalid,
  type Operation,
  type OpSyntax,
  Trait,
  type Type,
  type Value,
} from "@passmill/ir";
import { constant } from "./arith.ts";
import { CONVERSION, formSyntax, impliedTypes, parseFunctionalTail, repeated } from "./syntax.ts";
import { checkTensors } from "./type-checks.ts";

defineDialect({
  name: "tensor",
  materialize: (rewriter, value, type) => rewriter.value(constant, { value }, type),
  cast: (rewriter, source, type) => rewriter.value(cast, { source }, type),
});

function checkIndices(indices: readonly Value[], count: number | undefined): void {
  if (indices.some(({ type }) => type !== indexType)) invalid("needs its indices and sizes to be of type index");
  if (count !== undefined && indices.length !== count) invalid(`needs ${count} indices, but has ${indices.length}`);
}

export const cast = defineOp("tensor.cast", {
  operands: ["source"],
  traits: Trait.Identity,
  verify({ source }, { result }) {
    checkTensors([source, result]);
    if (source.element !== result.element || !compatibleShapes(source.shape, result.shape)) {
      invalid(`cannot cast ${source.type.text} to ${result.type.text}`);
    }
  },
  infer: ({ source }) => source.type,
  fold: ({ source }, op) => (source.type === op.result.type ? source : undefined),
  syntax: formSyntax({ types: CONVERSION }),
});

defineOp("tensor.dim", {
  operands: ["source", "index"],
  verify({ source, index }) {
    checkTensors([source]);
    checkIndices([index], 1);
  },
  infer: () => indexType,
  syntax: {
    parse(parser, state) {
      parser.attributes(state);
      const names = parser.operands();
      parser.expect(":");
      state.operands = parser.resolve(names, [parser.type(), indexType]);
      state.types = [indexType];
    },
    print: (printer, op) =>
      printer.attributes(op).write(" ").values(op.operands).write(` : ${op.operands[0].type.text}`),
  },
});

defineOp("tensor.rank", {
  operands: ["tensor"],
  verify: ({ tensor }) => checkTensors([tensor]),
  infer: () => indexType,
  syntax: formSyntax({
    types: impliedTypes(
      (op) => op.operands,
      (types) => [types, [indexType]],
    ),
  }),
});

/** `%tensor[%i, %j] : type`, after `%scalar into` for an insertion. */
function indexedSyntax(inserts: boolean): OpSyntax {
  return {
    parse(parser, state) {
      const scalar = inserts ? [parser.operand()] : [];
      if (inserts) parser.expectWord("into");
      const tensor = parser.operand();
      parser.expect("[");
      const indices = parser.list("]", () => parser.operand());
      parser.attributes(state);
      parser.expect(":");
      const type = parser.type();
      const types = [...repeated(elementOf(type), scalar.length), type, ...repeated(indexType, indices.length)];
      state.operands = parser.resolve([...scalar, tensor, ...indices], types);
      state.types = [inserts ? type : elementOf(type)];
    },
    print(printer, op) {
      if (inserts) printer.write(` ${printer.name(op.operands[0])} into`);
      const [tensor, ...indices] = op.operands.slice(Number(inserts));
      printer
        .write(` ${printer.name(tensor)}[`)
        .values(indices)
        .write("]")
        .attributes(op)
        .write(` : ${tensor.type.text}`);
    },
    canPrint: (op) => !inserts || op.result.type === op.operands[1].type,
  };
}

defineOp("tensor.extract", {
  operands: ["tensor", "...indices"],
  verify({ tensor, indices }) {
    checkTensors([tensor]);
    checkIndices(indices, tensor.shape?.length);
  },
  infer: ({ tensor }) => tensor.element,
  syntax: indexedSyntax(false),
});

function checkElements(values: readonly Value[], element: Type): void {
  const other = values.find(({ type }) => type !== element);
  if (other) invalid(`cannot put a ${other.type.text} into a tensor of ${element.text}`);
}

defineOp("tensor.insert", {
  operands: ["scalar", "dest", "...indices"],
  verify({ scalar, dest, indices }) {
    checkTensors([dest]);
    checkIndices(indices, dest.shape?.length);
    checkElements([scalar], dest.element);
  },
  infer: ({ dest }) => dest.type,
  syntax: indexedSyntax(true),
});

const resultOf = (op: Operation): readonly Value[] => op.results;

defineOp("tensor.from_elements", {
  operands: ["...elements"],
  verify({ elements }, { result }) {
    checkTensors([result]);
    checkElements(elements, result.element);
    if (elementCount(result.shape) !== elements.length)
      invalid(`cannot fill ${result.type.text} with ${elements.length} elements`);
  },
  syntax: formSyntax({ types: impliedTypes(resultOf, ([type], count) => [repeated(elementOf(type), count), [type]]) }),
});

defineOp("tensor.empty", {
  operands: ["...sizes"],
  verify({ sizes }, { result }) {
    const shape = result.shape ?? invalid(`needs a result of known rank, not ${result.type.text}`);
    checkIndices(sizes, shape.filter((size) => size === DYNAMIC).length);
  },
  syntax: formSyntax({
    parentheses: true,
    types: impliedTypes(resultOf, ([type], count) => [repeated(indexType, count), [type]]),
  }),
});

defineOp("tensor.reshape", {
  operands: ["source", "shape"],
  verify({ source, shape }, { result }) {
    checkTensors([source, shape, result]);
    if (source.element !== result.element) invalid(`cannot reshape ${source.type.text} to ${result.type.text}`);
  },
  syntax: {
    parse(parser, state) {
      const source = parser.operand();
      parser.expect("(");
      const shape = parser.operand();
      parser.expect(")");
      state.operands = parser.resolve([source, shape], parseFunctionalTail(parser, state));
    },
    print(printer, op) {
      const [source, shape] = op.operands;
      printer
        .write(` ${printer.name(source)}(${printer.name(shape)})`)
        .attributes(op)
        .write(" : ")
        .signature(op);
    },
  },
});
