/** The values of small tensors, whole or in part, worked out on demand by the ops' folders. It changes no IR. */

import { mhlo, tf } from "@passmill/dialects";
import {
  constantOf,
  type DenseAttr,
  denseOf,
  elementCount,
  foldOp,
  intsFrom,
  isStatic,
  type Knowledge,
  MAX_PARTIAL_INTS,
  type OpDefinition,
  type Operation,
  type PartialInts,
  Refusal,
  Trait,
  tensorType,
  Value,
} from "@passmill/ir";
import { invariantSource, takenBody } from "./forwarding.ts";

/** What is known of a value beyond its type. `ints` is for a value that is only partly known. */
export interface Fact {
  readonly constant?: DenseAttr;
  readonly ints?: PartialInts;
}

export const NO_FACT: Fact = {};

/** The ops whose results follow from their operands' shapes alone. */
export const MEASURES: ReadonlySet<OpDefinition> = new Set<OpDefinition>([
  tf.Shape,
  tf.ShapeN,
  tf.Size,
  tf.Rank,
  mhlo.get_dimension_size,
]);

/** Folders call back for their operands. A chain longer than this is cut, and its far end is worked out first. */
const MAX_DEPTH = 48;

/** Answers are remembered, so after a type or an operand changes, `forget` what depends on it or make a new one. */
export class KnownValues implements Knowledge {
  private readonly facts = new Map<Value, Fact>();
  private depth = 0;
  /** Where the current chain was cut. While it is set, answers are incomplete and are not remembered. */
  private cut: Value | undefined = undefined;

  constant(value: Value): DenseAttr | undefined {
    const { constant } = this.fact(value);
    // A folder never sees weights, so it cannot read them.
    return this.depth && constant && !constant.isSplat && constant.count > MAX_PARTIAL_INTS ? undefined : constant;
  }

  ints(value: Value): PartialInts | undefined {
    const { constant, ints } = this.fact(value);
    return ints ?? intsFrom(value, constant);
  }

  fact(value: Value): Fact {
    const known = this.facts.get(value);
    if (known) return known;
    if (this.depth) return this.descend(value);
    for (const path = [value]; path.length; ) {
      const last = path[path.length - 1];
      this.facts.delete(last);
      this.descend(last);
      const cut = this.takeCut();
      if (!cut) path.pop();
      else {
        // In a graph region a value may depend on itself, and then it is unknown.
        this.facts.set(last, NO_FACT);
        path.push(cut);
      }
    }
    return this.facts.get(value) ?? NO_FACT;
  }

  /** States what the function alone does not show, such as an argument's value. */
  assume(value: Value, fact: Fact): void {
    this.facts.set(value, fact);
  }

  forget(value: Value): void {
    this.facts.delete(value);
  }

  private takeCut(): Value | undefined {
    const { cut } = this;
    this.cut = undefined;
    return cut;
  }

  private descend(value: Value): Fact {
    if (this.depth === MAX_DEPTH) this.cut ??= value;
    if (this.cut) return NO_FACT;
    let fact = NO_FACT;
    this.depth++;
    try {
      fact = this.evaluate(value);
    } catch (error) {
      // An op that breaks its rules has no value. The verifier and shape inference say why.
      if (!(error instanceof Refusal)) throw error;
    } finally {
      this.depth--;
    }
    if (!this.cut) this.facts.set(value, fact);
    return fact;
  }

  private evaluate(value: Value): Fact {
    const { op } = value;
    if (op?.has(Trait.Constant)) return { constant: constantOf(value) };
    if (elementCount(value.shape) > MAX_PARTIAL_INTS || value.element.kind === "dialect") return NO_FACT;
    const source = op?.has(Trait.Identity) ? op.operands[value.index] : invariantSource(value);
    // A TensorFlow 1 reference has another element type, and may change.
    if (source) return source.element === value.element ? this.fact(source) : NO_FACT;
    if (!op) return NO_FACT;
    return op.definition.flow ? this.yielded(op, value.index) : this.folded(op, value);
  }

  private yielded(op: Operation, index: number): Fact {
    const kind = op.definition.flow?.kind;
    if (!op.regions.length || (kind !== "scope" && kind !== "branch")) return NO_FACT;
    const taken = takenBody(op, this);
    const yields = (taken === undefined ? op.regions : [op.regions[taken]]).map(
      ({ blocks }) => blocks[0]?.last?.operands[index],
    );
    return yields.map((value) => (value ? this.fact(value) : NO_FACT)).reduce(joinFacts);
  }

  private folded(op: Operation, value: Value): Fact {
    const { definition } = op;
    const folded = foldOp(op, this)?.[value.index];
    if (folded) return folded instanceof Value ? this.fact(folded) : { constant: folded };
    return factOfInts(value, definition.rules.foldInts?.(definition.view(op), op, this, value.index));
  }
}

/** A constant if all of the elements are known. */
export function factOfInts(value: Value, ints: PartialInts | undefined): Fact {
  if (!ints?.some((int) => int !== undefined)) return NO_FACT;
  const exact = ints.filter((int): int is number => Number.isSafeInteger(int));
  const shape = value.shape?.length === 1 || ints.length > 1 ? [ints.length] : value.shape;
  if (exact.length < ints.length || !isStatic(shape)) return { ints };
  return { constant: denseOf(tensorType(shape, value.element), exact) };
}

/** What holds of a value that may be either. */
export function joinFacts(a: Fact, b: Fact): Fact {
  if (a === b || (a.constant && a.constant.text === b.constant?.text)) return a;
  const [left, right] = [a, b].map(({ constant, ints }) => ints ?? vectorOf(constant));
  if (!left || left.length !== right?.length) return NO_FACT;
  const ints = left.map((int, i) => (int === right[i] && Number.isSafeInteger(int) ? int : undefined));
  return ints.some((int) => int !== undefined) ? { ints } : NO_FACT;
}

function vectorOf(constant: DenseAttr | undefined): PartialInts | undefined {
  const isVector = constant?.shape.length === 1 && constant.element.kind === "integer";
  return isVector && constant.count <= MAX_PARTIAL_INTS ? constant.numbers() : undefined;
}
