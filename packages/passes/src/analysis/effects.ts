/**
 * What an op does besides giving its results: its own effects, and those of its regions and callees.
 *
 * Every pass that moves, merges or removes an op asks here.
 */

import { tf } from "@passmill/dialects";
import { calleesOf, type Operation, signatureOf, Trait } from "@passmill/ir";
import type { OptionSpecs, OptionValues, Pass, PassHeader } from "../manager/pass.ts";
import type { Program } from "../manager/program.ts";
import { Aliases, type AliasSummary, type Origin, type OuterOrigin, UNKNOWN_ORIGIN } from "./aliases.ts";
import { summarizeCallees } from "./summaries.ts";

/** An effect's action and order, as bits. */
export const Action = { read: 1, write: 2, allocate: 4, free: 8, commutes: 16, apart: 32 } as const;

/** The actions that others can observe. */
export const CHANGES: number = Action.write | Action.free;

const USES = ~Action.allocate;

export interface Footprint {
  /** It may do anything at all. */
  readonly isUnknown: boolean;
  /** The `Action` bits for each resource. */
  readonly actions: ReadonlyMap<Origin, number>;
  /** The resources that it changes, and those that it does more to than allocate. These lists only grow. */
  readonly changed: readonly Origin[];
  readonly used: readonly Origin[];
}

export interface EffectSummary extends AliasSummary {
  readonly isUnknown: boolean;
  readonly actions: readonly (readonly [OuterOrigin, number])[];
}

export type EffectSummaries = ReadonlyMap<string, EffectSummary>;

const NOTHING: Footprint = { isUnknown: false, actions: new Map(), changed: [], used: [] };

/** *Collective.* The effects and the aliases of each callee. */
export function summarizeEffects(program: Program): EffectSummaries {
  return summarizeCallees<EffectSummary>(program, (fn, callees) => new Effects(fn, callees).summary());
}

/**
 * A function pass that asks about effects, and that may safely run twice. Few answers depend on a callee, so callees
 * are summarised only after one did, and then the functions that asked are visited again.
 */
export function effectsPass<Specs extends OptionSpecs>(
  spec: PassHeader<Specs> & {
    run(fn: Operation, program: Program, options: OptionValues<Specs>, effects: Effects): void;
  },
): Pass<Specs> {
  const run = (program: Program, options: OptionValues<Specs>): void => {
    const misses = (fn: Operation, callees?: EffectSummaries): boolean => {
      const effects = new Effects(fn, callees);
      program.work(fn, () => spec.run(fn, program, options, effects));
      return effects.missedCallee;
    };
    const again = program.ownFunctions().filter((fn) => misses(fn));
    if (!program.team.exchange(again.length).some(Boolean)) return;
    const callees = summarizeEffects(program);
    for (const fn of again) misses(fn, callees);
  };
  return { ...spec, anchor: "function", splits: () => true, run };
}

/** Whether any of the `Action` bits may be among what it does. */
export function mayDo({ isUnknown, actions }: Footprint, bits: number): boolean {
  if (isUnknown) return true;
  if (actions.size) for (const action of actions.values()) if (action & bits) return true;
  return false;
}

/** Whether the op is marked as depending on its operands alone. */
export function isStateless(op: Operation): boolean {
  return op.attributes.get("is_stateless")?.text === "true";
}

/** Using a TensorFlow 1 reference reads its variable. */
function usesReference({ operands }: Operation): boolean {
  for (let i = 0; i < operands.length; i++) {
    const { type, element } = operands[i];
    if (element.kind === "dialect" && tf.withoutRef(type) !== type) return true;
  }
  return false;
}

/** What several ops do together. */
export class Tally implements Footprint {
  isUnknown = false;
  readonly actions = new Map<Origin, number>();
  readonly changed: Origin[] = [];
  readonly used: Origin[] = [];

  add(origins: readonly Origin[], bits: number): void {
    for (const origin of origins) {
      const old = this.actions.get(origin) ?? 0;
      this.actions.set(origin, old | bits);
      if (bits & CHANGES && !(old & CHANGES)) this.changed.push(origin);
      if (bits & USES && !(old & USES)) this.used.push(origin);
    }
  }

  include(other: Footprint): void {
    this.isUnknown ||= other.isUnknown;
    for (const [origin, bits] of other.actions) this.add([origin], bits);
  }
}

