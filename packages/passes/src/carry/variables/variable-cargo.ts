/** Which variables of a function become cells, how they cross its control flow, and where they are read and written. */

import { tf, tf_device } from "@passmill/dialects";
import {
  calleesOf,
  DiagnosticError,
  isPublic,
  type Operation,
  Refusal,
  Rewriter,
  type SymbolTable,
  type Type,
  typeFromText,
  unsupported,
  type Value,
} from "@passmill/ir";
import type { Origin } from "../../analysis/aliases.ts";
import type { Cargo, Crossing } from "../cargo.ts";
import { isCrossable } from "../carrier.ts";
import { detailsOf, type HandleUses, hasUse, type Use, type Uses } from "../handle-uses.ts";
import type { Replacements } from "../replacements.ts";
import { Cell, type CellForm, type CellSlot, cellSlot, heldType, USE_DIRECTLY } from "./cells.ts";
import { VARIABLE_RULES } from "./variable-ops.ts";

/** Which variables are lifted: those used in clusters, all of them, or those made by tf.MlirLocalVarOp. */
export type Extent = "clusters" | "everywhere" | "locals";

export interface Setting {
  readonly fn: Operation;
  readonly symbols: SymbolTable;
  readonly uses: HandleUses;
  readonly extent: Extent;
  /** Whether its callers give it the values of their variables. */
  readonly isSpecialized: boolean;
  /** Whether a cluster calls it. */
  readonly isCalledInCluster: boolean;
}

const DROPPED: CellSlot = {
  form: { cell: -1, type: undefined, holds: false },
  types: [],
  pack: () => [],
  unpack: () => undefined,
};

export class VariableCargo implements Cargo<Cell, CellForm> {
  readonly extent: Extent;
  private readonly uses: HandleUses;
  private readonly cells = new Map<Origin, Cell>();
  private readonly passedIn = new Map<number, Cell>();
  private readonly locals = new Set<Cell>();
  /** The variables that stay behind in this function, each with a way to get its handle. */
  private readonly homes = new Map<Cell, () => Value>();
  private cluster: Operation | undefined = undefined;

  constructor(
    private readonly setting: Setting,
    readonly values: Replacements<Cell>,
  ) {
    const { fn, uses, extent } = setting;
    this.extent = extent;
    this.uses = uses;
    if (extent !== "everywhere" || setting.isSpecialized) return;
    for (const argument of isPublic(fn) ? fn.body.arguments : []) {
      const origin = tf.isResource(argument.type) && uses.originOf(argument);
      if (!origin || !this.isVariable(origin)) continue;
      values.bind(argument, this.cells.get(origin) ?? this.settle(origin, argument.type, uses.all, () => argument));
    }
    for (const origin of uses.all.keys()) if (origin.kind === "named") this.settleNamed(origin);
    if (this.cells.size && fn.regions[0].blocks.length > 1) {
      unsupported("several-blocks", "has variables and several blocks", "Branch with tf.If, tf.Case or tf.While.");
    }
  }

  get isInCluster(): boolean {
    return this.extent === "clusters" && (this.isLifting || this.setting.isCalledInCluster);
  }

  get dropsIdentities(): boolean {
    return this.extent === "clusters" ? this.isInCluster : this.values.asTensorFlow;
  }

  private get isLifting(): boolean {
    return this.extent !== "clusters" || this.setting.isSpecialized || this.cluster !== undefined;
  }

  isLocal(cell: Cell): boolean {
    return this.locals.has(cell);
  }

  isAssigned(cell: Cell | undefined): boolean {
    return !cell || !this.isLocal(cell) || cell.current !== undefined;
  }

  /** Whether it is an argument that no caller has passed a variable for. Such a function is refused at its call. */
  isUnbound(handle: Value): boolean {
    return !this.setting.isSpecialized && !isPublic(this.setting.fn) && this.uses.originOf(handle)?.kind === "argument";
  }

  rewrite(op: Operation): boolean {
    return VARIABLE_RULES.get(op.definition)?.(op, this) ?? false;
  }

  /** Replaces an op that gives a variable's handle, if the variable is lifted. */
  declare(op: Operation): boolean {
    const origin = this.uses.originOf(op.result);
    if (!origin || !this.isLifting || (this.extent === "locals" && !tf.MlirLocalVarOp.is(op))) return false;
    const uses = this.uses.all.get(origin) ?? [];
    if (origin.kind === "fresh" && (this.extent !== "clusters" || !hasUse(uses, "opaque"))) {
      const cell = new Cell(heldType(op.result.type, uses, this.values.asTensorFlow));
      this.cells.set(origin, cell);
      this.locals.add(cell);
    }
    const cell = this.cells.get(origin);
    if (cell) this.values.replace(op, cell);
    return cell !== undefined;
  }

