/** The nodes of TensorFlow 1's branches and loops. */

import {
  attr,
  boolAttr,
  defineOp,
  i1,
  i32,
  integerAttr,
  invalid,
  joinTypes,
  type Operation,
  type OpSyntax,
  stringAttr,
  type Type,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import {
  bareOperands,
  hasSignature,
  impliedTypes,
  orFunctional,
  repeated,
  type Signature,
  type TypeForm,
} from "../syntax.ts";
import { withoutRef } from "../tf/types.ts";
import { checkTensors } from "../type-checks.ts";
import { parseTokens } from "../wrapper-syntax.ts";
import { dropIdleNode } from "./rewrites.ts";
import { canForward, checkControls, checkNode, controlType, dataOf, IN_GRAPH, tokenType } from "./tokens.ts";

const PREDICATE = tensorType([], i1);
const INDEX = tensorType([], i32);

function checkForwarded(data: Value, outputs: readonly Value[]): void {
  for (const { type } of outputs) {
    if (!canForward(data.type, type)) invalid(`cannot pass on ${data.type.text} as ${type.text}`);
  }
}

/** A reference may be passed on as a value, but a value never becomes a reference. */
function checkReferences(data: Value, outputs: readonly Value[]): void {
  const isReference = ({ type }: Value): boolean => withoutRef(type) !== type;
  const output = isReference(data) ? undefined : outputs.find(isReference);
  if (output) invalid(`cannot make the reference ${output.type.text} from ${data.type.text}`);
}

/** The type of the first result, from which `expand` gives all but those of the control operands. */
function nodeTypes(expand: (type: Type) => Signature): TypeForm {
  return impliedTypes(
    (op) => [op.results[0]],
    ([type], count) => {
      const [inputs, results] = expand(type);
      return [
        [...inputs, ...repeated(controlType, count - inputs.length)],
        [...results, controlType],
      ];
    },
  );
}

type Middle = Pick<OpSyntax, "parse" | "print"> & { readonly spells: readonly string[] };

/** `%a, %b middle : types {attributes}`. */
function nodeSyntax(types: TypeForm, middle?: Middle): OpSyntax {
  return {
    parse(parser, state) {
      const names = parser.operands();
      middle?.parse(parser, state);
      parser.expect(":");
      const [inputs, results] = types.parse(parser, names.length, state);
      if (inputs.length !== names.length) {
        parser.fail(`there are ${names.length} operands, but ${inputs.length} types`, state.at);
      }
      state.operands = parser.resolve(names, inputs);
      state.types = results;
      parser.attributes(state);
    },
    print(printer, op) {
      if (op.operands.length) printer.write(" ").values(op.operands);
      middle?.print(printer, op);
      types.print(printer.write(" : "), op);
      printer.attributes(op, middle?.spells);
    },
    canPrint: types.canPrint,
  };
}

/** A node stays in its graph until pruning removes it, whether or not its results are used. */
const node = { parents: IN_GRAPH, effects: () => "unknown" as const };
const FORWARDING = nodeTypes((type) => [[type], [type]]);

/** Its results are the data if the predicate is false, the data if it is true, and a control token. */
export const Switch = defineOp("tf_executor.Switch", {
  ...node,
  operands: ["data", "predicate", "...controls"],
  results: 3,
  verify({ data, predicate, controls }, op) {
    checkNode(op, controls);
    if (predicate.type.kind !== "tensor" || predicate.element !== i1) {
      invalid(`needs a tensor of i1 as its predicate, not ${predicate.type.text}`);
    }
    checkForwarded(data, op.results.slice(0, 2));
  },
  infer: ({ data }) => [data.type, data.type, controlType],
  syntax: nodeSyntax(
    orFunctional(
      nodeTypes((type) => [
        [type, PREDICATE],
        [type, type],
      ]),
    ),
  ),
});

function switchNSignature(type: Type, count: number, controls: number): Signature {
  return [
    [type, INDEX, ...repeated(controlType, controls)],
    [...repeated(type, count), controlType],
  ];
}

export const SwitchN = defineOp("tf_executor._SwitchN", {
  ...node,
  operands: ["data", "index", "...controls"],
  attributes: { num_outs: attr.int },
  results: "variadic",
  verify({ data, index, controls, num_outs }, op) {
    checkNode(op, controls);
    const outputs = op.results.slice(0, -1);
    if (outputs.length !== num_outs) invalid(`has num_outs = ${num_outs}, but ${outputs.length} outputs`);
    if (index.element !== i32) invalid(`needs a tensor of i32 as its index, not ${index.type.text}`);
    checkTensors([data, index, ...outputs]);
    checkForwarded(data, outputs);
    checkReferences(data, outputs);
  },
  infer: ({ data, num_outs }) => [...repeated(data.type, num_outs), controlType],
  syntax: {
    parse(parser, state) {
      const names = parser.operands();
      parser.expectWord("of");
      const at = parser.mark();
      const count = parser.integer();
      if (count < 0) parser.fail("expected a number of outputs", at);
      parser.implyResults(count);
      const controls = parseTokens(parser, controlType);
      parser.expect(":");
      const [inputs, results] = switchNSignature(parser.type(), count, 0);
      state.operands = [...parser.resolve(names, inputs), ...controls];
      state.types = results;
      state.attributes = state.attributes.with("num_outs", integerAttr(count));
      parser.attributes(state);
    },
    print(printer, op) {
      printer
        .write(" ")
        .values(op.operands.slice(0, 2))
        .write(` of ${op.results.length - 1}`);
      if (op.operands.length > 2) printer.write(" (").values(op.operands.slice(2)).write(")");
      printer.write(` : ${op.operands[0].type.text}`).attributes(op, ["num_outs"]);
    },
    canPrint: (op) =>
      hasSignature(op, switchNSignature(op.operands[0].type, op.results.length - 1, op.operands.length - 2)),
  },
});

/** Its results are whichever input arrives, that input's index, and a control token. */
export const Merge = defineOp("tf_executor.Merge", {
  ...node,
  operands: ["...inputs"],
  results: 3,
  verify({ inputs }, op) {
    const data = dataOf(op);
    if (!data.length) invalid("needs an input that is not a control token");
    checkNode(op, inputs.slice(data.length));
    checkTensors([...data, ...op.results.slice(0, 2)]);
    for (const input of data) {
      checkForwarded(input, [op.result]);
      checkReferences(input, [op.result]);
    }
  },
  infer(_, op) {
    const [first, ...others] = typesOf(dataOf(op));
    return [others.reduce<Type | undefined>((a, b) => a && joinTypes(a, b), first), INDEX, controlType];
  },
  syntax: nodeSyntax(
    orFunctional(
      nodeTypes((type) => [
        [type, type],
        [type, INDEX],
      ]),
    ),
  ),
});

const forwarding = {
  ...node,
  operands: ["data", "...controls"],
  results: 2,
  verify({ data, controls }: { data: Value; controls: readonly Value[] }, op: Operation): void {
    checkNode(op, controls);
    checkForwarded(data, [op.result]);
  },
  infer: ({ data }: { data: Value }) => [data.type, controlType],
} as const;

export const Enter = defineOp("tf_executor.Enter", {
  ...forwarding,
  attributes: { frame_name: attr.string, is_constant: attr.bool.or(false), parallel_iterations: attr.int.or(10) },
  syntax: nodeSyntax(orFunctional(FORWARDING), {
    spells: ["frame_name", "is_constant", "parallel_iterations"],
    parse(parser, state) {
      parser.expectWord("frame");
      state.attributes = state.attributes
        .with("frame_name", stringAttr(parser.string()))
        .with("parallel_iterations", integerAttr(parser.takeWord("parallel_iterations") ? parser.integer() : 10))
        .with("is_constant", boolAttr(parser.takeWord("constant")));
    },
    print(printer, op): void {
      const { frame_name, parallel_iterations, is_constant } = Enter.view(op);
      printer.write(` frame ${stringAttr(frame_name).text}`);
      if (parallel_iterations !== 10) printer.write(` parallel_iterations ${parallel_iterations}`);
      if (is_constant) printer.write(" constant");
    },
  }),
});

export const Exit = defineOp("tf_executor.Exit", {
  ...forwarding,
  syntax: nodeSyntax(FORWARDING),
});

export const LoopCond = defineOp("tf_executor.LoopCond", {
  ...forwarding,
  verify({ data, controls }, op) {
    checkNode(op, controls);
    if (data.element !== i1) invalid(`needs a tensor of i1, not ${data.type.text}`);
  },
  syntax: nodeSyntax(orFunctional(FORWARDING)),
});

/** A loop's back edge. Its results are what its sink took, the token that pairs the two, and a control token. */
export const NextIterationSource = defineOp("tf_executor.NextIteration.Source", {
  ...node,
  results: 3,
  verify(_, op) {
    checkNode(op, []);
    const token = op.results[1];
    if (token.type !== tokenType) invalid(`must have a ${tokenType.text} as its second result`);
    if (token.useCount !== 1 || token.users[0].name !== "tf_executor.NextIteration.Sink") {
      invalid("must give its token to one sink, and to nothing else");
    }
  },
  syntax: nodeSyntax(nodeTypes((type) => [[], [type, tokenType]])),
});

export const NextIterationSink = defineOp("tf_executor.NextIteration.Sink", {
  ...node,
  operands: ["token", "input", "...controls"],
  results: 0,
  verify({ token, input, controls }) {
    checkControls(controls);
    if (!token.op || !NextIterationSource.is(token.op) || token.index !== 1) invalid("needs the token of a source");
    const { type } = token.op.result;
    if (input.type !== type) invalid(`takes ${input.type.text}, but its source gives ${type.text}`);
  },
  syntax: {
    parse(parser, state) {
      parser.expect("[");
      const token = parser.operand();
      parser.expect("]");
      const names = parser.operands();
      parser.expect(":");
      const types = [tokenType, parser.type(), ...repeated(controlType, names.length - 1)];
      state.operands = parser.resolve([token, ...names], types);
      parser.attributes(state);
    },
    print(printer, op) {
      const [token, ...others] = op.operands;
      printer
        .write(` [${printer.name(token)}] `)
        .values(others)
        .write(` : ${others[0].type.text}`)
        .attributes(op);
    },
  },
});

export const ControlTrigger = defineOp("tf_executor.ControlTrigger", {
  ...node,
  operands: ["...controls"],
  verify: ({ controls }, op) => checkNode(op, controls),
  infer: () => controlType,
  canonicalize: (_, op, rewriter) => dropIdleNode(op, rewriter),
  syntax: bareOperands(controlType),
});
