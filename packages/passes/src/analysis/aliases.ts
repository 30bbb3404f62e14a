/**
 * Which resource a handle may or must be.
 *
 * Each handle is traced back, on demand, through identities, casts, regions and callees to its *origins*: the places
 * where a resource enters the function. Answers are kept, so make a new analysis after rerouting handles.
 */

import { tf, tf_device } from "@passmill/dialects";
import { calleesOf, type Operation, signatureAttributes, Trait, type Value } from "@passmill/ir";
import { firstPassed, passedOperands } from "./flow.ts";

/** An origin that means something outside its function, as plain data. */
export type OuterOrigin =
  /** Arguments with one `tf._resource_arg_unique_id` are all the first of them. */
  | { readonly kind: "argument"; readonly index: number }
  /** Whatever is registered under a container and a shared name. */
  | { readonly kind: "named"; readonly name: string }
  /** State that has no handle, such as a random generator. */
  | { readonly kind: "global"; readonly name: string }
  | { readonly kind: "unknown" };

/** A fresh resource is made anew whenever the op of `value` runs. Within one analysis, `===` compares origins. */
export type Origin = OuterOrigin | { readonly kind: "fresh"; readonly value: Value };

export const UNKNOWN_ORIGIN: OuterOrigin = { kind: "unknown" };

export interface AliasSummary {
  /** What each result may be. Empty for a result that is no handle. */
  readonly results: readonly (readonly OuterOrigin[])[];
}

const UNIQUE_ID = "tf._resource_arg_unique_id";

const FEW_ORIGINS = 4;
/** With more origins than this, keeping a list for each value on the way would cost more than it saves. */
const MAX_SHARED_ORIGINS = 16;

export class Aliases {
  private readonly traced = new Map<Value, readonly Origin[]>();
  private readonly interned = new Map<string | Value, Origin>();
  private readonly samples = new Map<readonly Origin[], { seen: number; byKind: Map<string, Origin> }>();
  private ids: readonly (string | undefined)[] | undefined = undefined;

  /** A handle that comes from a callee with no summary is unknown. */
  constructor(
    private readonly fn: Operation,
    private readonly callees: ReadonlyMap<string, AliasSummary> = new Map(),
  ) {}

  /** All that `handle` may be. */
  originsOf(handle: Value): readonly Origin[] {
    const known = this.traced.get(handle);
    if (known) return known;
    const { origins, reached } = this.trace(handle);
    this.traced.set(handle, origins);
    // What can only lead to one origin leads to the same one.
    if (origins.length === 1) for (const value of reached) this.traced.set(value, origins);
    else if (origins.length <= MAX_SHARED_ORIGINS) {
      // The furthest first, so that each trace ends at once, and a later question need not walk the way again.
      for (const value of [...reached].reverse()) this.traced.set(value, this.trace(value).origins);
    }
    return origins;
  }

  private trace(handle: Value): { origins: readonly Origin[]; reached: ReadonlySet<Value> } {
    const origins = new Set<Origin>();
    const reached = new Set([handle]);
    for (const value of reached) {
      for (const source of this.traced.get(value) ?? this.sourcesOf(value)) {
        if ("kind" in source) origins.add(source);
        else reached.add(source);
      }
    }
    return { origins: [...origins], reached };
  }

  /** The one origin that `handle` must have, if it is known. */
  originOf(handle: Value): Origin | undefined {
    const origins = this.originsOf(handle);
    return origins.length === 1 && origins[0].kind !== "unknown" ? origins[0] : undefined;
  }

  mustAlias(a: Value, b: Value): boolean {
    const origin = this.originOf(a);
    return a === b || (origin !== undefined && origin === this.originOf(b));
  }

  /** Whether two origins may be one resource. */
  mayOverlap(a: Origin, b: Origin): boolean {
    if (a === b) return true;
    if (a.kind === "global" || b.kind === "global") return false;
    if (a.kind === "unknown" || b.kind === "unknown") return true;
    if (a.kind === "fresh" || b.kind === "fresh") return false;
    if (a.kind !== "argument" || b.kind !== "argument") return a.kind !== b.kind;
    const ids = this.uniqueIds();
    return ids[a.index] === undefined || ids[b.index] === undefined;
  }

  /**
   * Whether an origin of one list may be another of the other list. Between two that differ, `mayOverlap` goes by
   * their kinds, so one of each kind will do. The lists may have grown since the last call.
   */
  mayOverlapByKind(a: readonly Origin[], b: readonly Origin[]): boolean {
    const others = this.oneOfEachKind(b);
    return this.oneOfEachKind(a).some((first) => others.some((second) => this.mayOverlap(first, second)));
  }

  private oneOfEachKind(origins: readonly Origin[]): readonly Origin[] {
    if (origins.length <= FEW_ORIGINS) return origins;
    const sample = this.samples.get(origins) ?? { seen: 0, byKind: new Map<string, Origin>() };
    this.samples.set(origins, sample);
    for (; sample.seen < origins.length; sample.seen++) {
      const origin = origins[sample.seen];
      const hasId = origin.kind === "argument" && this.uniqueIds()[origin.index] !== undefined;
      sample.byKind.set(hasId ? "unique" : origin.kind, origin);
    }
    return [...sample.byKind.values()];
  }

