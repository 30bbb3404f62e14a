/** Ops that give one tensor another shape or order. */

import {
  attr,
  CONSTANTS,
  DYNAMIC,
  defineOp,
  elementCount,
  invalid,
  isStatic,
  type Knowledge,
  type PartialInts,
  type Shape,
  sameShape,
  shapeText,
  Trait,
  tensorType,
  type Value,
} from "@passmill/ir";
import { Shape as ShapeOp } from "./measure.ts";
import {
  completeInts,
  knownShape,
  perAxisOperand,
  requireIntegers,
  requireRank,
  singleOperand,
  vectorOperand,
} from "./operands.ts";
import { defineRearrangement, offsetIn, type Placement } from "./rearrangement.ts";
import {
  agreedShape,
  distinctAxes,
  dividedSize,
  isComplete,
  normalizeAxis,
  productOfSizes,
  shapeFromInts,
} from "./sizes.ts";
import { withoutRef } from "./types.ts";

/** The shape that `from` takes under `sizes`, of which one may be -1 for "the rest". */
function reshapedShape(from: Shape | undefined, sizes: PartialInts): Shape {
  const text = (): string => `[${sizes.map((size) => size ?? "?").join(", ")}]`;
  if (sizes.indexOf(-1) !== sizes.lastIndexOf(-1)) invalid(`has -1 more than once in the shape ${text()}`);
  const open = sizes.map((size) => (size === -1 ? undefined : size));
  const shape = shapeFromInts(open, "shape") ?? [];
  const count = elementCount(from);
  if (count === DYNAMIC) return shape;
  const fixed = shape.filter((size) => size !== DYNAMIC);
  const unknown = shape.length - fixed.length;
  const product = productOfSizes(fixed);
  // TensorFlow reads this, and fails only when it runs.
  if (product === 0 && count > 0 && sizes.includes(-1)) return shape;
  if (unknown === 0 || product === 0 ? product !== count : count % product !== 0) {
    invalid(`cannot arrange the ${count} elements of ${shapeText(from)} as ${text()}`);
  }
  if (unknown !== 1 || (product === 0 && !sizes.includes(-1))) return shape;
  // TensorFlow finds the rest of an empty tensor by leaving the zeros out of both shapes.
  const nonzero = (all: Shape): number => productOfSizes(all.filter((size) => size !== 0));
  if (product === 0 && from?.includes(DYNAMIC)) return shape;
  const rest = product === 0 ? dividedSize("its size", nonzero(from ?? []), nonzero(fixed)) : count / product;
  return shape.map((size) => (size === DYNAMIC ? rest : size));
}

function inOrder(source: Value, shape: Shape | undefined): Placement {
  // With one unknown size and no zero, equal element counts prove the shapes equal.
  const isPinned = (sizes: Shape): boolean =>
    !sizes.includes(DYNAMIC) || (!sizes.includes(0) && sizes.indexOf(DYNAMIC) === sizes.lastIndexOf(DYNAMIC));
  const isIdentity = shape !== undefined && sameShape(shape, source.shape) && isPinned(shape);
  return { shape, sources: [source], locate: "in-order", isIdentity };
}

export const Reshape = defineRearrangement("tf.Reshape", {
  operands: ["tensor", "shape"],
  place({ tensor, shape }, known, op) {
    requireIntegers(shape, "shape");
    // Older graphs give a lone size as a scalar.
    const sizes = shape.shape?.length === 0 ? known.ints(shape) : vectorOperand(shape, "shape", known);
    const placement = inOrder(tensor, sizes && reshapedShape(tensor.shape, sizes));
    const isDeclaredSame = op.results.at(0)?.type === tensor.type && isStatic(tensor.shape);
    const isOwnShape = ShapeOp.is(shape.op) && shape.op?.operands[0] === tensor;
    return isDeclaredSame || isOwnShape ? { ...placement, isIdentity: true } : placement;
  },
  canonicalize({ tensor }, op) {
    const inner = tensor.op;
    if (inner?.definition !== op.definition) return false;
    op.setOperand(0, inner.operands[0]);
    return true;
  },
});

