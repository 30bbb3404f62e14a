import { defineOp, invalid, type Operation, Trait, typeListText, typesOf, type Value } from "@passmill/ir";
import { parseBody, YIELD_SYNTAX } from "../syntax.ts";
import { haveTypes } from "../type-checks.ts";
import { wrapperSyntax } from "../wrapper-syntax.ts";
import { dissolve, dropEmptyIsland } from "./rewrites.ts";
import { checkControls, checkNode, controlType, dataOf, IN_GRAPH, isControl } from "./tokens.ts";

function checkBody(op: Operation, terminator: string): void {
  if (op.body.arguments.length) invalid("cannot have block arguments");
  if (op.body.terminator.name !== terminator) invalid(`must end in '${terminator}'`);
}

function checkYielded(values: readonly Value[], results: readonly Value[], whose: string): void {
  if (!haveTypes(values, typesOf(results))) {
    invalid(`gives (${typeListText(typesOf(values))}), but its ${whose} has (${typeListText(typesOf(results))})`);
  }
}

/** Its results are the operands of its `fetch` that are not control tokens. */
export const graph = defineOp("tf_executor.graph", {
  results: "variadic",
  regions: 1,
  traits: Trait.SingleBlock,
  flow: { kind: "scope" },
  verify: (_, op) => checkBody(op, "tf_executor.fetch"),
  canonicalize(_, op, rewriter): boolean {
    const { first, last } = op.body;
    if (first !== last && !(island.is(first) && first?.next === last)) return false;
    dissolve(op, rewriter);
    return true;
  },
  checkChild({ name, definition }) {
    if (definition.dialect !== "tf_executor") invalid("must be in an island, not directly in a graph");
    if (name === "tf_executor.graph") invalid("cannot stand directly in another graph");
  },
  syntax: {
    parse(parser, state) {
      const last = parseBody(parser, state, fetch);
      if (!fetch.is(last)) parser.fail("a graph must end in 'tf_executor.fetch'", state.at);
      state.types = typesOf(dataOf(last));
      parser.attributes(state);
    },
    print: (printer, op) => printer.write(" ").region(op.regions[0]).attributes(op),
  },
});

export const fetch = defineOp("tf_executor.fetch", {
  operands: ["...fetches"],
  results: 0,
  traits: Trait.Terminator,
  parents: IN_GRAPH,
  verify({ fetches }, op) {
    const data = dataOf(op);
    checkControls(fetches.slice(data.length));
    checkYielded(data, op.parent?.results ?? [], "graph");
  },
  syntax: YIELD_SYNTAX,
});

/** Its results are the operands of its `yield`, and then a control token. */
export const island = defineOp("tf_executor.island", {
  operands: ["...controls"],
  results: "variadic",
  regions: 1,
  traits: Trait.SingleBlock,
  parents: IN_GRAPH,
  flow: { kind: "scope" },
  verify({ controls }, op) {
    checkNode(op, controls);
    checkBody(op, "tf_executor.yield");
  },
  canonicalize: (_, op, rewriter) => dropEmptyIsland(op, rewriter),
  syntax: wrapperSyntax("wraps", () => Yield, controlType),
});

export const Yield = defineOp("tf_executor.yield", {
  operands: ["...values"],
  results: 0,
  traits: Trait.Terminator,
  parents: ["tf_executor.island"],
  verify({ values }, { parent }) {
    if (values.some(isControl)) invalid("cannot yield a control token");
    if (parent?.results.at(-1)?.type === controlType) checkYielded(values, parent.results.slice(0, -1), "island");
  },
  syntax: YIELD_SYNTAX,
});
