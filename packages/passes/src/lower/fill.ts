/** Lowers the ops that make a tensor from a shape and a few scalars. */

import { mhlo, tf } from "@passmill/dialects";
import { DYNAMIC, f32, f64, unsupported, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower } from "./lowering.ts";
import { lowerMove, requestedSizes, shapeSize } from "./shape-arithmetic.ts";
import type { Size } from "./sizes.ts";

lowerMove(tf.Fill, ({ dims, value }, hlo, op) =>
  hlo.broadcastTo(hlo.reshape(value, []), requestedSizes(hlo, dims, op.result)),
);

lower(tf.Empty, ({ shape }, hlo, { result }) => hlo.fill(requestedSizes(hlo, shape, result), 0, result.element));

/** A bound as an integer. A float has to be whole: a constant, or a converted size. */
function integerBound(hlo: Hlo, bound: Value): Size {
  if (bound.element.kind === "integer") return hlo.size.element(bound, 0);
  const fixed = hlo.constantOf(bound)?.splatNumber();
  if (fixed !== undefined && Number.isInteger(fixed)) return fixed;
  const source = bound.element === f32 || bound.element === f64 ? mhlo.convert.match(bound.op)?.operand : undefined;
  if (source?.element.kind === "integer") return hlo.size.element(source, 0);
  const cause = "has a length that depends on floats which are not constant";
  return unsupported("data-dependent-shape", cause, "Make a range of integers, then cast and scale it.");
}

/** ceil(|limit - start| / |delta|). The bounds may depend on data, as in `range(i, i + 4)`, if their distance does not. */
function rangeLength(hlo: Hlo, bounds: readonly Value[]): Size {
  const { size } = hlo;
  const [start, limit, delta] = bounds.map((bound) => integerBound(hlo, bound));
  const why = "its bounds set the result's length";
  const [distance, step] = [size.sub(limit, start), delta].map((it) => shapeSize(hlo, it, why));
  if ([distance, step].some((it) => typeof it === "number" && Math.abs(it) >= 2 ** 31))
    hlo.requireConstant(bounds[1], why);
  const along = (it: Size): Size => size.choose(step, "LT", 0, size.sub(0, it), it);
  return size.ceilDiv(size.max(along(distance), 0), along(step));
}

/** start + i * step */
function progression(hlo: Hlo, count: Size, start: Value, step: Value): Value {
  const is = (x: Value, number: number): boolean => hlo.constantOf(x)?.splatNumber() === number;
  const places = hlo.iota([count], 0, start.element);
  const scaled = is(step, 1) ? places : hlo.mul(places, step);
  return is(start, 0) ? scaled : hlo.add(scaled, start);
}

lower(tf.Range, (_, hlo, { operands, result }) => {
  const bounds = operands.map((operand) => hlo.reshape(operand, []));
  const declared = result.shape?.[0] ?? DYNAMIC;
  return progression(hlo, declared === DYNAMIC ? rangeLength(hlo, bounds) : declared, bounds[0], bounds[2]);
});

// The last of several elements is `stop` itself, whatever the steps round to.
lower(tf.LinSpace, ({ start, stop, num }, hlo, op) => {
  const [count] = requestedSizes(hlo, num, op.result);
  if (count === 1) return hlo.reshape(start, [1]);
  const steps = hlo.size.value(hlo.size.max(hlo.size.sub(count, 1), 1));
  const step = hlo.div(hlo.sub(stop, start), hlo.convert(steps, start.element));
  return hlo.select(hlo.compare(hlo.iota([count], 0), "EQ", steps), stop, progression(hlo, count, start, step));
});
