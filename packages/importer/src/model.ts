/** A model as its files describe it: a graph, its signatures, and where its variables' values are. */

import { extname } from "node:path";
import type { Attribute, ByteSource, Diagnostic, Shape } from "@passmill/ir";
import { Checkpoint } from "./checkpoint/checkpoint.ts";
import { corrupt, refuse } from "./errors.ts";
import { ITSELF, type ModelFiles } from "./files.ts";
import { GraphDef, type Node } from "./graph/graph-def.ts";
import { readShape } from "./proto/dtypes.ts";
import { type Span, Wire } from "./proto/wire.ts";
import { restoredVariables, type SavedAs } from "./restore.ts";
import { chooseVersion } from "./versions.ts";

export interface Port {
  /** Its name in the signature. */
  readonly name: string;
  /** `node:index`. Empty for a sparse or ragged tensor, which is several. */
  readonly tensor: string;
  readonly shape: Shape | undefined;
}

export interface SignatureDef {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
}

export interface Model {
  readonly graph: GraphDef;
  /** Undefined for a GraphDef. */
  readonly signatures: ReadonlyMap<string, SignatureDef> | undefined;
  /** The tags of each of a SavedModel's graphs, with commas between, and this one's first. */
  readonly tags?: readonly string[];
  /** The nodes that TensorFlow runs after it has restored the variables. */
  readonly initializers: readonly string[];
  /** What the user should know of how it was opened. */
  readonly notes: readonly Diagnostic[];
  /** The saved value of a variable's node. */
  savedValue(node: Node): Attribute | undefined;
}

interface OpenOptions {
  /** Default `serve`, or the only graph. */
  readonly tags?: readonly string[];
  /** Whether weights are checked against their checksums. Of the threads that share a job, one does. */
  readonly verify: boolean;
}

const INIT_SIGNATURE = "__saved_model_init_op";
const INIT_COLLECTIONS = ["saved_model_main_op", "legacy_init_op"];

/** Opens a SavedModel folder or a GraphDef file. Throws a DiagnosticError. */
export async function openModel(files: ModelFiles, options: OpenOptions): Promise<Model> {
  return files.isFolder ? openSavedModel(files, options) : openGraphDef(files);
}

/** A file's message in binary form. Weights can stay in the file only if that is its own form. */
async function readMessage(
  files: ModelFiles,
  name: string,
  message: "SavedModel" | "GraphDef",
): Promise<[Wire, weights: ByteSource | undefined]> {
  const [bytes, label] = [files.readAll(name), files.labelOf(name)];
  if (!bytes.length) corrupt(`${label} is empty`);
  if (extname(label).toLowerCase() !== ".pbtxt") return [new Wire(bytes, label), files.open(name)];
  const { binaryFromText } = await import("./proto/text-format.ts");
  return [new Wire(binaryFromText(bytes, message, label), label), undefined];
}

async function openGraphDef(files: ModelFiles): Promise<Model> {
  const [wire, weights] = await readMessage(files, ITSELF, "GraphDef");
  // A SavedModel starts with its schema's version, as field 1, where a GraphDef has nodes.
  if (wire.buffer[0] === 0x08) {
    refuse(
      "wrong-format",
      "input",
      `${wire.label} is not a GraphDef: it starts as a SavedModel or an ONNX model does`,
      "For a SavedModel, pass its folder.",
    );
  }
  const graph = new GraphDef(wire, wire.whole, weights);
  if (!graph.nodes.size) corrupt(`${wire.label} has no nodes, so it is not a GraphDef`);
  return { graph, signatures: undefined, initializers: [], notes: [], savedValue: () => undefined };
}

async function openSavedModel(files: ModelFiles, { tags, verify }: OpenOptions): Promise<Model> {
  const { name, notes } = chooseVersion(files);
  const [wire, weights] = await readMessage(files, name, "SavedModel");
  const [meta, allTags] = chooseMetaGraph(wire, tags);
  let opList: Map<string, Span> | undefined;
  const graph = new GraphDef(wire, wire.at(meta, 2), weights, () => {
    opList ??= new Map(wire.spans(wire.at(wire.at(meta, 1), 2), 1).map((op) => [wire.textOf(wire.at(op, 1)), op]));
    return opList;
  });
  const ports = (signature: Span, field: number): Port[] =>
    [...wire.map(signature, field)].map(([key, info]) => {
      const [shape] = wire.spans(info, 3);
      return { name: key, tensor: wire.textOf(wire.at(info, 1)), shape: shape && readShape(wire, shape) };
    });
  const signatures = new Map(
    [...wire.map(meta, 5)].map(([key, span]) => [key, { inputs: ports(span, 1), outputs: ports(span, 2) }]),
  );
  const collections = wire.map(meta, 4);
  const initializers = [
    ...(signatures.get(INIT_SIGNATURE)?.outputs.map(({ tensor }) => tensor) ?? []),
    ...INIT_COLLECTIONS.flatMap((key) => collections.get(key) ?? []).flatMap((it) =>
      wire.spans(wire.at(it, 1), 1).map((node) => wire.textOf(node)),
    ),
  ];
  signatures.delete(INIT_SIGNATURE);

  const restoreOp = wire.textOf(wire.at(wire.at(meta, 3), 3));
  let restored: Map<Node, SavedAs> | undefined;
  let checkpoint: Checkpoint | undefined;
  const savedValue = (node: Node): Attribute | undefined => {
    restored ??= restoreOp ? restoredVariables(graph, restoreOp) : new Map();
    const saved = restored.get(node);
    if (!saved) return undefined;
    checkpoint ??= new Checkpoint(files, name.replace(/saved_model\.\w+$/, "variables/variables"), verify);
    return checkpoint.read(saved.key, saved.slice);
  };
  return { graph, signatures, tags: allTags, initializers, notes, savedValue };
}

function chooseMetaGraph(wire: Wire, tags: readonly string[] | undefined): [Span, tags: string[]] {
  const metas = wire.spans(wire.whole, 2);
  if (!metas.length) corrupt(`${wire.label} holds no graph`);
  const spell = (list: readonly string[]): string => [...new Set(list)].sort().join(",");
  const offered = metas.map((meta) => spell(wire.spans(wire.at(meta, 1), 4).map((tag) => wire.textOf(tag))));
  const wanted = spell(tags ?? ["serve"]);
  const chosen = metas[offered.indexOf(wanted)] ?? (!tags && metas.length === 1 ? metas[0] : undefined);
  if (chosen) return [chosen, [...new Set([offered[metas.indexOf(chosen)], ...offered])]];
  return refuse(
    "no-entry",
    "input",
    `the model has no graph with the tags '${wanted}'`,
    `Pass --tags with one of: ${offered.map((it) => `'${it}'`).join(", ")}.`,
  );
}
