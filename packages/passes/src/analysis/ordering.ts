/** The order that the effects of a block's ops must keep: which op must wait for which. */

import { tf_executor } from "@passmill/dialects";
import type { Block, Operation } from "@passmill/ir";
import { type Origin, UNKNOWN_ORIGIN } from "./aliases.ts";
import { Action, CHANGES, type Effects, type Footprint } from "./effects.ts";

/** The ops that the next access to a resource may have to wait for. */
interface History {
  writer: Operation | undefined;
  /** The ops since then that may run in any order. */
  readers: Operation[];
  /** Whether even an op with unknown effects leaves the resource alone. */
  readonly isApart: boolean;
}

/** Only direct edges are kept: none follows from the others. */
export class Ordering {
  /** The ops that have effects, in order. */
  private readonly before = new Map<Operation, readonly Operation[]>();
  private readonly after = new Map<Operation, Operation[]>();
  private readonly histories = new Map<Origin, History>();
  /** The last op that may do anything. */
  private barrier: Operation | undefined = undefined;

  constructor(block: Block, effects: Effects) {
    for (let op = block.first; op; op = op.next) {
      // A graph or an island is done only when its effects are.
      const isFetch = tf_executor.fetch.is(op);
      const waited = isFetch || tf_executor.Yield.is(op) ? this.drain(op, isFetch) : this.access(op, effects.of(op));
      if (!waited) continue;
      const direct = this.withoutImplied(waited);
      this.before.set(op, direct);
      this.after.set(op, []);
      for (const other of direct) this.after.get(other)?.push(op);
    }
  }

  /** In the block's order, as are the others. */
  predecessors(op: Operation): readonly Operation[] {
    return this.before.get(op) ?? [];
  }

  successors(op: Operation): readonly Operation[] {
    return this.after.get(op) ?? [];
  }

  /** The ops with effects that nothing waits for. */
  sinks(): Operation[] {
    return [...this.after].flatMap(([op, successors]) => (successors.length ? [] : [op]));
  }

  /** Makes `op` the barrier, and returns what it waits for. */
  private drain(op: Operation, withApart: boolean): (Operation | undefined)[] {
    const waited = [this.barrier];
    for (const [origin, { writer, readers, isApart }] of this.histories) {
      if (isApart && !withApart) continue;
      for (const other of [writer, ...readers]) waited.push(other);
      this.histories.delete(origin);
    }
    this.barrier = op;
    return waited;
  }

  /** Records what `op` does, and returns what it waits for; undefined if it has no place in the order. */
  private access(op: Operation, { isUnknown, actions }: Footprint): (Operation | undefined)[] | undefined {
    const accesses = [...actions].filter(([, bits]) => bits !== Action.allocate);
    if (!isUnknown && !accesses.length) return undefined;
    const isWrite = (bits: number): boolean => (bits & CHANGES) !== 0 && !(bits & Action.commutes);
    const waited = isUnknown ? this.drain(op, false) : [];
    for (const [origin, bits] of accesses) {
      if (!isUnknown && !(bits & Action.apart)) waited.push(this.barrier);
      for (const { writer, readers } of this.historiesTouchedBy(origin)) {
        waited.push(writer);
        if (isWrite(bits)) for (const reader of readers) waited.push(reader);
      }
    }
    for (const [origin, bits] of accesses) {
      const history = this.histories.get(origin) ?? {
        writer: undefined,
        readers: [],
        isApart: (bits & Action.apart) > 0,
      };
      this.histories.set(origin, history);
      if (isWrite(bits)) [history.writer, history.readers] = [op, []];
      else history.readers.push(op);
    }
    return waited;
  }

  /** Known origins are taken to be distinct, as TensorFlow takes them. */
  private historiesTouchedBy(origin: Origin): History[] {
    const handles = (): Origin[] => [...this.histories.keys()].filter(({ kind }) => kind !== "global");
    const origins =
      origin.kind === "unknown" ? handles() : origin.kind === "global" ? [origin] : [origin, UNKNOWN_ORIGIN];
    return origins.flatMap((it) => this.histories.get(it) ?? []);
  }

  private withoutImplied(waited: readonly (Operation | undefined)[]): Operation[] {
    const ops = [...new Set(waited)].filter((op) => op !== undefined).sort((a, b) => (a.isBefore(b) ? -1 : 1));
    const implied = new Set(ops.slice(1).flatMap((op) => this.predecessors(op)));
    for (const op of implied) {
      if (ops[0].isBefore(op)) for (const earlier of this.predecessors(op)) implied.add(earlier);
    }
    return ops.filter((op) => !implied.has(op));
  }
}
