/**
 * The tensors at which a graph can be cut, so that blockers at its ends fall away.
 *
 * It works on the entry before anything is inlined, where each op is one node of the top-level graph. A call or a loop
 * that holds a blocker is one blocker. Each goes with the end that has less work between itself and the blocker.
 */

import { tf } from "@passmill/dialects";
import {
  type CallGraph,
  type Diagnostic,
  elementCount,
  nodeName,
  type Operation,
  referencedSymbols,
  scalarCodec,
  signatureAttributes,
  symbolName,
  Trait,
  type Value,
} from "@passmill/ir";
import { MEASURES } from "../analysis/constants.ts";
import { heldShape } from "../analysis/dependence.ts";
import { inputsOf } from "../analysis/nesting.ts";
import { functionalToRegions } from "../control-flow/to-regions.ts";
import { ENTRY, inputNames, NAME } from "../entry/convention.ts";
import type { InputSpec } from "../entry/input-specs.ts";
import type { Step } from "../manager/pipeline.ts";
import { Program } from "../manager/program.ts";
import { pipelineOf } from "../registry.ts";
import { isStrings, touchesStrings } from "./causes.ts";
import { failureOf } from "./survey.ts";

export interface Cut {
  /** The tensors to feed. A shape is undefined where not even the rank is known. */
  readonly inputs: readonly InputSpec[];
  /** The names of each input that the entry has now and still needs. */
  readonly keptInputs: readonly (readonly string[])[];
  readonly outputs: readonly string[];
}

/** A cut must keep this many times the ops that it loses, or this many times the weights. */
const KEPT_OPS = 3;
const KEPT_WEIGHTS = 9;

/** `module` is an imported graph, on which `pipeline` gave `errors`. Undefined if they are not only at its ends. */
export function findCut(module: Operation, pipeline: readonly Step[], errors: readonly Diagnostic[]): Cut | undefined {
  const program = new Program(module);
  const flat = pipeline.slice(
    0,
    pipeline.findIndex(({ pass }) => pass === functionalToRegions),
  );
  if (failureOf(program, [...flat, ...pipelineOf("tf-shape-inference{specialize}")])) return undefined;
  const entry = program.symbols.function(ENTRY);
  return entry && (new Cutter(program, entry, errors).cut() ?? withoutStringOutputs(entry));
}

/** Where one call computes everything, leaving out its strings may still leave their ops unused. */
function withoutStringOutputs(entry: Operation): Cut | undefined {
  const returned = entry.body.terminator.operands;
  const names = signatureAttributes(entry, "res_attrs").map((list) => list.string(NAME));
  const outputs = names.flatMap((name, i) => (name === undefined || isStrings(returned[i]) ? [] : [name]));
  const keptInputs = signatureAttributes(entry, "arg_attrs").map(inputNames);
  return outputs.length && outputs.length < names.length ? { inputs: [], keptInputs, outputs } : undefined;
}

class Cutter {
  private readonly graph: CallGraph;
  private readonly refused: ReadonlyMap<string | undefined, string | undefined>;
  /** What each function holds itself. */
  private readonly functions: ReadonlyMap<string, { size: number; isBlocked: boolean }>;
  /** The ops that the outputs need, in order. */
  private readonly ops: readonly Operation[];
  private readonly blocked = new Set<Operation>();
  /** The values that depend on the inputs' contents. */
  private readonly data = new Set<Value>();
  /** How many ops each one that works on data stands for. */
  private readonly work = new Map<Operation, number>();

  constructor(
    program: Program,
    private readonly entry: Operation,
    errors: readonly Diagnostic[],
  ) {
    this.graph = program.callGraph();
    this.refused = new Map(errors.map(({ location, op }) => [nodeName(location), op]));
    this.functions = new Map(program.ownFunctions().map((fn) => [symbolName(fn), this.contentsOf(fn)]));
    const live = this.neededBy(entry.body.terminator.operands, () => false);
    this.ops = entry.body.ops().filter((op) => live.has(op));
    for (const argument of entry.body.arguments) if (!tf.isResource(argument.type)) this.data.add(argument);
    for (const op of this.ops) this.classify(op);
  }

  cut(): Cut | undefined {
    const { entry, blocked, data } = this;
    const back = this.backEnd();
    const isFed = ({ op }: Value): boolean => op !== undefined && blocked.has(op);
    const isWanted = (value: Value): boolean =>
      value.op !== undefined && !back.has(value.op) && !isFed(value) && data.has(value);
    const returned = entry.body.terminator.operands;
    const names = signatureAttributes(entry, "res_attrs").map((list) => list.string(NAME));
    const outputs = new Map<Value, string | undefined>();
    for (const operand of [...back].flatMap(({ operands }) => operands).filter(isWanted))
      outputs.set(operand, tensorName(operand));
    returned.forEach((value, i) => {
      if (!isStrings(value) && !isFed(value) && !(value.op && back.has(value.op))) outputs.set(value, names[i]);
    });
    const kept = this.neededBy([...outputs.keys()], isFed);
    if (!blocked.size || !this.keepsTheModel(kept)) return undefined;

    const used = new Set([...kept].flatMap(inputsOf));
    const inputs: InputSpec[] = [];
    for (const value of this.ops.flatMap(({ results }) => results).filter((it) => isFed(it) && used.has(it))) {
      const name = tensorName(value);
      if (name === undefined || !scalarCodec(value.element)) return undefined;
      inputs.push({ name, shape: value.shape });
    }
    const named = [...outputs.values()].filter((name) => name !== undefined);
    const keptInputs = signatureAttributes(entry, "arg_attrs").flatMap((list, i) =>
      used.has(entry.body.arguments[i]) ? [inputNames(list, i)] : [],
    );
    return named.length === outputs.size ? { inputs, keptInputs, outputs: named.sort() } : undefined;
  }

