/**
 * Arrays and stacks as cargo. Each is a *store*: a few local variables that travel together in place of its handle.
 *
 * As in TensorFlow, the variables hold buffers. In exact mode they hold lists, which later rounds of carrying lift
 * out of them and decompose.
 */

import { tf } from "@passmill/dialects";
import {
  isStatic,
  type OpDefinition,
  type Operation,
  type Shape,
  shapeOf,
  type Type,
  tensorType,
  typeFromText,
  typesOf,
  unsupported,
  type Value,
} from "@passmill/ir";
import type { Origin } from "../../analysis/aliases.ts";
import type { Program } from "../../manager/program.ts";
import { Buffers } from "../buffers.ts";
import type { Cargo, Crossing, Rules, Slot } from "../cargo.ts";
import { anyOp, carry, hasFailed } from "../carrier.ts";
import { detailsOf, HandleUses, summarizeUses, type Use, type UseRule } from "../handle-uses.ts";
import { decomposeLists } from "../lists/decomposition.ts";
import { refuseShapeless } from "../lists/list.ts";
import type { Replacements } from "../replacements.ts";
import { liftVariables } from "../variables/lifting.ts";

export interface Store {
  /** The variable that holds the elements. */
  readonly variable: Value;
  /** The others, by name: a stack's size, or an array's gradient for each source. */
  readonly companions: Map<string, Value>;
  /** Whether a write adds to the element, as in a gradient, and whether it may lengthen the array. */
  readonly accumulates?: boolean;
  readonly grows?: boolean;
}

interface StoreForm extends Pick<Store, "accumulates" | "grows"> {
  readonly types: readonly string[];
  readonly companions: readonly string[];
}

/** What is particular to arrays, or to stacks. */
export interface StoreKind {
  readonly noun: string;
  readonly maker: { is(op: Operation): boolean };
  readonly useOf: UseRule;
  readonly rules: Rules<StoreCargo>;
  readonly exactRules: Rules<StoreCargo>;
  readonly hidesCallees: boolean;
  /** The companions that go with the store into callees that use it like this. Missing ones are made now. */
  companionsFor(store: Store, uses: readonly Use[], cargo: StoreCargo): string[];
}

/** *Collective.* */
export function decomposeStores(program: Program, kind: StoreKind, isExact: boolean): void {
  if (isExact && !anyOp(program, (op) => kind.maker.is(op))) return;
  const summaries = summarizeUses(program, kind.useOf);
  carry<Store, StoreForm>(program, {
    asTensorFlow: !isExact,
    hidesCallees: kind.hidesCallees && !isExact,
    cargo(fn, values, isSpecialized) {
      const uses = new HandleUses(fn, summaries, kind.useOf);
      // The original of a function that was copied for its callers keeps its handles.
      const isTemplate = !isSpecialized && [...uses.all.keys()].some((origin) => origin.kind === "argument");
      return isTemplate ? undefined : new StoreCargo(kind, values, uses);
    },
  });
  if (isExact && !hasFailed(program)) liftVariables(program, "locals");
  if (isExact && !hasFailed(program)) decomposeLists(program, true);
}

export class StoreCargo implements Cargo<Store, StoreForm> {
  readonly buffers: Buffers;
  readonly isExact: boolean;
  readonly dropsIdentities: boolean;
  private readonly stores = new Map<Origin, Store>();

  constructor(
    private readonly kind: StoreKind,
    readonly values: Replacements<Store>,
    private readonly uses: HandleUses,
  ) {
    this.buffers = new Buffers(values.rewriter, values.asTensorFlow);
    this.isExact = !values.asTensorFlow;
    this.dropsIdentities = values.asTensorFlow;
  }

  rewrite(op: Operation): boolean {
    return (this.isExact ? this.kind.exactRules : this.kind.rules).get(op.definition)?.(op, this) ?? false;
  }

  storeOf(handle: Value): Store {
    return this.values.itemOf(handle) ?? this.refuseUntraced();
  }

  /** Says which store a handle that an op makes is, wherever it turns up again. */
  made(handle: Value, store: Store): Store {
    const origin = this.uses.originOf(handle);
    if (origin) this.stores.set(origin, store);
    return store;
  }

  /** The size that `maker` is given, which TensorFlow needs as a constant. */
  constantSize({ operands }: Operation): number {
    const size = this.buffers.counts.number(operands[0]) ?? -1;
    return size >= 0 ? size : unsupported("unbounded-list", "has no constant size", "Use the option `exact`.");
  }

  /** The zeros that `maker` starts with, in the first static shape that it states or that its uses show. */
  blankBuffer(maker: Operation, element: Type, stated: Shape | undefined): Value {
    const size = this.constantSize(maker);
    const shape = [stated, ...this.elementShapes(maker.result)].find(isStatic) ?? refuseShapeless(stated);
    return this.buffers.zeros(size, shape, element);
  }

