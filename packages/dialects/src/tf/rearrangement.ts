/**
 * Ops that only move elements. Such an op says once where each element of a result comes from, and its shape rule,
 * its folder and its shape arithmetic all follow from that.
 */

import {
  type AttributeCodec,
  CONSTANTS,
  constantOf,
  type DenseAttr,
  DYNAMIC,
  defineOp,
  denseFromBytes,
  denseOf,
  elementCount,
  elementSize,
  type Folded,
  isStatic,
  joinTypes,
  type Knowledge,
  MAX_PARTIAL_INTS,
  type OpDefinition,
  type Operation,
  type OpInput,
  type OpSpec,
  type OpView,
  type PartialInts,
  type Rewriter,
  type Shape,
  type Type,
  tensorType,
  type Value,
} from "@passmill/ir";
import { Const } from "./core.ts";
import { foldLimit, isCheapToRead, MAX_FOLDED_ELEMENTS } from "./element-folding.ts";
import { sharedElement } from "./operands.ts";
import { isComplete } from "./sizes.ts";
import { withoutRef } from "./types.ts";

/** What `Placement.locate` gives for an element that is zero. */
export const ZERO = -1;

export interface Placement {
  readonly shape: Shape | undefined;
  /** The operands whose elements it holds. */
  readonly sources: readonly Value[];
  /**
   * Where the element at `index` is, in the sources flattened and laid end to end; or "in-order" for a reshape.
   * Absent if that is decided at run time. It is called only when the shape and the sources' shapes are static.
   */
  readonly locate?: ((index: readonly number[]) => number) | "in-order";
  /** Set if `locate` may give `ZERO`. */
  readonly holdsZeros?: boolean;
  /** Set if it is the first source, unchanged. */
  readonly isIdentity?: boolean;
}

type Plan<View> = (view: View, known: Knowledge, op: Operation) => Placement | readonly Placement[];

const plans = new Map<OpDefinition, (op: Operation, known: Knowledge) => readonly Placement[]>();

export function defineRearrangement<
  const Names extends string = never,
  A extends Readonly<Record<string, AttributeCodec<unknown>>> = Record<never, never>,
>(
  name: string,
  spec: OpSpec<Names, A> & { readonly place: Plan<OpView<Names, A>> },
): OpDefinition<OpView<Names, A>, OpInput<Names, A>> {
  const placements: (...args: Parameters<Plan<OpView<Names, A>>>) => readonly Placement[] = (view, known, op) => {
    const placed = spec.place(view, known, op);
    return "sources" in placed ? [placed] : placed;
  };
  const definition = defineOp<Names, A>(name, {
    infer: (view, op, known) => placements(view, known, op).map(typeOf),
    fold(view, op, known) {
      const folded: Folded[] = [];
      for (const placement of placements(view, known, op)) {
        const result = foldPlacement(placement, known);
        if (!result) return undefined;
        folded.push(result);
      }
      return folded;
    },
    foldInts: (view, op, known, index) =>
      holdsSizes(op.results[index]) ? placedInts(placements(view, known, op)[index], known) : undefined,
    ...spec,
    canonicalize: (view, op, rewriter) =>
      foldKnownSizes(op, rewriter) || (spec.canonicalize?.(view, op, rewriter) ?? false),
  });
  plans.set(definition, (op, known) => placements(definition.view(op), known, op));
  return definition;
}

/** Where each result of `op` comes from, if it only moves elements. */
export function placementsOf(op: Operation, known: Knowledge): readonly Placement[] | undefined {
  return plans.get(op.definition)?.(op, known);
}

/** Whether it may be a size or a shape. */
function holdsSizes({ element, shape }: Value): boolean {
  return element.kind === "integer" && (shape?.length ?? 0) <= 1;
}

/** Knows constants, and the partly known elements of what the op before computes from constants and types. */
const NEARBY: Knowledge = {
  constant: constantOf,
  ints(value) {
    const { op } = value;
    const ints = op?.definition.rules.foldInts?.(op.definition.view(op), op, CONSTANTS, value.index);
    return ints ?? CONSTANTS.ints(value);
  },
};

/** The static sizes that are taken from a partly known shape are a constant. */
function foldKnownSizes(op: Operation, rewriter: Rewriter): boolean {
  const placement = op.results.length === 1 && holdsSizes(op.result) ? placementsOf(op, CONSTANTS)?.[0] : undefined;
  const ints = placement && placedInts(placement, NEARBY);
  if (!placement || !isComplete(ints)) return false;
  const { type, element } = op.result;
  rewriter.replace(op, [rewriter.value(Const, { value: denseOf(tensorType(placement.shape, element), ints) }, type)]);
  return true;
}

