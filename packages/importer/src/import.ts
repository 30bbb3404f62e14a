/** A model as a module in TensorFlow's SavedModel form: one exported function, its variables, and its callees. */

import { func, tf, tf_saved_model } from "@passmill/dialects";
import {
  arrayAttr,
  Block,
  createModule,
  type DeferredBody,
  type DictionaryAttr,
  dictionaryAttr,
  functionType,
  Operation,
  Region,
  Rewriter,
  stringAttr,
  symbolAttr,
  type Type,
  tensorType,
  typesOf,
  UNIT,
  type Value,
} from "@passmill/ir";
import { type BoundaryOptions, boundaryOf, DEFAULT_SIGNATURE, isPlaceholder, tensorName } from "./boundary.ts";
import { corrupt, type Findings, goingOn, nodeLocation, refuse } from "./errors.ts";
import { buildBody } from "./graph/body.ts";
import { declareFunctions } from "./graph/functions.ts";
import { producerOf } from "./graph/graph-def.ts";
import { reachedInOrder } from "./graph/order.ts";
import { isReferenceVariable, isVariable } from "./graph/references.ts";
import { Templates } from "./graph/templates.ts";
import type { Model, Port } from "./model.ts";
import { constantTables } from "./tables.ts";
import { variablesAmong } from "./variables.ts";

/**
 * The module, and its functions' bodies still to be loaded. Only what the outputs depend on is decoded. With `findings`
 * it goes on past what it refuses, and the module is good only for finding more blockers.
 */
export function importModel(model: Model, options: BoundaryOptions, findings?: Findings): [Operation, DeferredBody[]] {
  const { graph } = model;
  const boundary = boundaryOf(model, options, findings);
  // The parts of a sparse or ragged input are placeholders, which its own refusal accounts for.
  const isWhole = !findings?.length;
  const templates = new Templates(graph);
  const outputs = boundary.outputs.map(({ tensor }) => tensor);
  const fed = new Set(boundary.inputs.map(({ tensor }) => tensor));
  const needed = new Set<string>();
  const reached = reachedInOrder(graph.nodes, outputs, (input) => {
    const isFed = fed.has(tensorName(input));
    if (isFed) needed.add(tensorName(input));
    return isFed;
  });
  const standIns = reached.filter(isPlaceholder).map((node): Port => {
    const { name } = node;
    const remedy = `Pass --inputs ${name}:0, or give it a value with --bind ${name}=VALUE.`;
    const message = "the outputs depend on a placeholder that is not an input";
    if (isWhole) goingOn(findings, () => refuse("unfed-placeholder", "input", message, remedy, name));
    return { name, tensor: tensorName(name), shape: graph.shapeAttribute(node) };
  });

  const module = createModule();
  module.setAttribute(tf_saved_model.SEMANTICS, UNIT);
  const block = new Block();
  const given = new Map<string, Value>();
  const arg_attrs: DictionaryAttr[] = [];
  const named = new Set(options.feeds?.flatMap(({ name }) => [name, tensorName(name)]));
  for (const port of [...boundary.inputs, ...standIns]) {
    const isWanted = needed.has(port.tensor) || named.has(port.name) || named.has(port.tensor);
    if (boundary.isCut && !isWanted && !standIns.includes(port)) continue;
    const node = graph.nodes.get(producerOf(port.tensor)) ?? corrupt(`the input '${port.tensor}' names no node`);
    const type = templates.of(node).types[Number(port.tensor.split(":")[1])];
    if (type?.kind !== "tensor")
      refuse("no-such-tensor", "input", `there is no tensor '${port.tensor}'`, "Check its index.", node.name);
    given.set(port.tensor, block.addArgument(tensorType(port.shape, type.element)));
    arg_attrs.push(pathOf(port).with(tf_saved_model.FED_TENSOR, stringAttr(port.tensor)));
  }

  const tables = constantTables(model, reached);
  const nodes = reached.filter((node) => !isVariable(node) && !isPlaceholder(node) && !tables.has(node));
  const called = nodes.flatMap((node) => graph.referencesOf(node));
  const callees = declareFunctions(graph, templates, called, findings);
  const taken = new Set(callees.map(({ fn }) => fn.attributes.string("sym_name")));
  const freeName = (name: string): string => {
    if (taken.has(name)) return freeName(`${name}_`);
    taken.add(name);
    return name;
  };
  const entryName = freeName("main");
  const references = new Map<Value, Type>();
  const rewriter = new Rewriter().atEnd(module.body);
  for (const { key, aliases, type, value } of [
    ...variablesAmong(model, reached, findings),
    ...[...tables].map(([node, value]) => ({ key: node.name, aliases: [node], type: value.type, value })),
  ]) {
    const [node] = aliases;
    const sym_name = freeName(key);
    rewriter.location = nodeLocation(node.name);
    rewriter.create(tf_saved_model.global_tensor, { sym_name, type, value, is_mutable: true });
    const handle = block.addArgument(tensorType([], tf.resourceOf(type)));
    arg_attrs.push(dictionaryAttr([[tf_saved_model.BOUND_INPUT, symbolAttr(sym_name)]]));
    for (const { name } of aliases) given.set(tensorName(name), handle);
    if (isReferenceVariable(node.op)) references.set(handle, type.element);
  }

  const plan = {
    nodes,
    given: (input: string) => given.get(tensorName(input)),
    references,
    outputs,
    controls: [],
    findings,
  };
  const values = buildBody(block, templates, plan);
  rewriter.location = module.location;
  rewriter.atEnd(block).create(func.Return, { values });
  const { attributes } = func.func.encode({
    sym_name: entryName,
    function_type: functionType(typesOf(block.arguments), typesOf(values)),
    arg_attrs,
    res_attrs: boundary.outputs.map(pathOf),
  });
  const exported = attributes.with(
    tf_saved_model.EXPORTED_NAMES,
    arrayAttr([stringAttr(options.signature ?? DEFAULT_SIGNATURE)]),
  );
  const entry = new Operation(func.func, [], [], exported, module.location, [new Region()]);
  const bodies = [
    { fn: entry, size: nodes.length, references: called, load: () => void entry.regions[0].append(block) },
    ...callees,
  ];
  for (const { fn } of bodies) module.body.insert(fn);
  return [module, bodies];
}

function pathOf({ name }: Port): DictionaryAttr {
  return dictionaryAttr([[tf_saved_model.INDEX_PATH, arrayAttr([stringAttr(name)])]]);
}
