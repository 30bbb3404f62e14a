/**
 * Which of its operands' unknowns keep one of an op's results unknown.
 *
 * No op has a rule for this. Its shape rule and folders are run on stand-ins for its operands, in which the unknowns
 * are filled in, and each unknown that they can do without is dropped.
 */

import { tf } from "@passmill/dialects";
import {
  DYNAMIC,
  elementCount,
  inferTypes,
  isStatic,
  MAX_PARTIAL_INTS,
  Operation,
  placeholderValue,
  refusalOf,
  type Shape,
  scalarCodec,
  shapeOf,
  splatOf,
  type Type,
  tensorType,
  typesOf,
  type Value,
} from "@passmill/ir";
import { type Fact, factOfInts, KnownValues } from "./constants.ts";

/** One thing that is not known of a value. The rank and sizes of a list or a resource are those of what it holds. */
export interface Unknown {
  readonly value: Value;
  /** `element` is one element of an integer vector or scalar, and `contents` is all of any tensor. */
  readonly kind: "rank" | "size" | "element" | "contents";
  /** The axis or the element; else 0. */
  readonly index: number;
}

/** An op with more unknowns than this is taken to depend on all of them. */
const MAX_PROBED = 64;
/** One of these is valid for nearly any rule: as a size that broadcasts, one that any window fits in, or an axis. */
const FILLERS: readonly number[] = [1, 5040, 0];
const RANKS: readonly number[] = [2, 4, 3, 1];

export function heldShape(type: Type): Shape | undefined {
  if (!tf.isVariant(type) && !tf.isResource(type)) return shapeOf(type);
  const subtype = tf.subtypeOf(type);
  return subtype && shapeOf(subtype);
}

export function unknownSizes(value: Value): Unknown[] {
  const shape = heldShape(value.type);
  if (!shape) return value.type.kind === "tensor" ? [{ value, kind: "rank", index: 0 }] : [];
  return shape.flatMap((size, index) => (size === DYNAMIC ? [{ value, kind: "size", index }] : []));
}

export function unknownContents(value: Value, known: KnownValues): Unknown[] {
  if (known.constant(value)) return [];
  const ints = known.ints(value);
  if (!ints) return [{ value, kind: "contents", index: 0 }];
  return ints.flatMap((int, index) => (int === undefined ? [{ value, kind: "element", index }] : []));
}

export function isSmall({ shape, element }: Value): boolean {
  return isStatic(shape) && elementCount(shape) <= MAX_PARTIAL_INTS && scalarCodec(element) !== undefined;
}

/** The unknowns of `op` that are enough to settle `wanted`, with none to spare. Undefined if all of them are not. */
export function neededUnknowns(op: Operation, wanted: Unknown, known: KnownValues): readonly Unknown[] | undefined {
  const all = [...new Set(op.operands)].flatMap((operand) =>
    isSmall(operand) ? unknownContents(operand, known) : unknownSizes(operand),
  );
  const attempts = RANKS.flatMap((rank, i) =>
    i && !all.some(({ kind }) => kind === "rank") ? [] : FILLERS.map((filler) => ({ filler, rank })),
  );
  const filling = attempts.find((attempt) => settles(op, wanted, all, attempt, known));
  if (!filling || all.length > MAX_PROBED) return filling && all;
  // Later operands are dropped first, so that of two that would do, the first is named.
  return all.reduceRight((needed, unknown) => {
    const rest = needed.filter((other) => other !== unknown);
    return settles(op, wanted, rest, filling, known) ? rest : needed;
  }, all);
}

interface Filling {
  readonly filler: number;
  readonly rank: number;
}

function settles(
  op: Operation,
  wanted: Unknown,
  filled: readonly Unknown[],
  filling: Filling,
  known: KnownValues,
): boolean {
  const assumed = new KnownValues();
  const operands = op.operands.map((operand) => {
    const own = filled.filter(({ value }) => value === operand);
    const standIn = placeholderValue(filledType(operand.type, own, filling));
    assumed.assume(standIn, filledFact(operand, own, filling, known));
    return standIn;
  });
  const probe = new Operation(op.definition, operands, typesOf(op.results), op.attributes);
  const { kind, index, value } = wanted;
  let isSettled = false;
  refusalOf(() => {
    const result = probe.results[value.index];
    if (kind === "contents") isSettled = assumed.constant(result) !== undefined;
    else if (kind === "element") isSettled = assumed.ints(result)?.[index] !== undefined;
    else {
      const stores = value.index === 0 && tf.isVariant(value.type) && tf.containerUses.get(op.definition)?.stores;
      const shape = stores ? stores(probe).shape : heldShape(inferTypes(probe, assumed)?.[value.index] ?? value.type);
      isSettled = shape !== undefined && (kind === "rank" || (shape[index] ?? DYNAMIC) !== DYNAMIC);
    }
  });
  return isSettled;
}

function filledType(type: Type, filled: readonly Unknown[], { filler, rank }: Filling): Type {
  const sizes = filled.filter(({ kind }) => kind === "rank" || kind === "size");
  if (!sizes.length || type.kind !== "tensor") return type;
  // An empty operand would settle even a size that depends on data.
  const fixed = Math.max(filler, 1);
  const shape =
    heldShape(type)?.map((size, axis) => (sizes.some(({ index }) => index === axis) ? fixed : size)) ??
    new Array<number>(rank).fill(fixed);
  const subtype = tf.subtypeOf(type);
  if (subtype?.kind !== "tensor") return type.element.kind === "dialect" ? type : tensorType(shape, type.element);
  const held = tensorType(shape, subtype.element);
  return tensorType(type.shape, tf.isVariant(type) ? tf.variantOf(held) : tf.resourceOf(held));
}

function filledFact(value: Value, filled: readonly Unknown[], { filler }: Filling, known: KnownValues): Fact {
  if (filled[0]?.kind === "contents") return { constant: splatOf(tensorType(value.shape, value.element), filler) };
  if (filled[0]?.kind !== "element") return known.fact(value);
  const ints = known.ints(value)?.map((int, i) => (filled.some(({ index }) => index === i) ? filler : int));
  return factOfInts(value, ints);
}
