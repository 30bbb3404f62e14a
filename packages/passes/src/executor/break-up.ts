/** Gives each op an island of its own, with control edges for the order that the larger island implied. */

import { tf, tf_executor } from "@passmill/dialects";
import { type Operation, Rewriter, typesOf, type Value } from "@passmill/ir";
import { Effects, isStateless, summarizeEffects } from "../analysis/effects.ts";
import { inputsOf } from "../analysis/nesting.ts";
import { Ordering } from "../analysis/ordering.ts";
import { functionPass } from "../manager/pass.ts";
import { graphsIn, joinTokens, nodeAround, tokenOf, wrapInIsland } from "./graphs.ts";

export const breakUpIslands = functionPass({
  name: "tf-executor-break-up-islands",
  summary: "Splits islands into islands of one op, with control edges that keep the order of effects.",
  options: {},
  prepare: (program) => summarizeEffects(program),
  run(fn, program, _, callees) {
    const effects = new Effects(fn, callees);
    for (const graph of graphsIn(fn)) {
      const islands = graph.body.ops().filter((node) => tf_executor.island.is(node) && !tf_executor.wrappedOp(node));
      const empty = islands.filter(({ body }) => body.first === body.last && !body.terminator.operands.length);
      for (const { body } of empty) new Rewriter().before(body.terminator).create(tf.NoOp, {});
      const breaker = new Breaker(graph, effects);
      for (const node of graph.body.ops()) {
        const op = tf_executor.island.is(node) ? tf_executor.wrappedOp(node) : undefined;
        if (op && mustRunWhole(op)) breaker.addEdge(graph.body.terminator, tokenOf(node));
      }
      // Users first, so that only the small islands that use a value wait for the whole of its island.
      for (const island of islands.reverse()) breaker.breakUp(island);
      breaker.addEdges();
      if (islands.length) program.count("islands", islands.length);
    }
  },
});

class Breaker {
  private readonly rewriter = new Rewriter();
  /** The tokens that each node must come to wait for. */
  private readonly edges = new Map<Operation, Value[]>();

  constructor(
    private readonly graph: Operation,
    private readonly effects: Effects,
  ) {}

  breakUp(island: Operation): void {
    const { rewriter } = this;
    const { terminator, first } = island.body;
    if (first === terminator) {
      const input = terminator.operands;
      const definition = input.length === 1 ? tf.Identity : tf.IdentityN;
      terminator.setOperands(rewriter.before(terminator).createRaw(definition, [...input], typesOf(input)).results);
    }
    if (tf_executor.wrappedOp(island)) return;

    const ordering = new Ordering(island.body, this.effects);
    // What it only passes on from another island must be ready when it starts, as it was.
    const passed = terminator.operands.flatMap(({ op }) => (op && tf_executor.island.is(op) ? [tokenOf(op)] : []));
    const start = joinTokens([...new Set([...island.operands, ...passed])], island);
    const parts = new Map<Operation, Operation>();
    const sinks = new Set<Operation>();
    const kept: Operation[] = [];
    const made = new Set<Operation | undefined>();
    for (const op of island.body.ops().slice(0, -1)) {
      const waited = ordering.predecessors(op).flatMap((earlier) => parts.get(earlier) ?? []);
      const part = wrapInIsland(op, waited.map(tokenOf), island);
      const feeding = inputsOf(part).flatMap((input) => (input.op && made.has(input.op) ? [input.op] : []));
      if (!feeding.length) part.setOperands(part.operands.length ? part.operands : start);
      for (const earlier of [...waited, ...feeding]) sinks.delete(earlier);
      parts.set(op, part);
      made.add(part);
      sinks.add(part);
      if (mustRunWhole(op)) kept.push(part);
    }
    const [end] = joinTokens([...new Set([...sinks, ...kept])].map(tokenOf), island);
    for (const part of kept) this.addEdge(this.graph.body.terminator, tokenOf(part));
    for (const { users } of island.results.slice(0, -1)) {
      for (const user of users) this.addEdge(nodeAround(user, this.graph), end);
    }
    rewriter.replace(island, [...terminator.operands, end]);
  }

  addEdges(): void {
    for (const [node, tokens] of this.edges) {
      const waited = new Set(node.operands.map(({ op }) => op));
      node.setOperands([...node.operands, ...new Set(tokens.filter(({ op }) => !waited.has(op)))]);
    }
  }

  addEdge(node: Operation, token: Value): void {
    const tokens = this.edges.get(node);
    if (tokens) tokens.push(token);
    else this.edges.set(node, [token]);
  }
}

/** TensorFlow may inline a branch or a loop and prune what its results do not need, unless its token is fetched. */
function mustRunWhole(op: Operation): boolean {
  const flow = op.definition.flow;
  return flow?.callees !== undefined && flow.kind !== "call" && !isStateless(op);
}