  /** This analysis's own object for `origin`. */
  intern(origin: Origin): Origin {
    if (origin.kind === "unknown") return UNKNOWN_ORIGIN;
    const key =
      origin.kind === "fresh"
        ? origin.value
        : origin.kind === "argument"
          ? `${origin.index}`
          : origin.kind + origin.name;
    if (!this.interned.has(key)) this.interned.set(key, origin);
    return this.interned.get(key) ?? origin;
  }

  /** What an origin within a callee of `op` may be here. */
  originsAt(op: Operation, inner: OuterOrigin): readonly Origin[] {
    if (inner.kind !== "argument") return [this.intern(inner)];
    // On later trips a loop's callees get what the body gave, which is what its result stands for.
    const kind = op.definition.flow?.kind;
    const passed = kind === "loop" ? op.results[inner.index] : op.operands[inner.index + firstPassed(op)];
    return passed ? this.originsOf(passed) : [UNKNOWN_ORIGIN];
  }

  summary(): AliasSummary {
    const exits = this.fn.regions[0].blocks.flatMap(({ last }) => (last && !last.successors.length ? [last] : []));
    const outer = (origin: Origin): OuterOrigin => (origin.kind === "fresh" ? UNKNOWN_ORIGIN : origin);
    const results = (exits[0]?.operands ?? []).map(({ type }, index) =>
      tf.isResource(type) ? [...new Set(exits.flatMap((exit) => this.originsOf(exit.operands[index]).map(outer)))] : [],
    );
    return { results };
  }

  /** One step back from `value`. */
  private sourcesOf(value: Value): readonly (Value | Origin)[] {
    const { op, index } = value;
    if (!tf.isResource(value.type)) return [this.allocationOf(value)];
    if (!op) return this.sourcesOfArgument(value);
    if (op.has(Trait.Identity) || tf.Cast.is(op)) return [op.operands[index]];
    const kind = op.definition.flow?.kind;
    if (!kind) return [this.allocationOf(value)];
    const isLoop = kind === "loop";
    const sources: (Value | Origin)[] = isLoop ? [op.operands[index]] : [];
    if (isLoop && op.regions.length) return [...sources, op.regions[1].entry.terminator.operands[index]];
    for (const { blocks } of op.regions) {
      sources.push((blocks.length === 1 && blocks[0].last?.operands[index]) || UNKNOWN_ORIGIN);
    }
    const passed = isLoop ? op.results : passedOperands(op);
    for (const callee of calleesOf(op).slice(isLoop ? 1 : 0)) {
      for (const inner of this.callees.get(callee)?.results[index] ?? [UNKNOWN_ORIGIN]) {
        sources.push(inner.kind === "argument" ? passed[inner.index] : this.intern(inner));
      }
    }
    return sources;
  }

  private sourcesOfArgument({ argumentOf: block, index }: Value): readonly (Value | Origin)[] {
    const owner = block?.parent;
    if (!owner || block.region?.entry !== block) return [UNKNOWN_ORIGIN];
    if (owner === this.fn) {
      const ids = this.uniqueIds();
      return [this.intern({ kind: "argument", index: ids[index] === undefined ? index : ids.indexOf(ids[index]) })];
    }
    const replicas = tf_device.replicate.match(owner);
    if (replicas) {
      const { replicated, packed, n } = replicas;
      const inputs = replicated.slice(index * n, (index + 1) * n);
      return inputs.length ? inputs : [packed[index - replicated.length / n]];
    }
    const kind = owner.definition.flow?.kind;
    if (kind === "loop") return [owner.results[index]];
    const isPassed = kind === "scope" && owner.operands.length === block.arguments.length;
    return [isPassed ? owner.operands[index] : UNKNOWN_ORIGIN];
  }

  private allocationOf(value: Value): Origin {
    const { op } = value;
    const effects = op?.definition.rules.effects?.(op.definition.view(op), op);
    if (!op || !effects || effects === "unknown") return UNKNOWN_ORIGIN;
    if (!effects.some(({ action, on }) => action === "allocate" && on === value)) return UNKNOWN_ORIGIN;
    const name = op.attributes.string("shared_name") ?? "";
    // A variable is looked up even under the empty name. Other resources are then private to their op.
    if (name === tf.ANONYMOUS_NAME || (!name && !tf.VarHandleOp.is(op))) return this.intern({ kind: "fresh", value });
    return this.intern({ kind: "named", name: JSON.stringify([op.attributes.string("container") ?? "", name]) });
  }

  private uniqueIds(): readonly (string | undefined)[] {
    this.ids ??= signatureAttributes(this.fn, "arg_attrs").map((attributes) => attributes.get(UNIQUE_ID)?.text);
    return this.ids;
  }
}