/** The axes that Squeeze removes. Undefined if that depends on an unknown size. */
export function squeezedAxes(shape: Shape, listed: readonly number[]): number[] | undefined {
  if (!listed.length) {
    return shape.includes(DYNAMIC) ? undefined : shape.flatMap((size, axis) => (size === 1 ? [axis] : []));
  }
  const axes = listed.map((axis) => normalizeAxis(axis, shape.length));
  const wide = axes.find((axis) => shape[axis] !== 1 && shape[axis] !== DYNAMIC);
  if (wide !== undefined) invalid(`cannot remove axis ${wide} of ${shapeText(shape)}, whose size is not 1`);
  return axes;
}

export const Squeeze = defineRearrangement("tf.Squeeze", {
  operands: ["input"],
  attributes: { squeeze_dims: attr.ints.or([]) },
  traits: Trait.UncheckedShapes,
  place({ input, squeeze_dims }) {
    const axes = input.shape && squeezedAxes(input.shape, squeeze_dims);
    return inOrder(input, axes && input.shape?.filter((_, axis) => !axes.includes(axis)));
  },
});

export const ExpandDims = defineRearrangement("tf.ExpandDims", {
  operands: ["input", "dim"],
  place({ input, dim }, known) {
    const axis = singleOperand(dim, "dim", known);
    const { shape } = input;
    if (!shape) return inOrder(input, undefined);
    if (axis !== undefined) return inOrder(input, shape.toSpliced(normalizeAxis(axis, shape.length + 1), 0, 1));
    const allOnes = shape.every((size) => size === 1);
    return inOrder(input, new Array<number>(shape.length + 1).fill(allOnes ? 1 : DYNAMIC));
  },
});

function transposed({ x, perm }: { x: Value; perm: Value }, known: Knowledge): Placement {
  const ints = perAxisOperand(perm, "perm", x.shape, known);
  if (!ints) return { shape: undefined, sources: [x] };
  const shape = ints.map((axis) =>
    axis === undefined ? DYNAMIC : (x.shape?.[normalizeAxis(axis, ints.length)] ?? DYNAMIC),
  );
  if (!isComplete(ints)) return { shape, sources: [x] };
  const order = distinctAxes(ints, ints.length);
  const moved = order.filter((_, i) => shape[i] !== 1);
  const locate = (index: readonly number[]): number =>
    offsetIn(
      x.shape,
      order.map((_, axis) => index[order.indexOf(axis)]),
    );
  return {
    shape,
    sources: [x],
    locate: moved.every((axis, i) => i === 0 || axis > moved[i - 1]) ? "in-order" : locate,
    isIdentity: order.every((axis, i) => axis === i),
  };
}

export const Transpose = defineRearrangement("tf.Transpose", {
  operands: ["x", "perm"],
  place: transposed,
  canonicalize({ x, perm }, op, rewriter) {
    const inner = x.op;
    if (inner?.definition !== op.definition) return false;
    const [first, second] = [CONSTANTS.ints(inner.operands[1]), CONSTANTS.ints(perm)];
    if (!isComplete(first) || !isComplete(second) || first.length !== second.length) return false;
    if (!second.every((axis, i) => first.at(axis) === i)) return false;
    rewriter.replace(op, [inner.operands[0]]);
    return true;
  },
});

export const ConjugateTranspose = defineOp("tf.ConjugateTranspose", {
  operands: ["x", "perm"],
  infer: (view, _, known) => tensorType(transposed(view, known).shape, withoutRef(view.x.element)),
});