/** Answers for ops with regions are kept. They stay safe while effects are only removed or moved outwards. */
export class Effects {
  readonly aliases: Aliases;
  /** Whether some answer had to assume the worst of a callee. */
  missedCallee = false;
  private readonly kept = new Map<Operation, Footprint>();

  /** A callee with no summary may do anything. */
  constructor(
    private readonly fn: Operation,
    private readonly callees: EffectSummaries = new Map(),
  ) {
    this.aliases = new Aliases(fn, callees);
  }

  of(op: Operation): Footprint {
    const { rules, flow } = op.definition;
    if (!rules.effects && !flow && !op.regions.length && !usesReference(op)) return NOTHING;
    if (!op.regions.length) return this.measure(op);
    const footprint = this.kept.get(op) ?? this.measure(op);
    this.kept.set(op, footprint);
    return footprint;
  }

  /** What the whole function does. */
  ofFunction(): Footprint {
    const kept = this.kept.get(this.fn);
    if (kept) return kept;
    const tally = new Tally();
    this.tallyRegions(this.fn, tally);
    this.kept.set(this.fn, tally);
    return tally;
  }

  /** Whether it has no effect at all, so that it may be merged with its like, and moved past anything. */
  isPure(op: Operation): boolean {
    const { isUnknown, actions } = this.of(op);
    return !isUnknown && actions.size === 0;
  }

  /** Whether nobody could tell that it did not run, were its results unused. This never relies on a kept answer. */
  isRemovable(op: Operation): boolean {
    if (op.has(Trait.Terminator | Trait.Symbol)) return false;
    if (op.regions.length) this.kept.clear();
    return !mayDo(this.of(op), CHANGES);
  }

  /** Whether `writer` may change something that `reader` uses. */
  mayDisturb(writer: Footprint, reader: Footprint): boolean {
    const [{ changed }, { used }] = [writer, reader];
    if (writer.isUnknown) return reader.isUnknown || used.length > 0;
    if (reader.isUnknown || !changed.length) return changed.length > 0;
    const isShared =
      changed.length < used.length
        ? changed.some((origin) => (reader.actions.get(origin) ?? 0) & USES)
        : used.some((origin) => (writer.actions.get(origin) ?? 0) & CHANGES);
    return isShared || this.aliases.mayOverlapByKind(changed, used);
  }

  summary(): EffectSummary {
    const tally = this.ofFunction();
    // What happens to a resource that is made here is nobody else's concern, unless a result can hold its handle.
    const canEscape = signatureOf(this.fn).results.some((type) => tf.isResource(type) || tf.isVariant(type));
    const actions = [...tally.actions].flatMap(([origin, bits]): [OuterOrigin, number][] =>
      origin.kind !== "fresh" ? [[origin, bits]] : canEscape ? [[UNKNOWN_ORIGIN, bits]] : [],
    );
    return { ...this.aliases.summary(), isUnknown: tally.isUnknown, actions };
  }

  private measure(op: Operation): Footprint {
    const { aliases } = this;
    const { definition } = op;
    const tally = new Tally();
    const own = definition.rules.effects?.(definition.view(op), op) ?? [];
    if (own === "unknown") tally.isUnknown = true;
    else {
      for (const { action, on, order } of own) {
        const origins = typeof on === "string" ? [aliases.intern({ kind: "global", name: on })] : aliases.originsOf(on);
        tally.add(origins, Action[action] | (order ? Action[order] : 0));
      }
    }
    if (usesReference(op)) tally.add([UNKNOWN_ORIGIN], Action.read);
    this.tallyRegions(op, tally);
    for (const name of calleesOf(op)) {
      const callee = this.callees.get(name);
      this.missedCallee ||= !callee;
      tally.isUnknown ||= callee?.isUnknown ?? true;
      for (const [origin, bits] of callee?.actions ?? []) tally.add(aliases.originsAt(op, origin), bits);
    }
    // The mark vouches for what we do not know. It does not outweigh an effect that we can see.
    if (tally.isUnknown && isStateless(op)) tally.isUnknown = false;
    return tally;
  }

  private tallyRegions(op: Operation, tally: Tally): void {
    for (const region of op.regions) {
      for (const block of region.blocks) {
        for (let inner = block.first; inner; inner = inner.next) {
          const footprint = this.of(inner);
          if (footprint !== NOTHING) tally.include(footprint);
        }
      }
    }
  }
}
