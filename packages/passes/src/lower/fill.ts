/** Lowers the ops that make a tensor from a shape and a few scalars. */

import { mhlo, tf } from "@passmill/dialects";
import { constantOf, DYNAMIC, elementCount, f32, f64, i32, invalid, type Value } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower } from "./lowering.ts";
import { lowerMove, requestedSizes, shapeSize } from "./shape-arithmetic.ts";
import type { Size } from "./sizes.ts";

lowerMove(tf.Fill, ({ dims, value }, hlo, op) =>
  hlo.broadcastTo(hlo.reshape(value, []), requestedSizes(hlo, dims, op.result)),
);

lower(tf.Empty, ({ shape }, hlo, { result }) => hlo.fill(requestedSizes(hlo, shape, result), 0, result.element));

/** A bound as an integer, if it is one: a float must be a whole constant or a converted integer. */
function integerBound(hlo: Hlo, bound: Value): Size | undefined {
  const fixed = constantOf(bound)?.splatNumber();
  if (fixed !== undefined) return fixed === (fixed | 0) ? fixed : undefined;
  const source = bound.element === f32 || bound.element === f64 ? mhlo.convert.match(bound.op)?.operand : bound;
  return source?.element.kind === "integer" ? hlo.size.element(source, 0) : undefined;
}

/** limit - start. The bounds may depend on data where their distance does not, as in `range(i, i + 4)`. */
function integerDistance(hlo: Hlo, start: Value, limit: Value): Size | undefined {
  const sum = limit.element.kind === "integer" ? mhlo.add.match(limit.op) : undefined;
  if (sum?.lhs === start || sum?.rhs === start) return integerBound(hlo, sum.lhs === start ? sum.rhs : sum.lhs);
  const [from, to] = [integerBound(hlo, start), integerBound(hlo, limit)];
  return from === undefined || to === undefined ? undefined : hlo.size.sub(to, from);
}

/** ceil(|limit - start| / |delta|) */
function rangeLength(hlo: Hlo, [start, limit, delta]: readonly Value[]): Size {
  const { size } = hlo;
  const [distance, step] = [integerDistance(hlo, start, limit), integerBound(hlo, delta)];
  if (distance === undefined || step === undefined) {
    const real = (x: Value): Value => hlo.convert(x, x.element.kind === "float" ? x.element : f64);
    const steps = hlo.unary(mhlo.ceil, hlo.abs(hlo.div(real(hlo.sub(limit, start)), real(delta))));
    return shapeSize(
      hlo,
      hlo.convert(steps, i32),
      "its bounds set the result's length, and floats do not count as sizes",
    );
  }
  const along = (it: Size): Size => size.choose(step, "LT", 0, size.sub(0, it), it);
  return shapeSize(hlo, size.ceilDiv(size.max(along(distance), 0), along(step)), "its bounds set the result's length");
}

/** start + i * step */
function progression(hlo: Hlo, count: Size, start: Value, step: Value): Value {
  const is = (x: Value, number: number): boolean => constantOf(x)?.splatNumber() === number;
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
  if (elementCount(num.shape) !== 1) invalid(`needs one integer as 'num', not ${num.type.text}`);
  const [count] = requestedSizes(hlo, num, op.result);
  if (count === 1) return hlo.reshape(start, [1]);
  const steps = hlo.size.value(hlo.size.max(hlo.size.sub(count, 1), 1));
  const step = hlo.div(hlo.sub(stop, start), hlo.convert(steps, start.element));
  return hlo.select(hlo.compare(hlo.iota([count], 0), "EQ", steps), stop, progression(hlo, count, start, step));
});
