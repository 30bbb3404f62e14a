/**
 * Lookup tables that the model's initializer fills with constants and that nothing can change. One with integer keys
 * becomes a variable of type tensor<2xNxi64>: its keys in order, and under them their values, an f32 as its bits.
 */

import { type DenseAttr, denseFromBytes, denseOf, f32, i32, i64, tensorType } from "@passmill/ir";
import { type GraphDef, type Node, producerOf } from "./graph/graph-def.ts";
import { reachedInOrder } from "./graph/order.ts";
import type { Model } from "./model.ts";

const FILLS = /^(LookupTableImportV2|InitializeTableV2)$/;
const CALLS = /^(Stateful)?PartitionedCall$/;
const MAX_CALL_DEPTH = 4;

/** What the tables among `reached` hold. The others are left for legalization to refuse. */
export function constantTables({ graph, initializers }: Model, reached: readonly Node[]): Map<Node, DenseAttr> {
  const tables = new Map<Node, DenseAttr>();
  const wanted = reached.filter(({ op }) => op === "HashTableV2");
  if (!wanted.length) return tables;
  const run = reachedInOrder(graph.nodes, initializers, () => false);
  const steps = [...stepsOf(graph, run, graph.nodes, new Map(), 0)];
  for (const table of wanted) {
    const [use, ...others] = steps.filter(({ sources }) => sources.includes(table));
    if (!use || others.length || !FILLS.test(use.op)) continue;
    const [keys, values] = use.sources.slice(1).map((it) => it?.op === "Const" && graph.attribute(it, "value"));
    const entries = keys && values && keys.kind === "dense" && values.kind === "dense" && entriesOf(keys, values);
    if (entries) tables.set(table, entries);
  }
  return tables;
}

interface Step {
  readonly op: string;
  /** The node that each input comes from, through identities and calls. */
  readonly sources: readonly (Node | undefined)[];
}

function* stepsOf(
  graph: GraphDef,
  run: Iterable<Node>,
  scope: ReadonlyMap<string, Node>,
  args: ReadonlyMap<string, Node | undefined>,
  depth: number,
): Generator<Step> {
  const forwarded = new Map(args);
  const sourceOf = (input: string): Node | undefined =>
    forwarded.get(producerOf(input)) ?? scope.get(producerOf(input));
  for (const node of run) {
    const sources = node.inputs.map(sourceOf);
    const [callee] = CALLS.test(node.op) && depth < MAX_CALL_DEPTH ? graph.referencesOf(node) : [];
    if (node.op === "Identity") forwarded.set(node.name, sources[0]);
    else if (callee === undefined) yield { op: node.op, sources };
    else {
      const definition = graph.function(callee);
      const { nodes } = graph.body(definition);
      const passed = new Map(definition.signature.inputs.map(({ name }, i) => [name, sources[i]]));
      const inner = reachedInOrder(nodes, [...nodes.keys()], (input) => passed.has(input));
      yield* stepsOf(graph, inner, nodes, passed, depth + 1);
    }
  }
}

function entriesOf(keys: DenseAttr, values: DenseAttr): DenseAttr | undefined {
  const isWhole = ({ element }: DenseAttr): boolean => element === i32 || element === i64;
  if (!isWhole(keys) || !(isWhole(values) || values.element === f32)) return undefined;
  if (!keys.count || keys.count !== values.count) return undefined;
  const words = isWhole(values) ? values : denseFromBytes(tensorType(values.shape, i32), values.bytes());
  const held = words.bigints();
  const entries = keys
    .bigints()
    .map((key, i) => [key, held[i]])
    .sort(([a], [b]) => (a < b ? -1 : +(a > b)));
  const rows = [0, 1].flatMap((row) => entries.map((entry) => entry[row]));
  return denseOf(tensorType([2, keys.count], i64), rows);
}
