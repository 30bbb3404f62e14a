/** Variables as values: each is a cell that holds what was last assigned to it, at the point that the walk is at. */

import { tf } from "@passmill/dialects";
import {
  type DictionaryAttr,
  joinTypes,
  meetTypes,
  NO_ATTRIBUTES,
  type Type,
  typeFromText,
  unsupported,
  type Value,
} from "@passmill/ir";
import type { Slot } from "../cargo.ts";
import type { Use } from "../handle-uses.ts";

export const USE_DIRECTLY =
  "Use each variable directly: choose between the values of variables, not between their handles.";

export class Cell {
  /** Undefined until it is first assigned or passed in. */
  value: Value | undefined = undefined;
  /** What it held when lifting began, once that has been read. */
  initial: Value | undefined = undefined;
  /** The attributes for the read and the write that are left. */
  readAttributes: DictionaryAttr = NO_ATTRIBUTES;
  writeAttributes: DictionaryAttr = NO_ATTRIBUTES;

  constructor(
    /** Undefined for a variable that is neither read nor written. */
    readonly type: Type | undefined,
    /** Builds the read of its first value. A variable that lives and dies here has none. */
    readonly load?: (cell: Cell) => Value,
  ) {}

  get current(): Value {
    if (this.value) return this.value;
    this.initial ??= this.load?.(this);
    return (
      this.initial ??
      unsupported(
        "unassigned-variable",
        "needs the value of a local variable that may not have been assigned yet",
        "Assign the variable right after it is made, outside any branch or loop.",
      )
    );
  }
}

/**
 * The type that a variable's value is carried in. TensorFlow takes the most exact one that any use mentions, which
 * does not hold of a variable whose shape changes.
 */
export function heldType(handle: Type | undefined, uses: readonly Use[], asTensorFlow: boolean): Type | undefined {
  const accessed = uses.flatMap(({ kind, detail }) =>
    kind === "read" || kind === "write" ? typeFromText(detail) : [],
  );
  if (!accessed.length) return undefined;
  const declared = handle && tf.subtypeOf(handle);
  if (asTensorFlow) return accessed.reduce((a, b) => meetTypes(a, b) ?? a, declared ?? accessed[0]);
  return declared ?? accessed.reduce((a, b) => joinTypes(a, b) ?? a);
}

export interface CellForm {
  /** Slots of one call that have the same number are one variable. */
  readonly cell: number;
  readonly type: string | undefined;
  /** Whether this is the slot in which the value travels. */
  readonly holds: boolean;
  /** For a variable that the callee finds by its shared name. */
  readonly name?: string;
}

export type CellSlot = Slot<Cell, CellForm>;

export function cellSlot(cell: Cell, form: CellForm): CellSlot {
  return {
    form,
    types: form.holds && cell.type ? [cell.type] : [],
    pack: () => (form.holds ? [cell.current] : []),
    unpack([value]) {
      if (form.holds) cell.value = value;
      return cell;
    },
  };
}