  /** Leaves a read where it is, if it can serve as the variable's only one. */
  keepsAsFirstRead(read: Operation, cell: Cell): boolean {
    const home = this.extent === "everywhere" && read.parent === this.setting.fn && this.homes.get(cell);
    if (!home || cell.value || cell.initial) return false;
    read.setOperand(0, home());
    cell.initial = read.result;
    return true;
  }

  /** What is assigned must have a way out of each region around it. */
  checkAssignable(write: Operation): void {
    const limit = this.cluster ?? this.setting.fn;
    for (let op = write.parent; op && op !== limit; op = op.parent) {
      if (isCrossable(op)) continue;
      unsupported("write-in-region", `assigns a variable inside '${op.name}'`, "Assign it outside that op.");
    }
  }

  release(): never {
    unsupported(
      "variable-escapes",
      "needs the handle of a variable, which compiled code does not have",
      "Read the variable and pass its value, and change it only by assignment.",
    );
  }

  finish(): void {
    this.writeBack();
    if (this.extent !== "everywhere" || !this.values.asTensorFlow) return;
    // TensorFlow keeps every handle, in the order of their declarations.
    const { body } = this.setting.fn;
    for (const { op } of [...this.homes.values()].map((handleOf) => handleOf()).reverse()) {
      if (op) body.insert(op, body.first);
    }
  }

  slot(form: CellForm, argument: Value | undefined): CellSlot {
    if (form.cell < 0) return DROPPED;
    const cell = this.passedIn.get(form.cell) ?? new Cell(form.type ? typeFromText(form.type) : undefined);
    this.passedIn.set(form.cell, cell);
    const named = form.name === undefined ? undefined : this.uses.aliases.intern({ kind: "named", name: form.name });
    const origin = argument ? this.uses.originOf(argument) : named;
    if (origin) this.cells.set(origin, cell);
    return cellSlot(cell, form);
  }

  plan(op: Operation, passed: readonly (Cell | undefined)[]): Crossing<Cell, CellForm> | undefined {
    if (this.isLifting) return this.cross(op, passed);
    if (!tf_device.cluster.is(op)) return undefined;
    const handles = this.enterCluster(op);
    const finish = (): void => {
      this.writeBack();
      for (const handle of handles) this.values.bind(handle, undefined);
      this.cells.clear();
      this.homes.clear();
      this.cluster = undefined;
    };
    return { ...this.cross(op, passed), finish };
  }

  /**
   * A callee takes the value of each variable that it uses, in place of its handle. A region sees the values around
   * it. Both give back, after their own results, the variables that they assign.
   */
  private cross(op: Operation, passed: readonly (Cell | undefined)[]): Crossing<Cell, CellForm> {
    const kind = op.definition.flow?.kind;
    const isLoop = kind === "loop";
    const isRegion = op.regions.length > 0;
    const uses = this.uses.within(op);
    const written = this.cellsWith(uses, "write");
    if (isLoop && this.cellsWith(this.uses.inBodies(op)[0], "write").size) {
      unsupported("write-in-condition", "assigns a variable in its condition", "Assign it in the loop's body.");
    }
    const numbers = new Map<Cell, number>();
    const slot = (cell: Cell, holds: boolean, name?: string): CellSlot => {
      if (!numbers.has(cell)) numbers.set(cell, numbers.size);
      return cellSlot(cell, { cell: numbers.get(cell) ?? 0, type: cell.type?.text, holds, name });
    };
    const needed = new Set(isRegion ? [] : [...this.cellsWith(uses, "read"), ...written]);
    const inputs = passed.map((cell) => cell && slot(cell, needed.delete(cell)));
    for (const origin of isRegion ? [] : uses.keys()) {
      const cell = this.cells.get(origin);
      if (cell && origin.kind === "named") inputs.push(slot(cell, needed.delete(cell), origin.name));
    }
    // TensorFlow prunes a branch that gives a handle.
    const prunes =
      this.extent === "clusters" && kind === "branch" && op.results.some(({ type }) => tf.isResource(type));
    const results = op.results.map((result, i) => {
      const cell = tf.isResource(result.type) ? this.tiedCell(op, result, isLoop ? passed[i] : undefined) : undefined;
      return cell === null || (prunes && !result.useCount) ? DROPPED : cell && slot(cell, false);
    });
    const order = isRegion ? [...written] : [...numbers.keys()].filter((cell) => written.has(cell));
    const assigned = order.map((cell) => slot(cell, true));
    const before = order.map((cell) => cell.value);
    const enter = (): void => {
      for (const [i, cell] of order.entries()) cell.value = before[i];
    };
    if (!isLoop) return { inputs, outputs: [...results, ...assigned], enter };
    if (isRegion) for (const slot of assigned) inputs.push(slot);
    // What a loop only reads is best taken from before it.
    const leave = (): (CellSlot | undefined)[] =>
      inputs.map((input, i) => {
        const cell = passed[i];
        return cell && !written.has(cell) ? slot(cell, false) : input;
      });
    return { inputs, outputs: inputs, leave };
  }

