/** What is done with each resource within a function, within each of its bodies, and in the callees of those. */

import { tf } from "@passmill/dialects";
import { type Block, calleesOf, type Operation, Trait, type Value } from "@passmill/ir";
import { Aliases, type AliasSummary, type Origin, type OuterOrigin } from "../analysis/aliases.ts";
import { passedOperands } from "../analysis/flow.ts";
import { Originals } from "../analysis/forwarding.ts";
import { ownerOf } from "../analysis/nesting.ts";
import { summarizeCallees } from "../analysis/summaries.ts";
import type { Program } from "../manager/program.ts";
import { isCrossable } from "./carrier.ts";

/** `detail` is a type's text or a name. An "opaque" use is one that the pass cannot rewrite. */
export interface Use {
  readonly kind: "make" | "read" | "write" | "gradient" | "opaque";
  readonly detail: string;
}

export const OPAQUE: Use = { kind: "opaque", detail: "" };

/** In the order of first use. A call uses its operands in their order. */
export type Uses = ReadonlyMap<Origin, readonly Use[]>;

/** How an op uses a handle that it takes or gives. Undefined if that is of no account. */
export type UseRule = (op: Operation, handle: Value) => Use | undefined;

export interface UseSummary extends AliasSummary {
  readonly uses: readonly (readonly [OuterOrigin, readonly Use[]])[];
}

export type UseSummaries = ReadonlyMap<string, UseSummary>;

/** *Collective.* */
export function summarizeUses(program: Program, useOf: UseRule): UseSummaries {
  return summarizeCallees<UseSummary>(program, (fn, callees) => new HandleUses(fn, callees, useOf).summary());
}

export function detailsOf(uses: readonly Use[] | undefined, kind: Use["kind"]): string[] {
  return uses?.flatMap((use) => (use.kind === kind ? [use.detail] : [])) ?? [];
}

export function hasUse(uses: readonly Use[] | undefined, kind: Use["kind"]): boolean {
  return uses?.some((use) => use.kind === kind) ?? false;
}

class Tally extends Map<Origin, Use[]> {
  add(origin: Origin, uses: readonly Use[]): void {
    const known = this.get(origin) ?? [];
    for (const use of uses) {
      if (!known.some(({ kind, detail }) => kind === use.kind && detail === use.detail)) known.push(use);
    }
    this.set(origin, known);
  }

  include(other: Uses): this {
    for (const [origin, uses] of other) this.add(origin, uses);
    return this;
  }
}

/** Everything is worked out at once, so the answers hold for the old values while the function is rewritten. */
export class HandleUses {
  readonly aliases: Aliases;
  readonly all: Uses;
  /** The first op here that makes each resource. */
  readonly makers = new Map<Origin, Operation>();
  private readonly origins = new Map<Value, Origin | undefined>();
  private readonly originals = new Originals();
  private readonly bodies = new Map<Operation, Uses[]>();

  constructor(
    fn: Operation,
    private readonly callees: UseSummaries,
    private readonly useOf: UseRule,
  ) {
    this.aliases = new Aliases(fn, callees);
    const all = new Tally();
    for (const block of fn.regions[0].blocks) all.include(this.scan(block));
    this.all = all;
  }

  /** The one resource that `handle` is. A handle from an op that is not understood stands for itself. */
  originOf(handle: Value): Origin | undefined {
    if (this.origins.has(handle)) return this.origins.get(handle);
    let origin = this.aliases.originOf(handle);
    if (!origin && this.aliases.originsOf(handle).length === 1) {
      const value = this.originals.of(handle);
      const maker = ownerOf(value);
      if (maker && !isCrossable(maker)) origin = this.aliases.intern({ kind: "fresh", value });
    }
    this.origins.set(handle, origin);
    return origin;
  }

  /** The ops with a `flow`, each after those in it. */
  get flows(): Operation[] {
    return [...this.bodies.keys()];
  }

  /** For each region or callee of an op with a `flow`. */
  inBodies(op: Operation): readonly Uses[] {
    return this.bodies.get(op) ?? [];
  }

  within(op: Operation): Uses {
    return this.inBodies(op).reduce<Tally>((tally, uses) => tally.include(uses), new Tally());
  }

  summary(): UseSummary {
    const uses = [...this.all].flatMap(([origin, list]): [OuterOrigin, readonly Use[]][] =>
      origin.kind === "fresh" ? [] : [[origin, list]],
    );
    return { ...this.aliases.summary(), uses };
  }

  private scan(block: Block): Tally {
    const tally = new Tally();
    for (const argument of block.arguments) if (tf.isResource(argument.type)) this.originOf(argument);
    for (let op = block.first; op; op = op.next) {
      if (op.definition.flow && isCrossable(op)) this.scanFlow(op, tally);
      else {
        this.scanOp(op, tally);
        for (const { blocks } of op.regions) {
          for (const inner of blocks)
            for (const [origin, uses] of this.scan(inner)) tally.add(origin, [...uses, OPAQUE]);
        }
      }
    }
    return tally;
  }

  private scanOp(op: Operation, tally: Tally): void {
    const { operands, results } = op;
    const onlyForwards = op.has(Trait.Identity | Trait.Terminator) || tf.Cast.is(op);
    for (let i = 0; i < operands.length && !onlyForwards; i++) {
      const use = tf.isResource(operands[i].type) && this.useOf(op, operands[i]);
      if (use) this.note(tally, operands[i], [use]);
    }
    for (let i = 0; i < results.length; i++) {
      const origin = tf.isResource(results[i].type) && this.originOf(results[i]);
      const use = origin && !onlyForwards && this.useOf(op, results[i]);
      if (!origin || !use) continue;
      tally.add(origin, [use]);
      if (!this.makers.has(origin)) this.makers.set(origin, op);
    }
  }

  private scanFlow(op: Operation, tally: Tally): void {
    const passed = passedOperands(op);
    for (const result of op.results) if (tf.isResource(result.type)) this.originOf(result);
    const bodies = op.regions.map(({ entry }) => this.scan(entry));
    for (const name of calleesOf(op)) {
      const body = new Tally();
      const summary = this.callees.get(name);
      if (!summary) for (const value of passed) if (tf.isResource(value.type)) this.note(body, value, [OPAQUE]);
      for (const [inner, uses] of summary?.uses ?? []) {
        if (inner.kind === "argument") this.note(body, passed[inner.index], uses);
        else body.add(this.aliases.intern(inner), uses);
      }
      bodies.push(body);
    }
    for (const value of op.regions.length ? [] : passed) {
      const origin = tf.isResource(value.type) && this.originOf(value);
      if (origin && bodies.some((body) => body.has(origin))) tally.add(origin, []);
    }
    for (const body of bodies) tally.include(body);
    this.bodies.set(op, bodies);
  }

  private note(tally: Tally, handle: Value, uses: readonly Use[]): void {
    const origin = this.originOf(handle);
    if (origin) tally.add(origin, uses);
    else for (const possible of this.aliases.originsOf(handle)) tally.add(possible, [...uses, OPAQUE]);
  }
}
