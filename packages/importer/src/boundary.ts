/** Where the compiled part of a graph begins and ends: its signature, or the tensors that the user names. */

import { type Findings, goingOn, refuse } from "./errors.ts";
import { type GraphDef, type Node, producerOf } from "./graph/graph-def.ts";
import { isVariable } from "./graph/references.ts";
import type { Model, Port, SignatureDef } from "./model.ts";

export interface BoundaryOptions {
  readonly signature?: string;
  /** Inputs of the signature, or tensors of the graph, that the caller gives. `hasShape`: with a shape of its own. */
  readonly feeds?: readonly { readonly name: string; readonly hasShape: boolean }[];
  /** Outputs of the signature, or tensors of the graph. */
  readonly outputs?: readonly string[];
}

interface Boundary extends SignatureDef {
  /** Whether it is not the model's own, so that inputs which are no longer needed are left out. */
  readonly isCut: boolean;
}

export const DEFAULT_SIGNATURE = "serving_default";
const MAX_LISTED = 12;

/** `node:index`. */
export function tensorName(input: string): string {
  return input.includes(":") ? input : `${input}:0`;
}

export function isPlaceholder({ op }: Pick<Node, "op">): boolean {
  return op === "Placeholder" || op === "PlaceholderV2";
}

/** A tensor's port is named as its node is, with the index only if that is not 0. */
function portOf(tensor: string, shape?: Port["shape"]): Port {
  return { name: tensor.replace(/:0$/, ""), tensor: tensorName(tensor), shape };
}

export function boundaryOf(
  model: Model,
  { signature, feeds = [], outputs }: BoundaryOptions,
  findings?: Findings,
): Boundary {
  const { graph } = model;
  const own = ownBoundary(model, signature, outputs !== undefined);
  const find = (ports: readonly Port[], name: string): Port | undefined =>
    ports.find((port) => port.name === name) ??
    ports.find((port) => port.tensor === tensorName(name) || `${port.name}:0` === name);
  const inGraph = (name: string, flag: string, ports: readonly Port[]): Port => {
    if (graph.nodes.has(producerOf(name))) return portOf(name, declaredShape(graph, name));
    const similar = [...graph.nodes.keys()].filter((node) =>
      node.toLowerCase().includes(producerOf(name).toLowerCase()),
    );
    const names = [...new Set([...ports.map((port) => port.name), ...similar])].slice(0, MAX_LISTED);
    return refuse(
      "no-such-tensor",
      "input",
      `${flag} names '${name}', which is not in the model`,
      `Did you mean one of: ${names.join(", ")}? \`passmill inspect\` lists more.`,
    );
  };
  // Some exporters leave a shape out of the signature that its placeholder has.
  const inputs = own.inputs.map((port) => ({ ...port, shape: port.shape ?? declaredShape(graph, port.tensor) }));
  let isCut = model.signatures === undefined || outputs !== undefined;
  for (const { name, hasShape } of feeds) {
    const known = find(inputs, name);
    const port = known ?? inGraph(name, "--inputs or --bind", own.inputs);
    isCut ||= !known;
    // A signature's shapes are a contract, which the user's may only narrow. A bare graph's are a suggestion.
    const fed = hasShape && !(known && model.signatures) ? { ...port, shape: undefined } : port;
    inputs[known ? inputs.indexOf(known) : inputs.length] = fed;
  }
  const results =
    outputs?.map((name) => find(own.outputs, name) ?? inGraph(name, "--outputs", own.outputs)) ?? own.outputs;
  for (const { name } of [...inputs, ...results].filter(({ tensor }) => !tensor)) {
    const message = `the signature's '${name}' is a sparse or ragged tensor`;
    goingOn(findings, () => refuse("unsupported-type", "unsupported", message, "Export a signature of dense tensors."));
  }
  if (!results.length) refuse("no-entry", "input", "the graph has no outputs", "Name them with --outputs.");
  const isDense = ({ tensor }: Port): boolean => tensor !== "";
  return { inputs: inputs.filter(isDense), outputs: results.filter(isDense), isCut };
}

function ownBoundary({ graph, signatures }: Model, name: string | undefined, hasOutputs: boolean): SignatureDef {
  if (signatures) {
    const chosen =
      signatures.get(name ?? DEFAULT_SIGNATURE) ??
      (name === undefined && signatures.size === 1 ? [...signatures.values()][0] : undefined);
    if (chosen) return chosen;
    if (name !== undefined || !hasOutputs) {
      const remedy = signatures.size
        ? `Pass --signature with one of: ${[...signatures.keys()].sort().join(", ")}.`
        : "Save the model with `signatures=`, or name its tensors with --inputs and --outputs.";
      refuse("no-entry", "input", `the model has no signature '${name ?? DEFAULT_SIGNATURE}'`, remedy);
    }
  }
  return graphBoundary(graph);
}

/** A bare graph's inputs are its placeholders, and its outputs the values that nothing uses. */
function graphBoundary(graph: GraphDef): SignatureDef {
  const nodes = [...graph.nodes.values()];
  const used = new Set(nodes.flatMap(({ inputs, controls }) => [...inputs.map(producerOf), ...controls]));
  const isLeftOver = ({ op, inputs }: Node): boolean => {
    // TensorFlow 1 leaves these behind: a variable's unused read, and the markers of a branch and of a loop's end.
    const source = graph.nodes.get(producerOf(inputs[0] ?? ""));
    const isMarker =
      op === "Identity" &&
      source !== undefined &&
      (isVariable(source) || /^(Ref)?(Switch|Exit)$|^Const$/.test(source.op));
    return (
      isMarker || /^(Ref)?(Switch|Exit)$|^Assign|^(Var)?Is(Variable)?Initialized|Summary$|^ReadVariableOp$/.test(op)
    );
  };
  const computed = nodes.filter(
    (node) => !used.has(node.name) && node.inputs.length && graph.signatureOf(node.op)?.outputs.length !== 0,
  );
  const results = computed.filter((node) => !isLeftOver(node));
  return {
    inputs: nodes.filter(isPlaceholder).map(({ name }) => portOf(name, declaredShape(graph, name))),
    outputs: (results.length ? results : computed).map(({ name }) => portOf(name)),
  };
}

/** Before this version of the format, a placeholder spelled an unknown shape as a scalar's. */
const SCALAR_PLACEHOLDERS = 22;

function declaredShape(graph: GraphDef, tensor: string): Port["shape"] {
  const node = graph.nodes.get(producerOf(tensor));
  const shape = node?.op.startsWith("Placeholder") ? graph.shapeAttribute(node) : undefined;
  return shape?.length === 0 && graph.producer < SCALAR_PLACEHOLDERS ? undefined : shape;
}
