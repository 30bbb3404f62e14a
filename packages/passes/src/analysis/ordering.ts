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
}

type Waited = (Operation | undefined)[];

/** For each edge of an op, how many earlier edges are searched for a path that makes it needless. */
const EDGES_SEARCHED = 32;

/** An edge that follows from the others by a short path is left out. */
export class Ordering {
  /** The ops that have effects, in order. */
  private readonly before = new Map<Operation, readonly Operation[]>();
  private readonly after = new Map<Operation, Operation[]>();
  private readonly handles = new Map<Origin, History>();
  private readonly globals = new Map<Origin, History>();
  /** The globals that even an op with unknown effects leaves alone. */
  private readonly apart = new Map<Origin, History>();
  /**
   * Writes to handles and reads of unknown ones come in alternating runs, and each run waits for the one before it.
   * So only the latest run of each kind is kept: the writes here, and the reads in the unknown origin's history.
   */
  private readonly latestWritten = new Set<History>();
  private isReadingUnknown = false;
  /** The last op that may do anything, and the ops that are known to wait for it. */
  private barrier: Operation | undefined = undefined;
  private behindBarrier = new Set<Operation | undefined>();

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
  private drain(op: Operation, withApart: boolean): Waited {
    const waited = [this.barrier];
    for (const histories of [this.handles, this.globals, ...(withApart ? [this.apart] : [])]) close(histories, waited);
    this.latestWritten.clear();
    this.barrier = op;
    this.behindBarrier = new Set();
    return waited;
  }

  /** Records what `op` does, and returns what it waits for; undefined if it has no place in the order. */
  private access(op: Operation, { isUnknown, actions }: Footprint): Waited | undefined {
    const accesses = [...actions].filter(([, bits]) => bits !== Action.allocate);
    if (!isUnknown && !accesses.length) return undefined;
    const waited = isUnknown ? this.drain(op, false) : [];
    for (const [origin, bits] of accesses) {
      if (origin === UNKNOWN_ORIGIN && isWrite(bits)) {
        // Every later use of a handle waits for this op, and so for all that it does.
        close(this.handles, waited);
        this.latestWritten.clear();
      }
      for (const { writer, readers } of this.historiesTouchedBy(origin, bits)) {
        waited.push(writer);
        if (isWrite(bits)) for (const reader of readers) waited.push(reader);
      }
    }
    if (!isUnknown && accesses.some(([, bits]) => !(bits & Action.apart))) {
      if (!waited.some((other) => this.behindBarrier.has(other))) waited.push(this.barrier);
      this.behindBarrier.add(op);
    }
    for (const [origin, bits] of accesses) this.record(op, origin, bits);
    return waited;
  }

  private historiesFor(origin: Origin, bits: number): Map<Origin, History> {
    return origin.kind !== "global" ? this.handles : bits & Action.apart ? this.apart : this.globals;
  }

  /** Known origins are taken to be distinct, as TensorFlow takes them. */
  private historiesTouchedBy(origin: Origin, bits: number): History[] {
    const histories = this.historiesFor(origin, bits);
    const others = origin === UNKNOWN_ORIGIN ? this.latestWritten : [histories.get(UNKNOWN_ORIGIN)];
    return [histories.get(origin), ...others].filter((history) => history !== undefined);
  }

  private record(op: Operation, origin: Origin, bits: number): void {
    const histories = this.historiesFor(origin, bits);
    const history = histories.get(origin) ?? { writer: undefined, readers: [] };
    histories.set(origin, history);
    if (isWrite(bits)) {
      [history.writer, history.readers] = [op, []];
      if (origin.kind === "global") return;
      if (this.isReadingUnknown) this.latestWritten.clear();
      this.latestWritten.add(history);
      this.isReadingUnknown = false;
      return;
    }
    if (origin === UNKNOWN_ORIGIN) {
      if (!this.isReadingUnknown && this.latestWritten.size) history.readers = [];
      this.isReadingUnknown = true;
    }
    history.readers.push(op);
  }

  private withoutImplied(waited: Waited): Operation[] {
    const ops = [...new Set(waited)].filter((op) => op !== undefined).sort((a, b) => (a.isBefore(b) ? -1 : 1));
    const implied = new Set<Operation>();
    const pending = ops.slice(1);
    let edges = EDGES_SEARCHED * ops.length;
    for (const op of pending) {
      const earlier = this.predecessors(op);
      for (let i = earlier.length - 1; i >= 0 && edges > 0 && !earlier[i].isBefore(ops[0]); i--, edges--) {
        if (!implied.has(earlier[i])) pending.push(earlier[i]);
        implied.add(earlier[i]);
      }
    }
    return ops.filter((op) => !implied.has(op));
  }
}

function isWrite(bits: number): boolean {
  return (bits & CHANGES) !== 0 && !(bits & Action.commutes);
}

/** Moves all the ops of the histories to `waited`. */
function close(histories: Map<Origin, History>, waited: Waited): void {
  for (const { writer, readers } of histories.values()) for (const op of [writer, ...readers]) waited.push(op);
  histories.clear();
}
