/** Lists as cargo: what crosses each op, and what the lists of several branches have in common. */

import { tf } from "@passmill/dialects";
import { DYNAMIC, meetShapes, type Operation, type Shape, unsupported, type Value } from "@passmill/ir";
import { isDefinedOutside } from "../../analysis/nesting.ts";
import { Buffers, bufferType } from "../buffers.ts";
import type { Cargo, Crossing, Joiner } from "../cargo.ts";
import { type Count, dimension } from "../counts.ts";
import type { Replacements } from "../replacements.ts";
import { bufferOf, knowing, type List, type ListForm, refuseUnbounded } from "./list.ts";
import { LoopCrossing } from "./list-loops.ts";
import { LIST_RULES } from "./list-ops.ts";
import { isBlank, type ListSlot, listSlot, patternOf, slotFrom, unchanged } from "./list-slots.ts";
import { probeShape } from "./shape-probe.ts";

/** What the callees of one branch must agree on. */
const LAYOUT = ["buffer", "hasSize", "blankLength", "limit"] as const;

export class ListCargo implements Cargo<List, ListForm>, Joiner<List, ListForm> {
  readonly buffers: Buffers;
  readonly isExact: boolean;
  readonly dropsIdentities: boolean;
  readonly joiner = this;
  /** The list that each of these values is the length of. */
  readonly lengths = new Map<Value, List>();

  /** `resizers` are the functions that may change the length of a list. */
  constructor(
    readonly values: Replacements<List>,
    readonly resizers: ReadonlySet<string>,
  ) {
    this.buffers = new Buffers(values.rewriter, values.asTensorFlow);
    this.isExact = !values.asTensorFlow;
    this.dropsIdentities = values.asTensorFlow;
  }

  rewrite(op: Operation): boolean {
    return LIST_RULES.get(op.definition)?.(op, this) ?? false;
  }

  release(list: List): Value {
    if (!this.isExact) return bufferOf(list, this.buffers);
    unsupported(
      "list-escapes",
      "takes a tensor list, which compiled code does not have",
      "Stack the list into a tensor first.",
    );
  }

  slot(form: ListForm): ListSlot {
    return slotFrom(form, this.buffers);
  }

  plan(op: Operation, passed: readonly (List | undefined)[]): Crossing<List, ListForm> | undefined {
    const isLoop = op.definition.flow?.kind === "loop";
    if (isLoop && this.isExact) return new LoopCrossing(op, passed, this);
    const inputs = passed.map(
      (list) => list && (isBlank(list) ? unchanged(list) : listSlot(patternOf(list), this.buffers)),
    );
    if (isLoop) return { inputs, outputs: inputs };
    return { inputs, outputs: op.results.some(({ type }) => tf.isVariant(type)) ? undefined : [] };
  }

  forms(forms: readonly (ListForm | null)[]): ListSlot | undefined {
    const [first] = forms;
    if (forms.some((form) => LAYOUT.some((field) => form?.[field] !== first?.[field]))) {
      unsupported(
        "unlike-branches",
        "gives lists of different lengths or shapes from its branches",
        "Run tf-functional-control-flow-to-regions and inline first, or give the lists one size.",
      );
    }
    const isFull = forms.every((form) => form?.isFull);
    const hasRoom = forms.every((form) => form?.hasRoom);
    return first ? this.slot({ ...first, isFull, hasRoom, wasPopped: forms.some((it) => it?.wasPopped) }) : undefined;
  }

  items(op: Operation, items: readonly (List | undefined)[]): ListSlot {
    const { buffers } = this;
    const lists = items.map((list) => list ?? refuseUnbounded("gives a list from only some of its branches"));
    const [first] = lists;
    // Only a list from outside can be given by two regions.
    if (this.isExact && lists.length > 1 && lists.every((list) => list === first)) return unchanged(first);
    if (lists.length === 1 && isBlank(first)) return this.slot(unchanged(first).form);
    const shared = <T extends Count | undefined>(field: (list: List) => T): T | undefined => {
      const value = field(first);
      const isOutside = typeof value !== "object" || isDefinedOutside(value, op);
      return isOutside && lists.every((list) => field(list) === value) ? value : undefined;
    };
    const rows = lists.map(({ capacity }) => dimension(capacity));
    const capacity = rows.includes(DYNAMIC) ? shared((list) => list.capacity) : Math.max(...rows);
    const isFull = lists.every((list, i) => list.isFull && (rows.includes(DYNAMIC) || rows[i] === capacity));
    const shape = lists.reduce<Shape | undefined>((all, list) => meetShapes(all, knowing(list, all).shape), undefined);
    const sizes = (): Value | undefined => {
      const written = lists.find(({ buffer }) => buffer)?.buffer;
      const like = written && probeShape(written, op, buffers);
      return like && buffers.sizes(like, 1);
    };
    const pattern = {
      element: first.element,
      isNested: first.isNested,
      shape,
      type: bufferType(capacity === undefined ? DYNAMIC : dimension(capacity), shape, first.element),
      capacity,
      isFull,
      hasSize: !isFull || !this.isExact,
      hasRoom: lists.every(({ hasRoom }) => hasRoom),
      wasPopped: lists.some(({ wasPopped }) => wasPopped),
      limit: shared((list) => list.limit),
      stated: shared((list) => list.stated),
      journals: first.journals?.filter((journal) => lists.every(({ journals }) => journals?.includes(journal))),
    };
    return listSlot(pattern, buffers, sizes);
  }
}
