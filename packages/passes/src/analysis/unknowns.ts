/** Why a size, a rank or a value is not known at compile time, for the messages of refusals. It changes no IR. */

import { mhlo, tf } from "@passmill/dialects";
import {
  calleesOf,
  type Diagnostic,
  enclosing,
  hasBody,
  isPublic,
  nodeName,
  type Operation,
  Refusal,
  SymbolTable,
  signatureAttributes,
  symbolName,
  Trait,
  type Value,
} from "@passmill/ir";
import { RESOURCE_NAME } from "../entry/convention.ts";
import { KnownValues } from "./constants.ts";
import { isSmall, neededUnknowns, type Unknown, unknownContents, unknownSizes } from "./dependence.ts";
import { firstPassed } from "./flow.ts";
import { forwards, invariantSource } from "./forwarding.ts";
import { ownerOf } from "./nesting.ts";
import { inputName, remedyFor } from "./remedies.ts";

/** Where an unknown enters the program. */
export type Cause =
  /** An argument of a public function, or of one whose callers are on another thread. */
  | { readonly kind: "input"; readonly name: string; readonly unknown: Unknown }
  /** data: it is computed from a tensor's contents. varies: it differs between trips or branches. */
  | { readonly kind: "data" | "varies" | "unstated" | "no-rule"; readonly op: Operation };

export interface Explanation {
  readonly causes: readonly Cause[];
  /** Continues a refusal's cause: "; that depends on ...". Empty if nothing was found. */
  readonly because: string;
  readonly remedy: string | undefined;
  /** The flags that settle all of the causes, if there are such. */
  readonly flags: readonly string[] | undefined;
}

type Step = readonly (Unknown | Cause)[];

const MAX_NAMED = 3;
/** As many unknowns as a shape has are each traced, and remembered, by themselves. */
const MAX_TRACED_APART = 8;
/** Finding a function's callers takes a walk of the module. Past this many, its argument is named as the cause. */
const MAX_FUNCTIONS_LEFT = 16;

/** A refusal because something is unknown. Its driver reads the causes to tell a blocker from a consequence of one. */
export class UnknownRefusal extends Refusal {
  constructor(
    readonly explanation: Explanation,
    code: string,
    cause: string,
    fallback: string,
  ) {
    super(code, "unsupported", cause + explanation.because, explanation.remedy ?? fallback);
  }

  override at(op: Parameters<Refusal["at"]>[0]): Diagnostic {
    const { flags } = this.explanation;
    return flags ? { ...super.at(op), flags } : super.at(op);
  }
}

/** Refuses as `unsupported` does, with the explanation after `cause`, and its remedy if it has one. */
export function unsupportedFor(explanation: Explanation, code: string, cause: string, fallback: string): never {
  throw new UnknownRefusal(explanation, code, cause, fallback);
}

/** Each step is remembered, so the IR that it has looked at must not change. */
export class Unknowns {
  /** Set where no refusal is shown, so that none is explained. */
  isSilent = false;
  private readonly known = new KnownValues();
  private readonly traced = new Map<Step, readonly Cause[]>();
  private readonly searched = new Set<Operation>();
  private readonly steps = new Map<Value, Map<string, Step>>();

  ofDimension(value: Value, axis: number): Explanation {
    return this.explain(unknownSizes(value).filter(({ kind, index }) => kind === "rank" || index === axis));
  }

  /** Its rank, or all of its unknown dimensions. */
  ofShape(value: Value): Explanation {
    return this.explain(unknownSizes(value));
  }

  /** Why it is not a constant. */
  ofValue(value: Value): Explanation {
    return this.explain(unknownContents(value, this.known));
  }

  /** Why it does not follow from the inputs' shapes alone. */
  ofData(value: Value): Explanation {
    return this.explain(unknownContents(value, this.known), (cause) => !isInputShape(cause));
  }