export const BroadcastTo = defineRearrangement("tf.BroadcastTo", {
  operands: ["input", "shape"],
  place({ input, shape: sizes }, known) {
    const [from, to] = [input.shape, knownShape(sizes, "shape", known)];
    if (!from || !to) return { shape: to, sources: [input] };
    const added = to.length - from.length;
    const fits = (size: number, axis: number): boolean => [1, DYNAMIC, to[added + axis]].includes(size);
    const shape = to.map((size, axis) => (size === DYNAMIC && from[axis - added] > 1 ? from[axis - added] : size));
    if (added < 0 || !from.every((size, axis) => fits(size, axis) || to[added + axis] === DYNAMIC)) {
      invalid(`cannot broadcast ${shapeText(from)} to ${shapeText(to)}`);
    }
    return {
      shape,
      sources: [input],
      locate: (index) =>
        offsetIn(
          from,
          from.map((size, axis) => (size === 1 ? 0 : index[added + axis])),
        ),
      isIdentity: sameShape(from, shape) && !shape.includes(DYNAMIC),
    };
  },
});

export const Tile = defineRearrangement("tf.Tile", {
  operands: ["input", "multiples"],
  place({ input, multiples }, known) {
    const from = input.shape;
    const times = shapeFromInts(perAxisOperand(multiples, "multiples", from, known), "multiples");
    return {
      shape: times?.map((count, axis) => productOfSizes([count, from?.[axis] ?? DYNAMIC])),
      sources: [input],
      locate:
        from &&
        ((index) =>
          offsetIn(
            from,
            index.map((at, axis) => at % from[axis]),
          )),
      isIdentity: times?.every((count) => count === 1),
    };
  },
});

function reversed(tensor: Value, axes: readonly number[] | undefined): Placement {
  const { shape } = tensor;
  if (!shape || !axes) return { shape, sources: [tensor] };
  return {
    shape,
    sources: [tensor],
    locate: (index) =>
      offsetIn(
        shape,
        index.map((at, axis) => (axes.includes(axis) ? shape[axis] - 1 - at : at)),
      ),
    isIdentity: axes.every((axis) => shape[axis] === 1),
  };
}

export const ReverseV2 = defineRearrangement("tf.ReverseV2", {
  operands: ["tensor", "axis"],
  place({ tensor, axis }, known) {
    const axes = vectorOperand(axis, "axis", known);
    return reversed(tensor, tensor.shape && isComplete(axes) ? distinctAxes(axes, tensor.shape.length) : undefined);
  },
});

export const Reverse = defineRearrangement("tf.Reverse", {
  operands: ["tensor", "dims"],
  place({ tensor, dims }, known) {
    agreedShape(dims.shape, [tensor.shape?.length ?? DYNAMIC], "numbers of 'dims' and of axes");
    return reversed(
      tensor,
      completeInts(dims, known)?.flatMap((isSet, axis) => (isSet ? [axis] : [])),
    );
  },
});

export const ReverseSequence = defineRearrangement("tf.ReverseSequence", {
  operands: ["input", "seq_lengths"],
  attributes: { seq_dim: attr.int, batch_dim: attr.int.or(0) },
  place({ input, seq_lengths, seq_dim, batch_dim }) {
    requireIntegers(seq_lengths, "seq_lengths");
    requireRank(seq_lengths, 1, "seq_lengths");
    const { shape } = input;
    if (shape) {
      const [batch] = distinctAxes([batch_dim, seq_dim], shape.length);
      agreedShape(seq_lengths.shape, [shape[batch]], "numbers of lengths and of sequences");
    }
    return { shape, sources: [input] };
  },
});

export const Roll = defineRearrangement("tf.Roll", {
  operands: ["input", "shift", "axis"],
  place({ input, shift, axis }, known) {
    agreedShape(shift.shape, axis.shape, "shapes of 'shift' and 'axis'");
    const { shape } = input;
    const [shifts, listed] = [known.ints(shift), known.ints(axis)];
    if (!shape || !isComplete(listed)) return { shape, sources: [input] };
    const axes = listed.map((each) => normalizeAxis(each, shape.length));
    if (!isComplete(shifts) || !shifts.every(Number.isSafeInteger)) return { shape, sources: [input] };
    const locate = (index: readonly number[]): number => {
      const from = [...index];
      axes.forEach((each, i) => {
        from[each] = (from[each] - (shifts[i] % shape[each]) + shape[each]) % shape[each];
      });
      return offsetIn(shape, from);
    };
    return { shape, sources: [input], locate };
  },
});
