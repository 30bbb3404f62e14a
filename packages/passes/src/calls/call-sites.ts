/** The calls in a function, and what the inliner's policy needs to know of each. */

import { tf } from "@passmill/dialects";
import { type Block, type CallGraph, calleesOf, type Operation, referencedSymbols, Trait } from "@passmill/ir";
import { isCall } from "../analysis/flow.ts";
import { opsIn } from "../analysis/nesting.ts";

export interface CallSite {
  readonly callee: string;
  /** How many regions lie between it and its function. */
  readonly depth: number;
  /** "body": it is all that a region of a branch or a loop does. "wrapped": its function does little else. */
  readonly role: "body" | "wrapped" | "plain";
}

/** Plain data. */
export interface Outline {
  /** Its ops, less constants, identities and terminators, which mostly cost nothing in the end. */
  readonly weight: number;
  readonly ops: number;
  readonly depth: number;
  readonly hasOneBlock: boolean;
  readonly sites: readonly CallSite[];
  /** As `referencesIn` gives them, which saves the call graph a walk. */
  readonly references: readonly string[];
}

/** A function with one call and at most this many other ops of weight is a wrapper. */
const WRAPPER_WEIGHT = 8;

/** In the order of `Outline.sites`. */
export function callsIn(block: Block): Operation[] {
  return opsIn(block, isCall);
}

export function outlineOf(fn: Operation): Outline {
  const outline = { weight: 0, ops: 0, depth: 0, hasOneBlock: fn.regions[0].blocks.length === 1 };
  const sites: CallSite[] = [];
  const references = [...referencedSymbols(fn)];
  const visit = (parent: Operation, depth: number): void => {
    outline.depth = Math.max(outline.depth, depth);
    for (const block of parent.regions.flatMap(({ blocks }) => blocks)) {
      for (let op = block.first; op; op = op.next) {
        outline.ops++;
        if (op.attributes.size) for (const name of referencedSymbols(op)) references.push(name);
        if (!op.has(Trait.Constant | Trait.Identity | Trait.Terminator)) outline.weight++;
        if (isCall(op)) sites.push({ callee: calleesOf(op)[0], depth, role: isBody(op) ? "body" : "plain" });
        if (op.regions.length) visit(op, depth + 1);
      }
    }
  };
  visit(fn, 0);
  const isWrapper = sites.length === 1 && sites[0].role === "plain" && outline.weight <= WRAPPER_WEIGHT + 1;
  return { ...outline, references, sites: isWrapper ? [{ ...sites[0], role: "wrapped" }] : sites };
}

/** Whether the call stands as `tf-functional-control-flow-to-regions` leaves it. */
function isBody(call: Operation): boolean {
  const kind = call.parent?.definition.flow?.kind;
  if (kind !== "branch" && kind !== "loop") return false;
  let { previous, next } = call;
  while (previous && tf.Cast.is(previous)) previous = previous.previous;
  if (tf.ToBool.is(next)) next = next?.next;
  return !previous && next === call.block?.last;
}

/** These functions, and all that reach one of them. */
export function withCallers(graph: CallGraph, names: Iterable<string>): Set<string> {
  const found = new Set(names);
  for (const name of found) for (const caller of graph.callers(name)) found.add(caller);
  return found;
}