  private explain(unknowns: readonly Unknown[], matters: (cause: Cause) => boolean = () => true): Explanation {
    // The next refusal is often a step further along the same way, which it then need not walk again.
    for (const unknown of unknowns.length <= MAX_TRACED_APART && !this.isSilent ? unknowns : []) {
      this.traced.set(this.stepFrom(unknown), this.causesOf([unknown]));
    }
    const all = this.isSilent ? [] : this.causesOf(unknowns).filter(matters);
    // What no input's shape can mend comes first.
    const sorted = [...all.filter((cause) => !isInputShape(cause)), ...all.filter(isInputShape)];
    const named = sorted.slice(0, MAX_NAMED).map(causeText).join(", and on ");
    const more = sorted.length > MAX_NAMED ? `, and on ${sorted.length - MAX_NAMED} more` : "";
    return { causes: sorted, because: named && `; that depends on ${named}${more}`, ...remedyFor(sorted) };
  }

  private causesOf(unknowns: readonly Unknown[]): Cause[] {
    const causes = new Map<string | Operation, Cause>();
    const steps = new Set<Step>([unknowns]);
    for (const step of steps) {
      for (const next of this.traced.get(step) ?? step) {
        if ("value" in next) steps.add(this.stepFrom(next));
        else causes.set(next.kind === "input" ? causeText(next) : next.op, next);
      }
    }
    return [...causes.values()];
  }

  private stepFrom(unknown: Unknown): Step {
    const steps = this.steps.get(unknown.value) ?? new Map<string, Step>();
    const key = `${unknown.kind}${unknown.index}`;
    const step = steps.get(key) ?? this.step(unknown);
    this.steps.set(unknown.value, steps.set(key, step));
    return step;
  }

  private step(unknown: Unknown): Step {
    const { value } = unknown;
    const owner = ownerOf(value);
    if (!owner) return [];
    const copied = value.op && forwards(value.op) ? value.op.operands[value.index] : invariantSource(value);
    if (copied) return this.sameOf(unknown, copied);
    if (owner.has(Trait.Function)) return this.fromCallers(unknown, owner);
    if (owner.definition.flow) return this.merged(unknown, owner, incoming(value, owner));
    return value.op ? this.throughRule(unknown, value.op) : [{ kind: "no-rule", op: owner }];
  }

  /** The same unknown of a value that flows into this one, unless it is known there. */
  private sameOf({ kind, index }: Unknown, source: Value): Unknown[] {
    const isShape = kind === "rank" || kind === "size";
    const unknowns = isShape ? unknownSizes(source) : unknownContents(source, this.known);
    return unknowns
      .filter((it) => it.kind !== kind || it.index === index)
      .filter((it) => kind !== "rank" || it.kind === kind);
  }

  private merged(unknown: Unknown, op: Operation, sources: readonly Value[]): Step {
    if (!sources.length) return [{ kind: "no-rule", op }];
    const unknowns = sources.map((source) => this.sameOf(unknown, source));
    // A loop's value that starts out known can only have become unknown by changing.
    const varies = op.definition.flow?.kind === "loop" ? !unknowns[0].length : unknowns.every(({ length }) => !length);
    return varies ? [{ kind: "varies", op }, ...unknowns.flat()] : unknowns.flat();
  }

  private fromCallers(unknown: Unknown, fn: Operation): Step {
    const sources: Value[] = [];
    const { index } = unknown.value;
    if (this.searched.size < MAX_FUNCTIONS_LEFT) this.searched.add(fn);
    if (!isPublic(fn) && this.searched.has(fn)) {
      fn.parent?.walk((op) => {
        if (!op.definition.flow?.callees || !calleesOf(op).includes(symbolName(fn))) return;
        sources.push(op.definition.flow.kind === "loop" ? op.results[index] : op.operands[index + firstPassed(op)]);
      });
    }
    const unknowns = sources.flatMap((source) => this.sameOf(unknown, source));
    return unknowns.length ? unknowns : [{ kind: "input", name: argumentName(fn, index), unknown }];
  }

