/** The tf_executor dialect: a TensorFlow graph, with its control edges and its TensorFlow 1 control flow. */

import {
  attr,
  boolAttr,
  defineDialect,
  defineOp,
  dialectType,
  elementOf,
  i1,
  i32,
  integerAttr,
  invalid,
  joinTypes,
  type Operation,
  type OpSyntax,
  shapeOf,
  stringAttr,
  Trait,
  type Type,
  tensorType,
  typeListText,
  typesOf,
  type Value,
} from "@passmill/ir";
import {
  bareOperands,
  hasSignature,
  haveTypes,
  impliedTypes,
  orFunctional,
  parseBody,
  repeated,
  type Signature,
  type TypeForm,
  YIELD_SYNTAX,
} from "./syntax.ts";
import { tryBroadcast } from "./tf/broadcast.ts";
import { withoutRef } from "./tf/types.ts";
import { dissolve, dropEmptyIsland, dropIdleNode } from "./tf-executor-rewrites.ts";
import { parseTokens, wrappedOp, wrapperSyntax } from "./wrapper-syntax.ts";

export { dissolve, wrappedOp };

export const controlType: Type = dialectType("tf_executor.control");
export const tokenType: Type = dialectType("tf_executor.token");

const PREDICATE = tensorType([], i1);
const INDEX = tensorType([], i32);

defineDialect({
  name: "tf_executor",
  checkType: (type) => (type === controlType || type === tokenType ? undefined : `there is no type ${type.text}`),
  acceptsResult: canForward,
});

export function isControl(value: Value): boolean {
  return value.type === controlType;
}

/** Whether a node may hand on a value of one type as the other. Graphs are loose about references and subtypes. */
function canForward(from: Type, to: Type): boolean {
  if (from === to) return true;
  const [a, b] = [elementOf(withoutRef(from)), elementOf(withoutRef(to))];
  if (a !== b && !(a.kind === "dialect" && b.kind === "dialect" && a.name === b.name)) return false;
  return tryBroadcast(shapeOf(from) ?? [], shapeOf(to) ?? []) !== undefined;
}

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

function checkTensors(values: readonly Value[]): void {
  const other = values.find(({ type }) => type.kind !== "tensor");
  if (other) invalid(`works on tensors, not on ${other.type.text}`);
}

function checkControls(values: readonly Value[]): void {
  const data = values.find((value) => !isControl(value));
  if (data) invalid(`has a ${data.type.text} where only control tokens may stand`);
}

function checkNode(op: Operation, controls: readonly Value[]): void {
  checkControls(controls);
  if (op.results.at(-1)?.type !== controlType) invalid("must have a control token as its last result");
}

/** The operands before the control tokens. */
function dataOf({ operands }: Operation): readonly Value[] {
  const end = operands.findIndex(isControl);
  return end < 0 ? operands : operands.slice(0, end);
}

function checkBody(op: Operation, terminator: string): void {
  if (op.body.arguments.length) invalid("cannot have block arguments");
  if (op.body.terminator.name !== terminator) invalid(`must end in '${terminator}'`);
}

function checkYielded(values: readonly Value[], results: readonly Value[], whose: string): void {
  if (!haveTypes(values, typesOf(results))) {
    invalid(`gives (${typeListText(typesOf(values))}), but its ${whose} has (${typeListText(typesOf(results))})`);
  }
}

/** Its results are the operands of its `fetch` that are not control tokens. */
export const graph = defineOp("tf_executor.graph", {
  results: "variadic",
  regions: 1,
  traits: Trait.SingleBlock,
  flow: { kind: "scope" },
  verify: (_, op) => checkBody(op, "tf_executor.fetch"),
  canonicalize(_, op, rewriter): boolean {
    const { first, last } = op.body;
    if (first !== last && !(island.is(first) && first?.next === last)) return false;
    dissolve(op, rewriter);
    return true;
  },
  checkChild({ name, definition }) {
    if (definition.dialect !== "tf_executor") invalid("must be in an island, not directly in a graph");
    if (name === "tf_executor.graph") invalid("cannot stand directly in another graph");
  },
  syntax: {
    parse(parser, state) {
      const last = parseBody(parser, state, fetch);
      if (!fetch.is(last)) parser.fail("a graph must end in 'tf_executor.fetch'", state.at);
      state.types = typesOf(dataOf(last));
      parser.attributes(state);
    },
    print: (printer, op) => printer.write(" ").region(op.regions[0]).attributes(op),
  },
});

const IN_GRAPH = ["tf_executor.graph"];

export const fetch = defineOp("tf_executor.fetch", {
  operands: ["...fetches"],
  results: 0,
  traits: Trait.Terminator,
  parents: IN_GRAPH,
  verify({ fetches }, op) {
    const data = dataOf(op);
    checkControls(fetches.slice(data.length));
    checkYielded(data, op.parent?.results ?? [], "graph");
  },
  syntax: YIELD_SYNTAX,
});

/** Its results are the operands of its `yield`, and then a control token. */
export const island = defineOp("tf_executor.island", {
  operands: ["...controls"],
  results: "variadic",
  regions: 1,
  traits: Trait.SingleBlock,
  parents: IN_GRAPH,
  flow: { kind: "scope" },
  verify({ controls }, op) {
    checkNode(op, controls);
    checkBody(op, "tf_executor.yield");
  },
  canonicalize: (_, op, rewriter) => dropEmptyIsland(op, rewriter),
  syntax: wrapperSyntax("wraps", () => Yield, controlType),
});

export const Yield = defineOp("tf_executor.yield", {
  operands: ["...values"],
  results: 0,
  traits: Trait.Terminator,
  parents: ["tf_executor.island"],
  verify({ values }, { parent }) {
    if (values.some(isControl)) invalid("cannot yield a control token");
    if (parent?.results.at(-1)?.type === controlType) checkYielded(values, parent.results.slice(0, -1), "island");
  },
  syntax: YIELD_SYNTAX,
});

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
