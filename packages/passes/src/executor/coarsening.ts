/**
 * Merges islands. An island joins the last node that it uses, or the first that uses it, if that is an island: no
 * other node can then lie on a path between the two, so the graph stays acyclic.
 */

import { tf_executor } from "@passmill/dialects";
import { Block, type Operation, Rewriter, type Value } from "@passmill/ir";
import { inputsOf } from "../analysis/nesting.ts";
import { functionPass } from "../manager/pass.ts";
import { createIsland, graphsIn, nodeAround, tokenOf } from "./graphs.ts";

export const islandCoarsening = functionPass({
  name: "tf-executor-island-coarsening",
  summary: "Merges the islands of a graph into as few as its other nodes allow.",
  options: {},
  run(fn, program) {
    for (const graph of graphsIn(fn)) {
      gatherFetches(graph);
      for (const group of groupIslands(graph)) {
        const islands = membersOf(group);
        if (islands.length < 2) continue;
        mergeIslands(islands, group.anchor, graph);
        program.count("merged", islands.length - 1);
      }
    }
  },
});

/** Passes the fetches through an island, which islands that are otherwise unrelated can all join. */
function gatherFetches({ body, results }: Operation): void {
  const fetch = body.terminator;
  const controls = fetch.operands.slice(results.length);
  const rewriter = new Rewriter().before(fetch);
  const inside = new Block();
  rewriter.atEnd(inside).create(tf_executor.Yield, { values: fetch.operands.slice(0, results.length) });
  const island = createIsland(rewriter.before(fetch), controls, inside);
  fetch.setOperands(controls.length ? island.results : island.results.slice(0, -1));
}

/** A node, and the group that it began. Members are a linked list, so that groups join in constant time. */
class Group {
  first: Group = this;
  last: Group = this;
  next: Group | undefined = undefined;
  joined: Group | undefined = undefined;
  readonly sources: Group[] = [];
  readonly users: Group[] = [];

  /** The group stands where `anchor` does. */
  constructor(
    readonly anchor: Operation,
    readonly place: number,
  ) {}

  get root(): Group {
    let root: Group = this;
    for (; root.joined; root = root.joined) root.joined = root.joined.joined ?? root.joined;
    return root;
  }

  /** The group that is nearest along the edges on that side. */
  nearest(side: "sources" | "users"): Group | undefined {
    let nearest: Group | undefined;
    for (let member: Group | undefined = this.first; member; member = member.next) {
      for (const { root } of member[side]) {
        const distance = (group: Group): number => Math.abs(group.place - this.place);
        if (root !== this && (!nearest || distance(root) < distance(nearest))) nearest = root;
      }
    }
    return nearest;
  }

  join(host: Group): void {
    const [earlier, later] = this.place < host.place ? [this, host] : [host, this];
    earlier.last.next = later.first;
    [host.first, host.last] = [earlier.first, later.last];
    this.joined = host;
  }
}

function membersOf({ first }: Group): Operation[] {
  const members: Operation[] = [];
  for (let member: Group | undefined = first; member; member = member.next) members.push(member.anchor);
  return members;
}

function groupIslands({ body }: Operation): Group[] {
  const groups = new Map(body.ops().map((node, place) => [node, new Group(node, place)]));
  for (const [node, group] of groups) {
    for (const { op } of inputsOf(node)) {
      const source = op && groups.get(op);
      source?.users.push(group);
      if (source) group.sources.push(source);
    }
  }
  let islands = [...groups.values()].filter(({ anchor }) => tf_executor.island.is(anchor));
  for (let count = 0; count !== islands.length; ) {
    count = islands.length;
    for (const side of ["sources", "users"] as const) {
      for (const group of islands) {
        const host = group.nearest(side);
        if (host && tf_executor.island.is(host.anchor)) group.join(host);
      }
      // Towards users, the sweep goes backwards.
      islands = islands.filter(({ joined }) => !joined).reverse();
    }
  }
  return islands;
}

function mergeIslands(islands: readonly Operation[], anchor: Operation, graph: Operation): void {
  const members = new Set<Operation | undefined>(islands);
  const isOutside = (user: Operation): boolean => !members.has(nodeAround(user, graph));
  const controls = new Set(islands.flatMap(({ operands }) => operands.filter(({ op }) => !members.has(op))));
  const outputs = islands.flatMap(({ results }) => results.slice(0, -1).filter(({ users }) => users.some(isOutside)));
  const inside = new Block();
  const rewriter = new Rewriter().before(anchor).atEnd(inside);
  const exported = new Set(outputs);
  const values: Value[] = [];
  for (const { body, results } of islands) {
    for (const [index, value] of rewriter.splice(body).entries()) {
      if (exported.has(results[index])) values.push(value);
      results[index].replaceUsesWith(value, (user) => !isOutside(user));
    }
  }
  rewriter.create(tf_executor.Yield, { values });
  const merged = createIsland(rewriter.before(anchor), [...controls], inside);
  for (const [index, output] of outputs.entries()) output.replaceUsesWith(merged.results[index]);
  for (const island of islands) tokenOf(island).replaceUsesWith(tokenOf(merged));
  for (const island of islands) island.erase();
  for (const user of [...tokenOf(merged).users]) {
    user.setOperands(
      user.operands.filter((value, i) => value !== tokenOf(merged) || user.operands.indexOf(value) === i),
    );
  }
}
