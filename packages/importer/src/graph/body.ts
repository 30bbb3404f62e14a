/** Builds the ops of a graph or a function from its nodes. */

import { tf } from "@passmill/dialects";
import {
  type Block,
  elementOf,
  inferTypes,
  type Operation,
  Rewriter,
  refusalOf,
  Trait,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { corrupt, type Findings, goingOn, nodeLocation, refuse } from "../errors.ts";
import { ExecutorGraph, isControlFlow } from "./executor.ts";
import { type Node, producerOf } from "./graph-def.ts";
import { isNextIteration } from "./order.ts";
import { readReference, useReferences } from "./references.ts";
import type { Template, Templates } from "./templates.ts";

export interface BodyPlan {
  /** In an order that can be run, without those that are given. */
  readonly nodes: readonly Node[];
  /** The value of an input that comes from outside: an argument, a feed or a variable. */
  given(input: string): Value | undefined;
  /** The handles that stand for reference variables, with the element type that each holds. */
  readonly references?: Map<Value, Type>;
  readonly outputs: readonly string[];
  /** The nodes that must run besides. */
  readonly controls: readonly string[];
  readonly findings: Findings;
}

/** Fills `block`, short of its terminator, and returns the outputs. */
export function buildBody(block: Block, templates: Templates, plan: BodyPlan): readonly Value[] {
  return new BodyBuilder(block, templates, plan).build();
}

class BodyBuilder {
  private readonly rewriter: Rewriter;
  private readonly executor: ExecutorGraph | undefined;
  private readonly references: Map<Value, Type>;
  private readonly built = new Map<string, { readonly template: Template; readonly values: readonly Value[] }>();
  private readonly constants = new Map<Template, Operation>();
  private readonly backEdges: ReadonlyMap<string, Node>;

  constructor(
    block: Block,
    private readonly templates: Templates,
    private readonly plan: BodyPlan,
  ) {
    this.rewriter = new Rewriter().atEnd(block);
    this.executor = plan.nodes.some(isControlFlow) ? new ExecutorGraph() : undefined;
    this.references = plan.references ?? new Map();
    this.backEdges = new Map(this.executor ? plan.nodes.filter(isNextIteration).map((node) => [node.name, node]) : []);
  }

  build(): readonly Value[] {
    const { plan, executor, rewriter } = this;
    for (const node of plan.nodes) {
      const template = this.templates.of(node);
      rewriter.location = nodeLocation(node.name);
      this.built.set(node.name, { template, values: this.node(node, template) });
    }
    const outputs = plan.outputs.map((output) => this.input(output, undefined));
    const closed = executor ? executor.close(rewriter, outputs, plan.controls) : outputs;
    return closed.map((value, i) => {
      const element = this.references.get(outputs[i]);
      return element ? readReference(rewriter, value, element) : value;
    });
  }

  private node(node: Node, template: Template): readonly Value[] {
    const { executor, references } = this;
    const operands = node.inputs.map((input) => this.input(input, node));
    const expected = template.references?.length ?? operands.length;
    if (operands.length !== expected)
      corrupt(`a ${node.op} node has ${operands.length} inputs, but takes ${expected}`, node.name);
    const held = references.size && template.references?.[0] ? references.get(operands[0]) : undefined;
    let values: readonly Value[];
    if (!executor) values = this.op(node, template, operands);
    else if (!isControlFlow(node))
      values = executor.island(node, this.rewriter, () => this.op(node, template, operands));
    else {
      const read = (operand: Value, i: number): Value =>
        references.has(operand) && !template.references?.[i]
          ? executor.island(node, this.rewriter, () => [this.read(operand)])[0]
          : operand;
      values = executor.flow(node, template, operands.map(read));
    }
    if (held) for (const value of values) if (tf.isResource(value.type)) references.set(value, held);
    return values;
  }

  private op(node: Node, template: Template, inputs: Value[]): readonly Value[] {
    const { rewriter, references } = this;
    const { definition, attributes } = template;
    const operands = references.size
      ? inputs.map((input, i) => (template.references?.[i] ? input : this.read(input)))
      : inputs;
    if (references.size && operands.some((operand) => references.has(operand))) {
      const results = goingOn(this.plan.findings, () => useReferences(rewriter, node, template, operands));
      if (results) return results;
    }
    if (node.op === "PlaceholderWithDefault") return operands;
    // A quarter of a graph's nodes are small constants, and most repeat an earlier one.
    const isShared = (definition.traits & Trait.Constant) > 0 && !this.executor;
    const earlier = isShared ? this.constants.get(template) : undefined;
    if (earlier) return earlier.results;
    const op = rewriter.createRaw(definition, operands, template.types, attributes);
    if (isShared) this.constants.set(template, op);
    if (!template.references) takeInferredTypes(op);
    return op.results;
  }

  private read(value: Value): Value {
    const element = this.references.get(value);
    return element ? readReference(this.rewriter, value, element) : value;
  }

  private input(input: string, user: Node | undefined): Value {
    const given = this.plan.given(input);
    if (given) return given;
    const name = producerOf(input);
    const backEdge = user && this.executor && this.backEdges.get(name);
    if (backEdge && this.executor) {
      const initial = user.inputs.find((other) => !this.backEdges.has(producerOf(other)));
      if (initial === undefined) corrupt("a loop's value has no initial value", user.name);
      return this.executor.source(backEdge, tensorType(undefined, this.input(initial, user).element)).result;
    }
    const { template, values } = this.built.get(name) ?? corrupt(`the input '${input}' names no node`, user?.name);
    if (
      values.length === 1 &&
      template.references &&
      (name === input || input.endsWith(":0")) &&
      template.outputs.size === 1
    )
      return values[0];
    const last = input.lastIndexOf(":");
    const first = last > name.length ? startOf(input.slice(name.length + 1, last), template, name) : 0;
    const index = first + (last < 0 ? 0 : Number(input.slice(last + 1)));
    const { op, type } = values[0] ?? {};
    // A custom op that nothing describes has as many outputs as are asked of it.
    const isUnknown = !template.references && !template.definition.isRegistered;
    while (isUnknown && op && type && !this.executor && op.results.length <= Math.min(index, 1024)) op.addResult(type);
    return (
      values[index] ??
      (isUnknown ? (op?.results[index] ?? values[0]) : undefined) ??
      corrupt(`'${name}' has no output '${input}'`, user?.name)
    );
  }
}

/** Where a named output starts among a node's results. */
function startOf(output: string, { outputs, references, definition }: Template, node: string): number {
  const start = outputs.get(output);
  if (start !== undefined || references || (definition.structure?.results ?? 1) === 1) return start ?? 0;
  const message = `the graph uses the output '${output}' of ${definition.name}, and does not say which result that is`;
  return refuse("custom-op", "unsupported", message, "List the op's outputs in its definition's resultNames.", node);
}

/** For an op with no signature. The verifier repeats a refusal, with its location. */
function takeInferredTypes(op: Operation): void {
  refusalOf(() => {
    inferTypes(op)?.forEach((inferred, i) => {
      const type = inferred ? tensorType(undefined, elementOf(inferred)) : op.results[0].type;
      if (i >= op.results.length) op.addResult(type);
      else if (inferred) op.results[i].setType(type);
    });
  });
}