  private throughRule(unknown: Unknown, op: Operation): Step {
    const measured = mhlo.get_dimension_size.match(op);
    if (measured) return this.sameOf({ ...unknown, kind: "size", index: measured.dimension }, measured.operand);
    const { rules, dialect, isRegistered } = op.definition;
    const needed = isRegistered && !op.regions.length ? neededUnknowns(op, unknown, this.known) : undefined;
    if (needed?.length) return needed;
    if (!isRegistered) return [{ kind: "no-rule", op }];
    if (unknown.kind === "element" || unknown.kind === "contents") {
      // An op with no folder, on small operands, may still only pass an unknown on.
      const isPure = !rules.effects && op.operands.every(isSmall);
      const inputs = isPure ? op.operands.flatMap((operand) => unknownContents(operand, this.known)) : [];
      return inputs.length ? inputs : [{ kind: isPure ? "no-rule" : "data", op }];
    }
    const sizes = op.operands.flatMap((operand) => (isSmall(operand) ? [] : unknownSizes(operand)));
    // Lowered ops are built with their types, so their rules need not follow sizes.
    if (dialect !== "tf" && sizes.length) return sizes;
    if (tf.containerUses.has(op.definition)) {
      const isMaker = tf.containerUses.get(op.definition)?.role === "makes";
      return isMaker || op.results[unknown.value.index].shape
        ? [{ kind: "unstated", op }]
        : unknownSizes(op.operands[0]);
    }
    return [{ kind: rules.infer ? "data" : "no-rule", op }];
  }
}

/** The values that flow to a result or a block argument of `op`; for a loop, its operand first. Empty if they cannot be seen. */
function incoming({ index }: Value, op: Operation): Value[] {
  const module = op.regions.length ? undefined : enclosing(op, Trait.SymbolTable);
  const symbols = module && new SymbolTable(module);
  const callees = calleesOf(op).map((name) => symbols?.function(name));
  const bodies = [
    ...op.regions.map(({ entry }) => entry),
    ...callees.map((fn) => (fn && hasBody(fn) ? fn.body : undefined)),
  ];
  const isLoop = op.definition.flow?.kind === "loop";
  const yielded = bodies.slice(isLoop ? 1 : 0).flatMap((body) => body?.last?.operands[index] ?? []);
  return isLoop ? [op.operands[index], ...yielded] : yielded;
}

function argumentName(fn: Operation, index: number): string {
  const variable = signatureAttributes(fn, "arg_attrs").at(index)?.string(RESOURCE_NAME);
  if (variable !== undefined) return `variable \`${variable}\``;
  const input = inputName(fn.body.arguments[index]);
  return input === undefined ? `argument #${index} of @${symbolName(fn)}` : `input \`${input}\``;
}

function opText({ name, location }: Operation): string {
  const node = nodeName(location);
  return node === undefined ? name : `${name} at node \`${node}\``;
}

function isInputShape(cause: Cause): boolean {
  return cause.kind === "input" && (cause.unknown.kind === "size" || cause.unknown.kind === "rank");
}

function causeText(cause: Cause): string {
  switch (cause.kind) {
    case "input": {
      const { kind, index } = cause.unknown;
      if (kind === "size") return `dimension ${index} of ${cause.name}, which is unknown`;
      return kind === "rank" ? `the rank of ${cause.name}, which is unknown` : `the value of ${cause.name}`;
    }
    case "data":
      return `the data that reaches ${opText(cause.op)}`;
    case "varies":
      return `which ${cause.op.definition.flow?.kind === "loop" ? "trip" : "branch"} of ${opText(cause.op)} is running`;
    case "unstated":
      return `a size that ${opText(cause.op)} does not state`;
    case "no-rule":
      return `${opText(cause.op)}, which Passmill cannot see into`;
  }
}
