/**
 * Lookup tables that the model's initializer fills with constants and that nothing can change. One with integer keys
 * becomes a variable of type tensor<2xNxi64>: its keys in order, and under them their values, an f32 as its bits.
 */

import { type DenseAttr, denseFromBytes, denseOf, f32, i32, i64, tensorType } from "@passmill/ir";
import type { Node } from "./graph/graph-def.ts";
import { trace } from "./graph/trace.ts";
import type { Model } from "./model.ts";

const FILLS = /^(LookupTableImportV2|InitializeTableV2)$/;

/** What the tables among `reached` hold. The others are left for legalization to refuse. */
export function constantTables({ graph, initializers }: Model, reached: readonly Node[]): Map<Node, DenseAttr> {
  const tables = new Map<Node, DenseAttr>();
  const wanted = reached.filter(({ op }) => op === "HashTableV2");
  if (!wanted.length) return tables;
  const steps: { op: string; sources: (Node | undefined)[] }[] = [];
  trace(graph, initializers, ({ op, inputs }, originOf) => {
    steps.push({ op, sources: inputs.map((input) => originOf(input)?.node) });
  });
  for (const table of wanted) {
    const [use, ...others] = steps.filter(({ sources }) => sources.includes(table));
    if (!use || others.length || !FILLS.test(use.op)) continue;
    const [keys, values] = use.sources.slice(1).map((it) => it?.op === "Const" && graph.attribute(it, "value"));
    const entries = keys && values && keys.kind === "dense" && values.kind === "dense" && entriesOf(keys, values);
    if (entries) tables.set(table, entries);
  }
  return tables;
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