function typeOf({ shape, sources }: Placement): Type {
  let element = sharedElement(sources);
  // Handles that are declared to hold different types may end up side by side.
  if (element.kind === "dialect") {
    for (const source of sources) element = joinTypes(element, withoutRef(source.element)) ?? element;
  }
  return tensorType(shape, element);
}

/** The row-major position of `index` in `shape`. */
export function offsetIn(shape: Shape | undefined, index: readonly number[]): number {
  let offset = 0;
  if (shape) for (let axis = 0; axis < shape.length; axis++) offset = offset * shape[axis] + index[axis];
  return offset;
}

/** `locate` for each element of the result, in row-major order. Undefined unless it is small and all is static. */
export function positionsOf({ shape, sources, locate }: Placement, limit = MAX_PARTIAL_INTS): number[] | undefined {
  const count = elementCount(shape);
  if (!shape || !locate || !isStatic(shape) || count > limit) return undefined;
  if (!sources.every((source) => isStatic(source.shape))) return undefined;
  const index = shape.map(() => 0);
  const positions: number[] = [];
  for (let i = 0; i < count; i++) {
    positions.push(locate === "in-order" ? i : locate(index));
    for (let axis = shape.length - 1; axis >= 0 && ++index[axis] === shape[axis]; axis--) index[axis] = 0;
  }
  return positions;
}

function foldPlacement(placement: Placement, known: Knowledge): Folded | undefined {
  const { shape, sources, locate } = placement;
  const [first] = sources;
  if (placement.isIdentity && withoutRef(first.element) === first.element) return first;
  if (!shape || shape.includes(DYNAMIC)) return undefined;
  const constants: DenseAttr[] = [];
  for (const source of sources) {
    const constant = known.constant(source);
    if (!constant) return undefined;
    constants.push(constant);
  }
  const { element, count } = constants[0];
  if (locate === "in-order") return count === elementCount(shape) ? constants[0].reshaped(shape) : undefined;
  if (!locate) return undefined;
  const size = elementSize(element);
  const repeated = repeatedElement(constants, placement.holdsZeros ? new Uint8Array(size) : undefined);
  if (repeated) return denseFromBytes(tensorType(shape, element), repeated);

  // A large result that mostly repeats its sources is smaller as the op.
  const total = constants.reduce((sum, constant) => sum + constant.count, 0);
  const limit = Math.max(MAX_FOLDED_ELEMENTS, Math.min(2 * total, foldLimit(element)));
  const positions = constants.every(isCheapToRead) ? positionsOf(placement, limit) : undefined;
  if (!positions) return undefined;
  const pool = Buffer.concat(constants.map((constant) => constant.bytes()));
  const bytes = Buffer.alloc(positions.length * size);
  positions.forEach((position, i) => {
    if (position !== ZERO) pool.copy(bytes, i * size, position * size, (position + 1) * size);
  });
  return denseFromBytes(tensorType(shape, element), bytes);
}

/** The bytes of the one element that all `constants` repeat. It must be `required`, if that is given. */
function repeatedElement(constants: readonly DenseAttr[], required: Uint8Array | undefined): Uint8Array | undefined {
  let element = required;
  for (const constant of constants) {
    if (constant.count === 0) continue;
    if (!constant.isSplat) return undefined;
    element ??= constant.storedBytes();
    if (Buffer.compare(element, constant.storedBytes()) !== 0) return undefined;
  }
  return element;
}

/** What is known of the elements of a result of rank 0 or 1. */
function placedInts(placement: Placement, known: Knowledge): PartialInts | undefined {
  if (!placement.shape || placement.shape.length > 1) return undefined;
  const pool: (number | undefined)[] = [];
  for (const source of placement.sources) {
    const count = elementCount(source.shape);
    if (count === DYNAMIC || count > MAX_PARTIAL_INTS) return undefined;
    const ints = known.ints(source) ?? known.constant(source)?.numbers();
    for (let i = 0; i < count; i++) pool.push(Number.isSafeInteger(ints?.[i]) ? ints?.[i] : undefined);
  }
  return positionsOf(placement)?.map((position) => (position === ZERO ? 0 : pool[position]));
}
