/** The library's functions that a graph reaches. */

import { func } from "@passmill/dialects";
import {
  Block,
  type DeferredBody,
  type FunctionType,
  f32,
  functionType,
  Operation,
  Region,
  Rewriter,
  signatureOf,
  type Type,
  tensorType,
} from "@passmill/ir";
import { corrupt, type Findings, goingOn, nodeLocation, refuse } from "../errors.ts";
import { elementType } from "../proto/dtypes.ts";
import { buildBody } from "./body.ts";
import type { FunctionDef, GraphDef } from "./graph-def.ts";
import { reachedInOrder } from "./order.ts";
import type { Argument } from "./signatures.ts";
import type { Templates } from "./templates.ts";

/** Declares the functions that `names` reach. A body is decoded when it is loaded, by the thread that owns it. */
export function declareFunctions(
  graph: GraphDef,
  templates: Templates,
  names: Iterable<string>,
  findings: Findings,
): DeferredBody[] {
  const reached = new Set(names);
  const bodies: DeferredBody[] = [];
  for (const name of reached) {
    const definition = graph.function(name);
    const { size, references } = graph.skim(definition);
    for (const reference of references) reached.add(reference);
    const { inputs, outputs } = definition.signature;
    const typed = (type: typeof typeOf): FunctionType =>
      functionType(
        inputs.map((it) => type(it, name)),
        outputs.map((it) => type(it, name)),
      );
    const known = goingOn(findings, () => typed(typeOf));
    const function_type = known ?? typed(() => tensorType(undefined, f32));
    const { attributes } = func.func.encode({ sym_name: name, function_type, sym_visibility: "private" });
    const fn = new Operation(func.func, [], [], attributes, nodeLocation(name), [new Region()]);
    // A function that is refused stays a declaration.
    const fill = (): void => {
      if (known) goingOn(findings, () => fn.regions[0].append(bodyOf(graph, templates, definition, fn, findings)));
    };
    bodies.push({ fn, size, references, load: fill });
  }
  return bodies;
}

function typeOf({ type, count }: Argument, fn: string): Type {
  if (typeof type === "number" && !count) return tensorType(undefined, elementType(type));
  const remedy = "Export the model with tf.function, which makes a function for each type.";
  return refuse("generic-function", "unsupported", "a function leaves its arguments' types to its caller", remedy, fn);
}

function bodyOf(
  graph: GraphDef,
  templates: Templates,
  definition: FunctionDef,
  fn: Operation,
  findings: Findings,
): Block {
  const { nodes, returns, controls } = graph.body(definition);
  const { inputs, results } = signatureOf(fn);
  const block = new Block(inputs);
  const args = new Map(definition.signature.inputs.map(({ name }, i) => [name, block.arguments[i]]));
  const outputs = definition.signature.outputs.map(
    ({ name }) => returns.get(name) ?? corrupt(`a function does not return its output '${name}'`, definition.name),
  );
  // A call runs every stateful node, whether or not the function lists it.
  for (const node of nodes.values()) {
    if (!graph.signatureOf(node.op)?.isStateful) continue;
    controls.push(node.name);
    if (node.op === "VarHandleOp") {
      const remedy = "Create the variable outside the tf.function, and export the model again.";
      const message = "a function makes or looks up a variable of its own";
      goingOn(findings, () => refuse("variable-use", "unsupported", message, remedy, node.name));
    }
  }
  const reached = reachedInOrder(nodes, [...outputs, ...controls], (input) => args.has(input));
  const values = buildBody(block, templates, {
    nodes: reached,
    given: (input) => args.get(input),
    outputs,
    controls,
    findings,
  });
  const rewriter = new Rewriter().atEnd(block);
  rewriter.location = fn.location;
  rewriter.create(func.Return, { values: values.map((value, i) => rewriter.cast("tf", value, results[i])) });
  return block;
}