  /** The cell that a result is, undefined if it stays a handle, and null if it can be dropped. */
  private tiedCell(op: Operation, result: Value, entering: Cell | undefined): Cell | null | undefined {
    const origin = this.uses.originOf(result);
    if (origin) return this.cells.get(origin);
    const kind = op.definition.flow?.kind;
    const mayBeCell = this.uses.aliases.originsOf(result).some((possible) => this.cells.has(possible));
    if (!result.useCount && kind !== "loop" && (op.regions.length || this.extent !== "clusters")) return null;
    if (!entering && !mayBeCell && (this.extent !== "clusters" || kind === "scope")) return undefined;
    const cause = `gives a handle as result #${result.index} that is not always the same one that it was given`;
    const culprit = kind === "call" ? this.setting.symbols.function(calleesOf(op)[0]) : op;
    throw new DiagnosticError([new Refusal("unknown-variable", "unsupported", cause, USE_DIRECTLY).at(culprit ?? op)]);
  }

  private cellsWith(uses: Uses, kind: Use["kind"]): Set<Cell> {
    const cells = new Set<Cell>();
    for (const [origin, list] of uses) {
      const cell = this.cells.get(origin);
      if (cell && hasUse(list, kind)) cells.add(cell);
    }
    return cells;
  }

  /** Makes a cell for each variable from outside that the cluster only reads and assigns. Returns their handles. */
  private enterCluster(cluster: Operation): Set<Value> {
    const uses = this.uses.within(cluster);
    const handles = new Set<Value>();
    this.cluster = cluster;
    cluster.walk(({ operands }) => {
      for (const handle of operands) {
        const origin =
          tf.isResource(handle.type) && !cluster.contains(handle.block?.parent) && this.uses.originOf(handle);
        if (!origin || hasUse(uses.get(origin), "opaque") || hasUse(uses.get(origin), "make")) continue;
        this.values.bind(handle, this.cells.get(origin) ?? this.settle(origin, handle.type, uses, () => handle));
        handles.add(handle);
      }
    });
    return handles;
  }

  /** Tables, iterators and the like are resources too. They are left for whoever lowers their ops. */
  private isVariable(origin: Origin): boolean {
    const uses = this.uses.all.get(origin);
    return !hasUse(uses, "opaque") || hasUse(uses, "read") || hasUse(uses, "write") || hasUse(uses, "make");
  }

  /** Makes the cell of a variable that stays behind. Its first value is read before the cluster, or at the start. */
  private settle(origin: Origin, handleType: Type, uses: Uses, handleOf: () => Value): Cell {
    const { cluster, values } = this;
    const type = heldType(handleType, uses.get(origin) ?? [], values.asTensorFlow);
    const cell = new Cell(type, ({ readAttributes }) => {
      const handle = handleOf();
      const rewriter = new Rewriter();
      if (cluster) rewriter.before(cluster);
      else if (handle.op) rewriter.after(handle.op);
      else rewriter.atStart(this.setting.fn.body);
      rewriter.location = values.rewriter.location;
      return rewriter.createRaw(tf.ReadVariableOp, [handle], type && [type], readAttributes).result;
    });
    this.cells.set(origin, cell);
    this.homes.set(cell, handleOf);
    return cell;
  }

  /** Wherever a variable with a shared name was looked up, it is now looked up once, at the start of this function. */
  private settleNamed(origin: Origin & { kind: "named" }): void {
    const [spelled] = detailsOf(this.uses.all.get(origin), "make");
    if (!spelled) return;
    const type = typeFromText(spelled);
    const [container, shared_name]: string[] = JSON.parse(origin.name);
    const { attributes, location } = this.uses.makers.get(origin) ?? {
      ...tf.VarHandleOp.encode({ container, shared_name }),
      location: this.setting.fn.location,
    };
    let handle: Value | undefined;
    this.settle(origin, type, this.uses.all, () => {
      const rewriter = new Rewriter().atStart(this.setting.fn.body);
      rewriter.location = location;
      handle ??= rewriter.createRaw(tf.VarHandleOp, [], [type], attributes).result;
      return handle;
    });
  }

  private writeBack(): void {
    for (const [{ value, writeAttributes }, handleOf] of this.homes) {
      if (value) this.values.rewriter.createRaw(tf.AssignVariableOp, [handleOf(), value], [], writeAttributes);
    }
  }
}
