/** Traces an axis, or an element of a small tensor, back through the MHLO ops that only pass it on. */

import { mhlo } from "@passmill/dialects";
import { elementCount, i32, i64, isStatic, type Operation, Trait, type Value } from "@passmill/ir";

/** The tensor, and the place in it, that an element was first put in. */
export function packedElement(tensor: Value, index: number): [Value, number] {
  let place: [Value, number] = [tensor, index];
  for (;;) {
    const inner: typeof place | undefined = place[0].op && sourceOfElement(place[0].op, place[1]);
    if (!inner) return place;
    place = inner;
  }
}

function sourceOfElement(op: Operation, index: number): [Value, number] | undefined {
  const [operand] = op.operands;
  const widens = mhlo.convert.is(op) && operand.element === i32 && op.result.element === i64;
  if ((widens || mhlo.reshape.is(op)) && isStatic(operand.shape)) return [operand, index];
  if (mhlo.broadcast_in_dim.is(op) && elementCount(operand.shape) === 1) return [operand, 0];
  const slice = operand?.shape?.length === 1 ? mhlo.slice.match(op) : undefined;
  if (slice) return [operand, slice.start_indices[0] + index * slice.strides[0]];
  if (mhlo.concatenate.match(op)?.dimension !== 0 || !isStatic(op.result.shape)) return undefined;
  let at = index;
  for (const input of op.operands) {
    if (at < elementCount(input.shape)) return [input, at];
    at -= elementCount(input.shape);
  }
  return undefined;
}

/** An operand's axis that has the same size as this axis of a result. */
export function sourceOfAxis(op: Operation, result: number, axis: number): { value: Value; axis: number } | undefined {
  if (op.definition.dialect !== "mhlo") return undefined;
  const [first] = op.operands;
  const rank = op.results[result].shape?.length;
  if (op.has(Trait.Elementwise)) {
    const value = op.operands.find(({ shape }) => shape?.length === rank);
    return value && { value, axis };
  }
  const keepsShape = [
    mhlo.reverse,
    mhlo.sort,
    mhlo.scatter,
    mhlo.dynamic_update_slice,
    mhlo.select_and_scatter,
    mhlo.cholesky,
  ];
  if (keepsShape.some((it) => it.is(op)) || (mhlo.fft.is(op) && axis + 1 !== rank)) return { value: first, axis };
  const transpose = mhlo.transpose.match(op);
  if (transpose) return { value: first, axis: transpose.permutation[axis] };
  const concatenate = mhlo.concatenate.match(op);
  if (concatenate) return axis === concatenate.dimension ? undefined : { value: first, axis };
  const kept = (value: Value, gone: readonly number[]): { value: Value; axis: number }[] =>
    (value.shape ?? []).flatMap((_, i) => (gone.includes(i) ? [] : [{ value, axis: i }]));
  const reduce = mhlo.reduce.match(op);
  if (reduce) return kept(first, reduce.dimensions)[axis];
  const dot = mhlo.dot_general.match(op);
  if (dot) {
    const numbers = dot.dot_dimension_numbers;
    return [
      ...numbers.lhs_batching_dimensions.map((i) => ({ value: first, axis: i })),
      ...kept(dot.lhs, [...numbers.lhs_batching_dimensions, ...numbers.lhs_contracting_dimensions]),
      ...kept(dot.rhs, [...numbers.rhs_batching_dimensions, ...numbers.rhs_contracting_dimensions]),
    ][axis];
  }
  const convolution = mhlo.convolution.match(op) ?? mhlo.dynamic_conv.match(op);
  if (convolution?.batch_group_count === 1 && axis === convolution.dimension_numbers.output.batch) {
    return { value: first, axis: convolution.dimension_numbers.input.batch };
  }
  const window = mhlo.reduce_window.match(op);
  if (!window) return undefined;
  const units = [window.window_dimensions, window.window_strides, window.base_dilations].map(
    (list) => list?.[axis] ?? 1,
  );
  return units.every((it) => it === 1) && !window.padding?.[axis].some(Boolean) ? { value: first, axis } : undefined;
}
