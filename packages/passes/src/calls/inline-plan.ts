/**
 * Decides which calls are inlined. It sees only outlines, signatures and the call graph, so every thread comes to
 * the same plan.
 */

import { tf } from "@passmill/dialects";
import {
  type CallGraph,
  elementCount,
  isPublic,
  isStatic,
  type Operation,
  type SymbolTable,
  signatureOf,
  type Type,
} from "@passmill/ir";
import type { CallSite, Outline } from "./call-sites.ts";

export interface InlinePolicy {
  /** False takes every call. True takes control-flow bodies, wrappers and small callees. */
  readonly selective: boolean;
  /** With `selective`: also the callees whose shapes XLA could not refine across a call. */
  readonly dynamic: boolean;
  /** The most that a small callee weighs, with all that is inlined into it. */
  readonly smallWeight: number;
  /** How many ops the copies of callees that are not small may add to the module. */
  readonly maxGrowth: number;
}

export interface InlinePlan {
  /** The functions with bodies that something public reaches, callers first. */
  readonly order: readonly string[];
  /** For each of those, the callee of each of its calls that is inlined. */
  readonly inlined: ReadonlyMap<string, readonly (string | undefined)[]>;
  /** The functions that are still needed afterwards. */
  readonly survivors: ReadonlySet<string>;
  /** The callees that only `maxGrowth` kept from being inlined. */
  readonly tooCostly: readonly string[];
}

/** Well within what the parser reads back, and what a recursive walk over regions can take. */
const MAX_DEPTH = 200;
/** No shape, permutation or list of paddings has more elements. */
const MAX_SHAPE_LIKE = 16;

interface Bulk {
  weight: number;
  ops: number;
  depth: number;
}

export function planInlining(
  graph: CallGraph,
  outlines: ReadonlyMap<string, Outline>,
  symbols: SymbolTable,
  policy: InlinePolicy,
): InlinePlan {
  const isRoot = (name: string): boolean => {
    const fn = symbols.function(name);
    return !fn || isPublic(fn) || !outlines.has(name);
  };
  const survivors = new Set([...graph.edges.keys()].filter(isRoot));
  const reached = graph.reachableFrom(survivors);
  const recursive = graph.recursive();
  const references = new Map<string, number>();
  for (const name of reached) for (const callee of graph.callees(name)) addCount(references, callee, 1);

  const bulks = new Map<string, Bulk>();
  const inlined = new Map<string, (string | undefined)[]>();
  const taken = new Map<string, number>();
  const tooCostly = new Set<string>();
  let growth = 0;
  const takes = ({ callee, role, depth }: CallSite): Bulk | undefined => {
    const [bulk, fn] = [bulks.get(callee), symbols.function(callee)];
    if (!bulk || !fn || recursive.has(callee) || depth + bulk.depth > MAX_DEPTH) return undefined;
    const isOnlyUse = references.get(callee) === 1 && !isPublic(fn);
    const isSmall = bulk.weight <= policy.smallWeight && bulk.ops <= 8 * policy.smallWeight;
    const isWanted = !policy.selective || isSmall || role === "body" || (role === "wrapped" && isOnlyUse);
    if (!(isWanted && !isPinned(fn)) && !(policy.dynamic && needsCaller(fn))) return undefined;
    if (isOnlyUse || isSmall) return bulk;
    if (growth + bulk.ops > policy.maxGrowth) tooCostly.add(callee);
    if (tooCostly.has(callee)) return undefined;
    growth += bulk.ops;
    return bulk;
  };

  for (const name of graph.components().flat()) {
    const outline = outlines.get(name);
    if (!outline || !reached.has(name)) continue;
    // An inlined call still counts, so that a tree of empty functions cannot pass for small.
    const bulk = { weight: outline.weight, ops: outline.ops, depth: outline.depth };
    const callees = outline.sites.map((site) => {
      const inner = takes(site);
      if (!inner) return undefined;
      bulk.weight += inner.weight;
      bulk.ops += inner.ops;
      bulk.depth = Math.max(bulk.depth, site.depth + inner.depth);
      addCount(taken, site.callee, 1);
      return site.callee;
    });
    inlined.set(name, callees);
    if (outline.hasOneBlock) bulks.set(name, bulk);
  }
  for (const [name, count] of references) if (count > (taken.get(name) ?? 0)) survivors.add(name);
  return { order: [...inlined.keys()].reverse(), inlined, survivors, tooCostly: [...tooCostly] };
}

export function addCount(counts: Map<string, number>, name: string, amount: number): void {
  counts.set(name, (counts.get(name) ?? 0) + amount);
}

function isPinned({ attributes }: Operation): boolean {
  return attributes.get("tf._noinline")?.text === "true" || attributes.has("no_inline");
}

/** Whether its signature has a size that is not static, a list, or integers that could be a shape. */
function needsCaller(fn: Operation): boolean {
  const { inputs, results } = signatureOf(fn);
  return [...inputs, ...results].some((type) => tf.isVariant(type) || isDynamic(type) || isShapeLike(type));
}

function isDynamic(type: Type): boolean {
  if (!tf.isResource(type)) return type.kind === "tensor" && !isStatic(type.shape);
  const held = tf.subtypeOf(type);
  return !held || isDynamic(held);
}

function isShapeLike(type: Type): boolean {
  if (type.kind !== "tensor" || !type.shape || type.element.kind !== "integer") return false;
  const isList = type.shape.length < 2 || (type.shape.length === 2 && type.shape[1] === 2);
  return isList && type.element.width >= 32 && elementCount(type.shape) <= MAX_SHAPE_LIKE;
}
