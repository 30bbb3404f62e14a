/** Calls, branches and loops, in functional and region form. Drivers know them by their `flow`. */

import {
  attr,
  calleesOf,
  type DictionaryAttr,
  defineOp,
  i1,
  i32,
  invalid,
  meetTypes,
  type Operation,
  type SymbolTable,
  Trait,
  type Type,
  tensorType,
  typesOf,
} from "@passmill/ir";
import { calleeSignature } from "../type-checks.ts";
import { castCompatible, checkCastCompatible } from "./types.ts";

interface Body {
  readonly name: string;
  readonly inputs: readonly Type[];
  readonly results: readonly Type[];
}

function checkScalar(type: Type, element: Type, role: string): void {
  const scalar = tensorType([], element);
  if (!castCompatible(type, scalar)) invalid(`needs a ${scalar.text} as its ${role}, but gets ${type.text}`);
}

/** The callees or regions of `op`. */
function bodiesOf(op: Operation, symbols: SymbolTable): Body[] {
  const other = [...op.operands, ...op.results].find(({ type }) => type.kind !== "tensor");
  if (other) invalid(`passes tensors only, not ${other.type.text}`);
  const callees = calleesOf(op).map((name) => {
    const { inputs, results } = calleeSignature(symbols, name);
    return { name: `@${name}`, inputs, results };
  });
  const regions = op.regions.map(({ entry }, index) => {
    if (!Yield.is(entry.last)) invalid(`region #${index} must end in 'tf.Yield'`);
    return { name: `region #${index}`, inputs: typesOf(entry.arguments), results: typesOf(entry.terminator.operands) };
  });
  return [...callees, ...regions];
}

/** For calls and branches, whose bodies each take `passed` and give the op's results. */
function verifyBodies(op: Operation, symbols: SymbolTable, passed: readonly Type[]): void {
  const bodies = bodiesOf(op, symbols);
  if (!bodies.length) invalid("needs at least one branch");
  if (op.definition.flow?.selector === "index") checkScalar(op.operands[0].type, i32, "index");
  else if (op.regions.length) checkScalar(op.operands[0].type, i1, "predicate");
  let common = passed;
  for (const { name, inputs, results } of bodies) {
    checkCastCompatible("operands", passed, `${name} takes`, inputs);
    checkCastCompatible("results", typesOf(op.results), `${name} gives`, results);
    checkCastCompatible("branches that take", common, `${name} takes`, inputs);
    common = common.map((type, i) => meetTypes(type, inputs[i]) ?? type);
  }
}

function verifyLoop(op: Operation, symbols: SymbolTable, shapeInvariant: boolean): void {
  const [condition, body] = bodiesOf(op, symbols);
  const [operands, results] = [typesOf(op.operands), typesOf(op.results)];
  // A condition region may pass its arguments on, after the predicate.
  const predicates =
    op.regions.length && condition.results.length === operands.length + 1 ? 1 : condition.results.length;
  if (predicates !== 1) invalid(`needs one result from its condition, but gets ${condition.results.length}`);
  if (op.regions.length) checkScalar(condition.results[0], i1, "condition's result");
  checkCastCompatible("operands", operands, `${condition.name} takes`, condition.inputs);
  checkCastCompatible("operands", operands, `${body.name} takes`, body.inputs);
  // A value may go from any of these places to any other.
  const places = [
    [`${condition.name} takes`, condition.inputs],
    [`${body.name} takes`, body.inputs],
    [`${body.name} gives`, body.results],
  ] as const;
  places.forEach(([whose, types], i) => {
    checkCastCompatible("results", results, whose, types);
    for (const [other, others] of places.slice(0, i))
      checkCastCompatible(`a loop where ${other}`, others, whose, types);
  });
  // With `shape_invariant`, a value's shape may change from one trip to the next.
  if (!shapeInvariant) checkCastCompatible("operands", operands, "its results are", results);
  else if (operands.length !== results.length)
    invalid(`has ${operands.length} operands, but ${results.length} results`);
}

