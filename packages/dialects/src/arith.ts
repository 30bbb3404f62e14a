/** The arith dialect: constants, and the scalar arithmetic that computes shapes. */

import {
  attr,
  defineDialect,
  defineOp,
  elementOf,
  i1,
  integerAttr,
  invalid,
  opaqueAttr,
  Trait,
  type Type,
  tensorType,
  type Value,
  vectorType,
} from "@passmill/ir";
import { type Clause, CONSTANT_SYNTAX, CONVERSION, formSyntax, impliedTypes, repeated, SAME_TYPE } from "./syntax.ts";

defineDialect({
  name: "arith",
  materialize: (rewriter, value, type) => rewriter.value(constant, { value }, type),
  acceptsResult: (inferred, declared) => inferred === declared,
});

export const constant = defineOp("arith.constant", {
  attributes: { value: attr.any },
  traits: Trait.Constant,
  infer: ({ value }) => ("type" in value && value.type) || invalid("needs a value with a type"),
  syntax: { ...CONSTANT_SYNTAX, resultName: "cst" },
});

/** `keyword<flags>`, left out when there are none. */
function flags(keyword: string, name: string): Clause {
  return {
    spells: [name],
    parse(parser, state) {
      if (!parser.takeWord(keyword)) return;
      state.attributes = state.attributes.with(name, opaqueAttr(`#arith.${keyword}`, parser.balanced()));
    },
    print(printer, op) {
      const value = op.attributes.get(name);
      if (value?.kind === "opaque" && value.body !== "none") printer.write(` ${keyword}<${value.body}>`);
    },
    canPrint: (op) => op.attributes.get(name)?.text.startsWith(`#arith.${keyword}<`) ?? true,
  };
}

const INTEGER = {
  kinds: ["integer", "index"],
  attributes: { overflowFlags: attr.any.optional },
  clause: flags("overflow", "overflowFlags"),
};
const FLOAT = { kinds: ["float"], attributes: { fastmath: attr.any.optional }, clause: flags("fastmath", "fastmath") };
type Family = typeof INTEGER | typeof FLOAT;

function commonType({ kinds }: Family, lhs: Value, rhs: Value): Type {
  if (lhs.type !== rhs.type) invalid(`needs operands of one type, but has ${lhs.type.text} and ${rhs.type.text}`);
  if (!kinds.includes(lhs.element.kind)) invalid(`works on ${kinds[0]} values, not on ${lhs.type.text}`);
  return lhs.type;
}

function defineBinary(names: string, family: Family, traits = 0): void {
  for (const name of names.split(" ")) {
    defineOp(`arith.${name}`, {
      operands: ["lhs", "rhs"],
      attributes: family.attributes,
      traits: Trait.Elementwise | traits,
      infer: ({ lhs, rhs }) => commonType(family, lhs, rhs),
      syntax: formSyntax({ clauses: [family.clause], types: SAME_TYPE }),
    });
  }
}

defineBinary("addi muli andi ori xori maxsi maxui minsi minui", INTEGER, Trait.Commutative);
defineBinary("subi divsi divui ceildivsi ceildivui floordivsi remsi remui shli shrsi shrui", INTEGER);
defineBinary("addf mulf maximumf minimumf maxnumf minnumf", FLOAT, Trait.Commutative);
defineBinary("subf divf remf", FLOAT);

defineOp("arith.negf", {
  operands: ["operand"],
  attributes: FLOAT.attributes,
  traits: Trait.Elementwise,
  infer: ({ operand }) => commonType(FLOAT, operand, operand),
  syntax: formSyntax({ clauses: [FLOAT.clause], types: SAME_TYPE }),
});

function withElement(type: Type, element: Type): Type {
  if (type.kind === "tensor") return tensorType(type.shape, element, type.encoding);
  return type.kind === "vector" ? vectorType(type.shape, element) : element;
}

function conversion(name: string) {
  return defineOp(`arith.${name}`, {
    operands: ["input"],
    traits: Trait.Elementwise,
    infer: ({ input }, op) => withElement(input.type, elementOf(op.result.type)),
    syntax: formSyntax({ types: CONVERSION }),
  });
}

export const index_cast = conversion("index_cast");
for (const name of "index_castui extsi extui extf trunci truncf sitofp uitofp fptosi fptoui bitcast".split(" "))
  conversion(name);

/** The `predicate` attribute is an index into `predicates`. */
function comparison(name: string, family: Family, predicates: readonly string[]) {
  const predicate: Clause = {
    spells: ["predicate"],
    parse(parser, state) {
      const at = parser.mark();
      const index = predicates.indexOf(parser.sees('"') ? parser.string() : parser.word());
      if (index < 0) parser.fail(`expected one of ${predicates.join(", ")}`, at);
      state.attributes = state.attributes.with("predicate", integerAttr(index));
      parser.expect(",");
    },
    print(printer, op) {
      const index = op.attributes.get("predicate");
      if (index?.kind === "integer") printer.write(` ${predicates[Number(index.value)]},`);
    },
  };
  const types = impliedTypes(
    (op) => [op.operands[0]],
    ([type], count) => [repeated(type, count), [withElement(type, i1)]],
  );
  return defineOp(`arith.${name}`, {
    operands: ["lhs", "rhs"],
    attributes: { predicate: attr.int, ...family.attributes },
    traits: Trait.Elementwise,
    verify({ predicate }) {
      if (!predicates[predicate]) invalid(`has no predicate number ${predicate}`);
    },
    infer: ({ lhs, rhs }) => withElement(commonType(family, lhs, rhs), i1),
    syntax: formSyntax({ lead: predicate, clauses: [family.clause], types }),
  });
}

comparison("cmpi", INTEGER, "eq ne slt sle sgt sge ult ule ugt uge".split(" "));
comparison("cmpf", FLOAT, "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split(" "));

defineOp("arith.select", {
  operands: ["condition", "true_value", "false_value"],
  traits: Trait.Elementwise,
  infer({ condition, true_value: { type }, false_value }) {
    if (type !== false_value.type) invalid(`chooses between ${type.text} and ${false_value.type.text}`);
    if (condition.type !== i1 && condition.type !== withElement(type, i1)) {
      invalid(`cannot choose a ${type.text} by a ${condition.type.text}`);
    }
    return type;
  },
  syntax: formSyntax({
    types: impliedTypes(
      ({ operands: [condition], results }) => (condition.type === i1 ? results : [condition, results[0]]),
      ([first, second]) => (second ? [[first, second, second], [second]] : [[i1, first, first], [first]]),
    ),
  }),
});
