/** What is known of every function before inference starts, and how a call site asks for one. */

import {
  type Application,
  CallGraph,
  calleesOf,
  invalid,
  type Operation,
  referencedSymbols,
  signatureOf,
  type Type,
  typeFromText,
  typeListText,
  typesOf,
  type Value,
} from "@passmill/ir";
import { isCall } from "../analysis/flow.ts";
import { originalOf } from "../analysis/forwarding.ts";
import { withCallers } from "../calls/call-sites.ts";
import type { Program } from "../manager/program.ts";
import type { Request } from "../manager/specialize.ts";
import { type Described, type Key, spellFact } from "./protocol.ts";
import { crossesCalls, isSettled, refined } from "./refinements.ts";

interface Outline {
  readonly inputs: readonly string[];
  /** For each argument, whether its value could matter. */
  readonly heeds: readonly boolean[];
  /** For each result that `crossesCalls`, the argument that it is, or -1. */
  readonly returns: readonly number[];
  readonly callees: readonly string[];
  readonly hasLoop: boolean;
  /** Whether it has a type that could say more, or a call that a constant could cross. */
  readonly isOpen: boolean;
}

function outline(fn: Operation): Outline {
  const callees: string[] = [];
  const args = fn.body.arguments;
  let hasLoop = false;
  let isOpen = args.some(isUnsettled);
  fn.walk((op) => {
    const { flow, rules } = op.definition;
    isOpen ||= op.results.some(isUnsettled);
    if (!flow && !rules.applies) return;
    callees.push(...referencedSymbols(op));
    hasLoop ||= flow?.kind === "loop";
    isOpen ||= !op.regions.length && [...op.operands, ...op.results].some(({ type }) => crossesCalls(type));
  });
  const returned = fn.regions[0].blocks.length === 1 ? fn.body.terminator.operands : [];
  const returns = returned.map((value) => (crossesCalls(value.type) ? args.indexOf(originalOf(value)) : -1));
  const heeds = args.map(({ useCount }) => useCount > 0);
  return { inputs: signatureOf(fn).inputs.map(({ text }) => text), heeds, returns, callees, hasLoop, isOpen };
}

function isUnsettled({ type }: Value): boolean {
  return !isSettled(type);
}

export class Callees {
  /** False if a run would change nothing. */
  readonly isOpen: boolean;
  private readonly outlines: ReadonlyMap<string, Outline>;
  private readonly graph: CallGraph;
  private readonly recursive: ReadonlySet<string>;
  private readonly looping: ReadonlySet<string>;
  /** Without `specializes`: the functions with several uses, and the operand types that those share, if they do. */
  private readonly shared: ReadonlyMap<string, readonly Type[] | undefined>;

  /** *Collective.* With `specializes`, each key gets its own copy. Without, a callee is refined in place or not at all. */
  constructor(
    program: Program,
    readonly specializes: boolean,
  ) {
    this.outlines = program.summarize(outline);
    this.isOpen = [...this.outlines.values()].some(({ isOpen }) => isOpen);
    this.graph = new CallGraph(new Map([...this.outlines].map(([name, { callees }]) => [name, callees])));
    this.recursive = this.graph.recursive();
    const loopers = [...this.outlines].flatMap(([name, { hasLoop }]) => (hasLoop ? [name] : []));
    this.looping = withCallers(this.graph, loopers);
    this.shared = specializes ? new Map() : sharedFunctions(program.module);
  }

  /** Whether, with no key, it has nothing to learn and nothing to ask. */
  isFinished(name: string): boolean {
    const own = this.outlines.get(name);
    return own !== undefined && !own.isOpen && !own.callees.length;
  }

  isRecursive(name: string): boolean {
    return this.recursive.has(name);
  }

  /** Whether the callee gives argument `index` back as result `index`. */
  keeps(callee: string, index: number): boolean {
    return this.outlines.get(callee)?.returns[index] === index;
  }

  /** The operand that a call's result is, if the callee gives it back. */
  readonly passedThrough = ({ op, index }: Value): Value | undefined => {
    if (!op || !isCall(op)) return undefined;
    return op.operands[this.outlines.get(calleesOf(op)[0])?.returns[index] ?? -1];
  };

  inputsOf({ callee, inputs, lastInputs = [] }: Application): Type[] {
    const declared = this.outlines.get(callee)?.inputs ?? [];
    const between = declared.slice(inputs.length, Math.max(0, declared.length - lastInputs.length));
    return [...inputs, ...between.map(typeFromText), ...lastInputs];
  }

  /** A key that adds nothing to the callee's signature is left out, so a second run copies no function. */
  request(callee: string, passed: Described, widened: number, tentative: boolean): Request<Key> {
    const declared = this.outlines.get(callee);
    const given = this.shared.has(callee) ? { types: this.shared.get(callee) ?? [], facts: [] } : passed;
    if (declared?.inputs.length !== given.types.length) return { callee, key: undefined, tentative };
    const types = given.types.map((type, i) => {
      const input = declared.inputs[i];
      const both = type.text === input ? type : refined(typeFromText(input), type);
      if (!both && this.specializes)
        invalid(`passes ${type.text} as argument #${i} of @${callee}, which takes ${input}`);
      return both?.text ?? input;
    });
    const facts = given.facts.map((fact, i) => (declared.heeds[i] ? spellFact(fact) : null));
    const adds = types.some((type, i) => type !== declared.inputs[i]) || facts.some((fact) => fact !== null);
    const key = adds ? { types, facts, widened: this.looping.has(callee) ? widened : 0 } : undefined;
    return this.specializes ? { callee, key, tentative } : { callee, key, inPlace: true };
  }
}

function sharedFunctions(module: Operation): Map<string, readonly Type[] | undefined> {
  const first = new Map<string, readonly Type[] | undefined>();
  const shared = new Map<string, readonly Type[] | undefined>();
  module.walk((op) => {
    for (const name of referencedSymbols(op)) {
      const types = isCall(op) ? typesOf(op.operands) : undefined;
      const before = shared.has(name) ? shared.get(name) : first.get(name);
      if (!first.has(name)) first.set(name, types);
      else shared.set(name, types && before && typeListText(types) === typeListText(before) ? types : undefined);
    }
  });
  return shared;
}