/** The attributes that go with an op when it takes another form: its device, and those that start with `_`. */
export function portableAttributes(op: Operation): DictionaryAttr {
  return op.attributes.filter((name) => name === "device" || name.startsWith("_"));
}

/** The attributes that a branch or a loop keeps between its functional form and its region form. */
export function flowAttributes(op: Operation): DictionaryAttr {
  const kept = op.attributes.filter((name) => name === "is_stateless" || name === "shape_invariant");
  return portableAttributes(op).merged(kept);
}

function partitionedCall(name: string) {
  return defineOp(name, {
    operands: ["...args"],
    attributes: {
      f: attr.symbol,
      config: attr.string.or(""),
      config_proto: attr.string.or(""),
      executor_type: attr.string.or(""),
    },
    results: "variadic",
    flow: { kind: "call", callees: ["f"] },
    verify: ({ args }, op, symbols) => verifyBodies(op, symbols, typesOf(args)),
  });
}

export const PartitionedCall = partitionedCall("tf.PartitionedCall");
export const StatefulPartitionedCall = partitionedCall("tf.StatefulPartitionedCall");

export const LegacyCall = defineOp("tf.LegacyCall", {
  operands: ["...args"],
  attributes: { f: attr.symbol, _disable_call_shape_inference: attr.bool.or(false) },
  results: "variadic",
  flow: { kind: "call", callees: ["f"] },
  verify: ({ args }, op, symbols) => verifyBodies(op, symbols, typesOf(args)),
});

export const If = defineOp("tf.If", {
  operands: ["cond", "...input"],
  attributes: { then_branch: attr.symbol, else_branch: attr.symbol, is_stateless: attr.bool },
  results: "variadic",
  flow: { kind: "branch", selector: "predicate", callees: ["then_branch", "else_branch"] },
  verify: ({ input }, op, symbols) => verifyBodies(op, symbols, typesOf(input)),
});

export const IfRegion = defineOp("tf.IfRegion", {
  operands: ["cond"],
  attributes: { is_stateless: attr.bool, _then_func_name: attr.string.optional, _else_func_name: attr.string.optional },
  results: "variadic",
  regions: 2,
  traits: Trait.SingleBlock,
  flow: { kind: "branch", selector: "predicate" },
  verify: (_, op, symbols) => verifyBodies(op, symbols, []),
});

export const Case = defineOp("tf.Case", {
  operands: ["branch_index", "...input"],
  attributes: { branches: attr.symbols, is_stateless: attr.bool },
  results: "variadic",
  flow: { kind: "branch", selector: "index", callees: ["branches"] },
  verify: ({ input }, op, symbols) => verifyBodies(op, symbols, typesOf(input)),
});

export const CaseRegion = defineOp("tf.CaseRegion", {
  operands: ["branch_index"],
  attributes: { is_stateless: attr.bool },
  results: "variadic",
  regions: "variadic",
  traits: Trait.SingleBlock,
  flow: { kind: "branch", selector: "index" },
  verify: (_, op, symbols) => verifyBodies(op, symbols, []),
});

const loopAttributes = { parallel_iterations: attr.int.or(10), is_stateless: attr.bool, shape_invariant: attr.flag };

export const While = defineOp("tf.While", {
  operands: ["...input"],
  attributes: { cond: attr.symbol, body: attr.symbol, ...loopAttributes },
  results: "variadic",
  flow: { kind: "loop", callees: ["cond", "body"] },
  verify: ({ shape_invariant }, op, symbols) => verifyLoop(op, symbols, shape_invariant),
});

export const WhileRegion = defineOp("tf.WhileRegion", {
  operands: ["...input"],
  attributes: loopAttributes,
  results: "variadic",
  regions: 2,
  traits: Trait.SingleBlock,
  flow: { kind: "loop" },
  verify: ({ shape_invariant }, op, symbols) => verifyLoop(op, symbols, shape_invariant),
});

export const Yield = defineOp("tf.Yield", {
  operands: ["...values"],
  results: 0,
  traits: Trait.Terminator,
  parents: ["tf.IfRegion", "tf.CaseRegion", "tf.WhileRegion", "tf.GeneratorDatasetRegion"],
});