  private isRefused(op: Operation): boolean {
    const node = nodeName(op.location);
    // Control flow is refused in its region form, which has another name.
    return op.definition.flow ? node !== undefined && this.refused.has(node) : this.refused.get(node) === op.name;
  }

  private contentsOf(holder: Operation): { size: number; isBlocked: boolean } {
    const contents = { size: 0, isBlocked: false };
    holder.walk((op) => {
      if (!op.has(Trait.Constant | Trait.Identity | Trait.Terminator)) contents.size++;
      contents.isBlocked ||= this.isRefused(op);
    });
    return contents;
  }

  private classify(op: Operation): void {
    const callees = [...this.graph.reachableFrom(referencedSymbols(op))];
    const parts = [this.contentsOf(op), ...callees.flatMap((name) => this.functions.get(name) ?? [])];
    // A branch may take strings for a check's message, and be rid of them later.
    const hasStrings = op.definition.flow ? op.results.some((it) => it.useCount && isStrings(it)) : touchesStrings(op);
    if (this.isRefused(op) || hasStrings || parts.some(({ isBlocked }) => isBlocked)) this.blocked.add(op);
    const isSource = this.blocked.has(op) && !op.results.some(isStrings);
    if (!isSource && !inputsOf(op).some((value) => this.data.has(value))) return;
    if (MEASURES.has(op.definition)) return;
    for (const result of op.results) this.data.add(result);
    const own = op.has(Trait.Identity) || this.blocked.has(op) ? 0 : 1;
    this.work.set(
      op,
      parts.reduce((sum, { size }) => sum + size, own),
    );
  }

  /** The blockers that are nearer the outputs, by the longest path each way, and all that depends on them. */
  private backEnd(): Set<Operation> {
    const [above, below] = [new Map<Operation, number>(), new Map<Operation, number>()];
    const workOf = (op: Operation): number => (this.blocked.has(op) ? 0 : (this.work.get(op) ?? 0));
    for (const op of this.ops) {
      const longest = producersOf(op).reduce((most, producer) => Math.max(most, above.get(producer) ?? 0), 0);
      above.set(op, longest + workOf(op));
    }
    for (const op of this.ops.toReversed()) {
      const length = (below.get(op) ?? 0) + workOf(op);
      for (const producer of producersOf(op)) below.set(producer, Math.max(below.get(producer) ?? 0, length));
    }
    const back = new Set<Operation>();
    for (const op of this.ops) {
      const isLast = this.blocked.has(op) && (above.get(op) ?? 0) > (below.get(op) ?? 0);
      if (isLast || producersOf(op).some((producer) => back.has(producer))) back.add(op);
    }
    return back;
  }

  private neededBy(values: readonly Value[], isGiven: (value: Value) => boolean): Set<Operation> {
    const needed = new Set(values.flatMap((value) => (isGiven(value) ? [] : (value.op ?? []))));
    for (const op of needed) for (const value of inputsOf(op)) if (value.op && !isGiven(value)) needed.add(value.op);
    return needed;
  }

  private keepsTheModel(kept: ReadonlySet<Operation>): boolean {
    const workIn = (ops: Iterable<Operation>): number =>
      [...ops].reduce((sum, op) => sum + (this.work.get(op) ?? 0), 0);
    const [work, weights] = [workIn(kept), weightsIn(kept)];
    const [lostWork, lostWeights] = [workIn(this.ops) - work, weightsIn(this.ops) - weights];
    return work > 0 && (work >= KEPT_OPS * lostWork || (weights > 0 && weights >= KEPT_WEIGHTS * lostWeights));
  }
}

function producersOf(op: Operation): Operation[] {
  return inputsOf(op).flatMap((value) => value.op ?? []);
}

/** How many real numbers there are in the matrices and filters that these ops take from constants and variables. */
function weightsIn(ops: Iterable<Operation>): number {
  const values = [...new Set([...ops].flatMap(inputsOf))];
  return values
    .filter(({ op, type, element }) => (op ? op.has(Trait.Constant) && element.kind === "float" : tf.isResource(type)))
    .map(({ type }) => heldShape(type) ?? [])
    .reduce((sum, shape) => sum + (shape.length > 1 ? Math.max(0, elementCount(shape)) : 0), 0);
}

/** Undefined for a result of structured TensorFlow 1 control flow, which is no one node's. */
function tensorName(value: Value): string | undefined {
  const { op, index } = value;
  // Shape inference puts a cast after a result whose users need its old type.
  if (op && tf.Cast.is(op) && op.operands[0].op?.location === op.location) return tensorName(op.operands[0]);
  const node = op && !op.regions.length ? nodeName(op.location) : undefined;
  return node && `${node}:${index}`;
}
