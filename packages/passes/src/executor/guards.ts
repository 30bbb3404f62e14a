/**
 * When each node of a TensorFlow 1 graph runs.
 *
 * A Switch makes all but one of its outputs dead, a node with a dead input is dead, and a Merge lives if one input
 * does. In a graph that `tf.cond` and `tf.while_loop` could have built, that comes to a conjunction for each node.
 */

import { tf, tf_executor } from "@passmill/dialects";
import { constantOf, type Operation, Trait, type Value } from "@passmill/ir";
import { type Frame, type Frames, unstructured } from "./frames.ts";
import { perform, type Task } from "./tasks.ts";

/**
 * The output that the Switches on each selector must take, within one frame. A selector comes after those that it
 * needs itself. In a loop's body, the loop's condition is true.
 */
export type Guard = ReadonlyMap<Value, number>;

export const ALWAYS: Guard = new Map();
export const TRUE_OUTPUT = 1;

export function implies(known: Guard, guard: Guard): boolean {
  for (const [selector, output] of guard) if (known.get(selector) !== output) return false;
  return true;
}

/** Undefined stands for never, here and below. */
function both(a: Guard | undefined, b: Guard | undefined): Guard | undefined {
  if (!a || !b) return undefined;
  if (implies(a, b)) return a;
  if (implies(b, a)) return b;
  for (const [selector, output] of b) if ((a.get(selector) ?? output) !== output) return undefined;
  return new Map([...a, ...b]);
}

function without(guard: Guard, selector: Value): Guard {
  return new Map([...guard].filter(([other]) => other !== selector));
}

export function isSwitch(node: Operation | undefined): boolean {
  return tf_executor.Switch.is(node) || tf_executor.SwitchN.is(node);
}

/** What a Merge chooses from. With no selector it has one input that can live. */
export interface Choice {
  readonly selector: Value | undefined;
  /** For each of the selector's outputs. */
  readonly inputs: readonly Value[];
}

export class Guards {
  /** The nodes, each after its inputs, and a loop after all that enters it. */
  readonly order: Operation[] = [];
  private readonly guards = new Map<Operation, Guard | undefined>();
  private readonly open = new Set<Operation>();
  private readonly choices = new Map<Operation, Choice>();
  /** For a value that is a copy, its original in the same frame. */
  private readonly originals = new Map<Value, Value>();
  private readonly constants = new Map<Frame, Map<Value, Value>>();
  private readonly arities = new Map<Value, number>();

  constructor(
    graph: Operation,
    private readonly frames: Frames,
  ) {
    for (const node of graph.body.ops()) if (!this.guards.has(node)) perform(this.visit(node));
  }

  ofNode(node: Operation): Guard | undefined {
    return this.guards.get(node);
  }

  ofValue(value: Value): Guard | undefined {
    const { op, index } = value;
    if (!op || !this.guards.has(op)) return ALWAYS;
    const guard = this.guards.get(op);
    if (!isSwitch(op) || tf_executor.isControl(value)) return guard;
    const selector = this.originOf(op.operands[1]);
    const fixed = this.fixedValue(selector);
    if (fixed === undefined) return both(guard, new Map([[selector, index]]));
    const last = op.results.length - 2;
    return index === (fixed >= 0 && fixed <= last ? fixed : last) ? guard : undefined;
  }

  choiceOf(merge: Operation): Choice | undefined {
    return this.choices.get(merge);
  }

  /** How many outputs the Switches on `selector` have. */
  arityOf(selector: Value): number {
    return this.arities.get(selector) ?? 2;
  }

  originOf(value: Value): Value {
    return this.originals.get(value) ?? value;
  }

  /** The edges into `node`. A loop counts as one node, which each of its Exits stands for. */
  inputs(node: Operation): readonly Value[] {
    return this.frames.exitedBy(node)?.inputs ?? this.frames.inputs(node);
  }

  /** The guard of a loop, in the frame around it. */
  ofLoop({ inputs }: Frame): Guard | undefined {
    return this.ofAll(inputs);
  }

  private *visit(node: Operation): Task {
    if (this.open.has(node)) unstructured(node, "belongs to a loop that waits for its own results");
    this.open.add(node);
    const inputs = tf_executor.Enter.is(node) ? this.frames.of(node).inputs : this.inputs(node);
    for (const { op } of inputs) if (op && !this.guards.has(op)) yield this.visit(op);
    this.noteCopies(node);
    this.guards.set(node, this.guardFor(node));
    this.order.push(node);
  }

