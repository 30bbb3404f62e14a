/** For a graph with TensorFlow 1 control flow: a `tf_executor.graph`, with an island for each ordinary node. */

import { tf_executor } from "@passmill/dialects";
import { Block, i32, type Operation, Region, Rewriter, type Type, tensorType, typesOf, type Value } from "@passmill/ir";
import { nodeLocation } from "../errors.ts";
import type { Node } from "./graph-def.ts";
import type { Template } from "./templates.ts";

const { controlType } = tf_executor;
const CONTROL_FLOW = /^(Ref)?(Switch|Merge|Enter|Exit|NextIteration)$|^(_SwitchN|LoopCond|ControlTrigger)$/;

export function isControlFlow({ op }: Pick<Node, "op">): boolean {
  return CONTROL_FLOW.test(op);
}

export class ExecutorGraph {
  private readonly block = new Block();
  private readonly outer = new Rewriter().atEnd(this.block);
  private readonly controls = new Map<string, Value>();
  private readonly sources = new Map<string, Operation>();

  /** Puts what `build` makes with `rewriter` in an island, and returns that island's results. */
  island(node: Node, rewriter: Rewriter, build: () => readonly Value[]): readonly Value[] {
    let types: Type[] = [];
    const region = rewriter.region([], () => {
      const values = build();
      types = typesOf(values);
      rewriter.create(tf_executor.Yield, { values });
    });
    const controls = this.controlsOf(node);
    return this.placed(node, this.at(node).create(tf_executor.island, { controls }, [...types, controlType], [region]));
  }

  /** A control-flow node. Its data keeps its type, so that a variable's handle passes through as one. */
  flow(node: Node, { attributes, types }: Template, operands: readonly Value[]): readonly Value[] {
    const name = node.op.replace(/^Ref/, "");
    const all = [...operands, ...this.controlsOf(node)];
    const data = operands.length ? tensorType(undefined, operands[0].element) : controlType;
    if (name === "NextIteration") {
      const [value, token] = this.source(node, data).results;
      this.at(node).createRaw(tf_executor.NextIterationSink, [token, ...all], []);
      return [value];
    }
    const { Switch, SwitchN, Merge, Enter, Exit, LoopCond, ControlTrigger } = tf_executor;
    const definition =
      [Switch, SwitchN, Merge, Enter, Exit, LoopCond].find((it) => it.name === `tf_executor.${name}`) ?? ControlTrigger;
    const results =
      name === "Merge"
        ? [data, tensorType([], i32)]
        : name === "LoopCond"
          ? [tensorType([], data.kind === "tensor" ? data.element : data)]
          : types.map(() => data);
    const own = attributes.filter((key) => definition.isProperty(key));
    const counted =
      name === "_SwitchN"
        ? SwitchN.encode({ data: all[0], index: all[1], controls: [], num_outs: types.length }).attributes
        : own;
    return this.placed(node, this.at(node).createRaw(definition, all, [...results, controlType], counted));
  }

  /** Where a loop's back edge comes out. Its Merge needs this before the NextIteration node's own turn. */
  source(node: Node, type: Type): Operation {
    let source = this.sources.get(node.name);
    if (!source) {
      source = this.at(node).createRaw(tf_executor.NextIterationSource, [], [type, tf_executor.tokenType, controlType]);
      this.sources.set(node.name, source);
      this.placed(node, source);
    }
    return source;
  }

  /** Ends the graph, and puts it where `rewriter` stands. */
  close(rewriter: Rewriter, values: readonly Value[], controls: readonly string[]): readonly Value[] {
    const fetches = [...values, ...controls.flatMap((name) => this.controls.get(name) ?? [])];
    this.outer.create(tf_executor.fetch, { fetches });
    return rewriter.create(tf_executor.graph, {}, typesOf(values), [new Region(this.block)]).results;
  }

  private at(node: Node): Rewriter {
    this.outer.location = nodeLocation(node.name);
    return this.outer;
  }

  /** A node that is fed, or is a variable, has no op to wait for. */
  private controlsOf(node: Node): Value[] {
    return node.controls.flatMap((name) => this.controls.get(name) ?? []);
  }

  private placed(node: Node, { results }: Operation): readonly Value[] {
    this.controls.set(node.name, results[results.length - 1]);
    return results.slice(0, -1);
  }
}
