/** The shape dialect, as far as TensorFlow's own lowerings to HLO use it. `compile` emits none of these ops. */

import {
  attr,
  defineDialect,
  defineOp,
  denseOf,
  dialectType,
  indexType,
  MAX_PARTIAL_INTS,
  Trait,
  tensorType,
} from "@passmill/ir";
import { ARROW, bareOperands, formSyntax, impliedTypes, parseBody, RETURN_SYNTAX } from "./syntax.ts";

defineDialect({ name: "shape", allowsUnknownOps: true });

const WITNESS = dialectType("shape.witness");
const arrow = formSyntax({ types: ARROW });

export const shape_of = defineOp("shape.shape_of", { operands: ["value"], syntax: arrow });
defineOp("shape.rank", { operands: ["shape"], syntax: arrow });
defineOp("shape.num_elements", { operands: ["shape"], syntax: arrow });
defineOp("shape.to_extent_tensor", { operands: ["shape"], syntax: arrow });
defineOp("shape.dim", { operands: ["value", "index"], syntax: arrow });
defineOp("shape.get_extent", { operands: ["shape", "dim"], syntax: arrow });
defineOp("shape.concat", { operands: ["lhs", "rhs"], syntax: arrow });
defineOp("shape.any", { operands: ["...shapes"], syntax: arrow });
defineOp("shape.broadcast", { operands: ["...shapes"], syntax: arrow });
defineOp("shape.split_at", { operands: ["shape", "index"], results: 2 });

const const_shape = defineOp("shape.const_shape", {
  attributes: { shape: attr.dense },
  syntax: {
    parse(parser, state) {
      parser.attributes(state);
      parser.expect("[");
      const sizes = parser.list("]", () => parser.integer());
      state.attributes = state.attributes.with("shape", denseOf(tensorType([sizes.length], indexType), sizes));
      parser.expect(":");
      state.types = [parser.type()];
    },
    print(printer, op): void {
      const sizes = const_shape.view(op).shape.numbers();
      printer.attributes(op, ["shape"]).write(` [${sizes.join(", ")}] : ${op.result.type.text}`);
    },
    canPrint(op): boolean {
      const { element, shape, count } = const_shape.view(op).shape;
      return element === indexType && shape.length === 1 && count <= MAX_PARTIAL_INTS;
    },
  },
});

function constraint(name: string) {
  const types = impliedTypes(
    (op) => op.operands,
    (inputs) => [inputs, [WITNESS]],
  );
  return defineOp(name, { operands: ["...shapes"], effects: () => "unknown", syntax: formSyntax({ types }) });
}

constraint("shape.cstr_eq");
constraint("shape.cstr_broadcastable");

defineOp("shape.assuming_all", {
  operands: ["...witnesses"],
  syntax: bareOperands(WITNESS),
});

const assuming_yield = defineOp("shape.assuming_yield", {
  operands: ["...values"],
  results: 0,
  traits: Trait.Terminator,
  parents: ["shape.assuming"],
  syntax: RETURN_SYNTAX,
});

defineOp("shape.assuming", {
  operands: ["witness"],
  results: "variadic",
  regions: 1,
  traits: Trait.SingleBlock,
  syntax: {
    parse(parser, state) {
      state.operands = parser.resolve([parser.operand()], [WITNESS]);
      if (parser.take("->")) state.types = parser.resultTypes();
      parseBody(parser, state, assuming_yield);
      parser.attributes(state);
    },
    print(printer, op) {
      printer.write(" ").values(op.operands);
      if (op.results.length) printer.write(" -> (").typesOf(op.results).write(")");
      printer.write(" ").region(op.regions[0]).attributes(op);
    },
    canPrint: (op) => op.operands[0].type === WITNESS,
  },
});