  /**
   * The number in a selector that is a constant, as a frozen graph's training flag is, or that comes into a loop
   * which runs on only one side of it.
   */
  private fixedValue({ op }: Value): number | undefined {
    if (op && tf_executor.Enter.is(op)) {
      const outer = this.originOf(op.operands[0]);
      const isCopy = tf.withoutRef(outer.type) === outer.type;
      return isCopy ? (this.ofLoop(this.frames.of(op))?.get(outer) ?? this.fixedValue(outer)) : undefined;
    }
    const wrapped = op && tf_executor.island.is(op) ? tf_executor.wrappedOp(op) : undefined;
    const constant = wrapped?.has(Trait.Constant) ? constantOf(wrapped.result) : undefined;
    return constant?.count === 1 ? constant.splatNumber() : undefined;
  }

  private ofAll(values: readonly Value[]): Guard | undefined {
    return values.reduce<Guard | undefined>((guard, value) => both(guard, this.ofValue(value)), ALWAYS);
  }

  private guardFor(node: Operation): Guard | undefined {
    if (tf_executor.Enter.is(node) || this.frames.variableOf(node)) return ALWAYS;
    if (tf_executor.Merge.is(node)) return this.merge(node);
    const inputs = this.inputs(node);
    if (!tf_executor.ControlTrigger.is(node)) return this.ofAll(inputs);
    // It runs whether or not its inputs live, but one that waits for a loop's body belongs to the body.
    const guards = inputs.flatMap((input) => [...(this.ofValue(input) ?? ALWAYS)]);
    return new Map(guards.filter(([selector]) => tf_executor.LoopCond.is(selector.op)));
  }

  private merge(node: Operation): Guard | undefined {
    const live = node.operands.flatMap((value) => {
      const guard = tf_executor.isControl(value) ? undefined : this.ofValue(value);
      return guard ? [{ value, guard }] : [];
    });
    if (live.length < 2) {
      this.choices.set(node, { selector: undefined, inputs: live.map(({ value }) => value) });
      return live[0]?.guard;
    }
    const outputsOf = (selector: Value): (number | undefined)[] => live.map(({ guard }) => guard.get(selector));
    const separates = (selector: Value): boolean => {
      const outputs = new Set(outputsOf(selector));
      return !outputs.has(undefined) && outputs.size === live.length && live.length === this.arityOf(selector);
    };
    const selector = [...live[0].guard.keys()].find(separates);
    if (!selector) unstructured(node, "merges inputs that are not the alternatives of one Switch");
    const rests = live.map(({ guard }) => without(guard, selector));
    const rest = rests.reduce<Guard | undefined>(both, ALWAYS);
    // One side may depend on no loop variable. What follows the Merge still belongs to the loop's body.
    const isShared = (other: Value): boolean => tf_executor.LoopCond.is(other.op) || rests.every((it) => it.has(other));
    if (!rest || ![...rest.keys()].every(isShared)) unstructured(node, "merges inputs that may all be dead at once");
    const outputs = outputsOf(selector);
    this.choices.set(node, { selector, inputs: live.map((_, output) => live[outputs.indexOf(output)].value) });
    return rest;
  }

  private noteCopies(node: Operation): void {
    if (isSwitch(node)) {
      const [data, selector] = node.operands.map((value) => this.originOf(value));
      const outputs = node.results.slice(0, -1);
      if ((this.arities.get(selector) ?? outputs.length) !== outputs.length) {
        unstructured(node, "has another number of outputs than a Switch on the same index");
      }
      this.arities.set(selector, outputs.length);
      for (const output of outputs) this.noteCopy(output, data);
    } else if (tf_executor.Enter.match(node)?.is_constant) {
      const entered = this.constants.get(this.frames.of(node)) ?? new Map<Value, Value>();
      this.constants.set(this.frames.of(node), entered);
      const outer = this.originOf(node.operands[0]);
      if (!entered.has(outer)) entered.set(outer, node.result);
      this.noteCopy(node.result, entered.get(outer) ?? node.result);
    } else if (tf_executor.island.is(node)) {
      const op = tf_executor.wrappedOp(node);
      if (!op?.has(Trait.Identity)) return;
      for (const [i, operand] of op.operands.entries()) this.noteCopy(node.results[i], this.originOf(operand));
    }
  }

  private noteCopy(copy: Value, original: Value): void {
    // What is read from a reference is no copy of it.
    if (tf.withoutRef(original.type) === original.type) this.originals.set(copy, original);
  }
}
