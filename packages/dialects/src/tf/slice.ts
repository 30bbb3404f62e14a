/** Ops that read or write one box of a tensor. */

import { constantOf, DYNAMIC, defineOp, inferTypes, invalid, shapeText, Trait, tensorType } from "@passmill/ir";
import { perAxisOperand, shapedAs, sharedElement } from "./operands.ts";
import { defineRearrangement, offsetIn } from "./rearrangement.ts";
import { agreedShape, isComplete, shapeFromInts, unknownDimensions } from "./sizes.ts";
import { castCompatible } from "./types.ts";

export const Slice = defineRearrangement("tf.Slice", {
  operands: ["input", "begin", "size"],
  // TensorFlow checks the declared sizes only where the start is constant.
  traits: Trait.UncheckedShapes,
  verify({ input, begin }, op) {
    const { type } = op.result;
    const expected = constantOf(begin) ? inferTypes(op)?.[0] : shapedAs(input, unknownDimensions(input.shape?.length));
    if (expected && !castCompatible(expected, type))
      invalid(`is declared to give ${type.text}, but gives ${expected.text}`);
  },
  place({ input, begin, size }, known) {
    agreedShape(begin.shape, size.shape, "shapes of 'begin' and 'size'");
    const from = input.shape;
    const [starts, sizes] = [perAxisOperand(begin, "begin", from, known), perAxisOperand(size, "size", from, known)];
    const shape = (sizes ?? starts)?.map((_, axis) => {
      const [start, length, whole] = [starts?.[axis], sizes?.[axis], from?.[axis] ?? DYNAMIC];
      const end = (start ?? 0) + Math.max(length ?? 0, 0);
      if ((start ?? 0) < 0 || (length ?? 0) < -1 || (whole !== DYNAMIC && end > whole)) {
        invalid(
          `cannot take ${length ?? "any"} elements from ${start ?? "anywhere"} on along axis ${axis} of ${shapeText(from)}`,
        );
      }
      if (length !== -1) return length ?? DYNAMIC;
      return start === undefined || whole === DYNAMIC ? DYNAMIC : whole - start;
    });
    if (!from || !isComplete(starts)) return { shape, sources: [input] };
    return {
      shape,
      sources: [input],
      locate: (index) =>
        offsetIn(
          from,
          index.map((at, axis) => starts[axis] + at),
        ),
      isIdentity: starts.every((start, axis) => start === 0 && (sizes?.[axis] === -1 || sizes?.[axis] === from[axis])),
    };
  },
});

/** As in XLA, the start is moved as far as it takes to keep the box inside. */
export const XlaDynamicSlice = defineRearrangement("tf.XlaDynamicSlice", {
  operands: ["input", "start_indices", "size_indices"],
  place({ input, start_indices, size_indices }, known) {
    const from = input.shape;
    const starts = perAxisOperand(start_indices, "start_indices", from, known);
    const shape = shapeFromInts(perAxisOperand(size_indices, "size_indices", from, known), "size_indices");
    if (from && shape?.some((size, axis) => from[axis] !== DYNAMIC && size > from[axis])) {
      invalid(`cannot take a box of ${shapeText(shape)} from ${shapeText(from)}`);
    }
    if (!from || !shape || !isComplete(starts)) return { shape, sources: [input] };
    const locate = (index: readonly number[]): number =>
      offsetIn(
        from,
        index.map((at, axis) => at + Math.max(0, Math.min(starts[axis], from[axis] - shape[axis]))),
      );
    return { shape, sources: [input], locate };
  },
});

export const XlaDynamicUpdateSlice = defineOp("tf.XlaDynamicUpdateSlice", {
  operands: ["input", "update", "indices"],
  infer({ input, update, indices }, _, known) {
    const [shape, box] = [input.shape ?? unknownDimensions(update.shape?.length), update.shape];
    perAxisOperand(indices, "indices", shape, known);
    if (
      shape &&
      box &&
      (box.length !== shape.length || shape.some((size, axis) => size !== DYNAMIC && size < box[axis]))
    ) {
      invalid(`cannot write a box of ${shapeText(box)} into ${shapeText(shape)}`);
    }
    return tensorType(shape, sharedElement([input, update]));
  },
});
