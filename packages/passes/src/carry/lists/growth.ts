/** How the length of a list changes in a loop, worked out before the loop's ops are rewritten. */

import { tf } from "@passmill/dialects";
import { calleesOf, type Operation, Trait, type Value } from "@passmill/ir";
import { isRegionLoop } from "../../analysis/flow.ts";
import type { Buffers } from "../buffers.ts";
import type { Count } from "../counts.ts";
import { appends, extentOf } from "./list-ops.ts";
import type { TripCounts } from "./trip-counts.ts";

export interface Growth {
  /** The rows that hold the list on every trip. Undefined if no bound can be proved. */
  readonly capacity: Count | undefined;
  /** Its length after the loop, if that can be proved. */
  readonly length: Count | undefined;
  /** Whether it may be popped, and whether it may be lengthened other than by pushes. */
  readonly pops: boolean;
  readonly skips: boolean;
  /** Whether the loop does nothing to it but push, or nothing but pop. */
  readonly only: "pushes" | "pops" | undefined;
}

type Change = "push" | "pop" | "reach" | "unknown";

/** How an op may change the length of its list. */
export function changeBy(op: Operation): Change | undefined {
  if (tf.TensorListPushBack.is(op) || appends(op)) return "push";
  if (tf.TensorListPopBack.is(op)) return "pop";
  if (tf.TensorListResize.is(op)) return "unknown";
  return tf.TensorListSetItem.match(op)?.resize_if_index_out_of_bounds ? "reach" : undefined;
}

/** The ops in the loop that take one of its lists, or a list made from it. */
function usersWithin(loop: Operation, index: number): Set<Operation> {
  const users = new Set<Operation>();
  const reached = new Set<Value>();
  const enter = (op: Operation, at: number): void => {
    if (isRegionLoop(op)) for (const { entry } of op.regions) if (at >= 0) reached.add(entry.arguments[at]);
    if (op !== loop && op.results[at]) reached.add(op.results[at]);
  };
  enter(loop, index);
  for (const value of reached) {
    for (const user of value.users) {
      const owner = user.has(Trait.Terminator) ? user.parent : isRegionLoop(user) ? user : undefined;
      const skipped = isRegionLoop(owner) && user.block === owner?.body ? 1 : 0;
      if (owner) {
        for (const [at, operand] of user.operands.entries()) if (operand === value) enter(owner, at - skipped);
        continue;
      }
      // A list that is an element of another, or is read from one, has a length of its own.
      const role = tf.containerUses.get(user.definition)?.role;
      if (role && user.operands[0] !== value) continue;
      users.add(user);
      const results = role ? user.results.slice(0, role === "passes" ? 1 : 0) : user.results;
      for (const result of results) if (tf.isVariant(result.type)) reached.add(result);
    }
  }
  return users;
}

/** The ops by which every trip makes the next list from the last, if nothing else has a say in it. */
function chainOf(loop: Operation, index: number): Set<Operation> | undefined {
  const body = loop.regions[1].entry;
  const chain = new Set<Operation>();
  for (let value = body.terminator.operands[index]; value !== body.arguments[index]; ) {
    const { op } = value;
    const inner = op && isRegionLoop(op) ? chainOf(op, value.index) : undefined;
    if (op && (inner || op.has(Trait.Identity) || tf.Cast.is(op))) value = op.operands[value.index];
    else if (op?.operands.length && tf.containerUses.get(op.definition)?.role === "passes") {
      chain.add(op);
      value = op.operands[0];
    } else return undefined;
    for (const link of inner ?? []) chain.add(link);
  }
  return chain;
}

export interface Surroundings {
  readonly buffers: Buffers;
  readonly trips: TripCounts;
  /** The functions that may change the length of a list. */
  readonly resizers: ReadonlySet<string>;
}

const UNKNOWN: Growth = { capacity: undefined, length: undefined, pops: true, skips: false, only: undefined };

/** For a list that enters the loop at `index` with at most `start` elements. Undefined if its length stays. */
export function growthIn(loop: Operation, index: number, start: Count, around: Surroundings): Growth | undefined {
  const { buffers, trips, resizers } = around;
  const { counts } = buffers;
  const callsResizer = (op: Operation): boolean => calleesOf(op).some((callee) => resizers.has(callee));
  if (!isRegionLoop(loop)) return callsResizer(loop) ? UNKNOWN : undefined;
  const changes = [...usersWithin(loop, index)].flatMap((op): [Operation, Change][] => {
    const isScatter = tf.TensorListScatterIntoExistingList.is(op) && buffers.known.constant(op.operands[2]);
    const change = callsResizer(op) ? "unknown" : isScatter ? "reach" : changeBy(op);
    return change ? [[op, change]] : [];
  });
  if (!changes.length) return undefined;
  const has = (kind: Change): boolean => changes.some(([, change]) => change === kind);
  if (has("unknown")) return { ...UNKNOWN, skips: has("reach") };

  const chain = chainOf(loop, index);
  const isPlain = chain !== undefined && [...chain].every((op) => changeBy(op));
  const only = !isPlain || has("reach") || has("push") === has("pop") ? undefined : has("pop") ? "pops" : "pushes";
  const facts = { pops: has("pop"), skips: has("reach"), only } as const;
  let [reach, pushes, pops]: Count[] = [start, 0, 0];
  let isExact = chain !== undefined && !(has("reach") && (has("push") || has("pop")));
  for (const [op, change] of changes) {
    const runs = trips.runs(op);
    isExact &&= runs?.isExact === true && chain?.has(op) === true;
    if (change === "pop") pops = counts.add(pops, runs?.count ?? 0);
    else if (change === "push") {
      if (!runs) return { ...UNKNOWN, ...facts };
      pushes = counts.add(pushes, runs.count);
    } else {
      const last = tf.TensorListSetItem.is(op) ? trips.highest(op.operands[1]) : undefined;
      const extent = last ? counts.add(last.count, 1) : extentOf(op.operands[2], around);
      if (extent === undefined || (!last && tf.TensorListSetItem.is(op))) return { ...UNKNOWN, ...facts };
      // A write that never runs lengthens nothing.
      reach = counts.max(reach, isExact && runs ? counts.multiply(extent, counts.min(runs.count, 1)) : extent);
      isExact &&= last?.isExact !== false;
    }
  }
  const capacity = counts.add(reach, pushes);
  const staysWithin = chain !== undefined && capacity === start && !has("push") && !has("pop");
  const length = isExact || staysWithin ? counts.subtract(capacity, pops) : undefined;
  return { ...facts, capacity, length: typeof length === "number" && length < 0 ? undefined : length };
}
