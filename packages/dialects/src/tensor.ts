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
import { CONVERSION, formSyntax, impliedTypes, repeated } from "./syntax.ts";

defineDialect({
  name: "tensor",
  materialize: (rewriter, value, type) => rewriter.value(constant, { value }, type),
  cast: (rewriter, source, type) => rewriter.value(cast, { source }, type),
});

function checkTensor({ type }: Value): void {
  if (type.kind !== "tensor") invalid(`works on tensors, not on ${type.text}`);
}

function checkIndices(indices: readonly Value[], count: number | undefined): void {
  if (indices.some(({ type }) => type !== indexType)) invalid("needs its indices and sizes to be of type index");
  if (count !== undefined && indices.length !== count) invalid(`needs ${count} indices, but has ${indices.length}`);
}

export const cast = defineOp("tensor.cast", {
  operands: ["source"],
  traits: Trait.Identity,
  verify({ source }, { result }) {
    checkTensor(source);
    checkTensor(result);
    if (source.element !== result.element || !compatibleShapes(source.shape, result.shape)) {
      invalid(`cannot cast ${source.type.text} to ${result.type.text}`);
    }
  },
  infer: ({ source }) => source.type,
  fold: ({ source }, op) => (source.type === op.result.type ? source : undefined),
  syntax: formSyntax({ types: CONVERSION }),
});

export const dim = defineOp("tensor.dim", {
  operands: ["source", "index"],
  verify({ source, index }) {
    checkTensor(source);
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

export const rank = defineOp("tensor.rank", {
  operands: ["tensor"],
  verify: ({ tensor }) => checkTensor(tensor),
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

export const extract = defineOp("tensor.extract", {
  operands: ["tensor", "...indices"],
  verify({ tensor, indices }) {
    checkTensor(tensor);
    checkIndices(indices, tensor.shape?.length);
  },
  infer: ({ tensor }) => tensor.element,
  syntax: indexedSyntax(false),
});

function checkElements(values: readonly Value[], element: Type): void {
  const other = values.find(({ type }) => type !== element);
  if (other) invalid(`cannot put a ${other.type.text} into a tensor of ${element.text}`);
}

export const insert = defineOp("tensor.insert", {
  operands: ["scalar", "dest", "...indices"],
  verify({ scalar, dest, indices }) {
    checkTensor(dest);
    checkIndices(indices, dest.shape?.length);
    checkElements([scalar], dest.element);
  },
  infer: ({ dest }) => dest.type,
  syntax: indexedSyntax(true),
});

const resultOf = (op: Operation): readonly Value[] => op.results;

export const from_elements = defineOp("tensor.from_elements", {
  operands: ["...elements"],
  verify({ elements }, { result }) {
    checkTensor(result);
    checkElements(elements, result.element);
    if (elementCount(result.shape) !== elements.length)
      invalid(`cannot fill ${result.type.text} with ${elements.length} elements`);
  },
  syntax: formSyntax({ types: impliedTypes(resultOf, ([type], count) => [repeated(elementOf(type), count), [type]]) }),
});

export const empty = defineOp("tensor.empty", {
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

export const reshape = defineOp("tensor.reshape", {
  operands: ["source", "shape"],
  verify({ source, shape }, { result }) {
    for (const value of [source, shape, result]) checkTensor(value);
    if (source.element !== result.element) invalid(`cannot reshape ${source.type.text} to ${result.type.text}`);
  },
  syntax: {
    parse(parser, state) {
      const source = parser.operand();
      parser.expect("(");
      const shape = parser.operand();
      parser.expect(")");
      parser.attributes(state);
      parser.expect(":");
      const [inputs, results] = parser.signature();
      state.operands = parser.resolve([source, shape], inputs);
      state.types = results;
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
