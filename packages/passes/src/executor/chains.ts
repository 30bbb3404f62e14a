/** Sorts the islands of a loop's body into chains: two islands share a chain if they touch a resource in common. */

import { calleesOf, type Operation } from "@passmill/ir";
import type { Origin } from "../analysis/aliases.ts";
import { Action, type Effects } from "../analysis/effects.ts";
import { holdsOp } from "../analysis/nesting.ts";

/** A resource, or the part of it that one device has. */
interface Part {
  readonly origin: Origin;
  readonly device: string;
  readonly islands: Operation[];
}

/**
 * The chains, those of arguments first. Undefined if an op in the graph may do anything. `composite` has the arguments
 * that stand for a separate variable on each device.
 */
export function chainsOf(
  graph: Operation,
  effects: Effects,
  composite: ReadonlySet<number>,
): Set<Operation>[] | undefined {
  const isUnknown = (op: Operation): boolean => !op.regions.length && !calleesOf(op).length && effects.of(op).isUnknown;
  if (holdsOp(graph, isUnknown)) return undefined;
  const isComposite = (origin: Origin): boolean => origin.kind === "argument" && composite.has(origin.index);
  const parts = new Map<Origin, Map<string, Part>>();
  const touched = new Map<Operation, Part[]>();
  let touchesAll = false;
  for (const island of graph.body.ops()) {
    const footprint = effects.of(island);
    // No other trip sees a resource that this one makes.
    const origins = [...footprint.actions].flatMap(([origin, bits]) =>
      bits === Action.allocate || origin.kind === "fresh" ? [] : [origin],
    );
    if (!origins.length && !footprint.isUnknown) continue;
    touchesAll ||= footprint.isUnknown || origins.some(({ kind }) => kind === "unknown");
    const placed = origins.some(isComposite) ? deviceOf(island) : "";
    const own = origins.map((origin) => {
      const device = isComposite(origin) || origin.kind === "global" ? placed : "";
      const byDevice = parts.get(origin) ?? new Map<string, Part>();
      const part = byDevice.get(device) ?? { origin, device, islands: [] };
      parts.set(origin, byDevice.set(device, part));
      part.islands.push(island);
      return part;
    });
    touched.set(island, own);
  }
  if (touchesAll) return [new Set(touched.keys())];

  const seen = new Set<Part>();
  const ordered = [...parts.values()].flatMap((byDevice) => [...byDevice.values()]).sort(compareParts);
  return ordered.flatMap((start) => {
    const chain = new Set<Operation>();
    const follow = (part: Part): void => {
      if (!seen.has(part)) for (const island of part.islands) chain.add(island);
      seen.add(part);
    };
    follow(start);
    for (const island of chain) touched.get(island)?.forEach(follow);
    return chain.size ? [chain] : [];
  });
}

/** The device that all of an island's ops are placed on, or else "". */
function deviceOf({ body }: Operation): string {
  const ops = body.ops().slice(0, -1);
  const devices = new Set(ops.map(({ attributes }) => attributes.string("device") ?? ""));
  return devices.size === 1 ? [...devices][0] : "";
}

function compareParts(a: Part, b: Part): number {
  const rank = ({ origin }: Part): number => (origin.kind === "argument" ? origin.index : Number.MAX_SAFE_INTEGER);
  return rank(a) - rank(b) || Number(a.device > b.device) - Number(a.device < b.device);
}
