/** Finds the loops of a TensorFlow 1 graph: which frame each node runs in, and each frame's parts. */

import { tf_executor } from "@passmill/dialects";
import { DiagnosticError, type Operation, Refusal, type Value } from "@passmill/ir";
import { inputsOf } from "../analysis/nesting.ts";
import { sinkOf } from "./graphs.ts";

/** Ends the work on a graph, with `cause` at `node`. */
export function unstructured(node: Operation, cause: string): never {
  const remedy = "Build the model's control flow with tf.cond and tf.while_loop, or export it with TensorFlow 2.";
  throw new DiagnosticError([new Refusal("unstructured-control-flow", "unsupported", cause, remedy).at(node)]);
}

/** A value that a loop carries: `merge` gives `enter`'s operand on the first trip, and then `sink`'s. */
export interface LoopVariable {
  readonly enter: Operation;
  readonly merge: Operation;
  readonly sink: Operation;
}

/** A loop, or the graph itself. */
export class Frame {
  readonly children = new Map<string, Frame>();
  /** Its nodes in the graph's order. An Enter is inside the frame that it enters, and an Exit is outside. */
  readonly nodes: Operation[] = [];
  readonly enters: Operation[] = [];
  /** The edges into its Enters. */
  readonly inputs: Value[] = [];
  readonly exits: Operation[] = [];
  readonly variables: LoopVariable[] = [];
  private loopCond: Operation | undefined = undefined;

  constructor(readonly parent: Frame | undefined) {}

  get condition(): Operation {
    return this.loopCond ?? unstructured(this.enters[0], "enters a frame that has no LoopCond, and so is no loop");
  }

  set condition(node: Operation) {
    if (this.loopCond || !this.parent) unstructured(node, "must be the only LoopCond of a loop's frame");
    this.loopCond = node;
  }
}

export class Frames {
  readonly root = new Frame(undefined);
  private readonly frames = new Map<Operation, Frame>();
  private readonly exited = new Map<Operation, Frame>();
  private readonly edges = new Map<Operation, readonly Value[]>();
  private readonly carried = new Map<Operation, LoopVariable>();

  constructor(graph: Operation) {
    for (const node of graph.body.ops()) if (!tf_executor.NextIterationSource.is(node)) this.place(node);
    const { terminator } = graph.body;
    if (this.of(terminator) !== this.root) unstructured(terminator, "fetches a value from inside a loop");
    for (const { merge, sink } of this.carried.values()) {
      if (this.of(sink) !== this.of(merge)) unstructured(sink, "feeds the next trip of a loop that it is not in");
    }
  }

  of(node: Operation): Frame {
    return this.frames.get(node) ?? this.root;
  }

  /** The loop that `node` leaves, if it is an Exit. */
  exitedBy(node: Operation): Frame | undefined {
    return this.exited.get(node);
  }

  /** The variable that `node` is the Merge of, if any. */
  variableOf(node: Operation): LoopVariable | undefined {
    return this.carried.get(node);
  }

  /** The edges into a node, but for a loop's back edges. */
  inputs(node: Operation): readonly Value[] {
    return this.edges.get(node) ?? [];
  }

  private place(node: Operation): void {
    const all = inputsOf(node);
    const inputs = all.filter(({ op }) => !tf_executor.NextIterationSource.is(op));
    const around = new Set(inputs.flatMap(({ op }) => (op ? [this.of(op)] : [])));
    if (around.size > 1) unstructured(node, "takes inputs from different loops, with no Enter or Exit between");
    let [frame = this.root] = around;
    const entered = tf_executor.Enter.match(node)?.frame_name;
    if (entered !== undefined) {
      const inner = frame.children.get(entered) ?? new Frame(frame);
      frame.children.set(entered, inner);
      inner.enters.push(node);
      for (const input of inputs) inner.inputs.push(input);
      frame = inner;
    } else if (tf_executor.Exit.is(node)) {
      frame.exits.push(node);
      this.exited.set(node, frame);
      frame = frame.parent ?? unstructured(node, "is not in a loop");
    } else if (tf_executor.LoopCond.is(node)) frame.condition = node;
    if (inputs.length < all.length && !tf_executor.NextIterationSink.is(node)) this.addVariable(node, frame);
    else {
      const isFirstTripOnly = (value: Value): boolean =>
        value.index === 0 && tf_executor.Enter.match(value.op)?.is_constant === false;
      if (inputs.some(isFirstTripOnly)) unstructured(node, "uses a value that enters its loop on the first trip only");
    }
    frame.nodes.push(node);
    this.frames.set(node, frame);
    this.edges.set(node, inputs);
  }

  private addVariable(merge: Operation, frame: Frame): void {
    const [enter, source] = [tf_executor.Enter, tf_executor.NextIterationSource].map(
      (definition) => merge.operands.find(({ op, index }) => definition.is(op) && index === 0)?.op,
    );
    if (!tf_executor.Merge.is(merge) || merge.operands.length !== 2 || !enter || !source) {
      unstructured(merge, "takes a NextIteration, but is not a Merge of just that and an Enter");
    }
    if (merge.results[1].useCount) unstructured(merge, "starts a loop, and which of its inputs arrived is used");
    const variable = { enter, merge, sink: sinkOf(source) };
    frame.variables.push(variable);
    this.carried.set(merge, variable);
  }
}
