/** Running sums, products and the like along an axis. */

import { mhlo, type Padding, tf } from "@passmill/dialects";
import { DYNAMIC, type OpDefinition, type Value, type ViewOf } from "@passmill/ir";
import type { Hlo } from "./builder.ts";
import { lower } from "./lowering.ts";
import { log1p, shapeElements } from "./numerics.ts";
import type { Size } from "./sizes.ts";

/** An associative operation, and the number that it leaves others unchanged with. */
interface Monoid {
  readonly identity: number;
  combine(hlo: Hlo, a: Value, b: Value): Value;
}

/** Each element combined with all those before it along `axis`, or after it. */
function scan(hlo: Hlo, x: Value, axis: number, reverse: boolean, { identity, combine }: Monoid): Value {
  const shape = hlo.shape(x);
  const length = shape[axis];
  if (length === 0 || length === 1) return x;
  if (length !== DYNAMIC) {
    const elements = shapeElements(hlo, x);
    if (elements) {
      const totals = reverse ? elements.toReversed() : elements;
      for (let i = 1; i < length; i++) totals[i] = combine(hlo, totals[i - 1], totals[i]);
      return hlo.concat(
        (reverse ? totals.reverse() : totals).map((total) => hlo.reshape(total, [1])),
        0,
      );
    }
    const padding: Padding = shape.map((_, i) => (i !== axis ? [0, 0] : reverse ? [0, length - 1] : [length - 1, 0]));
    const window_dimensions = shape.map((_, i) => (i === axis ? length : 1));
    const input = { inputs: [x], init_values: [hlo.scalar(identity, x.element)], window_dimensions, padding };
    const body = hlo.combiner([x.element], ([a], [b]) => [combine(hlo, a, b)]);
    return hlo.size.note(hlo.rewriter.create(mhlo.reduce_window, input, undefined, [body]).result, hlo.sizes(x));
  }
  // A window has a fixed size. Instead, combine with the element 1, 2, 4, ... places away (Hillis and Steele).
  const sizes = hlo.sizes(x);
  const count = hlo.size.value(sizes[axis]);
  const results = hlo.while(
    [hlo.scalar(1), x],
    ([distance]) => hlo.compare(distance, "LT", count),
    ([distance, totals]) => {
      const padded = padAlong(hlo, totals, axis, reverse, sizes[axis], identity);
      const starts = sizes.map((_, i) => (i !== axis ? hlo.scalar(0) : reverse ? distance : hlo.sub(count, distance)));
      return [hlo.mul(distance, 2), combine(hlo, hlo.dynamicSlice(padded, starts, sizes), totals)];
    },
  );
  return results[1];
}

function padAlong(hlo: Hlo, x: Value, axis: number, atEnd: boolean, amount: Size, value: number): Value {
  const none = hlo.shape(x).map((): Size => 0);
  const some = none.with(axis, amount);
  return hlo.pad(x, hlo.scalar(value, x.element), atEnd ? none : some, atEnd ? some : none);
}

function lowerScan(definition: OpDefinition<ViewOf<typeof tf.Cumsum>, never>, monoid: Monoid): void {
  lower(definition, ({ x, axis, exclusive, reverse }, hlo) => {
    const along = hlo.axis(hlo.requireInt(axis, "HLO names the axis of a scan"), hlo.rank(x));
    const length = hlo.size.of(x, along);
    let input = hlo.widen(x);
    if (exclusive && length !== 0) {
      const start = Number(reverse);
      const filler = hlo.fill(hlo.sizes(x).with(along, 1), monoid.identity, input.element);
      const longer = hlo.concat(reverse ? [input, filler] : [filler, input], along);
      input = hlo.size.note(hlo.sliceAxis(longer, along, start, hlo.size.add(length, start)), hlo.sizes(x));
    }
    return hlo.convert(scan(hlo, input, along, reverse, monoid), x.element);
  });
}

const SUM: Monoid = { identity: 0, combine: (hlo, a, b) => hlo.add(a, b) };

export function runningSum(hlo: Hlo, x: Value, axis: number): Value {
  return scan(hlo, x, axis, false, SUM);
}

lowerScan(tf.Cumsum, SUM);
lowerScan(tf.Cumprod, { identity: 1, combine: (hlo, a, b) => hlo.mul(a, b) });

// log(e^a + e^b) = max + log1p(e^(min - max)), where equal infinities have no difference
lowerScan(tf.CumulativeLogsumexp, {
  identity: -Infinity,
  combine(hlo, a, b) {
    const most = hlo.max(a, b);
    const gap = hlo.select(hlo.compare(a, "EQ", b), 0, hlo.sub(hlo.min(a, b), most));
    return hlo.add(most, log1p(hlo, hlo.exp(gap)));
  },
});
