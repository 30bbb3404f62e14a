/** Takes lists into a loop, each in a buffer whose type holds for every trip. */

import { tf } from "@passmill/dialects";
import { isStatic, type Operation, placeholderValue, type Value } from "@passmill/ir";
import { isRegionLoop } from "../../analysis/flow.ts";
import { invariantSource } from "../../analysis/forwarding.ts";
import { isDefinedOutside } from "../../analysis/nesting.ts";
import type { Crossing } from "../cargo.ts";
import type { Count } from "../counts.ts";
import { type Growth, growthIn } from "./growth.ts";
import {
  bufferOf,
  completeSizes,
  counted,
  enlarged,
  knowing,
  type List,
  type ListForm,
  refuseShapeless,
  refuseUnbounded,
  rowsOf,
  trimmed,
  type Write,
} from "./list.ts";
import type { ListCargo } from "./list-cargo.ts";
import { type ListSlot, listSlot, patternOf, unchanged } from "./list-slots.ts";
import { mayBeShape, probeShape } from "./shape-probe.ts";
import { TripCounts } from "./trip-counts.ts";

interface Entry {
  /** The list as it was, and as it goes in. */
  readonly given: List;
  readonly list: List;
  readonly growth: Growth | undefined;
  readonly journal: Write[];
}

export class LoopCrossing implements Crossing<List, ListForm> {
  readonly inputs: (ListSlot | undefined)[];
  readonly outputs: (ListSlot | undefined)[] = [];
  private readonly entries: (Entry | undefined)[] = [];
  /** The placeholders for buffers whose shape will be known only from what the loop writes to them. */
  private readonly missing = new Map<Value, Entry>();

  constructor(
    private readonly loop: Operation,
    passed: readonly (List | undefined)[],
    private readonly cargo: ListCargo,
  ) {
    const trips = new TripCounts(loop, cargo.buffers.counts);
    this.inputs = passed.map((given, i) => {
      if (!given) return undefined;
      if (invariantSource(loop.results[i])) this.outputs[i] = unchanged(given);
      else return this.admit(given, i, trips);
      return this.outputs[i];
    });
  }

  leave(): (ListSlot | undefined)[] {
    this.supplyMissing();
    return this.outputs.map((slot, i) => {
      const entry = this.entries[i];
      return slot && entry ? { ...slot, unpack: (parts) => this.outcome(entry, parts) } : slot;
    });
  }

  private admit(given: List, index: number, trips: TripCounts): ListSlot {
    const { loop, cargo } = this;
    const { buffers, resizers } = cargo;
    const growth = growthIn(loop, index, given.capacity, { buffers, trips, resizers });
    const subtype = tf.subtypeOf(loop.results[index].type);
    let list = knowing(growth ? this.withRoom(given, growth) : given, subtype && rowsOf(subtype).shape);
    const journal: Write[] = [];
    const sizes = list.buffer || isStatic(list.shape) ? undefined : completeSizes(list.stated, buffers);
    const isMissing = !list.buffer && !isStatic(list.shape) && !sizes && isRegionLoop(loop);
    const buffer = isMissing ? placeholderValue(patternOf(list).type) : bufferOf(list, buffers, () => sizes);
    const uniform = growth?.only === "pops" ? list.uniform : undefined;
    list = { ...list, buffer, uniform, journals: [...(list.journals ?? []), journal] };
    const entry = { given, list, growth, journal };
    this.entries[index] = entry;
    if (isMissing) this.missing.set(buffer, entry);
    const slot = listSlot(patternOf(list), buffers);
    const pack = (next: List | undefined): readonly Value[] => {
      // Room was made for all that follows from a list that has it, and for no other.
      if (list.hasRoom && !next?.hasRoom) refuseUnbounded("both grows a list and replaces it");
      return slot.pack(next);
    };
    this.outputs[index] = { ...slot, pack };
    return { ...slot, pack: () => slot.pack(list) };
  }

  private withRoom(given: List, growth: Growth): List {
    const { buffers } = this.cargo;
    const { counts } = buffers;
    const list = { ...counted(given, buffers), wasPopped: given.wasPopped || growth.pops };
    if (given.hasRoom) return list;
    const limit = growth.skips ? undefined : given.limit;
    const bounds: Count[] = [growth.capacity ?? [], limit ?? []].flat();
    if (!bounds.length) refuseUnbounded("lengthens a list, and no bound on its length can be proved");
    // A limit that is not a constant may be -1, which stands for none.
    const most = typeof limit === "number" ? bounds.reduce((a, b) => counts.min(a, b)) : bounds[0];
    // The body is compiled even if it never runs, so it needs a row to write to.
    const capacity = most === given.capacity && most !== 0 ? most : counts.max(most, counts.max(given.capacity, 1));
    return { ...enlarged(list, capacity, buffers), hasRoom: true };
  }

  /** A buffer's shape may follow from a read of another, so they are made in whatever order works. */
  private supplyMissing(): void {
    const { buffers, values } = this.cargo;
    for (let left = 0; this.missing.size; ) {
      const [first] = this.missing.values();
      if (left === this.missing.size) refuseShapeless(first.list.shape);
      left = this.missing.size;
      for (const [standIn, { list, journal }] of this.missing) {
        const sizes = this.sizesFrom(journal);
        if (!sizes) continue;
        const zeros = buffers.zeros(list.capacity, list.shape, list.element, sizes);
        standIn.replaceUsesWith(values.cast(zeros, standIn.type));
        this.missing.delete(standIn);
      }
    }
  }

  private sizesFrom(journal: readonly Write[]): Value | undefined {
    const { buffers } = this.cargo;
    for (const { value, isRows } of journal) {
      const like = probeShape(value, this.loop, buffers, new Set(this.missing.keys()));
      if (like) return buffers.sizes(like, isRows ? 1 : 0);
    }
    return undefined;
  }

  private outcome({ given, list, growth, journal }: Entry, [buffer, size]: readonly Value[]): List {
    const { hasRoom, journals } = given;
    const isFilled = growth?.only === "pushes" && given.capacity === 0 && journal.length === 1;
    const uniform = isFilled ? this.invariantOf(journal[0].uniform) : list.uniform;
    const after = { ...list, buffer, size, hasRoom, journals, uniform };
    if (growth?.length === undefined || !given.isFull) return after;
    // A loop that pushes past the list's limit fails in TensorFlow. Here, the position is clamped.
    const overflows =
      typeof growth.length === "number" && typeof list.capacity === "number" && growth.length > list.capacity;
    return trimmed(after, overflows ? list.capacity : growth.length, this.cargo.buffers);
  }

  /** A gradient pops the shapes and lengths that the forward loop pushed, and XLA must see that they are fixed. */
  private invariantOf(value: Value | undefined): Value | undefined {
    const { buffers } = this.cargo;
    if (!value || isDefinedOutside(value, this.loop)) return value;
    const isFixed = mayBeShape(value) && buffers.counts.followsFromShapes(value);
    return isFixed ? probeShape(value, this.loop, buffers) : undefined;
  }
}