  /** The type of the list that stands for what `maker` makes. */
  listType(maker: Operation, element: Type, stated: Shape | undefined): Type {
    return tensorType([], tf.variantOf(tensorType(tf.heldShape(maker.result, stated), element)));
  }

  /** An `element_shape` operand that says nothing. */
  anyShape(): Value {
    return tf.scalarConstant(this.values.rewriter, -1);
  }

  /** Replaces the list in a store by what `definition` makes of it, and returns that op. */
  change({ variable }: Store, definition: OpDefinition, ...operands: Value[]): Operation {
    const list = this.read(variable);
    const op = this.values.rewriter.createRaw(definition, [list, ...operands], [list.type]);
    this.write(variable, op.result);
    return op;
  }

  /** A new local variable, with no value yet. */
  variable(type: Type): Value {
    return this.buffers.emit(tf.MlirLocalVarOp, [], tensorType([], tf.resourceOf(type)));
  }

  /** A new local variable that holds `value`. */
  holding(value: Value): Value {
    const variable = this.variable(value.type);
    this.write(variable, value);
    return variable;
  }

  read(resource: Value): Value {
    return this.values.rewriter.value(tf.ReadVariableOp, { resource });
  }

  write(resource: Value, value: Value): void {
    this.values.rewriter.create(tf.AssignVariableOp, { resource, value });
  }

  release({ variable }: Store): Value {
    return variable;
  }

  slot(form: StoreForm, argument: Value | undefined): Slot<Store, StoreForm> {
    const { accumulates, grows } = form;
    return this.slotOf(form, ([variable, ...others]) => {
      const companions = new Map(others.map((other, i) => [form.companions[i], other]));
      const store = { variable, companions, accumulates, grows };
      return argument ? this.made(argument, store) : store;
    });
  }

  plan(op: Operation, passed: readonly (Store | undefined)[]): Crossing<Store, StoreForm> {
    const isLoop = op.definition.flow?.kind === "loop";
    const tied = op.results.map((result) => {
      const origin = tf.isResource(result.type) && this.uses.originOf(result);
      return origin ? this.stores.get(origin) : undefined;
    });
    if (isLoop && passed.some((store, i) => store && !tied[i])) this.refuseUntraced();
    if (op.regions.length) {
      if (!this.isExact && tied.some(Boolean)) {
        unsupported("handle-in-region", `passes the handle of a ${this.kind.noun}`, "Use the option `exact`.");
      }
      const outputs = tied.map((store) => store && this.outerSlot(store, undefined));
      return { inputs: isLoop ? outputs : [], outputs };
    }
    const within = [...this.uses.within(op)];
    const inputs = passed.map((store) => {
      const uses = within.flatMap(([origin, list]) => (this.stores.get(origin) === store ? list : []));
      return store && this.outerSlot(store, this.kind.companionsFor(store, uses, this));
    });
    return { inputs, outputs: isLoop ? inputs : tied.map((store) => store && this.outerSlot(store, [])) };
  }

  /** The shapes of what is written through `handle`, and then of what is read. */
  private elementShapes(handle: Value): (Shape | undefined)[] {
    const origin = this.uses.originOf(handle);
    const uses = origin && this.uses.all.get(origin);
    return [...detailsOf(uses, "write"), ...detailsOf(uses, "read")].map((text) => shapeOf(typeFromText(text)));
  }

  private refuseUntraced(): never {
    unsupported(
      "unknown-handle",
      `uses a handle that cannot be traced to one ${this.kind.noun}`,
      `Make the ${this.kind.noun} in the model, and do not choose between two of them in a branch or a loop.`,
    );
  }

  /** The caller's side of a slot, where the store stays what it is. With no `companions` nothing travels. */
  private outerSlot(store: Store, companions: readonly string[] | undefined): Slot<Store, StoreForm> {
    const { accumulates, grows } = store;
    const types = companions ? typesOf(variablesOf(store, companions)).map(({ text }) => text) : [];
    return this.slotOf({ types, companions: companions ?? [], accumulates, grows }, () => store);
  }

  private slotOf(form: StoreForm, unpack: (parts: readonly Value[]) => Store): Slot<Store, StoreForm> {
    const pack = (store: Store | undefined): Value[] => (store ? variablesOf(store, form.companions) : []);
    return { form, types: form.types.map((text) => typeFromText(text)), pack, unpack };
  }
}

function variablesOf({ variable, companions }: Store, names: readonly string[]): Value[] {
  return [variable, ...names.flatMap((name) => companions.get(name) ?? [])];
}
