/** The custom calls that JAX writes and that have a meaning without XLA. */

import type { HloOps } from "@passmill/dialects";
import { attr, type Operation, opNamed, type Value } from "@passmill/ir";
import type { Tf } from "./builder.ts";
import { type Order, ranked } from "./ranking.ts";
import { leave, type Rules } from "./rules.ts";

/** The exact answer meets any recall target. The operands are the inputs, and then a filler for each. */
function approximateTop(hlo: HloOps, b: Tf, op: Operation, orders: ReadonlyMap<string, Order>): Value[] {
  const { attributes, operands, results } = op;
  const config = attributes.get("mhlo.backend_config") ?? attributes.get("backend_config");
  const called = attributes.get("called_computations");
  const order = orders.get((called && attr.symbols.decode(called)?.[0]) ?? "");
  if (!order) leave("has a comparator that does more than compare the first operand");
  if (config?.kind !== "dictionary" || !results.length || operands.length !== 2 * results.length) {
    leave("needs a dictionary as its backend_config, and an input and an initial value for each result");
  }
  const [count, axis, aggregates] = ["top_k", "reduction_dim", "aggregate_to_topk"].map((name) => {
    const field = config.get(name);
    return field?.kind === "integer" ? Number(field.value) : leave(`has no ${name} in its backend_config`);
  });
  if (!aggregates) leave("has aggregate_to_topk = false, which leaves the result's size to the back end");
  return ranked(hlo, b, operands.slice(0, results.length), axis, order, count);
}

/** `orders` says how each function that is a comparator orders. */
export function addCustomCalls(rules: Rules, hlo: HloOps, orders: ReadonlyMap<string, Order>): void {
  rules.add(opNamed(`${hlo.constant.dialect}.custom_call`), (_, b, op) => {
    const target = op.attributes.string("call_target_name");
    // It is checked and removed when shapes are refined, and is no part of what runs.
    if (target === "shape_assertion" && !op.results.length) return [];
    return target === "ApproxTopK" ? approximateTop(hlo, b, op, orders) : leave(`calls ${target}`);
  });
}
